package socket

import (
	"context"
	"encoding/csv"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/haproxy/conf"
)

// The names of the rows that hold a proxy's totals.
const (
	FrontendRow = "FRONTEND"
	BackendRow  = "BACKEND"
)

// Row is one line of a worker's statistics.
type Row struct {
	// Name lacks the host that a server's WholeName may begin with.
	Proxy, Name, WholeName string
	Address                netip.AddrPort
	HTTP, Maint            bool
	// Connections are those open or queued.
	Connections int64
	Counters    Counters
}

// Table is a worker's statistics as HAProxy gives them. Each of Rows is read from the same place in Cells.
type Table struct {
	Header []string
	Cells  [][]string
	Rows   []Row
}

// Stats reads one proxy of a worker, or all for an empty name.
func (c Client) Stats(ctx context.Context, worker int, proxy string) ([]Row, error) {
	table, err := c.Table(ctx, worker, proxy)
	return table.Rows, err
}

// Table is Stats with every column.
func (c Client) Table(ctx context.Context, worker int, proxy string) (Table, error) {
	command := prefix(worker) + "show stat"
	if proxy != "" {
		command += " " + proxy + " -1 -1"
	}
	reply, err := c.read(ctx, command, "# pxname,svname,")
	if err != nil {
		return Table{}, err
	}
	records, err := csv.NewReader(strings.NewReader(reply)).ReadAll()
	if err != nil {
		return Table{}, fmt.Errorf("read HAProxy's statistics: %w", err)
	}
	column := func(name string) int { return slices.Index(records[0], name) }
	open, queued, status, mode, addr := column("scur"), column("qcur"), column("status"), column("mode"), column("addr")
	if min(open, queued, status, mode, addr) < 0 {
		return Table{}, fmt.Errorf("HAProxy's statistics lack a column: %s", strings.Join(records[0], ","))
	}
	rows := make([]Row, 0, len(records)-1)
	for _, record := range records[1:] {
		row := Row{Proxy: record[0], WholeName: record[1], HTTP: record[mode] == "http", Maint: strings.HasPrefix(record[status], "MAINT")}
		row.Address, _ = netip.ParseAddrPort(record[addr]) // Only servers have one.
		_, row.Name = conf.SplitName(row.WholeName, row.Address)
		if row.Connections, err = strconv.ParseInt(record[open], 10, 64); err != nil {
			return Table{}, fmt.Errorf("read the connections of %s/%s: %w", row.Proxy, row.Name, err)
		}
		waiting, _ := strconv.ParseInt(record[queued], 10, 64) // Empty for a frontend.
		row.Connections += waiting
		row.Counters = readCounters(records[0], record)
		rows = append(rows, row)
	}
	return Table{Header: records[0], Cells: records[1:], Rows: rows}, nil
}
