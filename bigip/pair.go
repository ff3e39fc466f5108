package bigip

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// roleMaxAge is how old a unit's role may be when it decides who is written under a sync group.
const roleMaxAge = time.Second

var errPeerAway = errors.New("the peer is disconnected")

// pair is what the units' drivers share.
type pair struct {
	// behind is set by a standby that lacks changes, so that the active unit syncs even if it has made none since it started.
	behind atomic.Bool
	// accepted has the generation of each service that the active unit has in full. What it lacks too, no sync can bring.
	accepted sync.Map
}

// following reports whether the unit gets its configuration by sync and must not be written. It needs mu.
func (d *driver) following() bool {
	return d.config.SyncGroup != "" && d.facts.Role != v1alpha1.RoleActive
}

// noteAccepted needs mu.
func (d *driver) noteAccepted(report balancer.Report) {
	switch {
	case d.config.SyncGroup == "" || d.following():
	case len(report.Pending) == 0:
		d.pair.accepted.Store(report.Service.Name, report.Service.Generation)
	default:
		d.pair.accepted.Delete(report.Service.Name)
	}
}

func (d *driver) awaitSync(w *want) *balancer.Refusal {
	if generation, ok := d.pair.accepted.Load(w.Name); ok && generation == w.Generation {
		d.pair.behind.Store(true)
	}
	return balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for the active unit to sync the device group %s", d.config.SyncGroup)
}

// mayWrite returns the reason why this unit may not be written now, if there is one.
func (d *driver) mayWrite(ctx context.Context, w *want) error {
	d.mu.Lock()
	old := d.config.SyncGroup != "" && time.Since(d.roleRead) > roleMaxAge
	d.mu.Unlock()
	if old {
		if err := d.readRole(ctx); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.halted != nil:
		return d.halted
	case d.following():
		return d.awaitSync(w)
	}
	return nil
}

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
	d.mu.Lock()
	defer d.mu.Unlock()
	d.facts.Role, d.roleRead = role, time.Now()
	return nil
}

// readPair reads the unit's role, and halts writes where writing each unit would fight an automatic sync.
func (d *driver) readPair(ctx context.Context) error {
	if d.Facts().Role == "" {
		return nil
	}
	if err := d.readRole(ctx); err != nil || d.config.SyncGroup != "" {
		return err
	}
	groups, err := d.client.List(ctx, icontrol.DeviceGroups, "")
	if err != nil && (!icontrol.Refused(err) || icontrol.NotFound(err)) {
		return err
	}
	var halted *balancer.Refusal
	for _, obj := range groups {
		if group := obj.(*icontrol.DeviceGroup); group.Type == "sync-failover" && group.AutoSync == "enabled" {
			halted = balancer.Refuse(v1alpha1.ReasonMisconfigured,
				"the device group %[1]s syncs automatically, so pacer will not write each unit; start it with --bigip-sync-group %[1]s", group.Name)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.halted = halted
	return nil
}

func (d *driver) noteStandbyBehind() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.config.SyncGroup != "" && !d.following() && d.pair.behind.Swap(false) && !d.sync.pending() {
		d.sync.note(time.Now())
	}
}

// syncPeers pushes the configuration, but never from a unit that has just stopped being active.
func (d *driver) syncPeers(ctx context.Context) error {
	if err := d.readRole(ctx); err != nil || d.Facts().Role != v1alpha1.RoleActive {
		return err
	}
	switch status, err := d.client.SyncStatus(ctx); {
	case err != nil:
		return errors.New(err.Error())
	case status == "Disconnected":
		return errPeerAway
	case status == "In Sync":
		return nil
	}
	err := d.client.Sync(ctx, d.config.SyncGroup)
	d.record(ctx, "", "the standby lacks pacer's changes", balancer.Change{Action: "sync", Kind: "device-group", Name: d.config.SyncGroup}, err)
	if err != nil {
		return fmt.Errorf("sync the device group %s: %w", d.config.SyncGroup, err)
	}
	return nil
}
