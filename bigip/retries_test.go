package bigip

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func retries(n int32) func(*spec) { return func(s *spec) { s.Generated.Retries = &n } }

func (r *rig) reselects(what, want string) {
	r.t.Helper()
	r.equal("reselectTries "+what, want, r.field("ltm/pool", "reselectTries"))
	r.equal("serviceDownAction "+what, `"none"`, r.field("ltm/pool", "serviceDownAction"))
}

func TestANewPoolRetriesAsRendered(t *testing.T) {
	for want, change := range map[string]func(*spec){
		"3": func(*spec) {},
		"7": retries(7),
		"0": func(s *spec) { s.Generated.Mode = v1alpha1.ModeUDP },
	} {
		t.Run(want, func(t *testing.T) {
			onEveryDevice(t, func(_ *testing.T, r *rig) {
				r.apply(web(change))
				r.reselects("of a new pool", want)
				rendered := Render([]v1alpha1.LoadBalancerService{*web(change)}).Partitions["mesos"].Pools[0]
				r.equal("rendered", r.device.Pools()[0].ReselectTries, int(rendered.ReselectTries))
				r.atRest()
			})
		})
	}
}

func TestRetriesThatTheSettingsNameAreRepaired(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.apply(web())
		r.apply(web(retries(0)))
		r.reselects("when turned off", "0")
		r.admin("PATCH", webPoolURL, `{"reselectTries":9}`)
		r.verify()
		r.equal("the plan", []balancer.Field{{Name: "reselectTries", Before: "9", After: "0"}}, r.driver.Check("web").Pending[0].Fields)
		r.applyAll()
		r.reselects("after drift", "0")
		r.atRest()
		r.apply(web())
		r.reselects("once the setting is removed", "3")
		r.admin("PATCH", webPoolURL, `{"reselectTries":9}`)
		r.verify()
		r.atRest()
	})
}

func TestRetriesSetByHandStay(t *testing.T) {
	for name, change := range map[string]func(*spec){
		"in place":      func(s *spec) { s.Generated.Balance = "ratio-member" },
		"new name":      func(s *spec) { s.Generated.Name = "renamed" },
		"new partition": func(s *spec) { s.Generated.BigIP.Partition = "other" },
	} {
		for _, tries := range []string{"0", "8"} {
			t.Run(name+" "+tries, func(t *testing.T) {
				onEveryDevice(t, func(_ *testing.T, r *rig) {
					r.apply(web())
					r.admin("PATCH", webPoolURL, `{"reselectTries":`+tries+`}`) // No verify follows.
					r.refused(web(badProfile, change), v1alpha1.ReasonRefused, "/Common/missing")
					r.apply(web(change))
					r.atRest()
					r.reselects("after the change", tries)
				})
			})
		}
	}
}

func TestAnAdoptedPoolRetriesOnlyWhenAsked(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.admin("POST", "ltm/pool", `{"name":"web_80","partition":"mesos"}`)
		r.restart(func(c *Config) { c.Adopt = true })
		r.apply(web())
		r.atRest()
		r.reselects("after adoption", "0")

		r.restart(func(c *Config) { c.RetryExistingPools = true })
		r.applyAll()
		r.reselects("when asked", "3")
		r.admin("PATCH", webPoolURL, `{"reselectTries":1}`)
		r.verify()
		r.atRest()
		r.apply(web(retries(0)))
		r.reselects("when the service has none", "0")
		r.atRest()
	})
}
