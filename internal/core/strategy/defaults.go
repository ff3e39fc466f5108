package strategy

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Defaults are the last good shared defaults.
type Defaults struct {
	// Watched is false if pacer has no directory of them.
	Watched bool
	// Values is a JSON object, or nil if none are known.
	Values []byte
	ReadAt time.Time
	// Turn lets a Rollout that waits take them.
	Turn bool
}

// NewestDefaults recovers the last good defaults from the copies that Rollouts keep.
func NewestDefaults(rollouts []v1alpha1.Rollout) (newest Defaults) {
	for i := range rollouts {
		d := rollouts[i].Status.Defaults
		if d != nil && d.ReadAt != nil && !d.ReadAt.Time.Before(newest.ReadAt) {
			newest = Defaults{Watched: true, Values: rawOf(cmp.Or(d.Pending, d.Taken)), ReadAt: d.ReadAt.Time}
		}
	}
	return newest
}

func rawOf(values *runtime.RawExtension) []byte {
	return cmp.Or(values, &runtime.RawExtension{Raw: []byte("{}")}).Raw
}

// sameValues allows for the store, which writes JSON its own way.
func sameValues(a, b []byte) bool {
	var x, y object
	return bytes.Equal(a, b) || (kjson.Unmarshal(a, &x) == nil && kjson.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y))
}

// chooseDefaults notes newer defaults, and takes them if the time has come.
func (in *intent) chooseDefaults() {
	offer := in.Inputs.Defaults
	if offer.Values == nil {
		return
	}
	readAt := &metav1.MicroTime{Time: offer.ReadAt.Truncate(time.Microsecond)}
	in.status.Defaults = cmp.Or(in.status.Defaults, &v1alpha1.DefaultsStatus{})
	d := in.status.Defaults
	d.ReadAt = cmp.Or(d.ReadAt, readAt)
	if !sameValues(offer.Values, rawOf(cmp.Or(d.Pending, d.Taken))) || (d.FoundRevision != "" && d.Pending == nil) {
		d.Pending = &runtime.RawExtension{Raw: offer.Values}
		d.ReadAt, d.PendingSince = readAt, cmp.Or(d.PendingSince, readAt)
	}
	if d.Pending == nil {
		return
	}
	next, err := specOver(in.rollout, d.Pending.Raw)
	if err != nil {
		return
	}
	var old string
	if spec, err := SpecOf(in.rollout, d); err == nil {
		old = spec.Hash
	}
	switch {
	case next.Hash == old:
	case in.needsNoTurn(old, next.Hash):
		d.Unproven = true
		if d.TurnRevision != "" && d.TurnRevision == old {
			d.TurnRevision = next.Hash
		}
	case offer.Turn && d.State == v1alpha1.DefaultsWaiting && !in.rollout.Spec.Paused && !in.DryRun:
		d.Unproven = true
		d.TurnRevision, d.TurnAt = next.Hash, in.stamp()
	default:
		return
	}
	d.Taken, d.Pending, d.PendingSince = d.Pending, nil, nil
	d.FoundRevision, d.FoundSpec = "", ""
}

// takeOverDefaults makes a new Rollout wait for a turn if its stable version differs only in its defaults.
// Otherwise every Rollout that was behind would roll at once after a lost store. ran is that version's definition.
func (in *intent) takeOverDefaults(stable *workload.App, ran *Definition) {
	own, err := specOver(in.rollout, nil)
	if err != nil {
		return
	}
	revision := hashOf(revisionOf(stable))
	switch {
	case revision != "" && cmp.Or(stable.Labels[specLabel], revision) == own.Hash:
	case revision == "" && stable != in.ownApp() && bytes.Equal(ran.canonical, own.canonical) && own.Hash != in.spec.Hash:
		revision, in.status.Stable.Name = own.Hash, own.Hash
	case stable == in.ownApp() && own.Hash != in.spec.Hash && (own.RunsAs(ran) || !askedByPerson(in.rollout) && in.isOverDefaults(ran)):
		revision, in.status.Stable.Name, in.status.Own.Revision = own.Hash, own.Hash, own.Hash
	default:
		return
	}
	in.status.Defaults = cmp.Or(in.status.Defaults, &v1alpha1.DefaultsStatus{})
	d := in.status.Defaults
	if slices.ContainsFunc(in.Apps, func(app *workload.App) bool { return hashOf(revisionOf(app)) == in.spec.Hash }) {
		d.Unproven = true
		d.TurnRevision = in.spec.Hash // Its turn had begun.
		return
	}
	*d = v1alpha1.DefaultsStatus{
		Pending: &runtime.RawExtension{Raw: rawOf(d.Taken)}, ReadAt: d.ReadAt, PendingSince: d.ReadAt,
		FoundRevision: revision, FoundSpec: own.Hash,
	}
	own.Hash = revision
	in.spec = own
}

// isOverDefaults reports whether a definition is spec.app over some defaults. An app that keeps its id has no label to say so.
func (in *intent) isOverDefaults(ran *Definition) bool {
	merged, err := specOver(in.rollout, ran.canonical)
	return err == nil && merged.RunsAs(ran)
}

