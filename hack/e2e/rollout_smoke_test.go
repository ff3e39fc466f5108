package e2e

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/rollout/strategy"
	"github.com/pacer-lb/pacer/hack/harness"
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
