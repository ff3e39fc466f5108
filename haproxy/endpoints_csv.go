package haproxy

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// readingTimeout is how long a request waits out reloads. zdd.py gives up on one that fails.
const readingTimeout = 10 * time.Second

// reading is the statistics of all workers.
type reading struct {
	began time.Time
	procs socket.Processes
	table socket.Table
	old   []oldWorker
	// partial says that some process which may hold connections could not be read.
	partial bool
}

// workersReader takes one reading at a time, however many ask: the master has few places for clients, and the driver needs them.
type workersReader struct {
	process *process
	turn    *semaphore.Weighted
	last    *reading
}

func newWorkersReader(p *process) *workersReader {
	return &workersReader{process: p, turn: semaphore.NewWeighted(1)}
}

// read returns a reading that began after the call.
func (r *workersReader) read(ctx context.Context) (*reading, error) {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(ctx, readingTimeout)
	defer cancel()
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.turn.Release(1)
	for r.last == nil || !r.last.began.After(asked) {
		next, err := r.readOnce(ctx)
		if err == nil {
			r.last = next
			break
		}
		if backoff.Sleep(ctx, 20*time.Millisecond) != nil {
			return nil, err
		}
	}
	return r.last, nil
}

func (r *workersReader) readOnce(ctx context.Context) (next *reading, err error) {
	client := r.process.client
	next = &reading{began: time.Now(), partial: r.process.hasPredecessors()}
	if next.procs, err = client.Processes(ctx); err != nil {
		return nil, err
	}
	if next.table, err = client.Table(ctx, next.procs.Worker, ""); err != nil {
		return nil, err
	}
	var unread []int
	for _, pid := range next.procs.Old {
		if rows, err := readWithin(ctx, client, pid); err != nil {
			unread = append(unread, pid)
		} else {
			next.old = append(next.old, readOldWorker(rows))
		}
	}
	after, err := client.Processes(ctx)
	if err != nil {
		return nil, err
	}
	if after.Worker != next.procs.Worker {
		return nil, errors.New("HAProxy was reloaded during the count")
	}
	stillRuns := func(pid int) bool { return slices.Contains(after.Old, pid) }
	next.partial = next.partial || slices.ContainsFunc(unread, stillRuns)
	return next, nil
}

// readWithin does not let one old worker that hangs use up the request's time.
func readWithin(ctx context.Context, client socket.Client, worker int) ([]socket.Row, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultLimits.answerTime)
	defer cancel()
	return client.Stats(ctx, worker, "")
}

// notInCell takes out what zdd.py would split a line at, or read as a quote.
var notInCell = strings.NewReplacer(",", " ", `"`, "", "'", "", "\n", " ", "\r", " ")

// csv writes the statistics as zdd.py and depcon need them. They kill the task of a server that is in MAINT with no connection.
func (r *reading) csv(services []*conf.Service) []byte {
	header := r.table.Header
	// The column called - is no Python name, and those after it are the counters of HAProxy's modules.
	width := slices.IndexFunc(header, func(name string) bool { return name == "-" || name == "" })
	if width < 0 {
		width = len(header)
	}
	var text []byte
	line := func(cells []string) {
		for _, cell := range cells[:width] {
			text = append(append(text, notInCell.Replace(cell)...), ',')
		}
		text = append(text, '\n')
	}
	line(header)

	byProxy := make(map[string]*conf.Service, len(services))
	for _, s := range services {
		byProxy[s.Proxy.Name] = s
	}
	for i, row := range r.table.Rows {
		if cells, shown := r.cells(row, r.table.Cells[i], byProxy[row.Proxy]); shown {
			line(cells)
		}
	}
	return text
}

// cells returns a row's cells with the old workers' connections. s is nil for a proxy that is no service's.
func (r *reading) cells(row socket.Row, cells []string, s *conf.Service) (_ []string, shown bool) {
	if s == nil || !row.Address.IsValid() {
		return cells, true
	}
	m, isMember := s.Member(row.Address)
	if !isMember && row.Maint { // It only waits to be deleted, and the deployers want one row for each task.
		return nil, false
	}
	cells = slices.Clone(cells)
	cell := func(column string) *string { return &cells[slices.Index(r.table.Header, column)] }
	if isMember {
		*cell("svname") = m.Name()
	}
	open, _ := strconv.ParseInt(*cell("scur"), 10, 64)
	for _, old := range r.old {
		if row.Maint {
			open += old.connections(row.Name, len(s.Proxy.Routes) > 0)
		} else {
			open += old.busy(row.Name)
		}
	}
	*cell("scur") = strconv.FormatInt(open, 10)
	if row.Maint && r.partial { // Unknown is not idle.
		*cell("status") = "DRAIN"
	}
	return cells, true
}
