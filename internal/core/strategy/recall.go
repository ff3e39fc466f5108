package strategy

import (
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/history"
)

// undoTo goes to a numbered entry of the history. Whoever names a version may have one that was given up.
func (in *intent) undoTo(number int32) (message string, accepted bool) {
	status := &in.status
	entry := history.Find(status.History, number)
	if entry == nil {
		return fmt.Sprintf("its history has no revision %d; pacer rollout history lists them", number), false
	}
	same := func(revision *v1alpha1.Revision) bool {
		return revision != nil && hashOf(revision.Name) == hashOf(entry.Revision)
	}
	to := in.Recalled
	switch {
	case same(status.Stable) && !in.replacing():
		return fmt.Sprintf("the definition of revision %d already runs", number), false
	case same(status.Stable):
		to = status.Stable // Its tasks may still be there.
	case same(status.Target):
		const fix = "if it has stalled, use pacer rollout retry"
		return fmt.Sprintf("the definition of revision %d is already being rolled out; %s", number, fix), false
	case to == nil:
		return fmt.Sprintf("the definition of revision %d is no longer stored; deploy it from its file", number), false
	}
	if refusal := in.refusalOfEarlier(to); refusal.reason != "" {
		return refusal.message, false
	}
	in.goBack(to, v1alpha1.ReasonUndone, fmt.Sprintf("the rollout was undone to revision %d", number))
	return fmt.Sprintf("going back to revision %d (%s)", number, to.Name), true
}

// refusalOfEarlier also covers a version that ran under an id of its own, where pins held it in the group.
func (in *intent) refusalOfEarlier(to *v1alpha1.Revision) finding {
	refusal := in.refusalOf(to)
	d, err := in.definitionOf(to)
	if refusal.reason != "" || err != nil || to == in.status.Stable {
		return refusal
	}
	asSpec := *in
	asSpec.spec = d
	return asSpec.checkOwnID()
}

// JSON is the definition as it was hashed, without its size.
func (d *Definition) JSON() []byte { return d.canonical }
