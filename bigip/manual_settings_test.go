package bigip

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const (
	webVirtualURL = "ltm/virtual/~mesos~web_80"
	webPoolURL    = "ltm/pool/~mesos~web_80"
	webMemberURL  = webPoolURL + "/members/~mesos~10.1.0.1%250:31000"
)

func web(changes ...func(*spec)) *v1alpha1.LoadBalancerService {
	obj := service("web", "10.0.0.1", 80, 1, 2)
	for _, change := range changes {
		change(&obj.Spec)
	}
	return obj
}

func (r *rig) verify() {
	r.t.Helper()
	r.must(r.driver.Verify(r.t.Context()))
}

func (r *rig) virtual() bigipsim.Virtual {
	r.t.Helper()
	r.equal("virtual servers", 1, len(r.device.Virtuals()))
	return r.device.Virtuals()[0]
}

// field reads one field of the only object in a collection.
func (r *rig) field(collection, name string) string {
	r.t.Helper()
	body, err := r.device.Admin("GET", collection, "")
	r.must(err)
	var reply struct{ Items []map[string]json.RawMessage }
	r.must(json.Unmarshal(body, &reply))
	r.equal("objects in "+collection, 1, len(reply.Items))
	return string(reply.Items[0][name])
}

func (r *rig) hardenByHand() {
	r.t.Helper()
	r.must(r.device.AddRule("/Common/waf", "when CLIENT_ACCEPTED {}"))
	r.must(r.device.AddProfile("http", "/Common/strict"))
	r.admin("POST", "ltm/policy", `{"name":"block","partition":"Common","legacy":true}`)
	r.admin("PATCH", webVirtualURL, `{"vlansEnabled":true,"vlans":["/Common/internal"],"policies":["/Common/block"],"source":"192.0.2.0/24",
		"connectionLimit":5,"rateLimit":"100","rules":["/Common/waf"],"persist":["/Common/source_addr"],"description":"ticket 7",
		"profiles":["/Common/strict","/Common/tcp","/Common/clientssl"]}`)
	r.admin("PATCH", webPoolURL, `{"slowRampTime":77,"monitor":"/mesos/web_80_0_http and /Common/tcp"}`)
	r.admin("PATCH", webMemberURL, `{"connectionLimit":9,"ratio":4,"description":"slow disk"}`)
	r.admin("PATCH", "ltm/virtual-address/~mesos~10.0.0.1%250", `{"arp":"disabled"}`)
}

func (r *rig) isHardened() {
	r.t.Helper()
	v, pool := r.virtual(), r.device.Pools()[0]
	r.equal("lists", [][]string{{"/Common/internal"}, {"/Common/block"}, {"/Common/waf"}, {"/Common/clientssl", "/Common/strict", "/Common/tcp"}},
		[][]string{v.VLANs, v.Policies, v.Rules, v.Profiles})
	r.equal("fields", []string{"192.0.2.0/24", "/Common/source_addr", "ticket 7", "true", `"100"`, "77"}, []string{
		regexp.MustCompile(`%\d+`).ReplaceAllString(v.Source, ""), v.Persist, v.Description,
		r.field("ltm/virtual", "vlansEnabled"), r.field("ltm/virtual", "rateLimit"), r.field("ltm/pool", "slowRampTime"),
	})
	r.equal("limits and ratio", []int{5, 9, 4}, []int{v.ConnectionLimit, pool.Members[0].ConnectionLimit, pool.Members[0].Ratio})
	r.equal("the member's description", "slow disk", pool.Members[0].Description)
	r.equal("the added monitor", true, slices.Contains(pool.Monitors, "/Common/tcp"))
}

func TestFieldsThatTheSettingsDoNotNameStay(t *testing.T) {
	for name, change := range map[string]func(*spec){
		"no change":     func(*spec) {},
		"in place":      func(s *spec) { s.Generated.Listener.SNATPool, s.Generated.Balance = "snat", "ratio-member" },
		"new name":      func(s *spec) { s.Generated.Name = "renamed" },
		"new port":      func(s *spec) { s.Generated.Name, s.Generated.Listener.Port = "web_81", 81 },
		"new partition": func(s *spec) { s.Generated.BigIP.Partition = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			onEveryDevice(t, func(_ *testing.T, r *rig) {
				r.must(r.device.AddSNATPool("/Common/snat"))
				r.apply(web())
				r.hardenByHand() // No verify comes between this and the change.
				r.apply(web(change))
				r.atRest()
				r.isHardened()
				r.equal("the address", []string{`"disabled"`, `"true"`, ""}, []string{
					r.field("ltm/virtual-address", "arp"), r.field("ltm/virtual-address", "autoDelete"), r.field("ltm/virtual-address", "description"),
				})
				r.equal("kept", []string{
					"source 192.0.2.0/24", "only VLANs [/Common/internal]", "connection limit 5", "persistence /Common/source_addr",
					"policy /Common/block", "profile /Common/clientssl", "profile /Common/strict", "iRule /Common/waf",
				}, r.driver.Check("web").Kept)
			})
		})
	}
}

