package bigip

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func TestEachHostGetsItsServicesCertificate(t *testing.T) {
	for name, profiles := range map[string][]bigipsim.TLSProfile{
		"fitting":     {{ServerName: "a.test", Default: true}, {ServerName: "b.test"}, {ServerName: "*.test"}},
		"unnamed":     {{}, {}, {}},
		"all default": {{Default: true}, {Default: true}, {Default: true}},
		"misnamed":    {{ServerName: "b.test"}, {ServerName: "b.test"}, {ServerName: "a.test"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDevice(t, func(r *rig) {
				for i, profile := range profiles {
					profile.Path = "/Common/" + "abc"[i:i+1]
					r.must(r.device.AddTLSProfile(profile))
				}
				r.apply(secure(routed("a", "a.test"), "/Common/a"))
				r.always([]string{"https://a.test/"}, []string{"a a.crt"}, func() {
					r.apply(secure(routed("c", "*.test"), "/Common/c"))
					r.apply(secure(routed("b", "b.test"), "/Common/b"))
				})
				r.answers(map[string]string{"https://b.test/": "b b.crt", "https://x.test/": "c c.crt", "https://else/": "reset a.crt"})
				r.equal("children are made only where needed", name == "fitting", len(r.device.Profiles()) == 3)
				r.atRest()
				r.always([]string{"https://b.test/"}, []string{"b b.crt"}, func() {
					r.retire("a")
					r.applyAll()
				})
				r.admin("DELETE", "ltm/profile/client-ssl/~Common~a", "")
				r.retireAll()
			})
		})
	}
}

func TestABadProfileHurtsOnlyItsService(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		for _, path := range []string{"/Common/a", "/Common/b", "/Common/strict", "/other/b"} {
			r.must(r.device.AddTLSProfile(bigipsim.TLSProfile{Path: path}))
		}
		r.admin("PATCH", "ltm/profile/client-ssl/~Common~strict", `{"peerCertMode":"require"}`)
		r.apply(secure(routed("a", "a.test"), "/Common/a"))
		r.refused(secure(routed("b", "a.test/b"), "/Common/late"), v1alpha1.ReasonRefused, "/Common/late does not exist")
		r.answers(map[string]string{"https://a.test/b": "a a.crt", "https://a.test/": "a a.crt"})
		r.refused(secure(routed("b", "a.test/b"), "/Common/b"), v1alpha1.ReasonConflict, "has the client SSL profile /Common/a")
		r.refused(secure(routed("b", "b.test"), "/other/b"), v1alpha1.ReasonRefused, "cannot use")
		r.refused(secure(routed("b", "b.test"), "/Common/strict"), v1alpha1.ReasonConflict, "client certificates")
		r.refused(secure(routed("b", "b.test"), "/Common/late"), v1alpha1.ReasonRefused, "does not exist")
		r.must(r.device.AddTLSProfile(bigipsim.TLSProfile{Path: "/Common/late"}))
		r.must(r.try("b").Err)
		r.answers(map[string]string{"https://b.test/": "b late.crt", "https://a.test/b": "a a.crt"})
	})
}

func TestAProfileThatLaterAsksForClientCertificatesIsNotUndercutInSilence(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{SNIProfilesMayDiffer: true})
	demand := func(profile string) {
		r.admin("PATCH", "ltm/profile/client-ssl/~Common~"+profile, `{"peerCertMode":"require"}`)
		r.must(r.driver.Verify(t.Context()))
	}
	for _, name := range []string{"bank", "shop"} {
		r.must(r.device.AddTLSProfile(bigipsim.TLSProfile{Path: "/Common/" + name}))
		r.apply(secure(routed(name, name+".test"), v1alpha1.Path("/Common/"+name)))
	}
	demand("bank")
	r.refused(secure(routed("bank", "bank.test"), "/Common/bank"), v1alpha1.ReasonConflict, "by way of /Common/shop")
	r.must(r.try("shop").Err)
	r.answers(map[string]string{"https://bank.test/": "bank bank.crt", "https://shop.test/": "shop shop.crt"})
	demand("shop")
	r.atRest()
}

func TestAUserWhoMayMakeNoProfileKeepsTheDefault(t *testing.T) {
	t.Parallel()
	r := newRig(t, quirkSets()["flipped"])
	r.device.AddUser("manager", "secret", bigipsim.Manager, "mesos")
	r.restart(func(c *Config) { c.Username, c.Password, c.Partitions = "manager", "secret", []string{"mesos"} })
	for _, name := range []string{"a", "b", "c"} {
		r.must(r.device.AddTLSProfile(bigipsim.TLSProfile{Path: "/Common/" + name, ServerName: name + ".test", Default: name == "a"}))
		r.apply(secure(routed(name, name+".test"), v1alpha1.Path("/Common/"+name)))
	}
	r.retire("a")
	r.applyAll()
	r.refused(secure(routed("d", "d.test"), "/Common/clientssl"), v1alpha1.ReasonRefused, "create profile")
	r.must(r.try("b").Err)
	r.answers(map[string]string{"https://a.test/": "reset a.crt", "https://b.test/": "b b.crt", "https://d.test/": "reset a.crt"})
}

