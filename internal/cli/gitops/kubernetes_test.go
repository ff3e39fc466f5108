package gitops

import (
	"os"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
)

func TestASplitIsExportedAndNeverPruned(t *testing.T) {
	side, settings := &v1alpha1.KubernetesSide{Namespace: "shop", Service: "web", Percent: 25}, &v1alpha1.Settings{Name: "web"}
	obj := v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{
		Source: &v1alpha1.Source{Group: "/web"}, Generated: settings, Declared: settings, Kubernetes: side,
		MemberSets: []v1alpha1.MemberSet{{Name: side.SetName(), Members: []v1alpha1.Member{{Address: "192.0.2.9", Port: 1}}}},
	}}
	obj.Name = "web-0-0123456789"
	estate := &find.Estate{Services: []v1alpha1.LoadBalancerService{obj}}
	inFolder(t, nil)
	_, err := export(t, FromStore(estate), false)
	must(t, err)

	side.Percent = 100
	if got := diff(t, FromStore(estate)).Differences; len(got) != 1 || got[0].Kind != NotApplied || !strings.Contains(got[0].Diff, "+    percent: 25") {
		t.Errorf("differences after a shift: %v", got)
	}
	estate.Services[0].Spec.Generated = nil
	// The app has gone from the store, from the app files, and then the store is lost.
	for _, state := range []*State{FromStore(estate), stateOf("/api"), storeOf(true)} {
		_, err = export(t, state, true)
		must(t, err)
		text, err := os.ReadFile(obj.Name + ".yaml")
		if must(t, err); !strings.Contains(string(text), "percent: 100") || strings.Contains(string(text), "192.0.2.9") {
			t.Errorf("the file holds:\n%s", text)
		}
	}
}
