package marathon

import (
	"errors"
	"testing"

	sim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestAnInstanceThatStandsStillCannotDenyAnAppReadElsewhere(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{Version: "1.4", Endpoints: 2}, "/web")
	cluster.Freeze(0, true)
	client := clientFor(t, Config{URLs: cluster.URLs()})
	_, err := client.Apps(t.Context())
	noError(t, err)
	tick()
	noError(t, cluster.Deploy(sim.App{ID: "/new", Instances: 1}))

	client.http.Prefer(1)
	_, err = client.App(t.Context(), "/new")
	noError(t, err)
	client.http.Prefer(0)
	if _, err := client.App(t.Context(), "/new"); errors.Is(err, workload.ErrAppGone) {
		t.Error("the stale instance's 404 was believed")
	}
	client.http.Prefer(0)
	if apps, err := client.Apps(t.Context()); err != nil || len(apps) != 2 {
		t.Errorf("the listing has %d apps: %v", len(apps), err)
	}
}

func TestAReadBesideTheFirstListingDoesNotHideANewerInstance(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{Version: "1.4", Endpoints: 2}, "/web")
	cluster.Freeze(0, true)
	tick()
	noError(t, cluster.Deploy(sim.App{ID: "/new", Instances: 1}))
	client := clientFor(t, Config{URLs: cluster.URLs()})
	cluster.SetFault(func(r sim.Request) sim.Fault {
		if r.Endpoint == 0 && r.Path == "/v2/apps" {
			cluster.SetFault(nil)
			client.http.Prefer(1)
			if _, err := client.App(t.Context(), "/new"); err != nil {
				t.Error(err)
			}
		}
		return sim.Fault{}
	})
	_, err := client.Apps(t.Context())
	if noError(t, err); !client.FindNewer(t.Context()) {
		t.Error("reads stay with the stale instance")
	}
}
