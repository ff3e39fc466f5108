// Package strategy decides a rollout's next step from the Rollout, Marathon's apps and what the
// load balancers report. It does no I/O and keeps nothing between calls. pass.go lists the stages.
package strategy

import (
	"cmp"
	"fmt"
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
	// Prometheus says that there is a server to answer a canary's queries.
	Prometheus bool
}

// Facts is what was read. A read that failed must not be passed off as one that found nothing.
type Facts struct {
	Now   time.Time
	Group string
	// Apps are the group's apps. Others are ids, such as the target's, that apps of other groups hold.
	Apps   []*workload.App
	Others []workload.AppID
	// Cached are the group's apps as the listings and events last showed them, which is where the services' members come from.
	Cached []*workload.App
	// Definitions has each app's whole JSON. NeedsDefinition says for which apps.
	Definitions map[workload.AppID][]byte
	// Recalled is the version in the history that a waiting undo names, unless its definition is lost.
	Recalled *v1alpha1.Revision
	// UniquePorts says that this Marathon lets no two apps have the same service port.
	UniquePorts bool
	// PartialUpdates says that an update on this Marathon keeps the fields that it leaves out.
	PartialUpdates bool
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

	// pastDeadline says that the progress deadline has passed, so that a failed write stalls the rollout.
	pastDeadline bool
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
	// Update replaces an app's whole definition, on which Marathon restarts its tasks.
	Update Verb = "update"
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
	case Update:
		return fmt.Sprintf("update %s", w.App)
	case Scale:
		return fmt.Sprintf("scale %s from %d to %d", w.App, w.From, w.To)
	case Kill:
		return fmt.Sprintf("kill %s of %s", terminal.Count(len(w.Tasks), "task"), w.App)
	}
	return fmt.Sprintf("delete %s", w.App)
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

func orDefault(d *metav1.Duration, fallback time.Duration) time.Duration {
	return cmp.Or(d, &metav1.Duration{Duration: fallback}).Duration
}

func percent(value *int32) int { return int(*cmp.Or(value, new(int32(100)))) }

// timeOfDay is a moment, where a countdown would rewrite the status every second.
func timeOfDay(t time.Time) string { return t.UTC().Format("15:04:05 UTC") }
