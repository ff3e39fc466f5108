package haproxy

import (
	"context"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// tally adds up how each member set's requests end, for one sample. HAProxy's own counters start again
// with each worker and go with their server, so it adds what each server gained between two readings.
type tally struct {
	token string
	// stored is what an earlier run of pacer counted.
	stored map[string]v1alpha1.RequestCounts
	sets   map[string]socket.Counters
	// since is the time of the first reading.
	since *metav1.MicroTime

	// The latest reading: of which worker, in which round, and its servers by name. worker is 0 before the first.
	worker  int
	round   int32
	servers map[string]socket.Counters
	// err is why the latest attempt at one failed.
	err error
}

// tallyFor returns nil unless the service asks for a sample, and goes on with the last tally if it is for the same.
func tallyFor(svc *balancer.Service, old *want) *tally {
	switch {
	case svc.Sample == nil:
		return nil
	case old != nil && old.tally != nil && old.tally.token == svc.Sample.Token:
		return old.tally
	}
	t := &tally{token: svc.Sample.Token, sets: map[string]socket.Counters{}}
	if svc.Sampled != nil && svc.Sampled.Token == t.token {
		t.stored = svc.Sampled.Sets
	}
	return t
}

// add takes in a reading. The first only marks where the counts begin.
func (t *tally) add(svc *balancer.Service, worker int, rows []socket.Row) {
	servers := make(map[string]socket.Counters, len(rows))
	for _, row := range rows {
		servers[row.Name] = row.Counters
	}
	earlier := t.servers
	switch t.worker {
	case worker:
	case 0:
		earlier = servers
		t.since = &metav1.MicroTime{Time: time.Now().Truncate(time.Microsecond)} // As the store does.
	default:
		earlier = nil
	}
	for _, m := range svc.Members {
		name := conf.ServerName(m.Address)
		t.sets[m.Set] = t.sets[m.Set].Plus(servers[name].Since(earlier[name]))
	}
	t.worker = worker
	t.round = svc.Sample.Round
	t.servers = servers
}

func (t *tally) status(round int32, http bool) *v1alpha1.SampleStatus {
	status := &v1alpha1.SampleStatus{Token: t.token, HTTP: http, Since: t.since.DeepCopy(), Sets: map[string]v1alpha1.RequestCounts{}}
	maps.Copy(status.Sets, t.stored)
	for name, counters := range t.sets {
		status.Sets[name] = status.Sets[name].Plus(requestCounts(counters, http))
	}
	if t.err != nil {
		status.Error = t.err.Error()
	} else if t.worker == 0 || t.round != round {
		status.Error = "its counters have yet to be read"
	}
	return status
}

// requestCounts counts each request once, whatever HAProxy has counted it as.
func requestCounts(c socket.Counters, http bool) v1alpha1.RequestCounts {
	if !http {
		return v1alpha1.RequestCounts{Requests: c.Attempts, Failures: min(c.Errors, c.Attempts)}
	}
	// An answer may come to a request from before the first reading.
	open := max(c.Attempts-c.Answers, 0)
	lost := min(c.Errors, open)
	cut := min(c.Errors-lost, c.Aborts, c.Answers-c.ServerErrors)
	return v1alpha1.RequestCounts{Requests: c.Answers + lost, ServerErrors: c.ServerErrors, Failures: lost + cut, Unanswered: open - lost}
}

// takeSample reads the service's counters, if it asks for that. A failure shows in the report's sample.
func (d *driver) takeSample(ctx context.Context, name string) {
	st := d.state.lock()
	w, have := st.wants[name], st.applied[name]
	d.state.unlock()
	if w == nil || w.tally == nil || have == nil {
		return
	}
	err := d.write(ctx, func(ctx context.Context) error { // As the writer, so that no reload comes between.
		procs, err := d.process.client.Processes(ctx)
		if err != nil {
			return err
		}
		rows, err := d.process.client.Stats(ctx, procs.Worker, have.Proxy.Name)
		if err == nil {
			d.state.with(func(*state) { w.tally.add(w.Service, procs.Worker, rows) })
		}
		return err
	})
	d.state.with(func(*state) { w.tally.err = err })
}
