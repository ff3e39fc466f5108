package marathon

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	sim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func podJSON(instances int, endpoint string) string {
	return fmt.Sprintf(`{"id":"/p","scaling":{"instances":%d},"containers":[
		{"name":"web","endpoints":[{"name":%q}],"healthCheck":{"tcp":{"endpoint":%[2]q}}},{"name":"log"}]}`, instances, endpoint)
}

func (r *rig) awaitPod(healthy int) *workload.App {
	r.t.Helper()
	const id = "/p"
	var pod *workload.App
	eventually(r.t, fmt.Sprint(id, " has healthy instances: ", healthy), func() bool {
		pod = r.cached(id)
		unfit := func(task workload.Task) bool { return task.Health() != workload.Healthy }
		return pod.IsPod() && len(slices.DeleteFunc(slices.Clone(pod.Tasks), unfit)) == healthy && !incomplete(pod)
	})
	return pod
}

func podRequests(cluster *sim.Cluster) int {
	return len(slices.DeleteFunc(cluster.Requests(), func(r sim.Request) bool { return !strings.HasPrefix(r.Path, "/v2/pods") }))
}

func TestPodsFollowEvents(t *testing.T) {
	for _, version := range []string{"1.4", "1.11"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			cluster := startCluster(t, sim.Options{Version: version})
			r := follow(t, cluster, SourceOptions{})
			noError(t, cluster.DeployPod(podJSON(2, "http")))
			first := r.awaitPod(2).Tasks[0].ID
			instance := workload.PodInstanceOf(first)

			noError(t, cluster.SetPodHealth(instance, "web", new(false)))
			r.awaitPod(1)
			eventually(t, "the failure is announced", func() bool { return r.TaskFailing(first) })
			noError(t, cluster.SetPodState(instance, sim.Failed))
			r.awaitPod(2)
			eventually(t, "the end is announced", func() bool { return r.TaskEnded(first) })

			noError(t, cluster.BeginPodUpgrade(podJSON(1, "renamed")))
			pod := r.awaitPod(3)
			for _, task := range pod.Tasks {
				port, _ := pod.PortIn(task.Version, 0)
				if _, err := port.Endpoint(&task, false); err != nil {
					t.Errorf("%s: %v", task.ID, err)
				}
			}
			if apps, _ := r.Apps(); len(apps) > 0 {
				t.Errorf("the apps are %v", apps)
			}

			noError(t, cluster.DeletePod("/p"))
			eventually(t, "the pod has ended", func() bool { return r.GroupEnded("/p") })
			noError(t, cluster.Deploy(sim.App{ID: "/p", Instances: 1}))
			r.awaitInStep(cluster, "/p")
			noError(t, cluster.Delete("/p"))
			noError(t, cluster.DeployPod(podJSON(1, "http")))
			r.awaitPod(1)
		})
	}
}

func TestAnAppsChangeReadsNoPods(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{}, "/old")
	r := follow(t, cluster, SourceOptions{})
	noError(t, cluster.Deploy(sim.App{ID: "/new", Instances: 1}))
	noError(t, cluster.Scale("/old", 3))
	r.awaitInStep(cluster, "/new", "/old")
	noError(t, cluster.Delete("/old"))
	r.awaitInStep(cluster, "/old")
	noError(t, r.Refresh(t.Context(), "/old"))
	if n := podRequests(cluster); n != 0 {
		t.Errorf("pods were read %d times", n)
	}
}

func TestOldMarathonIsNotAskedForPods(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{Version: "1.3"}, "/web")
	r := follow(t, cluster, SourceOptions{})
	noError(t, r.Relist(t.Context()))
	noError(t, r.Refresh(t.Context(), "/unknown"))
	if podRequests(cluster) != 0 || r.PodSight() != workload.PodsListed {
		t.Errorf("requests %v, health %+v", cluster.Requests(), r.Health())
	}
}

func TestUnreadPodsStayAndAppsGoOn(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{}, "/web")
	noError(t, cluster.DeployPod(podJSON(2, "http")))
	r := follow(t, cluster, SourceOptions{})
	for i, fault := range []sim.Fault{
		{Status: http.StatusForbidden}, sim.ProxyNotFound, {Status: http.StatusInternalServerError},
		{Truncate: true}, {Status: http.StatusOK, Body: "{}"},
	} {
		cluster.SetFault(failing("/v2/pods", fault))
		noError(t, cluster.Silently(func() error { return cluster.Scale("/web", 3+i) }))
		noError(t, r.Relist(t.Context()))
		noError(t, r.Refresh(t.Context(), "/unknown"))
		if r.Refresh(t.Context(), "/p") == nil || !r.inStep(cluster, "/web") || r.cached("/p") == nil {
			t.Errorf("%+v: the app is %+v and the pod %+v", fault, r.cached("/web"), r.cached("/p"))
		}
		if h := r.Health(); !h.Fresh || !strings.Contains(h.Message, "pods cannot be listed") || r.PodSight() != workload.PodsUnread {
			t.Errorf("%+v: sight %v, health %+v", fault, r.PodSight(), h)
		}
	}

	cluster.SetFault(nil)
	cluster.Hide("/p")
	noError(t, r.Relist(t.Context()))
	if r.GroupEnded("/p") {
		t.Error("a pod that a listing lacks counts as ended")
	}
	noError(t, r.Refresh(t.Context(), "/p"))
	r.awaitPod(2)
}

func TestHungPodListingHoldsUpNoApp(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{}, "/web")
	noError(t, cluster.DeployPod(podJSON(1, "http")))
	answer := make(chan struct{})
	cluster.SetFault(func(r sim.Request) sim.Fault {
		if strings.HasPrefix(r.Path, "/v2/pods") {
			<-answer
		}
		return sim.Fault{}
	})
	r := follow(t, cluster, SourceOptions{})
	if !r.inStep(cluster, "/web") || r.PodSight() != workload.PodsUnread {
		t.Errorf("sight %v, health %+v", r.PodSight(), r.Health())
	}
	close(answer)
	r.awaitKey(queuedKey{"/p", priorityNormal})
}
