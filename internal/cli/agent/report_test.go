package agent

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestHostsAreParsed(t *testing.T) {
	for text, want := range map[string]string{
		"Agent-7.Example.COM.": "agent-7.example.com", "10.0.0.7": "10.0.0.7", "[2001:DB8:0::7]": "2001:db8::7",
		"agent-7:5051": "", "http://agent-7": "", "two words": "", "\x1b[2J": "", ".": "",
	} {
		if got, err := ParseHost(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestAHostIsClearOnlyIfAllItsEvacuationsAre(t *testing.T) {
	judged := func(spec v1alpha1.EvacuationSpec, status metav1.ConditionStatus, reason string) v1alpha1.Evacuation {
		return v1alpha1.Evacuation{Spec: spec, Status: v1alpha1.EvacuationStatus{
			Conditions: []metav1.Condition{{Type: v1alpha1.ConditionClear, Status: status, Reason: reason}},
		}}
	}
	reports := Reports([]v1alpha1.Evacuation{
		judged(v1alpha1.EvacuationSpec{Host: "10.0.0.7", Reason: "kernel"}, metav1.ConditionTrue, v1alpha1.ReasonNeverUsed),
		judged(v1alpha1.EvacuationSpec{Host: "a", Mesos: &v1alpha1.MesosMaintenance{IP: "10.0.0.7"}}, metav1.ConditionFalse, v1alpha1.ReasonMoving),
		{Spec: v1alpha1.EvacuationSpec{Host: "B"}},
	}, time.Now())
	if len(reports) != 2 {
		t.Fatalf("%d reports, want 2", len(reports))
	}
	if r := reports[0]; r.Clear || r.State != v1alpha1.ReasonMoving || !r.ByHand || r.Reason != "kernel" || r.Mesos == nil {
		t.Errorf("the host with two: %+v", r)
	}
	if r := reports[1]; r.Clear || r.State != Pending || r.Host != "b" {
		t.Errorf("the host that pacer has not seen: %+v", r)
	}
}
