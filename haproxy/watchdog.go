package haproxy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// The watchdog acts on looks in a row that got no answer, and not on time, which also passes while the machine is suspended.
const (
	missesToReport        = 2
	missesToReplaceWorker = 3
	// The worker serves without its master, so there is less haste.
	missesToReplaceMaster = 8
	// A worker that still runs may be serving, with too little CPU or all its command slots taken.
	missesToReplaceBusy = 30
	// Each question that is not answered keeps one of the master's ten slots, and an old worker must not cost it them all.
	missesToEndBusyOld = 6
)

// The causes of interventions.
const (
	causeHungWorker     = "hung-worker"
	causeHungMaster     = "hung-master"
	causeLostSocket     = "lost-socket"
	causeTooManyWorkers = "too-many-workers"
)

var interventions = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "pacer_haproxy_interventions_total",
	Help: "Times pacer replaced or ended a process of HAProxy, by cause: hung-worker, hung-master, lost-socket or too-many-workers.",
}, []string{"device", "cause"})

// watchdog asks HAProxy's processes whether they still answer. It does not wait for the writer, who may be waiting for them.
type watchdog struct {
	process       *process
	limits        *limits
	audit         auditor
	restoreSocket func(context.Context) error

	alarms chan error
	// trouble is why HAProxy is unusable, or nil.
	trouble atomic.Pointer[error]

	// Only checkAll uses the rest.
	masterMisses int
	current, old silence
}

// silence counts the looks in a row that a worker has not answered.
type silence struct {
	pid, misses int
	// idle counts the latest of those between which the worker did not run at all, going by its cpuActivity.
	idle        int
	cpuActivity uint64
}

func (s *silence) note(pid int, err error) {
	if pid != s.pid || err == nil {
		*s = silence{pid: pid}
	}
	if err == nil {
		return
	}
	if cpuActivity := cpuActivityOf(pid); cpuActivity != s.cpuActivity {
		s.cpuActivity = cpuActivity
		s.idle = 0
	}
	s.misses++
	s.idle++
}

// hung is true once for each hang.
func (s *silence) hung() bool { return s.idle == missesToReplaceWorker }

// outOfTime reports whether an old worker has had all the time that it gets.
func (s *silence) outOfTime() bool { return s.hung() || s.misses == missesToEndBusyOld }

// startWatchdog needs the writer.
func (d *driver) startWatchdog() {
	if d.watched {
		return
	}
	d.watched = true
	for _, cause := range []string{causeHungWorker, causeHungMaster, causeLostSocket, causeTooManyWorkers} {
		interventions.WithLabelValues(d.audit.device, cause)
	}
	go wait.NonSlidingUntilWithContext(d.background, d.watchdog.checkAll, d.limits.checkEvery)
}

func (d *driver) Alarms() <-chan error { return d.watchdog.alarms }

// setTrouble records or, with nil, clears the reason why HAProxy cannot be used.
func (w *watchdog) setTrouble(err error) {
	w.trouble.Store(&err)
	if err != nil {
		select {
		case w.alarms <- err:
		default:
		}
	}
}

func (w *watchdog) checkAll(ctx context.Context) {
	for _, pid := range w.process.overduePredecessors(w.limits.handover) {
		w.auditEnd(ctx, pid, "another HAProxy has taken its place", w.process.kill(pid))
	}
	if w.process.loading.Load() || w.process.dead() { // Whoever loads or starts it watches it.
		w.masterMisses = 0
		w.current, w.old = silence{}, silence{}
		w.setTrouble(nil)
		return
	}
	asking, cancel := context.WithTimeout(ctx, w.limits.answerTime)
	procs, err := w.process.client.Processes(asking)
	cancel()
	if err != nil {
		w.masterMissed(ctx, err)
		return
	}
	w.masterMisses = 0
	_, err = w.connectionsOf(ctx, procs.Worker)
	w.current.note(procs.Worker, err)
	switch {
	case ctx.Err() != nil:
	case err == nil:
		w.setTrouble(nil)
		w.checkOldWorker(ctx, procs.Old)
		w.limitOld(ctx, procs.Old)
	case w.current.idle >= missesToReport:
		w.setTrouble(fmt.Errorf("HAProxy's worker (pid %d) does not answer, so no service is served", procs.Worker))
		if w.current.hung() {
			w.replaceWorker(ctx, procs)
		}
	case w.current.misses >= missesToReport:
		w.setTrouble(fmt.Errorf("HAProxy's worker (pid %d) runs but does not answer, so no member can change; "+
			"it may be short of CPU, or its stats socket may have too many clients", procs.Worker))
		if w.current.misses >= missesToReplaceBusy && w.process.managed {
			w.handOver(causeHungWorker, "HAProxy's worker does not answer", procs.Worker)
		}
	}
}

