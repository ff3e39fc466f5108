package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// Both installations keep the default owner id, and their apps run on the same agents.
func TestF04TwoInstallationsShareAPartition(t *testing.T) {
	first := startSite(t, harness.StackOptions{})
	second := site{harness.New(t, harness.StackOptions{
		NoBigIP: true, Marathon: marathonsim.Options{AgentList: first.Marathon.Agents()},
		Args: append(harness.BigIPFlags(first.BigIP), "--partition", harness.Partition),
	})}
	second.BigIP = first.BigIP
	t.Cleanup(func() { second.BigIP = nil })
	harness.Must(t, second.Pacer.Start())

	first.publish(t, webApp(t, "/first", 3))
	second.publish(t, webApp(t, "/second", 3))
	first.BigIP.ResetRequests()
	harness.Must(t, errors.Join(first.Pacer.WaitVerifies(2), second.Pacer.WaitVerifies(1)))
	harness.Must(t, same("writes to objects", len(first.BigIP.Requests(bigipsim.ClassWrite)), 0))

	path, theirs := first.path("/first"), []string{second.path("/second"), second.path("/second") + "_0_http"}
	before := first.BigIP.Dump(theirs...)
	harness.Must(t, first.Marathon.Delete("/first"))
	first.gone(t, path)
	harness.Must(t, first.Pacer.WaitVerifies(3))
	harness.Must(t, same("the other installation's objects", first.BigIP.Dump(theirs...), before))
	second.serves(t, "/second")
}

func TestF05HandMadeObjects(t *testing.T) {
	s := newSite(t, harness.StackOptions{})
	agent := s.Marathon.Agents()[0].IP
	s.byHand(t, http.MethodPost, "ltm/data-group/internal", "", `{"name":"allow","partition":"mesos","type":"string"}`)
	s.byHand(t, http.MethodPost, "ltm/monitor/tcp", "", `{"name":"probe","partition":"mesos"}`)
	s.byHand(t, http.MethodPost, "ltm/pool", "", `{"name":"by_hand","partition":"mesos","monitor":"/mesos/probe"}`)
	s.byHand(t, http.MethodPost, "ltm/node", "", fmt.Sprintf(`{"name":"agent-one","partition":"Common","address":%q}`, agent))
	before := s.BigIP.Dump()
	harness.Must(t, s.Pacer.Start())

	step(t, "stay when every app goes", func(t *testing.T) {
		s.publish(t, webApps(t, 4, 3)...)
		pool, _ := s.BigIP.Pool(s.path("/app-0"))
		for _, member := range pool.Members {
			if member.Addr.Addr().String() == agent && member.Node != "/Common/agent-one" {
				t.Errorf("the member %s does not use the existing node", member.FullPath)
			}
		}
		for _, id := range s.Marathon.AppIDs() {
			harness.Must(t, s.Marathon.Delete(id))
		}
		harness.Eventually(t, "only the hand-made objects", func() error { return same("the device", s.BigIP.Dump(), before) })
		s.balancerShows(t, "them as unclaimed", func(status v1alpha1.LoadBalancerStatus) error {
			return contains(fmt.Sprint(status.Unclaimed), "/mesos/by_hand", "/mesos/probe")
		})
	})

	step(t, "a wanted name is a conflict until adopted", func(t *testing.T) {
		occupy := func(app marathonsim.App) (path string) {
			name := app.ID[1:] + "_" + app.Labels["F5_0_PORT"]
			s.byHand(t, http.MethodPost, "ltm/pool", "", fmt.Sprintf(`{"name":%q,"partition":"mesos","loadBalancingMode":"fastest-node"}`, name))
			return "/mesos/" + name
		}
		conflicts := func(app marathonsim.App, path string) {
			harness.Must(t, s.Marathon.Deploy(app))
			harness.Eventually(t, "the conflict", func() error { return s.reason(app.ID, v1alpha1.ReasonConflict, path, "--adopt") })
		}
		web, late := webApp(t, "/web", 2), webApp(t, "/late", 2)
		path := occupy(web)
		harness.Must(t, s.Pacer.WaitVerifies(1))
		s.BigIP.ResetRequests()
		conflicts(web, path)
		harness.Must(t, same("writes", len(s.BigIP.Requests(bigipsim.ClassWrite)), 0))

		// pacer learns of a pool made since the last verify only when its own is refused.
		path = occupy(late)
		before := s.BigIP.Dump(path)
		conflicts(late, path)
		harness.Must(t, errors.Join(s.Pacer.WaitVerifies(1), same("the hand-made pool", s.BigIP.Dump(path), before)))

		harness.Must(t, s.Pacer.Stop())
		s.Pacer.Args = append(s.Pacer.Args, "--adopt")
		harness.Must(t, s.Pacer.Start())
		s.follows(t, "/web", "/late")
		s.serves(t, "/web")
	})
}
