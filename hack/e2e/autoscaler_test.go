package e2e

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

func TestTheAutoscalerResizesAnAppUnderLoad(t *testing.T) {
	const node = "/paasta/autoscaling/shop/main/instances"
	s := newSite(t, harness.StackOptions{Args: []string{"--enable-rollouts", "--health-check"}})
	zookeeper := harness.StartZooKeeper(t)
	zookeeper.Set(t, node, "2")
	s.Pacer.Args = append(s.Pacer.Args, "--zookeeper", zookeeper.Address.String()+"/paasta")
	harness.Must(t, s.Pacer.Start())
	web := s.running(t, "/web", 2, "tcp", onBigIP).underLoad(t)
	s.Pacer.Run(t, web.deployLine(t, "1", "--wait")...)
	version := web.apps()

	ro := &v1alpha1.Rollout{}
	ro.Name = "web"
	harness.Must(t, s.Pacer.Client().Patch(t.Context(), ro, client.RawPatch(types.MergePatchType,
		[]byte(`{"spec": {"autoscaling": {"service": "shop", "instance": "main", "minInstances": 2, "maxInstances": 5}}}`))))
	settles := func(size int32, reason string) {
		t.Helper()
		web.reaches(t, reason, func(r *deploy.Report) error {
			if r.Autoscaler == nil {
				return errors.New("it says nothing of the autoscaler")
			}
			return errors.Join(same("the reason", r.Autoscaler.State, reason), same("the size", r.Wanted, size), same("the phase", r.Phase, v1alpha1.PhaseComplete))
		})
		web.runs(t, "1", int(size))
	}
	settles(2, v1alpha1.ReasonNodeRead)
	zookeeper.Set(t, node, "40")
	settles(5, v1alpha1.ReasonNodeRead)
	zookeeper.Set(t, node, "3")
	settles(3, v1alpha1.ReasonNodeRead)
	zookeeper.Set(t, node, "None")
	settles(3, v1alpha1.ReasonNodeInvalid)
	harness.Must(t, contains(s.Pacer.Run(t, web.steer("status")...).Stdout, `holds "None"`, "the size stays at 3"))

	zookeeper.Kill()
	harness.Must(t, s.Pacer.Restart())
	settles(3, v1alpha1.ReasonNodeUnknown)
	s.metricIs(t, 0, "pacer_source_up", "source", "zookeeper")
	s.metricIs(t, 1, "pacer_rollout_not_autoscaled", "rollout", "web")
	zookeeper.Start(t)
	zookeeper.Set(t, node, "0")
	settles(2, v1alpha1.ReasonNodeRead)
	harness.Eventually(t, "ZooKeeper to be ready", func() error { return s.Pacer.Probe("/readyz/zookeeper") })
	harness.Must(t, same("the apps", web.apps(), version))
	web.lostNothing(t)
}
