package evacuation

import (
	"encoding/json"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// balancerHas stores a member that is up on a device, and that Marathon does not list.
func (w *world) balancerHas(address string) *v1alpha1.LoadBalancerService {
	svc := &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "lost"}}
	svc.Spec.MemberSets = []v1alpha1.MemberSet{{Name: "/lost", Members: []v1alpha1.Member{{Address: address, Port: 80, TaskID: "lost.1"}}}}
	w.must(w.store.Create(w.Context(), svc))
	svc.Status.Devices = []v1alpha1.DeviceStatus{{Name: "unit", Total: 1, Up: 1}}
	w.must(w.store.Status().Update(w.Context(), svc))
	return svc
}

func TestWhatABalancerStillHasIsNotGone(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"a member on the host": func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			svc := w.balancerHas("127.1.0.1")
			w.drain(first)
			w.start()
			w.shows(first, v1alpha1.ReasonBlocked, "lost.1", "pacer release")
			svc.Status.Devices[0].Members = []v1alpha1.MemberStatus{{Member: "127.1.0.1:80", State: v1alpha1.MemberDown}}
			w.must(w.store.Status().Update(t.Context(), svc))
			w.shows(first, v1alpha1.ReasonClear)
		},
		"a member with an address of its own": func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.balancerHas("10.9.0.1")
			w.drain(first)
			w.start()
			w.shows(first, v1alpha1.ReasonRemovalHeld, "/lost")
		},
		"a member on another host": func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.deploy(marathonsim.App{ID: "/other"}, second)
			w.balancerHas("127.1.0.2")
			w.drain(first)
			w.start()
			w.shows(first, v1alpha1.ReasonNeverUsed)
		},
	})
}

func TestAPodInstanceThatHasEndedDoesNotKeepItsHost(t *testing.T) {
	var pods []marathon.Pod
	err := json.Unmarshal([]byte(`[{"id":"/pod","instances":[
		{"id":"ended","agentHostname":"a","containers":[{"status":"TASK_FAILED"},{"status":"TASK_KILLED"}]},
		{"id":"dying","agentHostname":"a","containers":[{"status":"TASK_KILLING"}]},
		{"id":"half","agentHostname":"a","containers":[{"status":"TASK_FINISHED"},{"status":"TASK_RUNNING"}]}]}]`), &pods)
	if got := podsByHost(pods)["a"]; err != nil || len(got) != 1 || len(got[0].Tasks) != 2 || got[0].Tasks[0] != "dying" || got[0].Tasks[1] != "half" {
		t.Errorf("got %+v, %v", got, err)
	}
}
