package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// serves waits until an installation has Ready objects for exactly these apps.
func serves(t *testing.T, pod *cluster.Pod, apps ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("Ready objects for ", apps), func() error {
		services, err := pod.Services()
		if err != nil {
			return err
		}
		var got []string
		for _, service := range services {
			if service.Status.Ready != "True" {
				return fmt.Errorf("%s is not Ready: %v", service.Name, service.Status.Conditions)
			}
			got = append(got, service.Status.App)
		}
		if slices.Sort(got); !slices.Equal(got, apps) {
			return fmt.Errorf("got %v", got)
		}
		return nil
	})
}

func TestSplitByPartition(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t), "east", "west")
	// A BIG-IP has one node for an address, so partitions whose apps share agents must share nodes.
	east := s.release(t, "partitions={east}", "extraArgs={--shared-nodes}").run(t)
	west := s.release(t, "partitions={west}", "extraArgs={--shared-nodes}").run(t)
	checkTraffic := steady(t, s.deploy(t, "/one", "east"))
	s.deploy(t, "/two", "west")
	serves(t, east, "/one")
	serves(t, west, "/two")
	s.BigIP.ResetRequests()
	s.unwritten(t, east, west)

	harness.Must(t, s.Marathon.Delete("/two"))
	serves(t, west)
	s.BigIP.ResetRequests()
	harness.Must(t, errors.Join(west.WaitVerifies(2), east.WaitVerifies(2)))
	// In its own time, west tries once to delete each node that it has left.
	tried := map[string]bool{}
	for _, write := range s.BigIP.Requests(bigipsim.ClassWrite) {
		if write.Method != http.MethodDelete || !strings.Contains(write.Path, "/ltm/node/") || tried[write.Path] {
			t.Errorf("unexpected write %v", write)
		}
		tried[write.Path] = true
	}
	s.follows(t, "/one")
	checkTraffic()
}

func TestSplitByPrefixAndHandOver(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	giver, taker := s.release(t, "ownerID=shop", "appPrefixes={/shop,/search}"), s.release(t, "ownerID=blog", "appPrefixes={/blog}")
	giving, taking := giver.run(t), taker.run(t)
	checkTraffic := steady(t, s.deploy(t, "/search/api", harness.Partition))
	s.deploy(t, "/shop/web", harness.Partition)
	s.deploy(t, "/blog/web", harness.Partition)
	serves(t, giving, "/search/api", "/shop/web")
	serves(t, taking, "/blog/web")
	s.BigIP.ResetRequests()
	s.unwritten(t, giving, taking)

	t.Log("One lets go of /search, which stays on the device")
	giver.sets = []string{"ownerID=shop", "appPrefixes={/shop}"}
	giver.helm(t, "upgrade", chart)
	giving = giver.roll(t, giving)
	serves(t, giving, "/shop/web")
	s.unwritten(t, giving)

	t.Log("The other adopts it, and keeps it without --adopt")
	taker.sets = []string{"ownerID=blog", "appPrefixes={/blog,/search}"}
	taker.helm(t, "upgrade", chart, "--set", "extraArgs={--adopt}")
	taking = taker.roll(t, taking)
	serves(t, taking, "/blog/web", "/search/api")
	harness.Must(t, taking.WaitVerifies(1))
	taker.helm(t, "upgrade", chart)
	taking = taker.roll(t, taking)
	harness.Must(t, s.Marathon.Scale("/search/api", 3))
	s.follows(t, "/search/api", "/shop/web", "/blog/web")
	s.wroteOnly(t, "search")
	s.BigIP.ResetRequests()
	s.unwritten(t, giving, taking)
	serves(t, taking, "/blog/web", "/search/api")
	harness.Eventually(t, "the giver to count nothing else as its own", func() error {
		balancers, err := giving.Balancers()
		if err == nil && len(balancers[0].Status.Orphans) > 0 {
			err = fmt.Errorf("it has the orphans %v", balancers[0].Status.Orphans)
		}
		return err
	})
	checkTraffic()
}