// needsNoTurn reports whether the spec may go at once from one hash to the next, which has the newer defaults.
func (in *intent) needsNoTurn(old, next string) bool {
	status, d := &in.status, in.status.Defaults
	if status.Target == nil || in.askedMethod() == v1alpha1.MethodDown || next == hashOf(status.Target.Name) {
		return true // There is nothing to replace.
	}
	targeted, stable := hashOf(status.Target.Name), ""
	if status.Setback != nil {
		targeted = status.Setback.Revision
	}
	if status.Stable != nil {
		stable = hashOf(status.Stable.Name)
	}
	switch {
	case old != targeted:
		return old != stable // A deploy brings a new version anyway, unless it only goes back to the one that serves.
	case in.requested(v1alpha1.ActionRetry) && stopped(status), in.requested(v1alpha1.ActionRestart) && !in.goingBack():
		return true
	case in.rollout.Spec.Paused, in.goingBack() && !in.fellBack(), in.status.Setback.Unconfirmed(), in.DryRun:
		return false
	}
	// A version that may be failing because of its defaults gets the next ones, so that mending them recovers it.
	return d.State == v1alpha1.DefaultsRolling || in.fellBack() || (d.Unproven && (next == stable || status.Phase == v1alpha1.PhaseStalled))
}

// fellBack reports whether the version of its turn failed, and was given up with nobody asking.
func (in *intent) fellBack() bool {
	d, setback := in.status.Defaults, in.status.Setback
	return d != nil && d.TurnRevision != "" && in.goingBack() &&
		setback.Reason != v1alpha1.ReasonAborted && setback.Reason != v1alpha1.ReasonUndone && !editedOutside(&in.status)
}

// reportDefaults sets the state, from which turns are given out.
func (st *step) reportDefaults() {
	status, d := &st.status, st.status.Defaults
	if d == nil {
		return
	}
	if status.Phase == v1alpha1.PhaseComplete {
		d.Unproven, d.TurnRevision = false, ""
	} else if st.spec != nil && st.spec.Hash != d.TurnRevision {
		d.TurnRevision = "" // A deploy has overtaken it.
	}
	if st.spec != nil && st.spec.Hash != d.FoundRevision {
		d.FoundRevision, d.FoundSpec = "", ""
	}
	if st.Inputs.Defaults.Watched {
		d.State, d.Message = st.defaultsState()
		return
	}
	// A flag that was forgotten must not strip every app of its defaults.
	d.Pending, d.PendingSince, d.ReadAt = nil, nil, nil // What is left may be old, so NewestDefaults must pass it over.
	d.State, d.Message = v1alpha1.DefaultsOff, "it keeps the shared defaults that it has, as pacer runs without --defaults-dir"
	if d.FoundRevision == "" && sameValues(rawOf(d.Taken), rawOf(nil)) {
		status.Defaults = nil
	}
}

func (st *step) defaultsState() (v1alpha1.DefaultsState, string) {
	const later = "it takes the changed shared defaults "
	status, d := &st.status, st.status.Defaults
	inTurn := d.TurnRevision != ""
	back := st.goingBack() && (status.Phase == v1alpha1.PhaseRolledBack || d.State != v1alpha1.DefaultsRolling)
	// Only success or a person frees a place.
	placed := inTurn && !st.rollout.Spec.Paused && (!back || st.fellBack())
	const keeps = " the changed shared defaults, and keeps its place so that they spread no further; " +
		"mend them, or abort or pause this rollout"
	switch {
	case placed && st.fellBack():
		return v1alpha1.DefaultsRolling, "it went back from" + keeps
	case placed && status.Phase == v1alpha1.PhaseStalled:
		return v1alpha1.DefaultsRolling, "it stalled with" + keeps
	case placed && st.canaryPause.reason == v1alpha1.ReasonAwaitingPromotion:
		return v1alpha1.DefaultsRolling,
			"its canary has the changed shared defaults, and it keeps its place until pacer rollout promote, abort or pause"
	case placed:
		return v1alpha1.DefaultsRolling, "it is rolling out the changed shared defaults"
	case d.Pending == nil && inTurn && back:
		return v1alpha1.DefaultsHeld, "it gave up the changed shared defaults; pacer rollout retry tries them again"
	case d.Pending == nil && inTurn:
		return v1alpha1.DefaultsHeld, "it is paused part of the way to the changed shared defaults"
	case d.Pending == nil:
		return v1alpha1.DefaultsCurrent, ""
	}
	switch _, err := specOver(st.rollout, d.Pending.Raw); {
	case err != nil:
		return v1alpha1.DefaultsHeld, terminal.Clip("it cannot take the changed shared defaults: "+err.Error(), maxMessage)
	case st.DryRun:
		return v1alpha1.DefaultsHeld, "dry run: it would roll out the changed shared defaults"
	case st.rollout.Spec.Paused:
		return v1alpha1.DefaultsHeld, later + "after pacer rollout resume"
	case status.Phase == v1alpha1.PhaseStalled, status.Setback != nil:
		return v1alpha1.DefaultsHeld, later + "with its next deploy, or pacer rollout retry"
	case !inTurn && (status.Stable == nil || st.replacing()):
		return v1alpha1.DefaultsHeld, later + "after the rollout that is under way"
	}
	return v1alpha1.DefaultsWaiting, "it waits for its turn to take the changed shared defaults"
}
