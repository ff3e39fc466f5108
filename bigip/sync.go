package bigip

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	// defaultStatusLag is how long the sync status may go on describing the time before a change or a push.
	defaultStatusLag = 3 * time.Second
	syncDeadline     = 3 * time.Minute
	syncWhy          = "the standby lacks pacer's changes"
)

var errPeerAway = errors.New("the peer is disconnected")

// push is the last sync that pacer started. The command only starts one, and the status tells how it ends.
type push struct {
	at       time.Time
	underWay bool
	// wait is how long the next is put off after this one has failed, until retryAt.
	wait    time.Duration
	retryAt time.Time
}

func (d *driver) noteStandbyBehind() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.config.SyncGroup != "" && !d.receivesSync() && d.pair.standbyBehind.Swap(false) && !d.sync.pending() {
		d.sync.note()
	}
}

// syncPeers takes one step towards units that are in sync, and returns nil only once they are.
// It never pushes from a unit that has just stopped being the writer.
func (d *driver) syncPeers(ctx context.Context, stopping bool) error {
	if err := d.readRole(ctx); err != nil {
		return err
	}
	if d.receivesSync() {
		d.push = push{}
		return nil
	}
	status, err := d.client.SyncStatus(ctx, nameOf(d.config.SyncGroup))
	if err != nil {
		return errors.New(err.Error()) // A refused read is tried again soon, unlike a refused sync.
	}
	d.mu.Lock()
	changed := d.sync.last
	d.mu.Unlock()
	unpushed := changed.After(d.push.at)
	age := time.Since(d.push.at)
	running := status.State == "Syncing" || status.State == "Not All Devices Synced"
	failing := status.State == "Sync Failure" || strings.Contains(status.Details, "conflict")
	switch {
	case status.State == "Disconnected":
		return errPeerAway
	case stopping && unpushed && !failing:
	case status.State == "In Sync" && time.Since(changed) < d.statusLag:
		return errUnderWay
	case status.State == "In Sync":
		d.endPush(ctx, nil)
		return nil
	case !d.push.underWay:
	case running && age < syncDeadline:
		return errUnderWay
	case unpushed && !running && !failing:
	case age < d.statusLag:
		return errUnderWay
	default:
		d.endPush(ctx, &icontrol.Error{Status: http.StatusOK, Message: status.State + ": " + status.Details})
		return errUnderWay
	}
	if time.Now().Before(d.push.retryAt) {
		return errUnderWay
	}
	return d.startPush(ctx)
}

// reportSync lets a sync that keeps failing count as stuck. Nothing else alerts if pacer does not watch the standby.
func (d *driver) reportSync(ctx context.Context, err error) {
	if errors.Is(err, errUnderWay) {
		failure := d.pair.syncFailure.Load()
		if failure == nil {
			return
		}
		err = errors.New(*failure)
	}
	progress.Report(ctx, d.Facts().Name+"/sync", err)
}

func (d *driver) startPush(ctx context.Context) error {
	started := time.Now()
	err := d.client.Sync(ctx, d.config.SyncGroup)
	d.auditWrite(ctx, "", syncWhy, balancer.Change{Action: "start-sync", Kind: "device-group", Name: d.config.SyncGroup}, err)
	if err != nil {
		return fmt.Errorf("sync the device group %s: %w", d.config.SyncGroup, err)
	}
	d.push.at, d.push.underWay = started, true
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sync.first = started // Further changes make a batch of their own.
	return errUnderWay
}

// endPush records how a sync has ended. A failed one is never forced, since that could overwrite someone's work.
func (d *driver) endPush(ctx context.Context, failure *icontrol.Error) {
	change := balancer.Change{Action: "sync", Kind: "device-group", Name: d.config.SyncGroup}
	if failure == nil {
		if d.push.underWay {
			d.auditWrite(ctx, "", syncWhy, change, nil)
		}
		d.push = push{at: d.push.at}
		d.pair.syncFailure.Store(nil)
		return
	}
	d.auditWrite(ctx, "", syncWhy, change, failure)
	log.FromContext(ctx).Info("The sync has failed; will retry", "group", d.config.SyncGroup, "status", failure.Message)
	wait := backoff.Doubling{First: deferredRetry, Max: refusedDeferredRetry}.Next(d.push.wait)
	d.push = push{at: d.push.at, wait: wait, retryAt: time.Now().Add(wait)}
	d.pair.syncFailure.Store(new(fmt.Sprintf("the standby lacks pacer's changes, as the device group %s does not sync: %s",
		d.config.SyncGroup, failure.Message)))
}
