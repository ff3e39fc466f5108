// Package strategy decides a rollout's next step from the Rollout, Marathon's apps and what the
// load balancers report. It does no I/O and keeps nothing between calls.
package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// The defaults that the API's field comments state.
const (
	defaultProgressDeadline = 10 * time.Minute
	defaultDrainTimeout     = 5 * time.Minute
	defaultDrainDelay       = time.Minute
	defaultStepDelay        = 5 * time.Second
)

// Options are the settings of pacer that bear on rollouts.
type Options struct {
	Labels labels.Options
	// Prefixes limit rollouts to the app ids at or below these. None means all.
	Prefixes []string
	DryRun   bool
}

// Facts is what was read. A read that failed must not be passed off as one that found nothing.
type Facts struct {
	Now   time.Time
	Group string
	// Apps are the group's apps. Others are ids, such as the target's, that apps of other groups hold.
	Apps   []*workload.App
	Others []workload.AppID
	// Definitions has each app's whole JSON. It is needed until the status has a target.
	Definitions map[workload.AppID][]byte
	// UniquePorts says that this Marathon lets no two apps have the same service port.
	UniquePorts bool
	// SharedDeployments are the running deployments that also affect apps outside the group.
	SharedDeployments []string

	// Services are those that take their members from the group.
	Services  []v1alpha1.LoadBalancerService
	Balancers []v1alpha1.LoadBalancer

	Hosts  Hosts
	Inputs Inputs
}

// Plan is one step. Its status must be stored before anything else in it is done.
type Plan struct {
	Status v1alpha1.RolloutStatus
	Effects
	Calls []Call
	// After is when to look again even if nothing changes. Zero means never.
	After time.Duration

	// late says that the progress deadline has passed, so that a failed write stalls the rollout.
	late bool
}

// Effects are what a step changes beside its own object, in this order.
type Effects struct {
	// Traffic is what the group's services should say. Nil leaves them alone.
	Traffic *Traffic
	Writes  []Write
}

// Verb is a kind of write to Marathon.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Scale  Verb = "scale"
	Kill   Verb = "kill"
	Delete Verb = "delete"
)

// Write is one change to a Marathon app.
type Write struct {
	Verb Verb
	App  workload.AppID
	// From and To are the app's size before and after.
	From, To   int
	Definition []byte
	Tasks      []string
	// Force cancels the app's running deployment, which may never end by itself.
	Force bool
	Why   string
}

func (w Write) String() string {
	switch w.Verb {
	case Create:
		return fmt.Sprintf("create %s with %s", w.App, terminal.Count(w.To, "task"))
	case Scale:
		return fmt.Sprintf("scale %s from %d to %d", w.App, w.From, w.To)
	case Kill:
		return fmt.Sprintf("kill %s of %s", terminal.Count(len(w.Tasks), "task"), w.App)
	}
	return fmt.Sprintf("delete %s", w.App)
}

// pass is one call of Next.
type pass struct {
	Options
	Facts
	rollout *v1alpha1.Rollout
	status  v1alpha1.RolloutStatus
	plan    Plan

	// spec is nil if spec.app cannot be rolled out, and invalid says why. The last good target stays.
	spec    *Definition
	invalid finding

	// foreign are the apps of the group that are not this rollout's. They are not among Apps.
	foreign []*workload.App

	balancers *balancerView
	unlisted  map[workload.AppID]int
	limits    limits
	vetting   vetting
	// goal is the app that should end up with the traffic: the target's, unless that has to wait for a colour.
	goal  *workload.App
	tasks []*task
	// size is how many tasks the goal should have by now, and happy how many of those are.
	size, happy int
	// short is how many tasks the capacity would lack without those that are leaving their host.
	short int

	// waits say what holds the rollout up, the most telling first.
	waits []string
	// moved says that there is a new target or size, and progressed that the progress deadline starts again.
	moved, progressed bool
	// resting is set during a canary step's pause, and timed during a wait that ends by itself.
	resting finding
	timed   bool
}

// finding is a reason with its message. The zero value means that there is nothing to say.
type finding struct{ reason, message string }

// Next decides what a rollout does now. It changes none of its arguments.
func Next(rollout *v1alpha1.Rollout, facts Facts, opts Options) *Plan {
	p := newPass(rollout, facts, opts)
	if blocked := p.aim(); blocked.reason != "" {
		return Stall(rollout, blocked.reason, blocked.message)
	}
	aimed := *p
	aimed.status = *p.status.DeepCopy()
	p.advance()
	if p.missedDeadline() {
		aimed.giveUp(p.unhappiness())
		p = &aimed
		p.advance()
	}
	p.conclude()
	p.reportInputs()
	p.plan.Status = p.status
	return &p.plan
}

func newPass(rollout *v1alpha1.Rollout, facts Facts, opts Options) *pass {
	facts.Now = facts.Now.Truncate(time.Microsecond) // As the store does.
	facts.Apps = slices.SortedFunc(slices.Values(facts.Apps), func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	return &pass{Options: opts, Facts: facts, rollout: rollout, status: *rollout.Status.DeepCopy()}
}

// Claim returns the group that a definition should be rolled out in. running is the app with the
// definition's id, if there is one, and versions says that other apps name that id as their group.
func Claim(d *Definition, running *workload.App, versions bool) string {
	switch {
	case versions:
		return string(d.ID)
	case running != nil:
		return labels.Group(running)
	}
	return labels.Group(d.app)
}

func (p *pass) app(id string) *workload.App {
	if i := slices.IndexFunc(p.Apps, func(app *workload.App) bool { return string(app.ID) == id }); i >= 0 {
		return p.Apps[i]
	}
	return nil
}

// appOf returns the app that runs a revision, or nil. A colour's id is used again, so the label decides.
func (p *pass) appOf(revision *v1alpha1.Revision) *workload.App {
	if revision == nil {
		return nil
	}
	if app := p.app(revision.App); app != nil && cmp.Or(revisionOf(app), revision.Name) == revision.Name {
		return app
	}
	if i := slices.IndexFunc(p.Apps, func(app *workload.App) bool { return revisionOf(app) == revision.Name }); i >= 0 {
		return p.Apps[i]
	}
	return nil
}

// token differs for each subject and each stored state of the Rollout.
func (p *pass) token(subject string) string {
	return digest(string(p.rollout.UID), p.rollout.ResourceVersion, subject)[:16]
}

func (p *pass) wait(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.waits, text) {
		p.waits = append(p.waits, text)
	}
}

func (p *pass) stamp() *metav1.MicroTime { return &metav1.MicroTime{Time: p.Now} }

func orDefault(d *metav1.Duration, fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration
}

func percent(value *int32) int {
	if value == nil {
		return 100
	}
	return int(*value)
}

// clock is a moment, where a countdown would rewrite the status every second.
func clock(t time.Time) string { return t.UTC().Format("15:04:05 UTC") }
