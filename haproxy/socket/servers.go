package socket

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/haproxy/conf"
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
	columnCheckPort     = 21
)

// passes are the check statuses CHECKED, L4OK, L6OK, L7OK, L7OKC and PROCOK. The result column is blank during a check.
var passes = []int{3, 6, 9, 15, 16, 20}

// StateHeader begins a server state file, and is all of an empty one.
const StateHeader = "1\n"

// Server is one server in the current worker.
type Server struct {
	// Name is its whole name, and Host the part before the address.
	Name, Host         string
	Address            netip.AddrPort
	Weight             int
	Maint, Drain, Down bool
	// Checked says that health checks are on, Probing that one is under way, and Probed that one has ended.
	Checked, Probing, Probed bool
	// Passed says that the latest check to end succeeded. A server stays up for some that do not.
	Passed bool
	// CheckPort is 0 unless a port is named for its checks.
	CheckPort uint16
	// Since is how long its state had lasted when it was read.
	Since time.Duration

	line string
}

// Backend holds servers by name, less any host.
type Backend map[string]Server

// add leaves the host in the key of a second server at one address, which only a person can have made.
func (b Backend) add(s Server) {
	var key string
	s.Host, key = conf.SplitName(s.Name, s.Address)
	if first, taken := b[key]; taken && s.Host != "" {
		key = s.Name
	} else if taken {
		b[first.Name] = first
	}
	b[key] = s
}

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
		if len(fields) <= columnCheckPort {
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
		backends[fields[columnBackend]].add(Server{
			Name: fields[columnName], CheckPort: uint16(number(columnCheckPort)),
			Address: netip.AddrPortFrom(address, uint16(number(columnPort))), Weight: number(columnWeight),
			Maint: number(columnAdmin)&0x23 != 0, Drain: number(columnAdmin)&0x18 != 0, Down: number(columnOperational) == 0,
			Checked: number(columnCheckState)&0x04 != 0, Probing: number(columnCheckState)&0x01 != 0, Probed: number(columnCheckStatus) > 2,
			Passed: slices.Contains(passes, number(columnCheckStatus)), Since: time.Duration(number(columnSince)) * time.Second, line: line,
		})
	}
	return backends, nil
}

// HealthLine is a line for a server state file that carries over the server's health, and takes the rest from the arguments.
func (s Server) HealthLine(backend, name string, weight int, drain bool) string {
	fields := strings.Fields(s.line)
	fields[columnBackend], fields[columnName] = backend, name
	fields[columnWeight], fields[columnInitialWeight] = strconv.Itoa(weight), strconv.Itoa(weight)
	fields[columnAdmin] = "0"
	if drain {
		fields[columnAdmin] = "8"
	}
	return strings.Join(fields, " ") + "\n"
}
