package backup

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestAServiceWithoutItsAppComesBackWithoutOldPods(t *testing.T) {
	side := &v1alpha1.KubernetesSide{Namespace: "shop", Service: "web", Percent: 100}
	want := v1alpha1.LoadBalancerServiceSpec{Source: &v1alpha1.Source{Group: "/shop/web"}, Generated: &v1alpha1.Settings{Name: "web"}, Kubernetes: side}
	stored := &v1alpha1.LoadBalancerService{Spec: want}
	stored.Spec.MemberSets = []v1alpha1.MemberSet{{Name: side.SetName(), Members: []v1alpha1.Member{{Address: "192.0.2.1", Port: 80}}}}
	saved, worth := serviceOf(stored)
	var got v1alpha1.LoadBalancerService
	new(merger).service(saved, &got)
	if diff := cmp.Diff(want, got.Spec); diff != "" || !worth {
		t.Errorf("worth saving: %t\n%s", worth, diff)
	}
}
