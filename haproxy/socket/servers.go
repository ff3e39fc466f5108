package socket

import (
	"context"
	"encoding/csv"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The columns of version 1 of the server state format.
const (
	columnBackend       = 1
	columnName          = 3
	columnAddress       = 4
	columnOperational   = 5
	columnAdmin         = 6
	columnWeight        = 7
	columnInitialWeight = 8
	columnSince         = 9
	columnCheckStatus   = 10
	columnCheckState    = 13
	columnPort          = 18
)

// passes are the check statuses CHECKED, L4OK, L6OK, L7OK, L7OKC and PROCOK. The result column is blank during a check.
var passes = []int{3, 6, 9, 15, 16, 20}

// StateHeader begins a server state file, and is all of an empty one.
const StateHeader = "1\n"

// Server is one server in the current worker.
type Server struct {
	Address            netip.AddrPort
	Weight             int
	Maint, Drain, Down bool
	// Checked says that health checks are on, Probing that one is under way, and Probed that one has ended.
	Checked, Probing, Probed bool
	// Passed says that the latest check to end succeeded. A server stays up for some that do not.
	Passed bool
	// Since is how long its state had lasted when it was read.
	Since time.Duration

	line string
}

// Backend holds servers by name.
type Backend map[string]Server

// Servers reads one backend, or all for an empty name. Backends with no servers are left out.
// Unlike the statistics, this shows the drain of a server that is down.
func (c Client) Servers(ctx context.Context, backend string) (map[string]Backend, error) {
	reply, err := c.read(ctx, strings.TrimSpace("@1 show servers state "+backend), StateHeader)
	if err != nil {
		return nil, err
	}
	backends := map[string]Backend{}
	for line := range strings.Lines(strings.TrimPrefix(reply, StateHeader)) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		if len(fields) <= columnPort {
			return nil, fmt.Errorf("cannot read the server state %q", line)
		}
		number := func(column int) int {
			n, _ := strconv.Atoi(fields[column])
			return n
		}
		address, _ := netip.ParseAddr(fields[columnAddress]) // A server that is not pacer's may have none.
		if backends[fields[columnBackend]] == nil {
			backends[fields[columnBackend]] = Backend{}
		}
		backends[fields[columnBackend]][fields[columnName]] = Server{
			Address: netip.AddrPortFrom(address, uint16(number(columnPort))), Weight: number(columnWeight),
			Maint: number(columnAdmin)&0x23 != 0, Drain: number(columnAdmin)&0x18 != 0, Down: number(columnOperational) == 0,
			Checked: number(columnCheckState)&0x04 != 0, Probing: number(columnCheckState)&0x01 != 0, Probed: number(columnCheckStatus) > 2,
			Passed: slices.Contains(passes, number(columnCheckStatus)), Since: time.Duration(number(columnSince)) * time.Second, line: line,
		}
	}
	return backends, nil
}

// HealthLine is a line for a server state file that carries over the server's health, and takes the rest from the arguments.
func (s Server) HealthLine(backend string, weight int, drain bool) string {
	fields := strings.Fields(s.line)
	fields[columnBackend] = backend
	fields[columnWeight], fields[columnInitialWeight] = strconv.Itoa(weight), strconv.Itoa(weight)
	fields[columnAdmin] = "0"
	if drain {
		fields[columnAdmin] = "8"
	}
	return strings.Join(fields, " ") + "\n"
}

// The names of the rows that hold a proxy's totals.
const (
	FrontendRow = "FRONTEND"
	BackendRow  = "BACKEND"
)

// Row is one line of a worker's statistics.
type Row struct {
	Proxy, Name string
	HTTP, Maint bool
	// Connections are those open or queued.
	Connections int64
	Counters    Counters
}

// Stats reads one proxy of a worker, or all for an empty name.
func (c Client) Stats(ctx context.Context, worker int, proxy string) ([]Row, error) {
	command := prefix(worker) + "show stat"
	if proxy != "" {
		command += " " + proxy + " -1 -1"
	}
	reply, err := c.read(ctx, command, "# pxname,svname,")
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(strings.NewReader(reply)).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("read HAProxy's statistics: %w", err)
	}
	column := func(name string) int { return slices.Index(records[0], name) }
	open, queued, status, mode := column("scur"), column("qcur"), column("status"), column("mode")
	if min(open, queued, status, mode) < 0 {
		return nil, fmt.Errorf("HAProxy's statistics lack a column: %s", strings.Join(records[0], ","))
	}
	rows := make([]Row, 0, len(records)-1)
	for _, record := range records[1:] {
		row := Row{Proxy: record[0], Name: record[1], HTTP: record[mode] == "http", Maint: strings.HasPrefix(record[status], "MAINT")}
		if row.Connections, err = strconv.ParseInt(record[open], 10, 64); err != nil {
			return nil, fmt.Errorf("read the connections of %s/%s: %w", row.Proxy, row.Name, err)
		}
		waiting, _ := strconv.ParseInt(record[queued], 10, 64) // Empty for a frontend.
		row.Connections += waiting
		row.Counters = readCounters(records[0], record)
		rows = append(rows, row)
	}
	return rows, nil
}
