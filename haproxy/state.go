package haproxy

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// state is what the driver knows: what is wanted, what the record says, and what the worker had when last read.
// Its methods do no I/O.
type state struct {
	phase
	facts    balancer.Facts
	problems map[string]error
	wants    map[string]*want

	// The record, which the file holds.
	frame    conf.Frame
	owner    string
	applied  map[string]*conf.Service
	withheld map[string]string

	// live holds the current worker's servers by backend.
	live         map[string]socket.Backend
	certificates map[conf.TLSFiles]certificate

	// plan is nil when it must be worked out again.
	plan *reloadPlan
	// waiters are the services whose last Apply found a name, port or route taken.
	waiters map[string]bool
	// logins are the services that ask for a password on their routes, or did before their next Apply.
	logins  map[string]bool
	limiter *reloadLimiter
	started time.Time
}

// phase says how the record, the file and the worker stand to each other.
type phase struct {
	// verified says that the record has been read, and unsaved that the file is behind it.
	verified, unsaved bool
	// outdated says that HAProxy runs something other than the record, so a reload is due.
	running, outdated bool
	// foreign says that the worker runs a configuration which pacer did not write.
	foreign bool
}

// want is one service's request, with what the driver remembers of trying it.
type want struct {
	*balancer.Service
	desired
	// leaving says that the service is absent, or has moved to another balancer.
	leaving bool
	// wrongGroup is set when the settings name other groups, and no HAProxy of those serves them yet.
	wrongGroup *balancer.Refusal
	protection *v1alpha1.Protection
	attempts
	connections map[netip.AddrPort]int64
	// tally is nil unless the service asks for a sample.
	tally *tally
	// made holds what a reload changed, which another service's Apply may have run.
	made []balancer.Change
}

// attempts is what came of trying one version of a service's settings.
type attempts struct {
	// refused is why they were left out. They wait for the service's own next Apply.
	refused *balancer.Refusal
	// retryAt is retryWait after the latest reload that failed on them alone.
	retryAt   time.Time
	retryWait time.Duration
	// alone says that a reload with them failed, so they share none until the fault is found.
	alone bool
	// portBusy says why their own port cannot be bound, if they can do without it.
	portBusy string
	// portRefusal is from the latest test of the ports that they cannot do without. Unlike refused, it lasts through a retry.
	portRefusal *balancer.Refusal
	// trial is the latest trial of their check.
	trial trial
}

// The subjects of problems.
const (
	problemStart  = "start"
	problemReload = "reload"
	problemSave   = "save"
)

func newState(config Config, frame conf.Frame) *state {
	return &state{
		frame: frame, owner: config.Owner, limiter: newReloadLimiter(reloadEvery), started: time.Now(),
		wants: map[string]*want{}, applied: map[string]*conf.Service{}, waiters: map[string]bool{},
		certificates: map[conf.TLSFiles]certificate{}, problems: map[string]error{}, logins: map[string]bool{},
		facts: balancer.Facts{
			Name: cmp.Or(config.Name, "haproxy"), Driver: v1alpha1.DriverHAProxy, Workers: workers,
			Groups: slices.Compact(slices.Sorted(slices.Values(config.Groups))), OrderByWeight: config.OrderByWeight,
		},
	}
}

func (st *state) want(svc *balancer.Service) {
	old := st.wants[svc.Name]
	takenOver := old != nil && old.wrongGroup != nil && svc.OnOtherHAProxy && old.Generation <= svc.Generation
	if old != nil && svc.Repeats(old.Service) && !takenOver {
		return
	}
	w := st.newWant(svc)
	w.tally = tallyFor(svc, old)
	st.wants[svc.Name] = w
	if w.protection != nil && len(w.protection.Logins) > 0 {
		st.logins[svc.Name] = true
	}
	if old != nil && old.leaving == w.leaving && old.Paused == w.Paused && old.Deleted == w.Deleted && sameProxy(old.proxy, w.proxy) {
		w.attempts = old.attempts
	} else {
		st.plan = nil
	}
}

func (st *state) newWant(svc *balancer.Service) *want {
	w := &want{Service: svc, leaving: svc.Absent, protection: protectionOf(svc)}
	if !svc.Absent && svc.Settings != nil {
		status := v1alpha1.LoadBalancerStatus{Driver: v1alpha1.DriverHAProxy, Groups: st.facts.Groups}
		switch {
		case status.Serves(svc.Settings):
			w.desired = translate(svc, st.frame)
		case svc.Settings.HAProxy == nil || svc.OnOtherHAProxy:
			w.leaving = true
		default: // A slip in a group's name must not remove what is serving.
			w.wrongGroup = balancer.Refuse(v1alpha1.ReasonMisconfigured,
				"this HAProxy has the groups %q, but goes on serving until one of %q has taken over",
				st.facts.Groups, svc.Settings.HAProxy.Groups)
		}
	}
	return w
}

// active returns a service's request, or nil if it has none or is paused.
func (st *state) active(name string) *want {
	if w := st.wants[name]; w != nil && !w.Paused {
		return w
	}
	return nil
}

// latest returns the service's request as it is now, or w itself, which no longer counts, if other settings have arrived since.
func (st *state) latest(w *want) *want {
	if latest := st.wants[w.Name]; latest != nil && sameProxy(latest.proxy, w.proxy) {
		return latest
	}
	return w
}

func (st *state) check(name string) balancer.Report {
	if w := st.wants[name]; w != nil && st.verified {
		return st.report(w)
	}
	return balancer.Report{}
}

// file returns the record as it stands.
func (st *state) file() conf.File {
	return conf.File{Frame: st.frame, Owner: st.owner, Withheld: st.withheld, Services: slices.Collect(maps.Values(st.applied))}
}

func (st *state) setRecord(applied map[string]*conf.Service, withheld map[string]string) {
	st.applied, st.withheld = applied, withheld
	st.plan = nil
}

// update changes one service's record, and leaves the file behind.
func (st *state) update(s *conf.Service) {
	st.applied[s.Name] = s
	st.unsaved = true
}

// sharedState is the only way to a running driver's state. Its lock is taken last, and never held during I/O.
type sharedState struct {
	mu    sync.Mutex
	state *state
}

func (s *sharedState) lock() *state {
	s.mu.Lock()
	return s.state
}

func (s *sharedState) unlock() { s.mu.Unlock() }

func (s *sharedState) with(f func(*state)) {
	defer s.unlock()
	f(s.lock())
}

func (s *sharedState) phase() phase {
	defer s.unlock()
	return s.lock().phase
}

func (s *sharedState) file() conf.File {
	defer s.unlock()
	return s.lock().file()
}

func (s *sharedState) problem(subject string) error {
	defer s.unlock()
	return s.lock().problems[subject]
}

// setProblem records or, with nil, clears a problem.
func (s *sharedState) setProblem(subject string, err error) {
	s.with(func(st *state) { st.problems[subject] = err })
}

func (s *sharedState) markOutdated() {
	s.with(func(st *state) { st.outdated = true })
}
