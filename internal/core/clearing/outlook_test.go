package clearing

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestAnAppThatItsGroupsRolloutLeavesAloneBlocksItsHost(t *testing.T) {
	ro := &v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{
		Phase: v1alpha1.PhaseComplete, Target: &v1alpha1.Revision{App: "/web-1a2b3c4d"}, Versions: []v1alpha1.VersionStatus{{App: "/web-1a2b3c4d"}},
	}}
	got, relocate := Policy{}.Outlook(&Tenant{App: &workload.App{ID: "/web"}}, ro, true)
	if relocate || !got.Blocked || !strings.Contains(got.Message, "did not make it") {
		t.Errorf("got %+v, relocate %t", got, relocate)
	}
}

func TestEveryLoadBalancerOfAnAppMustBePacers(t *testing.T) {
	opts := labels.Options{Partitions: []string{"mesos"}, HAProxyGroups: []string{"external"}}
	for want, set := range map[string]map[string]string{
		"":                {"F5_PARTITION": "mesos", "HAPROXY_GROUP": "external", "HAPROXY_DEPLOYMENT_GROUP": "web"},
		"F5_PARTITION":    {"F5_PARTITION": "other", "HAPROXY_GROUP": "external"},
		"HAPROXY_GROUP":   {"F5_PARTITION": "mesos", "HAPROXY_GROUP": "external,internal"},
		"HAPROXY_1_GROUP": {"HAPROXY_1_GROUP": "internal"},
	} {
		if got := foreignBalancerLabel(&workload.App{Labels: set}, opts); got != want {
			t.Errorf("%v: got %q, want %q", set, got, want)
		}
	}
	if got := foreignBalancerLabel(&workload.App{Labels: map[string]string{"HAPROXY_GROUP": "internal"}}, labels.Options{HAProxyGroups: []string{"*"}}); got != "" {
		t.Errorf("with the group *: got %q", got)
	}
}
