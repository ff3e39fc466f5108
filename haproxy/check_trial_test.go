package haproxy_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// fromVersion1 starts HAProxy on the record that the first release wrote for a service.
func fromVersion1(r *rig, svc *balancer.Service) {
	var list []string
	for _, m := range svc.Members {
		list = append(list, fmt.Sprintf(`{"at":"%s","weight":1,"state":"ready"}`, m.Address))
	}
	harness.Must(r.t, os.MkdirAll(r.settings.Dir, 0o700))
	writeFile(r.t, r.path, fmt.Sprintf(`# pacer:file {"version":1,"owner":"pacer"}
# pacer:service {"service":"shop","origin":"marathon-1","group":"/shop","proxy":{"name":"shop","http":true,"port":%d,"algorithm":"roundrobin",`+
		`"check":{"path":"/health","interval":600,"timeout":20,"rise":2,"fall":3}},"members":[%s]}
`, svc.Settings.Listener.Port, strings.Join(list, ",")))
	r.restart()
	harness.Must(r.t, r.CleanUp(r.t.Context()))
	harness.Eventually(r.t, "the first checks", func() error {
		for name, server := range r.servers() {
			if !server.Probed {
				return fmt.Errorf("%s has had none", name)
			}
		}
		return nil
	})
}

func TestChecksSendHTTP11AndAHost(t *testing.T) {
	r := newRig(t)
	a := newTask(t, "a")
	a.host.Store(new("shop-web-80"))
	svc := checked(web(t, "shop_web_80", a))
	expect(t, "up", r.apply(svc).Up, 1)
	expect(t, "the request", *a.spoken.Load(), "HTTP/1.1 shop-web-80")
}

func TestACheckIsCorrectedOnlyOnceMembersPassIt(t *testing.T) {
	r := newRig(t)
	picky, easy, sick := newTask(t, "picky"), newTask(t, "easy"), newTask(t, "sick")
	picky.host.Store(new(""))
	sick.sick.Store(true)
	svc := checked(web(t, "shop", picky, easy, sick))
	fromVersion1(r, svc)
	load := harness.Traffic(t, harness.LoadOptions{Address: addressOf(svc), Fresh: 1})
	r.want(svc)
	expect(t, "what a plan shows", fmt.Sprint(r.Check("shop").Unproven), "[update backend shop (check)]")
	before := r.procs().Reloads

	report := r.apply(svc)
	expect(t, "the reason", strings.Contains(fmt.Sprint(report.Warnings), picky.at.String()+" answers it with 404"), true)
	expect(t, "up and reloads", []int{int(report.Up), r.procs().Reloads}, []int{2, before})

	svc.Settings.Listener.ConnectionLimit = 100
	r.restart()
	expect(t, "up after other settings", r.apply(svc).Up, 2)
	expect(t, "a Host in the file", strings.Contains(readText(t, r.path), "hdr Host"), false)

	picky.host.Store(nil)
	sick.stalled.Store(true)
	report = r.apply(svc)
	expect(t, "warnings and unproven changes", len(report.Warnings)+len(report.Unproven), 0)
	expect(t, "a Host in the file", strings.Contains(readText(t, r.path), "ver HTTP/1.1 hdr Host 'shop'"), true)
	expect(t, "members", report.Members, isDown(sick))
	harness.Must(t, load.Stop().Err())
}

func TestAMemberThatMarathonFailsProvesNoCheck(t *testing.T) {
	r := newRig(t)
	a := newTask(t, "a")
	svc := checked(web(t, "shop", a))
	fromVersion1(r, svc)
	member(svc, a).Unhealthy = true
	expect(t, "unproven", len(r.apply(svc).Unproven), 1)
}

func TestMembersThatAreDownForWantOfAHostComeUp(t *testing.T) {
	r := newRig(t)
	a := newTask(t, "a")
	a.host.Store(new("shop"))
	svc := checked(web(t, "shop", a))
	fromVersion1(r, svc)
	expect(t, "up", r.apply(svc).Up, 1)
}

func TestANewRouteTakesNoBackendDown(t *testing.T) {
	r := newRig(t, func(c *haproxy.Config) { c.HTTPAddress = freeAddress(t).String() })
	a := newTask(t, "a")
	a.host.Store(new("shop"))
	svc := checked(web(t, "shop", a))
	r.apply(svc)
	svc.Settings.Routes = []v1alpha1.Route{{Host: "shop.test"}}
	report := r.apply(svc)
	expect(t, "up and unproven", []int{int(report.Up), len(report.Unproven)}, []int{1, 1})
	expect(t, "the answer on the route", get(t, "http://"+r.settings.HTTPAddress, "Host", "shop.test"), "a")
}

func TestATakeoverKeepsMembersAsTheyAre(t *testing.T) {
	config, start := external(t)
	picky, off := newTask(t, "picky"), newTask(t, "off")
	picky.host.Store(new(""))
	svc := checked(web(t, "shop", picky, off))
	writeFile(t, config.ConfigFile, conf.DefaultTemplate+fmt.Sprintf("listen shop\n  bind %s\n  server x %s\n  server y %s disabled\n", addressOf(svc), picky.at, off.at))
	start()
	config.Adopt = true
	r := newRig(t, func(c *haproxy.Config) { *c = config })
	expect(t, "members", r.apply(svc).Members, []v1alpha1.MemberStatus{{Member: off.at.String(), TaskID: "off", State: v1alpha1.MemberOffline, ByHand: true}})
	expect(t, "answers", spread(t, 2, urlOf(svc)), map[string]int{"picky": 2})
}