func TestPort80RedirectsTheRoutesThatAsk(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.apply(routed("shop", "shop.test"))
		r.apply(changed(routed("plain", "plain.test"), func(*v1alpha1.Settings) {}))
		r.apply(redirecting(routed("split", "split.test")))
		report := r.apply(redirecting(secure(routed("shop", "shop.test"), "/Common/clientssl")))
		r.equal("addresses", []string{"10.0.0.9:443", "10.0.0.9:80"}, report.Addresses)
		r.apply(changed(from(redirecting(secure(routed("odd", "odd.test"), "/Common/clientssl")), "192.0.2.0/24"), func(s *v1alpha1.Settings) {
			s.Listener.Port, s.Listener.ConnectionLimit = 8443, 5
		}))
		r.answers(map[string]string{
			"shop.test:80/a?b": "https://shop.test/a?b", "plain.test/": "plain", "split.test/": "https://split.test/", "odd.test/": turnedAway,
			"odd.test/ from 192.0.2.1": "https://odd.test:8443/", "https://shop.test/": "shop default.crt",
		})
		r.atRest()
		r.retireAll()

		r.apply(service("own", front, 80, 1))
		r.refused(redirecting(secure(routed("shop", "shop.test"), "/Common/clientssl")), v1alpha1.ReasonConflict, "cannot redirect from port 80")
		r.answers(map[string]string{"shop.test/": "own_80", "https://shop.test/": "shop default.crt"})
		r.apply(redirecting(secure(changed(routed("own", "own.test"), func(s *v1alpha1.Settings) { s.Name = "own_80" }), "/Common/clientssl")))
		r.applyAll()
		r.answers(map[string]string{"shop.test/": "https://shop.test/", "own.test/": "https://own.test/"})
	})
}

// A path that only port 80 has must not be redirected: over HTTPS, the host's own app would get its requests.
func TestAHostsRedirectCoversAPathOnceThatHasTLS(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		r.apply(redirecting(secure(routed("shop", "shop.test"), "/Common/clientssl")))
		r.apply(routed("cart", "shop.test/cart"))
		r.answers(map[string]string{"shop.test/cart": "cart", "https://shop.test/cart": "shop default.crt"})
		r.apply(secure(routed("cart", "shop.test/cart"), "/Common/clientssl"))
		r.answers(map[string]string{"shop.test/cart": "https://shop.test/cart", "https://shop.test/cart": "cart default.crt"})
		r.atRest()
	})
}

func TestARedirectIsPermanentWhereTheDeviceCan(t *testing.T) {
	t.Parallel()
	for quirks, want := range map[bigipsim.Quirks]int{{RedirectTakesCode: true}: 301, {RedirectCodeDropped: true}: 302, {}: 302} {
		r := newRig(t, quirks)
		r.apply(redirecting(routed("shop", "shop.test")))
		r.equal("status", want, r.device.Ask(bigipsim.Question{To: r.virtual().Addr, Host: "shop.test"}).Status)
		r.atRest()
	}
}

func TestForwardedForComesFromAChildOfTheHTTPProfile(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		forwarding := func(s *v1alpha1.Settings) { s.BigIP.ForwardedFor = true }
		inserts := func() (n int) {
			for _, v := range r.device.Virtuals() {
				n += strings.Count(strings.Join(v.Profiles, " "), "pacer_xff_")
			}
			return n
		}
		r.apply(changed(service("own", "10.0.0.5", 80, 1), forwarding))
		r.apply(routed("a", "a.test"))
		r.apply(changed(routed("b", "b.test"), forwarding))
		r.equal("virtual servers that insert it, and profiles", []int{2, 1}, []int{inserts(), len(r.device.Profiles())})
		child := "ltm/profile/http/" + strings.ReplaceAll(r.device.Profiles()[0].FullPath, "/", "~")
		r.admin("PATCH", child, `{"insertXforwardedFor":"disabled"}`)
		r.restart()
		r.applyAll()
		body, err := r.device.Admin("GET", child, "")
		r.must(err)
		r.equal("repaired", true, strings.Contains(string(body), `"insertXforwardedFor":"enabled"`))
		r.atRest()
		r.apply(routed("b", "b.test"))
		r.equal("virtual servers that insert it", 1, inserts())
		r.retireAll()
	})
}

