package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

func TestACrossoverTakesOverARunningAppAndLosesNoRequest(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	at := harness.Address(t)
	web := harness.WebApp("/web", 3, at)
	harness.Must(t, s.Marathon.Deploy(web))
	harness.Eventually(t, "/web to answer", func() error {
		_, err := harness.Get("http://" + at.String())
		return err
	})
	running, _ := s.Marathon.App("/web")
	load := harness.Traffic(t, harness.LoadOptions{Address: at, Fresh: 1, KeepAlive: 2, Slow: 3})

	web.Fields = map[string]any{"env": map[string]string{"VERSION": "2"}}
	ro := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: v1alpha1.RolloutSpec{App: runtime.RawExtension{Raw: s.Marathon.JSON(web)}}}
	harness.Must(t, s.Pacer.Client().Create(t.Context(), ro))
	harness.Eventually(t, "the rollout to complete", func() error {
		if err := s.Pacer.Client().Get(t.Context(), client.ObjectKeyFromObject(ro), ro); err != nil {
			return err
		}
		if strategy.PhaseOf(ro, ro.Generation) != v1alpha1.PhaseComplete {
			return fmt.Errorf("its conditions are %+v", ro.Status.Conditions)
		}
		return nil
	})

	version := ro.Status.Stable.App
	harness.Eventually(t, "the new version to answer", func() error {
		if load.Report().ByTask[s.Marathon.Tasks(version)[0].ID] == 0 {
			return fmt.Errorf("the replies came from %v", load.Report().ByTask)
		}
		return nil
	})
	report := load.Stop()
	t.Logf("%d requests, %d failed", report.Sent, report.Failed)
	harness.Must(t, report.Err())
	harness.Must(t, harness.HasMembers(s.BigIP, harness.ObjectPath(running), s.Marathon.Tasks(version)))
	if ids := s.Marathon.AppIDs(); !slices.Equal(ids, []string{version}) || len(s.Marathon.Tasks(version)) != 3 {
		t.Errorf("Marathon has %v, want only %s with 3 tasks", ids, version)
	}
}

// A duration that the store let through would keep pacer from reading any Rollout.
func TestTheStoreRefusesABadRolloutAndRolloutsAreOffByDefault(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.StackOptions{})
	store := s.Pacer.Client()
	ro := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	ro.Spec.App.Raw = []byte(`{"id":"web","cmd":"true"}`)
	harness.Must(t, store.Create(t.Context(), ro))
	for spec, field := range map[string]string{
		`{"marginPercent":0}`:                                 "marginPercent",
		`{"minUpPercent":101}`:                                "minUpPercent",
		`{"progressDeadline":"soon"}`:                         "progressDeadline",
		`{"minUptime":30}`:                                    "minUptime",
		`{"canary":{"steps":[{"weight":10,"pause":"1d"}]}}`:   "pause",
		`{"drain":{"method":"HTTP"}}`:                         "go together",
		`{"drain":{"delay":"1s"}}`:                            "needs method Delay",
		`{"drain":{"preKill":{"url":"hooks.example.com/a"}}}`: "url",
	} {
		err := store.Patch(t.Context(), ro, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v", spec, err)
		}
	}

	scale := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":7}}`))
	size := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "autoscaling/v1", "kind": "Scale"}}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Rollout"))
	object.SetName(ro.Name)
	harness.Must(t, store.SubResource("scale").Patch(t.Context(), object, scale, client.WithSubResourceBody(size)))
	harness.Eventually(t, "the Rollout to say why it stands still", func() error {
		harness.Must(t, store.Get(t.Context(), client.ObjectKeyFromObject(ro), ro))
		if ready := meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionReady); ready == nil || ready.Reason != v1alpha1.ReasonRolloutsDisabled {
			return fmt.Errorf("it says %+v", ready)
		}
		return nil
	})
	if *ro.Spec.Instances != 7 || len(s.Marathon.AppIDs()) > 0 {
		t.Errorf("the spec is %+v, and Marathon has %v", ro.Spec, s.Marathon.AppIDs())
	}
}
