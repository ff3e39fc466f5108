package plan

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestNotices(t *testing.T) {
	firstRelease := func(in *Input) {
		in.Stored.Services[0].Spec.Generated.AppPort = nil
		in.Stored.Balancers = []v1alpha1.LoadBalancer{{}}
	}
	rollout := func(in *Input, fields string) {
		r := v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{Group: "/web", Wanted: 4}}
		r.Name, r.Spec.App.Raw = "web", []byte(`{"id":"/web","cmd":"serve",`+fields+`}`)
		in.Stored.Rollouts = append(in.Stored.Rollouts, r)
	}
	const smallSurge = `"upgradeStrategy":{"minimumHealthCapacity":1,"maximumOverCapacity":0.25}`
	for name, tc := range map[string]struct {
		change func(*Input, *workload.App)
		topic  Topic
		// want is empty for no notice at all.
		want string
	}{
		"nothing has changed": {change: func(*Input, *workload.App) {}},
		"a label that was ignored": {
			func(_ *Input, a *workload.App) { a.Labels["F5_0_ALLOWED_SOURCE"] = "192.0.2.0/24" }, TopicNotReady, "F5_0_ALLOWED_SOURCES"},
		"a failing task that no monitor checks": {
			func(_ *Input, a *workload.App) {
				a.HealthChecks = []workload.HealthCheck{{Protocol: "COMMAND"}}
				a.Tasks[1].HealthCheckResults = []workload.HealthResult{{Alive: new(false)}}
			}, TopicTasksLeave, "web.1 fails a health check"},
		"another Marathon": {func(in *Input, _ *workload.App) { in.Framework = "theirs" }, TopicOtherCluster, "pacer follow theirs"},
		"a Rollout with a volume": {
			func(in *Input, _ *workload.App) {
				rollout(in, `"container":{"volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":1}}]}`)
			}, TopicRollout, "persistent volume"},
		"a surge that was not kept to": {func(in *Input, _ *workload.App) { firstRelease(in); rollout(in, smallSurge) }, TopicRollout, "5 tasks at once"},
		"a surge that is kept to":      {change: func(in *Input, _ *workload.App) { rollout(in, smallSurge) }},
		"an upgrade":                   {func(in *Input, _ *workload.App) { firstRelease(in) }, TopicUpgrade, "--overwrite"},
	} {
		t.Run(name, func(t *testing.T) {
			in, app, _ := running(t)
			in.Stored.Services[0].Status.Ready = metav1.ConditionTrue
			tc.change(in, app)
			plan, err := Make(t.Context(), nil, in)
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(plan.On(tc.topic), "\n"); !strings.Contains(got, tc.want) || (tc.want == "" && len(plan.Notices) > 0) {
				t.Errorf("want %q, got %+v", tc.want, plan.Notices)
			}
		})
	}
}
