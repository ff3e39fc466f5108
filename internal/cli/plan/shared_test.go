package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestWhatServicesShareIsListedOnce(t *testing.T) {
	listed := sharedChanges{}
	var got []string
	for range 2 {
		for _, change := range []balancer.Change{
			{Action: balancer.Create, Kind: "node", Name: "n"},
			{Action: balancer.Create, Kind: "policy", Name: "p"},
			{Action: balancer.Create, Kind: "virtual", Name: "v", Shared: true},
		} {
			if listed.add(&change) {
				got = append(got, string(change.Action)+" "+change.Object())
			}
		}
	}
	if diff := cmp.Diff([]string{"create node n", "create policy p", "create virtual v", "update policy p"}, got); diff != "" {
		t.Errorf("changes (-want +got):\n%s", diff)
	}
}
