package services

import (
	"fmt"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// deviceWithOrphans lists the services of /app0, /app1 and so on.
func deviceWithOrphans(count int) []v1alpha1.LoadBalancer {
	var lb v1alpha1.LoadBalancer
	for i := range count {
		group := fmt.Sprint("/app", i)
		lb.Status.Orphans = append(lb.Status.Orphans, v1alpha1.Orphan{Service: labels.ObjectName(group, 0), Origin: framework, Group: group})
	}
	return []v1alpha1.LoadBalancer{lb}
}

func TestAFullListOfOrphansIsASample(t *testing.T) {
	for lost, want := range map[int]bool{10: false, 200: true} {
		c := Missing{balancers: deviceWithOrphans(v1alpha1.MaxListedOrphans), Losses: make([]Loss, lost), lostOrphans: lost, services: 10_000}
		if got := c.Exceeds(holds.Default); got != want {
			t.Errorf("%d of a full list lost: held = %v, want %v", lost, got, want)
		}
	}
}

func TestWhatIsMissingIsFoundAheadOfTheReconciler(t *testing.T) {
	var listed apps
	var keys []string
	for i := range 100 {
		keys = append(keys, fmt.Sprint("/app", i))
		listed = append(listed, web(keys[i], 1000+10*i, 1001+10*i))
	}
	f := NewFacts(newCache(listed[:90]), testOptions, func(Item) bool { return false }, noLead)
	c := FindMissing(nil, deviceWithOrphans(100), keys, func(string) bool { return false }, f)
	if len(c.Losses) != 10 || c.services != 100 || c.members != 180 {
		t.Errorf("with nothing stored: %d losses of %d services and %d members; want 10 of 100 and 180", len(c.Losses), c.services, c.members)
	}
}
