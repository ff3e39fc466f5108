package bigip

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// pairRig is the drivers of two paired devices. The first is active.
type pairRig struct {
	*rig
	standby    *bigipsim.Device
	units      []*driver
	generation int64
}

func newPairRig(t *testing.T, autoSync bool, change ...func(*Config)) *pairRig {
	t.Parallel()
	r := &pairRig{rig: newRig(t, bigipsim.Quirks{}), standby: newRig(t, bigipsim.Quirks{}).device}
	r.must(bigipsim.Pair(r.device, r.standby, "ha", autoSync))
	r.config.Hosts, r.config.SyncGroup, r.config.Partitions = []string{r.device.URL(), r.standby.URL()}, "ha", []string{"mesos"}
	r.config.Fingerprint += "," + r.standby.Fingerprint()
	for _, edit := range change {
		edit(&r.config)
	}
	units, err := New(r.config)
	r.must(err)
	for _, unit := range units {
		unit.(*driver).statusLag = 50 * time.Millisecond
		r.units = append(r.units, unit.(*driver))
	}
	return r
}

// verifyAll begins with the second unit, which must not win for that.
func (r *pairRig) verifyAll() {
	r.t.Helper()
	for _, unit := range slices.Backward(r.units) {
		r.must(unit.Verify(r.t.Context()))
	}
}

func (r *pairRig) applyAll(obj *v1alpha1.LoadBalancerService) (reports []balancer.Report) {
	r.generation++
	obj.Generation = r.generation
	for _, unit := range r.units {
		unit.Want(balancer.ServiceOf(obj, ""))
		reports = append(reports, unit.Apply(r.t.Context(), obj.Name, "test"))
	}
	return reports
}

// tidyUntil runs the first unit's chores as if they were always due.
func (r *pairRig) cleanUpUntil(what string, done func() bool) {
	r.t.Helper()
	first := r.units[0]
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		first.noteStandbyBehind()
		for _, c := range []*deferredJob{&first.sync, &first.save} {
			if c.pending() {
				c.first, c.notBefore = time.Unix(1, 0), time.Time{}
			}
		}
		r.must(first.CleanUp(r.t.Context()))
		if done() {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (r *pairRig) awaitSync() {
	r.t.Helper()
	r.cleanUpUntil("the sync", func() bool { return !r.units[0].sync.pending() })
}

func (r *pairRig) problems(unit int) string { return list(r.units[unit].Facts().Problems) }

func TestAPairIsSyncedOnlyForWhatASyncCanBring(t *testing.T) {
	r := newPairRig(t, false)
	r.verifyAll()
	r.applyAll(web(badProfile))
	r.awaitSync()
	r.equal("pools on the standby", 1, len(r.standby.Pools()))
	_, err := r.standby.Admin("POST", "ltm/pool", `{"name":"theirs","partition":"Common"}`)
	r.must(err)
	r.applyAll(web(badProfile))
	r.awaitSync()
	r.equal("syncs", 1, len(r.device.Requests(bigipsim.ClassSync)))
}

func TestASyncIsDoneOnlyWhenTheDeviceSaysSo(t *testing.T) {
	r := newPairRig(t, false)
	r.device.SetSync(bigipsim.SyncBehaviour{Failure: "no such VLAN"})
	r.verifyAll()
	r.applyAll(web())
	r.cleanUpUntil("the failure to show", func() bool { return strings.Contains(r.problems(0), "no such VLAN") })
	r.equal("the standby says why", true, strings.Contains(r.units[1].Check("web").Err.Error(), "no such VLAN"))
	r.equal("audited", true, strings.Contains(r.audit.String(), "Sync Failure"))
	r.equal("backs off", true, r.units[0].push.wait >= deferredRetry)

	r.device.SetSync(bigipsim.SyncBehaviour{Takes: 100 * time.Millisecond})
	r.units[0].push.retryAt = time.Time{}
	r.awaitSync()
	r.equal("the standby", r.device.Dump(), r.standby.Dump())
	r.equal("problems", "", r.problems(0))
	r.equal("syncs", 2, len(r.device.Requests(bigipsim.ClassSync)))
}

func TestAFalseNotFoundDoesNotPutOffASync(t *testing.T) {
	r := newPairRig(t, false)
	r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
		if req.Class == bigipsim.ClassSync {
			return bigipsim.FaultFalseNotFound
		}
		return bigipsim.NoFault
	})
	r.verifyAll()
	r.applyAll(web())
	unit := r.units[0]
	for range 12 {
		unit.sync.first, unit.sync.notBefore = time.Unix(1, 0), time.Time{}
		r.equal("the sync fails", true, unit.CleanUp(t.Context()) != nil)
		r.equal("the next try is soon", true, time.Until(unit.sync.notBefore) <= slowestDeferredRetry)
	}
}

