package haproxy_test

import (
	"crypto/sha1"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func marathonLBCookie(host string, of *task) string {
	sum := sha1.Sum(fmt.Appendf(nil, "%s127_0_0_1_%d", host, of.at.Port()))
	return fmt.Sprintf("mesosphere_server_id=%x", sum[:5])
}

func withDefaultCookie(svc *balancer.Service) *balancer.Service {
	svc.Settings.Stickiness = &v1alpha1.Stickiness{Type: v1alpha1.StickyCookie}
	return svc
}

// issued returns the Set-Cookie header that each task's new clients get.
func issued(t *testing.T, svc *balancer.Service) map[string]string {
	headers := map[string]string{}
	for range 2 * len(svc.Members) {
		got := fetch(t, urlOf(svc))
		headers[got.text] = strings.Join(got.header.Values("Set-Cookie"), "\n")
	}
	return headers
}

func expectSession(t *testing.T, svc *balancer.Service, cookie string, on *task) {
	t.Helper()
	for range 3 {
		got := fetch(t, urlOf(svc), "Cookie", "other=1; "+cookie)
		expect(t, "the task and new cookie for "+cookie, got.text+got.header.Get("Set-Cookie"), on.id)
	}
}

func TestCookiesHaveMarathonLBsValuesWithNoReload(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := withDefaultCookie(web(t, "shop", a))
	svc.Settings.HAProxy.ConnectCheck = true
	r.apply(svc)
	before := r.procs().Reloads
	svc.Members = members(a, b)
	member(svc, b).Host = "agent-1.example.com"
	r.apply(svc)
	expect(t, "checked", r.server(b).Probed, true)
	ofA, ofB := marathonLBCookie("", a), marathonLBCookie("agent-1_example_com_", b)
	expect(t, "cookies", issued(t, svc), map[string]string{"a": ofA + "; path=/", "b": ofB + "; path=/"})
	expectSession(t, svc, ofA, a)
	expectSession(t, svc, ofB, b)

	member(svc, b).Drain = v1alpha1.DrainDisable
	r.apply(svc)
	expectSession(t, svc, ofB, b)
	member(svc, b).Drain = v1alpha1.DrainOffline
	r.apply(svc)
	for _, cookie := range []string{ofB, "mesosphere_server_id=unknown", "mesosphere_server_id=" + conf.ServerName(a.at)} {
		expect(t, "the answer to "+cookie, fetch(t, urlOf(svc), "Cookie", cookie).header.Get("Set-Cookie"), ofA+"; path=/")
	}
	member(svc, b).Drain = ""
	r.apply(svc)
	expect(t, "reloads", r.procs().Reloads, before)

	harness.Eventually(t, "the file", func() error { return same(strings.Contains(readText(t, r.path), " disabled"), false) })
	harness.Must(t, r.client.Reload(t.Context()))
	expectSession(t, svc, ofB, b)

	svc.Members = members(a)
	r.apply(svc)
	r.apply(svc)
	entries, err := r.client.Map(t.Context(), conf.Frame{Dir: r.path + ".pacer"}.CookieMap(&conf.Proxy{Name: "shop"}))
	harness.Must(t, err)
	expect(t, "entries of the one member", len(entries), 2)
}

func TestAnUpgradeKeepsSessionsHealthAndDrains(t *testing.T) {
	r, stats := newStatsRig(t)
	a, b, drained, sick := newTask(t, "a"), newTask(t, "b"), newTask(t, "drained"), newTask(t, "sick")
	svc := withDefaultCookie(checked(web(t, "shop", a, b, drained)))
	r.apply(svc)
	member(svc, drained).Drain = v1alpha1.DrainDisable
	r.apply(svc)
	harness.Must(t, r.Close(t.Context(), true))

	// An earlier release wrote no line for the map, and so had another revision.
	earlier := regexp.MustCompile(`(?m)^.*txn\.sticky_.*\n`).ReplaceAllString(readText(t, r.path), "")
	writeFile(t, r.path, strings.Replace(earlier, "description pacer-", "description pacer-0", 1))
	harness.Must(t, r.client.Reload(t.Context()))
	harness.Must(t, os.Remove(conf.Frame{Dir: r.path + ".pacer"}.CookieMap(&conf.Proxy{Name: "shop"})))
	held := issued(t, svc)
	expect(t, "the length of an earlier cookie", len(held["a"]), len("mesosphere_server_id=0123456789abcdef; path=/"))

	r.Driver = nil
	r.restart()
	sick.sick.Store(true)
	svc.Members = members(a, b, drained, sick)
	member(svc, drained).Drain = v1alpha1.DrainDisable
	r.apply(svc)
	r.cleanUpUntil("the new file", func() error { return same(issued(t, svc)["a"], marathonLBCookie("", a)+"; path=/") })
	sick.stalled.Store(true) // From here on, only the saved health keeps it out.

	for i := range svc.Members {
		svc.Members[i].Host = "agent"
	}
	before := r.procs().Reloads
	r.apply(svc)
	expect(t, "reloads for the hosts", r.procs().Reloads, before)
	for _, name := range []string{conf.ServerName(a.at), "agent_" + conf.ServerName(a.at)} {
		expect(t, "the running name", r.server(a).Name, name)
		expect(t, "cookies", issued(t, svc), map[string]string{
			"a": marathonLBCookie("agent_", a) + "; path=/", "b": marathonLBCookie("agent_", b) + "; path=/",
		})
		for _, on := range []*task{a, b} {
			expectSession(t, svc, strings.TrimSuffix(held[on.id], "; path=/"), on)
			expectSession(t, svc, marathonLBCookie("", on), on)
			expectSession(t, svc, marathonLBCookie("agent_", on), on)
		}
		expectSession(t, svc, marathonLBCookie("agent_", drained), drained)
		expect(t, "the row of the sick one", rowsOfShop(t, stats)["agent_"+conf.ServerName(sick.at)], "DOWN 0")
		r.apply(web(t, "reload-"+name))
	}
}
