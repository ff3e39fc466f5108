package status

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
)

func TestAChangeThatPacerNeverAnswersFailsTheStatus(t *testing.T) {
	changed := time.Now()
	svc := v1alpha1.LoadBalancerService{}
	svc.Generation, svc.ManagedFields = 2, []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: changed}}}
	for _, c := range []struct {
		observed int64
		after    time.Duration
		want     int
	}{{1, time.Second, 0}, {1, time.Hour, 1}, {2, time.Hour, 0}} {
		svc.Status.ObservedGeneration = c.observed
		if found := loops(&find.Estate{Services: []v1alpha1.LoadBalancerService{svc}}, changed.Add(c.after)); len(found) != c.want {
			t.Errorf("%+v: found %v", c, found)
		}
	}
}
