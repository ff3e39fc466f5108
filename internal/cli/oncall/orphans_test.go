package oncall

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func TestAnOrphanWithPodsMustBeNamed(t *testing.T) {
	var notes strings.Builder
	c := &Client{&session.Session{Notes: terminal.New(&notes)}}
	estate := &find.Estate{Balancers: []v1alpha1.LoadBalancer{{Status: v1alpha1.LoadBalancerStatus{
		Orphans: []v1alpha1.Orphan{{Service: "web-0", Origin: "fw-1"}},
	}}}}
	if chosen, err := c.chooseOrphans(estate, nil); err != nil || len(chosen) > 0 || !strings.Contains(notes.String(), "Kubernetes may still serve web-0") {
		t.Errorf("unnamed: got %v, %v and the note %q", chosen, err, &notes)
	}
	if chosen, err := c.chooseOrphans(estate, []string{"web-0"}); err != nil || len(chosen) != 1 {
		t.Errorf("named: got %v, %v", chosen, err)
	}
}
