package haproxy

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"k8s.io/client-go/util/retry"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

// oldWorkerAge is how long a reading of an old worker is reused. It accepts nothing new, so an earlier count errs high.
const oldWorkerAge = 200 * time.Millisecond

// oldWorker is what a worker of an earlier configuration still has open.
type oldWorker struct {
	read time.Time
	// servers holds rows by server name alone, as the service may have had another name then.
	servers   map[string][]socket.Row
	frontends map[string]int64
	// idle counts the HTTP clients that are between requests.
	idle int64
}

func readOldWorker(rows []socket.Row) oldWorker {
	w := oldWorker{read: time.Now(), servers: map[string][]socket.Row{}, frontends: map[string]int64{}}
	for _, row := range rows {
		switch {
		case row.Name != socket.FrontendRow && row.Name != socket.BackendRow:
			w.servers[row.Name] = append(w.servers[row.Name], row)
		case !row.HTTP:
		case row.Name == socket.FrontendRow:
			w.frontends[row.Proxy] = row.Connections
			w.idle += row.Connections
		default:
			w.idle -= row.Connections
		}
	}
	return w
}

// busy counts the connections that a server has open or queued.
func (w oldWorker) busy(server string) (count int64) {
	for _, row := range w.servers[server] {
		count += row.Connections
	}
	return count
}

// connections includes idle clients that could still be sent to the server, since an old worker cannot be told of a drain.
func (w oldWorker) connections(server string, routed bool) int64 {
	count := w.busy(server)
	for _, row := range w.servers[server] {
		if row.HTTP && !row.Maint {
			clients := w.frontends[row.Proxy] + w.frontends[conf.AppID]
			if routed {
				clients += w.frontends[conf.SharedHTTP] + w.frontends[conf.SharedHTTPS]
			}
			count += max(0, min(clients, w.idle))
		}
	}
	return count
}

// countConnections counts, over all workers, for the draining members that can get nothing new. An error leaves them unknown.
func (d *driver) countConnections(ctx context.Context, name string) error {
	st := d.state.lock()
	w, have := st.wants[name], st.applied[name]
	d.state.unlock()
	if w == nil || have == nil {
		return nil
	}
	var counts map[netip.AddrPort]int64
	defer d.state.with(func(*state) { w.connections = counts })
	procs, err := d.process.client.Processes(ctx)
	if err != nil {
		return err
	}
	d.file.noteMaster(procs.Master)
	if d.process.hasPredecessors() {
		return errors.New("an HAProxy that has been replaced is still running")
	}
	counts, err = d.servers.count(ctx, procs, w, have.Proxy)
	return err
}

func (l *liveServers) count(ctx context.Context, procs socket.Processes, w *want, proxy *conf.Proxy) (map[netip.AddrPort]int64, error) {
	rows, err := l.client.Stats(ctx, procs.Worker, proxy.Name)
	if err != nil {
		return nil, err
	}
	// A worker that is exiting cuts its answer short, and stays listed for a moment.
	err = retry.OnError(retry.DefaultBackoff, func(err error) bool { return errors.Is(err, socket.ErrCutShort) },
		func() error { return l.readOldWorkers(ctx, procs) })
	if err != nil {
		return nil, err
	}
	current := make(map[string]socket.Row, len(rows))
	for _, row := range rows {
		current[row.Name] = row
	}
	if current[socket.BackendRow].Proxy != proxy.Name {
		return nil, errors.New("HAProxy's statistics lack the backend")
	}
	counts := map[netip.AddrPort]int64{}
	for _, m := range w.Members {
		server := conf.ServerName(m.Address)
		if row, present := current[server]; m.Drain != "" && (row.Maint || !present) {
			counts[m.Address] = row.Connections
			for _, old := range l.oldWorkers {
				counts[m.Address] += old.connections(server, len(proxy.Routes) > 0)
			}
		}
	}
	return counts, nil
}

func (l *liveServers) readOldWorkers(ctx context.Context, procs socket.Processes) error {
	workers, failed := map[int]oldWorker{}, map[int]error{}
	for _, pid := range procs.Old {
		if known := l.oldWorkers[pid]; time.Since(known.read) < oldWorkerAge {
			workers[pid] = known
		} else if rows, err := l.client.Stats(ctx, pid, ""); err != nil {
			failed[pid] = err
		} else {
			workers[pid] = readOldWorker(rows)
		}
	}
	l.oldWorkers = workers
	after, err := l.client.Processes(ctx)
	if err != nil {
		return err
	}
	if after.Worker != procs.Worker {
		return errors.New("HAProxy was reloaded during the count")
	}
	for pid, err := range failed {
		if slices.Contains(after.Old, pid) { // One that has exited has no connections.
			return err
		}
	}
	return nil
}
