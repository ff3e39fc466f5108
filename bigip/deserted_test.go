package bigip

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const noRules = `{"rules":[]}`

// desert has the last service leave a listener whose rules a person has removed.
func (r *rig) desert() {
	r.t.Helper()
	r.apply(routed("shop", "shop.test"))
	r.admin("PATCH", policyURL, noRules)
	r.restart()
	r.retire("shop")
	r.must(r.try("shop").Err)
}

// joinAndLoseRules puts a service on the listener, whose rules a person then removes.
func (r *rig) joinAndLoseRules() *v1alpha1.LoadBalancerService {
	r.t.Helper()
	r.apply(routed("cart", "shop.test/cart"))
	r.admin("PATCH", policyURL, noRules)
	return r.objects["cart"].DeepCopy()
}

func (r *rig) virtualsAndPolicies() []int {
	return []int{len(r.device.Virtuals()), len(r.device.Policies())}
}

// expectAfterCleanUp changes a deserted listener, and counts the virtual servers and policies that a verify and clean-up leave.
func expectAfterCleanUp(t *testing.T, change func(*rig), want []int) {
	t.Helper()
	t.Parallel()
	r := newRig(t, bigipsim.Quirks{})
	r.desert()
	change(r)
	r.must(r.driver.Verify(t.Context()))
	r.cleanUp()
	r.cleanUp() // A policy is due only once its virtual server has gone.
	r.equal("virtuals and policies", want, r.virtualsAndPolicies())
}

func TestADesertedListenerIsRemoved(t *testing.T) {
	for name, edit := range map[string]func(*rig){
		"as it is":           func(*rig) {},
		"without its server": func(r *rig) { r.admin("DELETE", frontURL, "") },
		"without its policy": func(r *rig) {
			r.admin("PATCH", frontURL, `{"policies":[]}`)
			r.admin("DELETE", policyURL, "")
		},
	} {
		t.Run(name, func(t *testing.T) { expectAfterCleanUp(t, edit, []int{0, 0}) })
	}
}

func TestAListenerWithNoRoutesStaysWhileItMayHaveAUse(t *testing.T) {
	const byHand = `{"rules":[{"name":"mine","ordinal":0,"actions":[{"name":"0","forward":true,"reset":true}]}]}`
	for name, change := range map[string]func(*rig){
		"a service asks for it": func(r *rig) { r.want(routed("cart", "shop.test/cart")) },
		"the store was lost": func(r *rig) {
			r.joinAndLoseRules()
			r.loseStore()
		},
		"a service has no settings": func(r *rig) {
			r.want(with(r.joinAndLoseRules(), func(s *spec) { s.Generated = nil }))
		},
		"a paused service is retired": func(r *rig) {
			r.want(with(r.joinAndLoseRules(), func(s *spec) { s.Paused, s.State = true, v1alpha1.StateAbsent }))
		},
		"it has a description":         func(r *rig) { r.admin("PATCH", frontURL, `{"description":"keep"}`) },
		"it was moved":                 func(r *rig) { r.admin("PATCH", frontURL, `{"destination":"/mesos/10.0.0.77:8080"}`) },
		"it is another installation's": func(r *rig) { r.restart(func(c *Config) { c.Owner = "second" }) },
		"it has a person's rule":       func(r *rig) { r.admin("PATCH", policyURL, byHand) },
		"it has a person's limit":      func(r *rig) { r.admin("PATCH", frontURL, `{"connectionLimit":5}`) },
		"it is disabled":               func(r *rig) { r.admin("PATCH", frontURL, `{"disabled":true}`) },
		"it has a person's pool": func(r *rig) {
			r.admin("POST", "ltm/pool", `{"name":"sorry","partition":"Common"}`)
			r.admin("PATCH", frontURL, `{"pool":"/Common/sorry"}`)
		},
		"a rule came after the verify": func(r *rig) {
			r.must(r.driver.Verify(r.t.Context()))
			r.admin("PATCH", policyURL, byHand)
			r.cleanUp()
		},
	} {
		t.Run(name, func(t *testing.T) { expectAfterCleanUp(t, change, []int{1, 1}) })
	}
}

func TestACleanUpWhoseReplyIsLostIsSaved(t *testing.T) {
	t.Parallel()
	r := newRig(t, bigipsim.Quirks{})
	r.desert()
	r.restart(func(c *Config) { c.Save = true })
	r.equal("a save is due before", false, r.driver.save.pending())
	r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
		if req.IsWrite() {
			return bigipsim.FaultLoseReply
		}
		return bigipsim.NoFault
	})
	r.must(r.driver.removeUnused(t.Context(), key{icontrol.Virtuals, "/mesos/routes_10.0.0.9_80"}))
	r.equal("virtuals and policies", []int{0, 1}, r.virtualsAndPolicies())
	r.equal("a save is due", true, r.driver.save.pending())
}
