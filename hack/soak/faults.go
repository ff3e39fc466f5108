package main

import (
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

var marathonFaults = []marathonsim.Fault{
	marathonsim.ProxyNotFound, marathonsim.LoseReply, {Status: http.StatusNotFound}, {Status: http.StatusUnauthorized},
	{Status: http.StatusServiceUnavailable}, {Status: http.StatusBadGateway, HTML: true}, {Status: http.StatusOK, HTML: true},
	{Reset: true}, {Truncate: true}, {Delay: 200 * time.Millisecond}, {DelayReply: 300 * time.Millisecond},
	{Misreport: marathonsim.AllStaging}, {Misreport: marathonsim.NoPorts},
	{Misreport: marathonsim.AllUnhealthy}, {Misreport: marathonsim.NoTasks},
	{Drip: 100 * time.Millisecond}, {Body: `{"apps":[{"id":"/endless","tasks":[`, Endless: "{},"},
}

// frameworkID is that of the Marathon which pacer is meant to follow.
const frameworkID = "soak-0000"

// faults spoils a share of the requests to both simulators.
type faults struct {
	mu      sync.Mutex
	rng     *rand.Rand
	percent int
	spoilt  int
}

func newFaults(seed uint64) *faults { return &faults{rng: rand.New(rand.NewPCG(seed, 1))} }

func (f *faults) set(percent int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.percent = percent
}

func (f *faults) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.spoilt
}

func (f *faults) device(req bigipsim.Request) bigipsim.Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.rng.IntN(100) >= f.percent {
		return bigipsim.NoFault
	}
	fault, creates := pick(f.rng, bigipsim.Faults()), req.Method == http.MethodPost
	switch {
	case fault == bigipsim.FaultHang && f.rng.IntN(4) > 0, // A hang stalls pacer for much of a seed.
		fault == bigipsim.FaultMemberNotFound && (!creates || !strings.Contains(req.Path, "/members")),
		fault == bigipsim.FaultIAppNotRetrieved && (!creates || !strings.Contains(req.Path, "/application/service")):
		fault = bigipsim.FaultLoseReply
	}
	f.spoilt++
	return fault
}

func (f *faults) marathon(marathonsim.Request) marathonsim.Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.rng.IntN(100) >= f.percent {
		return marathonsim.Fault{}
	}
	f.spoilt++
	return pick(f.rng, marathonFaults)
}

var faultSteps = []step[*site]{
	{4, (*site).changeWeather}, {4, (*site).failOver}, {4, (*site).emptyListings}, {8, (*site).beginOutage}, {6, (*site).endOutages},
}

func (r *site) changeWeather() error {
	percent := pick(r.rng, []int{5, 15, 25, 40})
	r.log("spoil %d%% of requests", percent)
	r.faults.set(percent)
	return nil
}

func (r *site) failOver() error {
	r.log("Marathon fails over")
	r.counts.failovers++
	r.Marathon.Failover()
	return nil
}

func (r *site) emptyListings() error {
	n := 1 + r.rng.IntN(4)
	r.log("the next %d listings are empty", n)
	r.counts.outages++
	r.Marathon.EmptyListings(n)
	r.Marathon.CloseStreams()
	return nil
}

// beginOutage ends the outage before it, as pacer does little while several overlap.
func (r *site) beginOutage() error {
	if err := r.endOutages(); err != nil {
		return err
	}
	r.counts.outages++
	m, leader := r.Marathon, r.Marathon.Leader()
	switch r.rng.IntN(11) {
	case 0, 1:
		r.log("the device is away")
		r.mend["the device is away"] = func() error { return r.BigIP.SetDown(bigipsim.Reachable) }
		return r.BigIP.SetDown(pick(r.rng, []bigipsim.Outage{bigipsim.Refusing, bigipsim.Hanging}))
	case 2:
		r.log("the leader is down")
		r.mend["the leader is down"] = func() error { return m.SetDown(leader, false) }
		return errors.Join(m.SetDown(leader, true), r.failOver())
	case 3:
		r.begin("the leader hangs", func() { m.Hang(leader, false) })
		m.Hang(leader, true)
	case 4:
		r.begin("Marathon has no leader", m.Failover)
		m.LoseLeader()
	case 5:
		r.begin("events are lost", m.DropEvents)
		m.PauseEvents()
	case 6:
		r.begin("events are late", m.ReleaseEvents)
		m.PauseEvents()
	case 7:
		ids := []string{pick(r.rng, r.ids), pick(r.rng, r.ids)}
		r.begin("listings lack "+strings.Join(ids, " and "), func() { m.Hide() })
		m.Hide(ids...)
		m.CloseStreams()
	case 8:
		r.begin("another cluster answers", func() { m.SetFrameworkID(frameworkID) })
		m.SetFrameworkID("other-0000")
	case 9:
		r.begin("the leader is deposed, and answers from the past", func() { m.Freeze(leader, false) })
		m.Freeze(leader, true)
		return r.failOver()
	default:
		r.log("tokens expire, and event streams close early")
		r.BigIP.ExpireTokens()
		m.ShortStreams(2)
		m.CloseStreams()
	}
	return nil
}

// begin records an outage, and how to end it.
func (r *site) begin(what string, end func()) {
	r.log("%s", what)
	r.mend[what] = func() error { end(); return nil } //nolint:unparam // Other ends can fail.
}

// endOutage does nothing if that outage is not under way.
func (r *site) endOutage(what string) error {
	end := r.mend[what]
	if end == nil {
		return nil
	}
	r.log("over: %s", what)
	delete(r.mend, what)
	return end()
}

func (r *site) endOutages() (err error) {
	for _, what := range slices.Sorted(maps.Keys(r.mend)) {
		err = errors.Join(err, r.endOutage(what))
	}
	r.Marathon.RestoreHealth()
	return err
}

func (r *site) stopFaults() error {
	r.log("faults stop")
	r.faults.set(0)
	r.Marathon.EmptyListings(0)
	r.Marathon.ShortStreams(0)
	return r.endOutages()
}
