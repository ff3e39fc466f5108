package status

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
)

func TestTroubleInAppFilesShows(t *testing.T) {
	report := Of(&find.Estate{Balancers: []v1alpha1.LoadBalancer{{Status: v1alpha1.LoadBalancerStatus{
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionAppFilesValid, Status: metav1.ConditionFalse, Message: "web/marathon-prod.yaml:3: bad"}},
		Holds:      []v1alpha1.Hold{{Source: v1alpha1.HoldAppFiles, Services: 3, Members: 9}},
	}}}}, time.Now())
	for _, want := range []string{"web/marathon-prod.yaml:3", "3 apps and 9 tasks are no longer in the app files"} {
		if text := fmt.Sprint(report.Checks); !strings.Contains(text, want) || report.Level != finding.Failed {
			t.Errorf("%s: %s lacks %q", report.Level, text, want)
		}
	}
}
