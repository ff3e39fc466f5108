package strategy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// Next decides what a rollout does now. It changes none of its arguments.
func Next(rollout *v1alpha1.Rollout, facts Facts, opts Options) *Plan {
	in := newIntent(rollout, facts, opts)
	switch blocked := in.chooseTarget(); blocked.reason {
	case "":
	case reasonUnread:
		return Wait(rollout, in.Now, errors.New(blocked.message))
	case v1alpha1.ReasonChangedInMarathon:
		return in.stayDeleted(blocked)
	default:
		return Stall(rollout, in.Now, blocked.reason, blocked.message)
	}
	next := advance(*in)
	if next.missedDeadline() {
		in.giveUp(next.unhappiness())
		next = advance(*in)
	} else if failure := next.canaryFailure(); failure.reason != "" {
		in.status.Canary = next.status.Canary
		in.goBack(in.status.Stable, failure.reason, failure.message)
		next = advance(*in)
	}
	return next.report()
}

// advance works out one step towards the target: add, confirm, drain, then kill.
// Each stage has a type for its result, and can see only the results that it is given.
func advance(in intent) *step {
	seen := observe(in)
	if next := advanceInPlace(seen); next != nil {
		next.endTrial()
		return next
	}
	chosen, err := selectTasks(seen)
	if err != nil {
		return &step{selection: chosen, size: int(in.status.Wanted)} // chooseTarget has reported it.
	}
	drained := drainTasks(chosen)
	paced := pace(chosen, drained.readyToKill)
	drained.traffic.weights = paced.weights
	drained.traffic.samples = paced.samples
	plan := Plan{Effects: Effects{Traffic: drained.traffic, Writes: planWrites(paced)}, Calls: drained.calls}
	return &step{selection: chosen, size: paced.size, canaryPause: paced.canaryPause, trial: paced.trial, plan: plan}
}

// input is what one pass is given.
type input struct {
	Options
	Facts
	rollout *v1alpha1.Rollout
}

// notes are what any stage may add for the report.
type notes struct {
	// waits say what holds the rollout up, the most telling first.
	waits []string
	// invalid is a fault that stalls the rollout, while the last good target is still looked after.
	invalid finding
	// progressed starts the progress deadline again, and waitIsBounded marks a wait that ends by itself.
	progressed, waitIsBounded bool
	// again asks for the next pass at once.
	again bool
}

// finding is a reason with its message. The zero value means that there is nothing to say.
type finding struct{ reason, message string }

func hasID(id string) func(*workload.App) bool {
	return func(app *workload.App) bool { return string(app.ID) == id }
}

// find returns the first app that passes the test, or nil.
func (in *input) find(test func(*workload.App) bool) *workload.App {
	if i := slices.IndexFunc(in.Apps, test); i >= 0 {
		return in.Apps[i]
	}
	return nil
}

func (in *input) app(id string) *workload.App { return in.find(hasID(id)) }

// appOf returns the app that runs a revision, or nil. A colour's id is used again, so the label decides.
func (in *intent) appOf(revision *v1alpha1.Revision) *workload.App {
	if revision == nil {
		return nil
	}
	if own := in.ownApp(); own != nil && in.runs(own) == revision.Name {
		return own
	}
	if app := in.app(revision.App); app != nil && cmp.Or(in.runs(app), revision.Name) == revision.Name {
		return app
	}
	return in.find(func(app *workload.App) bool { return in.runs(app) == revision.Name })
}

// token differs for each subject and each stored state of the Rollout.
func (in *input) token(subject string) string {
	return digest(string(in.rollout.UID), in.rollout.ResourceVersion, subject)[:16]
}

func (in *input) stamp() *metav1.MicroTime { return &metav1.MicroTime{Time: in.Now} }

func (n *notes) wait(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(n.waits, text) {
		n.waits = append(n.waits, text)
	}
}

func (in *input) askedMethod() v1alpha1.Method {
	return cmp.Or(in.rollout.Spec.Method, v1alpha1.MethodCrossover)
}

func (in *input) drainMethod() v1alpha1.DrainMethod {
	return cmp.Or(in.rollout.Spec.Drain.Method, v1alpha1.DrainByLoadBalancer)
}
