package services

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestOnlyAListingOfPodsCanLoseOne(t *testing.T) {
	settings := &v1alpha1.Settings{Name: "p_80", BigIP: &v1alpha1.BigIPSettings{Partition: "mesos"}}
	named := settings.DeepCopy()
	named.MembersFrom = &v1alpha1.MembersFrom{App: "/p"}
	sets := func(task string) []v1alpha1.MemberSet {
		member := v1alpha1.Member{Address: "192.0.2.1", Port: 80, TaskID: "p.instance-0a1b2c3d-0000-4000-8000-0123456789ab." + task}
		return []v1alpha1.MemberSet{{Name: "/p", Members: []v1alpha1.Member{member}}}
	}
	source := func(pod bool) *v1alpha1.Source { return &v1alpha1.Source{Marathon: framework, Group: "/p", Pod: pod} }
	for name, c := range map[string]struct {
		spec  v1alpha1.LoadBalancerServiceSpec
		ofPod bool
	}{
		"a pod with no instance":    {v1alpha1.LoadBalancerServiceSpec{Source: source(true), Generated: settings}, true},
		"a service that names one":  {v1alpha1.LoadBalancerServiceSpec{Declared: named, MemberSets: sets("web.1")}, true},
		"an app, which is not held": {v1alpha1.LoadBalancerServiceSpec{Source: source(false), Generated: settings, MemberSets: sets("_app.1")}, false},
	} {
		for _, sight := range []workload.PodSight{workload.PodsListed, workload.PodsUnread, workload.PodsUnasked} {
			f, _ := Snapshot{Options: testOptions, Framework: framework, Pods: sight}.facts(true)
			d := Decide(&v1alpha1.LoadBalancerService{Spec: c.spec}, nil, f)
			stays := d.Spec.State != v1alpha1.StateAbsent && members(&d.Spec) == members(&c.spec)
			if want := c.ofPod && sight != workload.PodsListed; stays != want || (stays && d.Problems[0].Reason != ReasonPodsUnread) {
				t.Errorf("%s, with the sight %d: %+v", name, sight, d)
			}
		}
	}
}

func TestOrphansWaitForAListingOfPods(t *testing.T) {
	for sight, retired := range map[workload.PodSight]bool{workload.PodsListed: true, workload.PodsUnread: false, workload.PodsUnasked: true} {
		f, _ := Snapshot{Options: testOptions, Framework: framework, Pods: sight}.facts(true)
		if tombstone, _ := DecideOrphan(v1alpha1.Orphan{Service: "p", Group: "/p", Origin: framework}, f); (tombstone != nil) != retired {
			t.Errorf("with the sight %d the tombstone is %v", sight, tombstone)
		}
	}
}
