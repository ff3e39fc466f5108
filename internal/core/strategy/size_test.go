package strategy

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func says(count int32) Size {
	return Size{Watched: true, Reason: v1alpha1.ReasonNodeRead, Count: count}
}

func autoscaling() *v1alpha1.Autoscaling {
	return &v1alpha1.Autoscaling{Service: "shop", Instance: "main", MinInstances: new(int32(2)), MaxInstances: 6}
}

func TestTheAutoscalerResizesOneVersion(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 3)
	app := w.ro.Status.Target.App
	w.ro.Spec.Autoscaling = autoscaling()
	away := Size{Watched: true, Reason: v1alpha1.ReasonNodeUnknown, Problem: "cannot be read"}
	for _, step := range []struct {
		size            Size
		want            int
		reason, message string
	}{
		{Size{}, 3, v1alpha1.ReasonNoZooKeeper, "without --zookeeper, so the size stays at 3"},
		{away, 3, v1alpha1.ReasonNodeUnknown, "stays at 3"},
		{says(5), 5, v1alpha1.ReasonNodeRead, "/autoscaling/shop/main/instances says 5"},
		{Size{Watched: true}, 5, v1alpha1.ReasonNodeRead, "says 5"},
		{Size{Watched: true, Reason: v1alpha1.ReasonNodeInvalid, Problem: "is empty"}, 5, v1alpha1.ReasonNodeInvalid, "is empty, so the size stays at 5"},
		{says(0), 2, v1alpha1.ReasonNodeRead, "says 0, which is outside 2 to 6"},
		{Size{Watched: true, Reason: v1alpha1.ReasonNodeMissing}, 6, v1alpha1.ReasonNodeMissing, "does not exist"},
		{away, 6, v1alpha1.ReasonNodeUnknown, "stays at 6"},
		{says(99), 6, v1alpha1.ReasonNodeRead, "says 99"},
		{says(4), 4, v1alpha1.ReasonNodeRead, "says 4"},
	} {
		w.inputs.Size = step.size
		w.finish()
		w.expectOnly(app, step.want)
		if c := meta.FindStatusCondition(w.ro.Status.Conditions, v1alpha1.ConditionAutoscaled); c.Reason != step.reason || !strings.Contains(c.Message, step.message) {
			t.Fatalf("%+v gives %s: %s", step.size, c.Reason, c.Message)
		}
	}

	w.inputs.Size, w.ro.Spec.Instances = away, new(int32(0))
	w.finish()
	w.expectOnly(app, 0)
	w.ro.Spec.Instances = nil
	w.finish()
	w.expectOnly(app, 4)

	w.ro.Spec.Autoscaling = nil
	w.finish()
	w.expectOnly(app, 4)
	if w.ro.Status.Autoscaled != nil || meta.FindStatusCondition(w.ro.Status.Conditions, v1alpha1.ConditionAutoscaled) != nil {
		t.Errorf("the status still speaks of the autoscaler: %+v", w.ro.Status)
	}
}

func TestALostStoreKeepsTheSizeWhileZooKeeperIsAway(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCrossover, 5)
	app := w.ro.Status.Target.App
	w.ro.Status, w.ro.Spec.Instances, w.ro.Spec.Autoscaling = v1alpha1.RolloutStatus{}, new(int32(2)), autoscaling()
	w.inputs.Size = Size{Watched: true, Reason: v1alpha1.ReasonNodeUnknown}
	w.finish()
	w.expectOnly(app, 5)
}

func TestARestartTokenIsPartOfTheVersion(t *testing.T) {
	w := newWorld(t, v1alpha1.MethodCrossover, 2)
	w.write(Write{Verb: Create, App: "/web", Definition: []byte(strings.Replace(definition(0), `"web"`, `"/web","instances":2`, 1))})
	w.define(0)
	w.ro.Spec.RestartToken = "one"
	w.finish()
	w.expectOnly("/web", 2)
	w.expectCounts(0, 0)

	w.ro.Spec.RestartToken = "two"
	w.finish()
	w.expectCounts(0, 2)

	app := w.ro.Status.Target.App
	w.ro.Status = v1alpha1.RolloutStatus{}
	w.finish()
	w.expectOnly(app, 2)

	w.ro.Status, w.ro.Spec.RestartToken = v1alpha1.RolloutStatus{}, "three"
	w.finish()
	w.expectCounts(0, 4)
}
