// Package bigip is the driver for F5 BIG-IP. It keeps a model of the device, which each
// verify replaces and each write updates, so that a change costs only its own writes.
package bigip

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/transport/trust"
)

const logoutTimeout = 5 * time.Second

// driver drives one unit.
type driver struct {
	config Config
	client *icontrol.Client
	pair   *pair

	// writer is the lock of the device's one writer. It is held during I/O, and protects the rest of this group.
	writer  *writerLock
	marking map[icontrol.Kind]marking
	// administrator is nil until the device has been asked about the user's role.
	administrator *bool
	// doubtful are the objects that a write with no clear outcome may have made, or that other services share.
	// They are read before any service is planned, since the service that wrote them may no longer ask for them.
	doubtful []key

	// detour is the lock of a second writer, of members alone, which works only while the first hangs.
	detour *writerLock

	// deferredMu is held during a sync or a save, and protects what the device does for them in the background.
	deferredMu sync.Mutex
	push       push
	saving     saveTask
	statusLag  time.Duration

	// mu protects the rest. It is never held during I/O.
	mu     sync.Mutex
	facts  balancer.Facts
	claims *claims
	model  *model
	// roles has those of the profiles that have been looked up.
	roles map[string]role
	// journal holds the edits made since a running verify began, which its reads may have missed.
	journal   []func(*model)
	verifying bool
	// stale names the services to read again before writing, with any collections to read along.
	stale map[string][]icontrol.Kind
	// unusedSince holds the objects of no one service that pacer stopped using, and when.
	unusedSince map[key]time.Time
	bursts      map[shared]burst
	sharedRead  time.Time
	now         func() time.Time
	// writeRefusal, if set, is why nothing may be written.
	writeRefusal  *balancer.Refusal
	partitionSeen map[string]time.Time
	save, sync    deferredJob
	// unsynced says that the sync group leaves out the partitions in outsideGroup.
	unsynced     string
	outsideGroup []string
	// doubleActive says that at the last verify this unit was active, and so was the writer.
	doubleActive bool
}

func (d *driver) Facts() balancer.Facts {
	d.mu.Lock()
	defer d.mu.Unlock()
	facts := d.facts
	facts.Unsaved = d.save.pending()
	for _, problem := range append(d.pairProblems(), d.unsynced, d.save.refusal, d.sync.refusal) {
		if problem != "" {
			facts.Problems = append(slices.Clip(facts.Problems), problem)
		}
	}
	return facts
}

func (d *driver) Want(svc *balancer.Service) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if old := d.claims.wants[svc.Name]; old != nil && svc.Repeats(old.Service) {
		return
	}
	d.claims.add(newWant(svc, d.config.Partitions))
}

func (d *driver) Forget(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.claims.remove(name)
	d.pair.accepted.Delete(name)
	if len(d.claims.held[name]) == 0 {
		delete(d.claims.held, name)
		delete(d.stale, name)
	}
}

func (d *driver) Check(name string) balancer.Report {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.claims.wants[name]
	if w == nil || d.model == nil {
		return balancer.Report{}
	}
	p := d.planner(w).make()
	p.remember()
	report := p.report()
	if len(report.Pending) > 0 && d.receivesSync() {
		report.Err = d.awaitSync(w)
	}
	d.noteAccepted(report)
	return report
}

// planner needs mu.
func (d *driver) planner(w *want) *planner {
	return &planner{want: w, model: d.model, claims: d.claims, config: &d.config, roles: d.roles}
}

// edit changes the model with what a write or a read has just shown. change may be run twice.
func (d *driver) edit(change func(*model)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(d.model)
	if d.verifying {
		d.journal = append(d.journal, change)
	}
}

func (d *driver) Close(ctx context.Context, save bool) error {
	var err error
	if save {
		err = d.saveAtStop(ctx)
	}
	// A slow save must not use up the time for this.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutTimeout)
	defer cancel()
	return errors.Join(err, d.client.Logout(ctx))
}

// saveAtStop waits for both writers, as a write under way has yet to note that it needs saving.
func (d *driver) saveAtStop(ctx context.Context) error {
	for _, lock := range []*writerLock{d.writer, d.detour} {
		if err := lock.Acquire(ctx, 1); err != nil {
			return err
		}
		defer lock.Release(1)
	}
	return d.syncAndSave(ctx, true)
}

// classify names the cause of an error that concerns the whole device.
func classify(err error) error {
	if errors.Is(err, icontrol.ErrLoginRefused) {
		return &balancer.Fault{Reason: v1alpha1.ReasonLoginRefused, Err: err}
	}
	if untrusted, ok := errors.AsType[*trust.Error](err); ok {
		return &balancer.Fault{Reason: v1alpha1.ReasonUntrusted, Err: untrusted}
	}
	return err
}
