package oncall

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

func TestTheNoteSaysWhoMayStillServeAnOrphan(t *testing.T) {
	const following = "Following Marathon's events"
	const noPods = following + "; pods cannot be listed, so none is removed: 403"
	for _, test := range []struct {
		origin        string
		fresh         metav1.ConditionStatus
		message, want string
	}{
		{"fw-1", metav1.ConditionTrue, noPods, "a Marathon pod may still serve web-0 (/web), as pacer cannot list pods; mend that, or"},
		{
			"fw-1", metav1.ConditionFalse, "Cannot list apps",
			"an app or pod may still serve web-0 (/web), as pacer cannot read Marathon; mend that, or",
		},
		{
			"fw-1", metav1.ConditionTrue, following,
			"a running app, or an installation with another --app-prefix, may still serve web-0 (/web);",
		},
		{"fw-2", metav1.ConditionTrue, noPods, "another installation may still serve web-0 (/web of the Marathon fw-2);"},
	} {
		var notes strings.Builder
		c := &Client{&session.Session{Notes: terminal.New(&notes)}}
		chosen, err := c.chooseOrphans(&find.Estate{Balancers: []v1alpha1.LoadBalancer{{Status: v1alpha1.LoadBalancerStatus{
			FrameworkID: "fw-1", Orphans: []v1alpha1.Orphan{{Service: "web-0", Origin: test.origin, Group: "/web"}},
			Conditions: []metav1.Condition{{Type: v1alpha1.ConditionMarathonFresh, Status: test.fresh, Message: test.message}},
		}}}}, nil)
		if want := "note: " + test.want + " to retire it, name it\n"; err != nil || len(chosen) > 0 || notes.String() != want {
			t.Errorf("got %v, %v and %q, want only %q", chosen, err, &notes, want)
		}
	}
}
