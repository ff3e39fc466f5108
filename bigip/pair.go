package bigip

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const (
	// peerTimeout is how long an active unit waits to hear that its peer is active too. A peer that has failed may never answer.
	peerTimeout = 2 * time.Second
	peerTries   = 3
	// writerGrace is how long the writer may be silent before a unit that was active beside it takes over.
	// Changes on both make a conflict that only a person can resolve.
	writerGrace = 30 * time.Second
)

// pair is what the units' drivers share.
type pair struct {
	// units are in the order of --hostname.
	units []*driver
	// writer is the one unit that is written under a sync group.
	writer atomic.Pointer[driver]
	// silentSince is when the writer stopped answering another active unit, or nil.
	silentSince atomic.Pointer[time.Time]
	// standbyBehind is set by a standby that lacks changes, so that the active unit syncs even if it has made none since it started.
	standbyBehind atomic.Bool
	// accepted has the generation of each service that the active unit has in full. What it lacks too, no sync can bring.
	accepted sync.Map
	// syncFailure says why the last sync did not bring the units together.
	syncFailure atomic.Pointer[string]
}

// receivesSync reports whether the unit gets its configuration by sync and must not be written.
func (d *driver) receivesSync() bool { return d.config.SyncGroup != "" && d.pair.writer.Load() != d }

// noteAccepted needs mu.
func (d *driver) noteAccepted(report balancer.Report) {
	switch {
	case d.config.SyncGroup == "" || d.receivesSync():
	case len(report.Pending) == 0:
		d.pair.accepted.Store(report.Service.Name, report.Service.Generation)
	default:
		d.pair.accepted.Delete(report.Service.Name)
	}
}

// awaitSync needs mu.
func (d *driver) awaitSync(w *want) *balancer.Refusal {
	if d.unsynced != "" && w.desired != nil && slices.Contains(d.outsideGroup, w.desired.partition) {
		return balancer.Refuse(v1alpha1.ReasonMisconfigured, "%s", d.unsynced)
	}
	if generation, ok := d.pair.accepted.Load(w.Name); ok && generation == w.Generation {
		d.pair.standbyBehind.Store(true)
	}
	if failure := d.pair.syncFailure.Load(); failure != nil {
		return balancer.Refuse(v1alpha1.ReasonRefused, "%s", *failure)
	}
	return balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for the active unit to sync the device group %s", d.config.SyncGroup)
}

// mayWrite returns the reason why this unit may not be written now, if there is one.
// It is asked before every write, since a failover can come between any two.
func (d *driver) mayWrite(ctx context.Context, w *want) error {
	if d.config.SyncGroup != "" {
		if err := d.readRole(ctx); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.writeRefusal != nil:
		return d.writeRefusal
	case d.receivesSync():
		return d.awaitSync(w)
	}
	return nil
}

// readRole reads whether the unit is active, and under a sync group decides which unit is written.
func (d *driver) readRole(ctx context.Context) error {
	status, err := d.client.FailoverStatus(ctx)
	role := v1alpha1.RoleStandby
	switch {
	case err != nil && (!icontrol.Refused(err) || icontrol.NotFound(err) || d.config.SyncGroup != ""):
		return fmt.Errorf("find the active unit: %s", err.Error())
	case err != nil: // Each unit is written anyway, so a role that may not read this loses little.
		role = v1alpha1.RoleUnknown
	case status == "ACTIVE":
		role = v1alpha1.RoleActive
	}
	switch {
	case role != v1alpha1.RoleActive:
		d.pair.writer.CompareAndSwap(d, nil)
	case d.receivesSync():
		d.elect(ctx)
	default:
		d.pair.silentSince.Store(nil)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.facts.Role = role
	return nil
}

// elect is for an active unit that is not the writer. The last writer stays while it is active, and else the first active unit wins.
func (d *driver) elect(ctx context.Context) {
	last := d.pair.writer.Load()
	if last != nil && d.yieldsTo(ctx, last) {
		return
	}
	for _, unit := range d.pair.units {
		if unit == d || (unit != last && unit.isActive(ctx)) {
			d.pair.writer.CompareAndSwap(last, unit)
			d.pair.silentSince.Store(nil)
			return
		}
	}
}

// yieldsTo reports whether the writer keeps its place. A unit that has only now become active
// has taken over from a silent writer, but one that was active already learns nothing from the silence.
func (d *driver) yieldsTo(ctx context.Context, writer *driver) bool {
	active, err := writer.askActive(ctx)
	if err == nil {
		d.pair.silentSince.Store(nil)
		return active
	}
	if d.Facts().Role != v1alpha1.RoleActive {
		return false
	}
	now := time.Now()
	d.pair.silentSince.CompareAndSwap(nil, &now)
	since := d.pair.silentSince.Load()
	return since == nil || now.Sub(*since) < writerGrace
}

func (d *driver) isActive(ctx context.Context) bool {
	active, _ := d.askActive(ctx) // A unit that does not answer cannot be written.
	return active
}

func (d *driver) askActive(ctx context.Context) (active bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	for range peerTries {
		var status string
		status, err = d.client.FailoverStatus(ctx)
		if err == nil {
			return status == "ACTIVE", nil
		}
	}
	return false, err
}

// pairProblems needs mu.
func (d *driver) pairProblems() (problems []string) {
	writer := d.pair.writer.Load()
	if failure := d.pair.syncFailure.Load(); failure != nil && writer == d {
		problems = append(problems, *failure)
	}
	if writer != nil && writer != d && d.doubleActive {
		problems = append(problems, fmt.Sprintf("this unit and %s are both active, so pacer writes only that one and syncs; "+
			"check the failover link", writer.facts.Name))
	}
	return problems
}

// readPair reads the unit's role, and what syncs the partitions that pacer writes.
func (d *driver) readPair(ctx context.Context) error {
	if d.Facts().Role == "" {
		return nil
	}
	if err := d.readRole(ctx); err != nil {
		return err
	}
	folders, err := d.config.ReadFolders(ctx, d.client)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.doubleActive = d.facts.Role == v1alpha1.RoleActive && d.receivesSync()
	d.writeRefusal = nil
	d.unsynced = ""
	d.outsideGroup = folders.Outside
	if len(folders.Outside) > 0 {
		d.unsynced = folders.Problem
	} else if folders.Problem != "" {
		d.writeRefusal = balancer.Refuse(v1alpha1.ReasonMisconfigured, "%s", folders.Problem)
	}
	return nil
}
