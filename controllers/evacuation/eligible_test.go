package evacuation

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestAnAppThatItsGroupsRolloutLeavesAloneBlocksItsHost(t *testing.T) {
	ro := &v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{
		Phase: v1alpha1.PhaseComplete, Target: &v1alpha1.Revision{App: "/web-1a2b3c4d"}, Versions: []v1alpha1.VersionStatus{{App: "/web-1a2b3c4d"}},
	}}
	message, blocked := (&site{}).outlook(t.Context(), &tenant{app: &workload.App{ID: "/web"}}, ro, true)
	if !blocked || !strings.Contains(message, "did not make it") {
		t.Errorf("got %q, blocked %t", message, blocked)
	}
}
