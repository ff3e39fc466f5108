package holds

import (
	"slices"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestAReleaseCoversOnlyWhatWasHeld(t *testing.T) {
	now := time.Unix(1000, 0)
	hold := Removals{Items: []string{"b", "a"}, Names: []string{"b", "a", "b"}}.Hold(nil, now)
	// The id is stored in spec.release, so its form must not change.
	if hold.ID != "1000-7e18f73731" || !slices.Equal(hold.Examples, []string{"a", "b"}) {
		t.Fatalf("got %+v", hold)
	}
	balancers := []v1alpha1.LoadBalancer{{}, {Spec: v1alpha1.LoadBalancerSpec{Release: []string{hold.ID}}}}
	same, more := Removals{Items: []string{"a", "b"}}, Removals{Items: []string{"a", "b", "c"}}
	later := now.Add(time.Hour)
	if !Released(same.Hold(hold, later), balancers) {
		t.Error("the release does not cover the hold that it names")
	}
	if Released(more.Hold(hold, later), balancers) || Released(same.Hold(nil, later), balancers) {
		t.Error("the release covers a larger hold, or a later one")
	}
}

func TestTheOldestStoredHoldIsTakenUp(t *testing.T) {
	balancers := make([]v1alpha1.LoadBalancer, 4)
	for i, since := range []int64{20, 10, 30} {
		Show(&balancers[i].Status, "files", Removals{Source: "files"}.Hold(nil, time.Unix(since, 0)))
	}
	if got := Stored("files", balancers); got.Since.Unix() != 10 {
		t.Errorf("got %+v", got)
	}
	if got := Stored(v1alpha1.HoldMarathon, balancers); got != nil {
		t.Errorf("another source has %+v", got)
	}
}
