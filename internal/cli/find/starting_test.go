package find

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestCommandsWaitForADeviceThatIsSlowerThanMarathon(t *testing.T) {
	lb := v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Now()}}
	lb.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionMarathonFresh, Status: metav1.ConditionTrue}}
	if !unreported(lb) {
		t.Error("a device that has not reported is not waited for")
	}
	lb.Status.Conditions = append(lb.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse})
	if unreported(lb) {
		t.Error("a device that has failed is waited for")
	}
}
