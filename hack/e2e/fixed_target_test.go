package e2e

import (
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// Every task of every version stands for the same member, which must serve throughout.
func TestAFixedTargetIsRolledOut(t *testing.T) {
	s := newProxySite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	harness.Must(t, s.Pacer.Start())
	harness.Must(t, s.Marathon.Deploy(marathonsim.App{ID: "/target", Instances: 1}))
	target, at := s.Marathon.Tasks("/target"), harness.Address(t)
	r := &rolled{site: s.site, first: target, app: marathonsim.App{
		ID: "/front", Instances: 1, Labels: labelsFor(onHAProxy, at, "http"), Fields: map[string]any{},
	}}
	r.listeners = append(r.listeners, at)
	r.app.Labels["HAPROXY_0_BACKEND_SERVER_OPTIONS"] = "server api " + target[0].Addrs[0]
	harness.Must(t, s.Marathon.Deploy(r.app))
	r.servedBy(t, target)
	r.underLoad(t)
	s.exits(t, 0, r.deployLine(t, "2", "--instances", "2", "--wait", "--progress-deadline", "30s"))
	s.exits(t, 0, r.deployLine(t, "3", "--instances", "1", "--id-policy", "keep", "--wait", "--progress-deadline", "30s"))
	harness.Must(t, same("the apps", len(r.apps()), 1))
	r.servedBy(t, target)
	r.lostNothing(t)
}