func TestARefusedMoveAndASwapLoseNoHandEdit(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		r.apply(web())
		r.hardenByHand()
		r.refused(web(badProfile, func(s *spec) { s.Generated.BigIP.Partition = "other" }), v1alpha1.ReasonRefused, "/Common/missing")
		r.refused(asIApp(web()), v1alpha1.ReasonConflict, "only VLANs")
		r.apply(web())
		r.isHardened()
		r.equal("arp", `"disabled"`, r.field("ltm/virtual-address", "arp"))

		r.refused(service("rival", "10.0.0.1", 80, 3), v1alpha1.ReasonConflict, "service web")
		r.apply(service("rival", "10.0.0.2", 81, 3))
		r.want(service("web", "10.0.0.2", 81, 1, 2), service("rival", "10.0.0.1", 80, 3))
		r.applyAll()
		r.retire("rival")
		r.applyAll()
		r.isHardened()
	})
}

func TestAnAddressThatACrashLeftPinnedIsFreed(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(web())
	r.apply(web(func(s *spec) { s.Generated.Name = "renamed" }))
	r.equal("during the move", false, r.device.VirtualAddresses()[0].AutoDelete)
	r.restart()
	r.cleanUp()
	r.equal("afterwards", true, r.device.VirtualAddresses()[0].AutoDelete)
}

func guarded(s *spec) {
	l, b := s.Generated.Listener, s.Generated.BigIP
	l.TLS, l.AllowedSources, l.ConnectionLimit = &v1alpha1.TLS{Profile: "/Common/clientssl"}, []string{"192.0.2.0/24"}, 10
	b.IRules, b.Monitors = []v1alpha1.Path{"/Common/_sys_https_redirect"}, []v1alpha1.Path{"/Common/gateway_icmp"}
}

// asFirstRelease leaves the marks and the status as the first release wrote them.
func (r *rig) asFirstRelease() {
	r.t.Helper()
	const metadata = `{"metadata":[{"name":"pacer","value":"pacer:1,owner=pacer,origin=fw-1,service=web,group=/web"}]}`
	r.admin("PATCH", webVirtualURL, metadata)
	r.admin("PATCH", webPoolURL, metadata)
	r.admin("PATCH", webMemberURL, `{"description":""}`)
	r.objects["web"].Status.Devices[0].Placement.Authorship = nil
	r.restart()
}

func TestOnlyWhatPacerSetIsRemoved(t *testing.T) {
	for name, age := range map[string]func(*rig){"new marks": func(*rig) {}, "version 1 marks": (*rig).asFirstRelease} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, bigipsim.Quirks{})
			r.apply(web(guarded))
			age(r)
			r.atRest()
			r.must(r.device.AddRule("/Common/waf", "when CLIENT_ACCEPTED {}"))
			r.admin("PATCH", webVirtualURL, `{"rules":["/Common/waf","/Common/_sys_https_redirect"],"profiles":["http","tcp","clientssl","oneconnect"]}`)
			r.atRest()

			// The settings go while pacer is down.
			r.objects["web"].Spec = web().Spec
			r.restart()
			r.apply(web())
			r.atRest()
			v := r.virtual()
			r.equal("lists", [][]string{{"/Common/waf"}, {"/Common/http", "/Common/oneconnect", "/Common/tcp"}, {"/mesos/web_80_0_http"}},
				[][]string{v.Rules, v.Profiles, r.device.Pools()[0].Monitors})
			r.equal("source", "0.0.0.0/0", v.Source)
			r.equal("limit", 0, v.ConnectionLimit)
		})
	}
}

func TestVersion1MarksWithNoStoreLoseNoGuard(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(web(guarded))
	r.asFirstRelease()
	before := r.device.Dump()
	clear(r.objects)
	r.restart()
	r.apply(web())
	r.atRest()
	r.equal("the device", before, r.device.Dump())
}

func TestANamedProfileWinsOverAPersons(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.must(r.device.AddProfile("client-ssl", "/Common/weak"))
	r.apply(web(guarded))
	correct := r.device.Dump()
	r.admin("PATCH", webVirtualURL, `{"profiles":["http","tcp","weak"],"source":"0.0.0.0/0","connectionLimit":0,"rules":[]}`)
	r.verify()
	r.applyAll()
	r.equal("the device", correct, r.device.Dump())
}
