package haproxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// An HAProxy that takes another's place gets clients from the moment that it listens. So it starts with no listener,
// is given every service, checks their members, and only then opens all its ports in one step.

const (
	// awaitingSync is why a listener is withheld until then. It is stored in the record.
	awaitingSync = "the ports open once every service is loaded"
	// memberPatience is how long members that are slow to join or to answer their first check hold the others up.
	memberPatience = 10 * time.Second
)

// Driver is what New returns: a balancer.Resumer with the steps that only an HAProxy has.
type Driver interface {
	balancer.Resumer
	// Loaded reports whether HAProxy runs these services, given by name with their generations, or has refused them.
	Loaded(generations map[string]int64) bool
	// Open ends the wait for a first sync, if these services are loaded. It must be called until it reports true.
	Open(ctx context.Context, generations map[string]int64) (open bool, err error)
	// MissingPorts says why each port that HAProxy should have is closed, in a steady order. Open does not wait for those.
	MissingPorts() []string
	// RequestReload reads the certificates again, and has the next CleanUp reload HAProxy.
	RequestReload(ctx context.Context) error
	// StopEarlier stops the HAProxy of an earlier run, which Close knows only once this driver has written.
	// The caller must know that no other pacer drives it.
	StopEarlier(ctx context.Context) error
}

var _ Driver = (*driver)(nil)

// AwaitsSync reports whether the driver serves nothing new until its Open has succeeded.
func (c Config) AwaitsSync() bool { return c.MarathonLB || c.sharesPorts() }

func (c Config) sharesPorts() bool { return c.SharePorts || c.InheritFrom != "" }

// closeUntilSynced decides, before the first write, whether to wait. What has served before resumes at once,
// unless another HAProxy has had the ports since: the record is then older than what that one serves.
func (d *driver) closeUntilSynced(ctx context.Context) {
	if !d.config.AwaitsSync() {
		return
	}
	if !d.process.managed {
		d.keepsForeign = d.state.phase().foreign
		return
	}
	wasClosed := d.recordIsClosed()
	if d.process.alive() || len(d.process.list()) > 0 {
		d.ports.closed = wasClosed || (d.file.written() && len(d.ports.held) == 0)
	} else {
		d.ports.closed = wasClosed || !d.file.written() || slices.ContainsFunc(d.ports.held, inUse)
	}
	if !d.ports.closed {
		return
	}
	if err := d.findInheritance(ctx); err != nil {
		ctrllog.Log.Error(err, "Cannot inherit the other HAProxy's listeners", "device", d.audit.device)
	} else if d.config.InheritFrom != "" && len(d.ports.offered) == 0 {
		ctrllog.Log.Info("No HAProxy offers its listeners at --haproxy-inherit-from; if one still runs, correct the path",
			"device", d.audit.device, "socket", d.config.InheritFrom)
	}
}

func (d *driver) recordIsClosed() bool {
	return slices.Contains(slices.Collect(maps.Values(d.state.file().Withheld)), awaitingSync)
}

// findInheritance notes the listeners that the other HAProxy offers. One that has gone offers none, which is no error.
func (d *driver) findInheritance(ctx context.Context) (err error) {
	if d.config.InheritFrom == "" {
		return nil
	}
	d.ports.offered, err = socket.Client{Path: d.config.InheritFrom}.Listeners(ctx)
	if err != nil && !socket.Absent(err) {
		return fmt.Errorf("--haproxy-inherit-from: %w", err)
	}
	return nil
}

func (d *driver) Loaded(generations map[string]int64) bool {
	st := d.state.lock()
	defer d.state.unlock()
	return st.running && !st.outdated && st.knows(generations) && st.settingsLoaded() && st.membersLoaded()
}

func (d *driver) Open(ctx context.Context, generations map[string]int64) (open bool, err error) {
	err = d.write(ctx, func(ctx context.Context) error {
		switch {
		case !d.supervised:
		case d.keepsForeign:
			d.state.with(func(st *state) { d.keepsForeign = !st.knows(generations) })
		case d.ports.closed && d.readyToOpen(generations):
			if err := d.openPorts(ctx); err != nil {
				return err
			}
		}
		open = d.supervised && !d.keepsForeign && !d.ports.closed
		return nil
	})
	return open, err
}

func (d *driver) MissingPorts() []string {
	st := d.state.lock()
	defer d.state.unlock()
	reasons := slices.Collect(maps.Values(st.withheld))
	for _, w := range st.wants {
		if w.portBusy != "" {
			reasons = append(reasons, w.portBusy)
		}
		if w.portRefusal != nil {
			reasons = append(reasons, w.portRefusal.Error())
		}
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}

func (d *driver) readyToOpen(generations map[string]int64) bool {
	st := d.state.lock()
	defer d.state.unlock()
	if !st.running || !st.knows(generations) || !st.settingsLoaded() {
		return false
	}
	if d.settingsLoadedAt.IsZero() {
		d.settingsLoadedAt = time.Now()
	}
	return st.membersLoaded() || time.Since(d.settingsLoadedAt) > memberPatience
}

func (d *driver) openPorts(ctx context.Context) error {
	err := d.findInheritance(ctx)
	if err == nil {
		if len(d.ports.offered) > 0 {
			d.process.inheritFrom = d.config.InheritFrom
		}
		d.ports.closed = false
		err = d.loadRecordAgain(ctx, "every service is loaded, so the ports open")
		d.process.inheritFrom = ""
	}
	// The record tells whether they opened, as an error may have come after that.
	d.ports.closed = err != nil && d.recordIsClosed()
	if !d.ports.closed {
		d.ports.offered = nil
	}
	if err != nil {
		err = fmt.Errorf("cannot open HAProxy's ports: %w", err)
	}
	if d.ports.closed {
		d.state.setProblem(problemReload, err)
	}
	return err
}

func (st *state) knows(generations map[string]int64) bool {
	for name, generation := range generations {
		if w := st.wants[name]; w == nil || w.Generation < generation {
			return false
		}
	}
	return true
}

func (st *state) settingsLoaded() bool { return len(st.reloadPlan().changing) == 0 }

func (st *state) membersLoaded() bool {
	checking := func(m v1alpha1.MemberStatus) bool { return m.State == v1alpha1.MemberChecking }
	for _, w := range st.wants {
		if report := st.report(w); !w.Paused && (len(report.Pending) > 0 || slices.ContainsFunc(report.Members, checking)) {
			return false
		}
	}
	return true
}

// withheldRefusal is a service's status while one of its listeners is withheld.
func withheldRefusal(reason string) *balancer.Refusal {
	if reason == awaitingSync {
		return balancer.Refuse(v1alpha1.ReasonProgressing, awaitingSync)
	}
	return conflict("%s", reason)
}

func (d *driver) RequestReload(ctx context.Context) error {
	return d.write(ctx, func(context.Context) error {
		if !d.file.written() { // A reload would replace what HAProxy serves with nothing.
			return errors.New("pacer has written no configuration yet")
		}
		d.readCertificates()
		d.state.markOutdated()
		d.repairAt = time.Time{}
		return nil
	})
}