func TestAStatusThatLagsIsNotBelieved(t *testing.T) {
	r := newPairRig(t, false)
	r.units[0].statusLag = time.Hour
	r.device.SetSync(bigipsim.SyncBehaviour{StatusLag: 300 * time.Millisecond})
	r.verifyAll()
	r.applyAll(web())
	r.cleanUpUntil("the standby to have the service", func() bool { return len(r.standby.Virtuals()) == 1 })
}

func TestOfTwoActiveUnitsOneIsWritten(t *testing.T) {
	r := newPairRig(t, false)
	r.standby.SetActive(true)
	r.verifyAll()
	r.applyAll(web())
	r.awaitSync()
	r.equal("writes to the second unit", 0, len(r.standby.Writes()))
	r.equal("reported", true, strings.Contains(r.problems(1), "both active"))

	// The second becomes the writer, and stays so when the first is active again.
	r.device.SetActive(false)
	r.verifyAll()
	r.device.SetActive(true)
	r.device.ResetRequests()
	r.verifyAll()
	r.must(r.applyAll(service("web", "10.0.0.1", 80, 3))[1].Err)
	r.equal("writes to the first unit", 0, len(r.device.Writes()))
}

func TestAWriterThatMissesAnAnswerKeepsItsPlace(t *testing.T) {
	r := newPairRig(t, false)
	first, second := r.units[0], r.units[1]
	r.verifyAll()
	r.standby.SetActive(true)
	var once sync.Once
	r.device.SetFault(func(bigipsim.Request) bigipsim.Fault {
		fault := bigipsim.NoFault
		once.Do(func() { fault = bigipsim.FaultFalseNotFound })
		return fault
	})
	r.must(second.readRole(t.Context()))
	r.equal("the writer stays after one bad answer", false, first.receivesSync())

	r.must(r.device.SetDown(bigipsim.Refusing))
	r.must(second.readRole(t.Context()))
	r.equal("and through a short silence", false, first.receivesSync())

	second.pair.silentSince.Store(new(time.Now().Add(-writerGrace)))
	r.must(second.readRole(t.Context()))
	r.equal("but not a long one", false, second.receivesSync())
}

func TestAStandbyThatTakesOverFromASilentUnitIsWrittenAtOnce(t *testing.T) {
	r := newPairRig(t, false)
	r.verifyAll()
	r.must(r.device.SetDown(bigipsim.Refusing))
	r.device.Failover()
	r.must(r.units[1].readRole(t.Context()))
	r.equal("following", false, r.units[1].receivesSync())
}

func TestWritesStopAtAFailover(t *testing.T) {
	r := newPairRig(t, false)
	r.verifyAll()
	var once sync.Once
	r.device.OnRequest(func(req bigipsim.Request) {
		if req.IsWrite() {
			once.Do(r.device.Failover)
		}
	})
	r.must(r.applyAll(web())[1].Err)
	r.equal("writes to the old active unit", 1, len(r.device.Writes()))
	r.equal("listeners on the new one", 1, len(r.standby.Virtuals()))
}

func TestSyncGoesByFolder(t *testing.T) {
	eachUnit := func(c *Config) { c.SyncGroup = "" }
	for name, c := range map[string]struct {
		autoSync       bool
		change         func(*Config)
		folder, group  string
		problem        string
		writesTheFirst bool
	}{
		"left out of an automatic group": {true, eachUnit, "mesos", "none", "", true},
		"in an automatic sync-only one":  {false, eachUnit, "mesos", "apps", "group apps syncs automatically", false},
		"outside the named group":        {false, func(*Config) {}, "mesos", "none", "does not sync the partition mesos", true},
		"shared nodes outside it":        {false, func(c *Config) { c.SharedNodes = true }, "Common", "none", "does not sync the partition Common", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPairRig(t, c.autoSync, c.change)
			r.device.SetFolderGroup(c.folder, c.group)
			r.verifyAll()
			r.applyAll(web())
			if got := r.problems(0); !strings.Contains(got, c.problem) || (got == "") != (c.problem == "") {
				t.Errorf("problems: got %q, want %q", got, c.problem)
			}
			r.equal("written", c.writesTheFirst, len(r.device.Virtuals()) == 1)
		})
	}
}

func TestASlowSaveHoldsUpNoSync(t *testing.T) {
	r := newPairRig(t, false, func(c *Config) { c.Save = true })
	r.device.SetSaveTime(time.Hour)
	r.verifyAll()
	r.applyAll(web())
	r.awaitSync()
	r.applyAll(service("web", "10.0.0.1", 80, 3))
	r.awaitSync()
	r.equal("the standby", r.device.Dump(), r.standby.Dump())
	r.equal("saves begun", 1, r.device.Saves())
	r.equal("unsaved", true, r.units[0].Facts().Unsaved)
}

func TestADeviceWithNoTasksIsSavedPlainly(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{}, func(c *Config) { c.Save = true })
	r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
		if strings.Contains(req.Path, "/task/") {
			return bigipsim.FaultPublicNotRegistered
		}
		return bigipsim.NoFault
	})
	r.apply(web())
	r.must(r.driver.Close(t.Context(), true))
	r.equal("unsaved", false, r.device.Unsaved())
}