func (w *watchdog) connectionsOf(ctx context.Context, worker int) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, w.limits.answerTime)
	defer cancel()
	return w.process.client.Load(ctx, worker)
}

// replaceWorker cannot reload, as a hung worker would keep its share of the ports. A master ends with its
// worker, and is started again by the supervisor, or by whatever runs it.
func (w *watchdog) replaceWorker(ctx context.Context, procs socket.Processes) {
	const why = "HAProxy's worker does not answer"
	w.intervene(causeHungWorker, why+"; ending it", procs.Worker)
	w.auditEnd(ctx, procs.Worker, why, w.process.kill(procs.Worker))
	if w.process.managed { // A new HAProxy starts only once they have all gone.
		for _, pid := range append(procs.Old, procs.Master) {
			_ = w.process.kill(pid)
		}
	}
}

func (w *watchdog) masterMissed(ctx context.Context, err error) {
	w.masterMisses++
	if ctx.Err() != nil || w.masterMisses < missesToReport {
		return
	}
	if socket.Absent(err) { // Probe knows when that is no fault.
		w.setTrouble(nil)
	} else {
		w.setTrouble(fmt.Errorf("HAProxy's master does not answer: %w", err))
	}
	switch {
	case w.masterMisses == missesToReport && errors.Is(err, syscall.ENOENT):
		if err := w.restoreSocket(ctx); err != nil && ctx.Err() == nil {
			ctrllog.Log.Error(err, "Cannot restore HAProxy's master socket", "device", w.audit.device)
		}
	case w.masterMisses >= missesToReplaceMaster && w.process.managed:
		if masters := w.process.list().masters(); len(masters) > 0 {
			w.handOver(causeHungMaster, "HAProxy's master does not answer", masters[0].pid)
		}
	}
}

// handOver has the supervisor start another HAProxy, while this one finishes its connections.
func (w *watchdog) handOver(cause, why string, pid int) {
	w.intervene(cause, why+"; starting another HAProxy to take over", pid)
	_ = os.Remove(w.process.file("lock")) // With that it no longer counts as pacer's. If it fails, the next look tries again.
}

// checkOldWorker asks one old worker each time. One that hangs would keep every count of connections unknown.
func (w *watchdog) checkOldWorker(ctx context.Context, old []int) {
	if len(old) == 0 {
		return
	}
	pid := w.old.pid
	if i := slices.Index(old, pid); i < 0 || w.old.misses == 0 || w.old.outOfTime() {
		pid = old[(i+1)%len(old)]
	}
	_, err := w.connectionsOf(ctx, pid)
	w.old.note(pid, err)
	if w.old.outOfTime() && ctx.Err() == nil {
		const why = "an old worker of HAProxy does not answer"
		w.intervene(causeHungWorker, why+"; ending it", pid)
		w.auditEnd(ctx, pid, why, w.process.kill(pid))
	}
}

// limitOld ends the old workers beyond the limit, choosing those with the fewest connections.
func (w *watchdog) limitOld(ctx context.Context, old []int) {
	excess := len(old) - w.limits.oldWorkers
	if excess <= 0 {
		return
	}
	connections := map[int]int{}
	for _, pid := range old {
		connections[pid], _ = w.connectionsOf(ctx, pid) // One that does not answer serves nobody.
	}
	slices.SortStableFunc(old, func(a, b int) int { return connections[a] - connections[b] })
	for _, pid := range old[:excess] {
		if ctx.Err() != nil {
			return
		}
		const why = "HAProxy has too many old workers"
		w.intervene(causeTooManyWorkers, why+"; ending the one with the fewest connections", pid)
		err := w.process.kill(pid)
		if err != nil {
			err = w.process.client.CutSessions(ctx, pid)
		}
		w.auditEnd(ctx, pid, why, err)
	}
}

func (w *watchdog) intervene(cause, message string, pid int) {
	interventions.WithLabelValues(w.audit.device, cause).Inc()
	ctrllog.Log.Info(message, "device", w.audit.device, "pid", pid)
}

func (w *watchdog) auditEnd(ctx context.Context, pid int, why string, outcome error) {
	w.audit.record(ctx, "", why, balancer.Change{Action: balancer.Delete, Kind: "process", Name: strconv.Itoa(pid)}, outcome)
	if outcome != nil {
		ctrllog.Log.Error(outcome, "Cannot end a process of HAProxy", "device", w.audit.device, "pid", pid)
	}
}