func TestEachAllowedNetworkGetsAVirtualServer(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		const a, b, c = "192.0.2.0/24", "198.18.0.0/16", "203.0.113.0/24"
		r.apply(from(routed("web"), b))
		r.always([]string{"x/ from 198.18.0.1"}, []string{"web"}, func() {
			for i, networks := range [][]string{{b, a, "198.18.1.1/24", "2001:db8::/32"}, {c, b}, {a, b, c}, {b}, nil, {a, b}} {
				r.apply(from(routed("web"), networks...))
				want := map[string]string{}
				for network, client := range map[string]string{a: "192.0.2.1", c: "203.0.113.1", "no other": "198.51.100.1"} {
					want["x/ from "+client] = turnedAway
					if networks == nil || strings.Contains(strings.Join(networks, " "), network) {
						want["x/ from "+client] = "web"
					}
				}
				r.answers(want)
				r.equal(fmt.Sprint("virtual servers in step ", i), []int{2, 2, 3, 1, 1, 2}[i], len(r.device.Virtuals()))
			}
			r.atRest()
			r.apply(from(routed("web", "x"), a, b))
			r.apply(from(routed("web"), a, b))
		})
		off := with(from(routed("web"), a, b), func(s *spec) { s.Switch = &v1alpha1.Switch{State: v1alpha1.SwitchDisabled} })
		r.equal("disabled", true, r.apply(off).Disabled)
		r.answers(map[string]string{"x/ from 192.0.2.1": turnedAway, "x/ from 198.18.0.1": turnedAway})
		r.refused(from(routed("web"), "2001:db8::/32"), v1alpha1.ReasonInvalidSpec, "other IP version")
		r.retireAll()
	})
}

func TestANetworkKeepsWhatPeopleSetOnItsVirtualServer(t *testing.T) {
	const a, b, second = "192.0.2.0/24", "198.18.0.0/16", "ltm/virtual/~mesos~web_from_198.18.0.0_16"
	r := newRig(t, bigipsim.Quirks{})
	edit := func(url, body string) {
		r.admin("PATCH", url, body)
		r.must(r.driver.Verify(t.Context()))
	}
	r.must(r.device.AddRule("/Common/waf", "when HTTP_REQUEST {}"))
	r.apply(from(routed("web"), a, b))
	edit(second, `{"disabled":true}`)
	r.refused(from(routed("web"), b), v1alpha1.ReasonConflict, "remove it first: disabled")
	r.answers(map[string]string{"x/ from 198.18.0.1": turnedAway})

	edit(second, `{"enabled":true,"rules":["/Common/waf"]}`)
	for _, next := range []*v1alpha1.LoadBalancerService{from(routed("web"), b), routed("web"), from(routed("web", "x"), a, b)} {
		r.refused(next, v1alpha1.ReasonConflict, "iRule /Common/waf")
	}
	r.apply(from(routed("web"), a, b, "203.0.113.0/24"))
	r.apply(from(routed("web"), a, b))
	edit("ltm/virtual/~mesos~web", `{"rules":["/Common/waf"]}`)
	r.apply(from(routed("web"), b))
	r.equal("iRules", []string{"/Common/waf"}, r.virtual().Rules)
}

func TestAllowedNetworksDivideTheConnectionLimit(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	limited := func(limit int32, networks ...string) *v1alpha1.LoadBalancerService {
		return changed(from(routed("web"), networks...), func(s *v1alpha1.Settings) { s.Listener.ConnectionLimit = limit })
	}
	limits := func() (all []int) {
		for _, v := range r.device.Virtuals() {
			all = append(all, v.ConnectionLimit)
		}
		return all
	}
	const a, b, c = "192.0.2.0/24", "198.18.0.0/16", "203.0.113.0/24"
	r.apply(limited(100, a, b, c))
	r.equal("limits", []int{34, 33, 33}, limits())
	r.atRest()
	r.refused(limited(2, a, b, c), v1alpha1.ReasonUnsupported, "at least 3")
	r.equal("limits after a refusal", []int{34, 33, 33}, limits())
	r.apply(limited(100, b))
	r.equal("the limit of one network", []int{100}, limits())
}

func TestVLANsAreSetOnlyWhereNamed(t *testing.T) {
	onEachDevice(t, func(r *rig) {
		inside := func(s *v1alpha1.Settings) { s.Listener.VLANs = []v1alpha1.Path{"/Common/internal"} }
		for _, routes := range [][]string{nil, {"web.test"}} {
			r.equal("kept", []string(nil), r.apply(changed(routed("web", routes...), inside)).Kept)
			r.answers(map[string]string{"web.test/": turnedAway})
			url := "ltm/virtual/" + strings.ReplaceAll(r.virtual().FullPath, "/", "~")
			r.admin("PATCH", url, `{"vlansDisabled":true,"vlans":["/Common/internal"]}`)
			r.restart()
			r.applyAll()
			r.answers(map[string]string{"web.test/": turnedAway})
			r.apply(routed("web", routes...))
			r.answers(map[string]string{"web.test/": "web"})
			r.admin("PATCH", url, `{"vlansEnabled":true,"vlans":["/Common/internal"]}`)
			r.atRest()
			r.retireAll()
		}
	})
}
