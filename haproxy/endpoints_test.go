package haproxy_test

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
)

// newStatsRig also returns the URL of the stats port.
func newStatsRig(t *testing.T, edits ...func(*haproxy.Config)) (*rig, string) {
	stats := freeAddress(t).String()
	return newRig(t, append(edits, func(c *haproxy.Config) { c.StatsAddress = stats })...), "http://" + stats
}

var identifier = regexp.MustCompile(`^[a-z]\w*$`)

// rowsOfShop reads the CSV as strictly as zdd.py, and gives the status and connections of each server.
func rowsOfShop(t *testing.T, stats string) map[string]string {
	t.Helper()
	lines := strings.Split(strings.TrimSuffix(get(t, stats+"/haproxy?stats;csv"), "\n"), "\n")
	header := strings.Split(strings.TrimSuffix(strings.TrimPrefix(lines[0], "# "), ","), ",")
	for i, name := range header {
		if !identifier.MatchString(name) || slices.Index(header, name) != i {
			t.Fatalf("column %d is called %q", i, name)
		}
	}
	rows := map[string]string{}
	for _, line := range lines[1:] {
		cells := strings.Split(line, ",")
		if len(cells) != len(header)+1 || cells[len(header)] != "" || strings.ContainsAny(line, `'"`) {
			t.Fatalf("the line %q does not fit %d columns", line, len(header))
		}
		if cells[0] == "shop" && cells[1] != "FRONTEND" && cells[1] != "BACKEND" {
			rows[cells[1]] = cells[slices.Index(header, "status")] + " " + cells[slices.Index(header, "scur")]
		}
	}
	return rows
}

func TestTheCSVHasOneRowForEachTaskAndCountsOldWorkers(t *testing.T) {
	r, stats := newStatsRig(t)
	old, gone, next := newTask(t, "old"), newTask(t, "gone"), newTask(t, "next")
	svc := checked(web(t, "shop", old))
	r.apply(svc)
	finishOld := old.hold(t, urlOf(svc))
	r.apply(web(t, "reload"))
	svc.Members = members(gone)
	r.apply(svc)
	finishGone := gone.hold(t, urlOf(svc))

	svc.Members = members(old, next)
	member(svc, old).Set, member(svc, old).Host, member(svc, old).Superseded = "/blue", "agent-1.example.com", true
	r.apply(svc)
	oldName, nextName := "agent-1_example_com_"+conf.ServerName(old.at), conf.ServerName(next.at)
	expect(t, "the server that lingers", r.server(gone).Maint, true)
	expect(t, "rows", rowsOfShop(t, stats), map[string]string{oldName: "MAINT 1", nextName: "UP 0"})
	procs := r.procs()
	expect(t, "old workers", len(procs.Old), 1)
	expect(t, "pids", get(t, stats+"/_haproxy_getpids"), fmt.Sprint(procs.Master, procs.Worker))

	finishOld()
	finishGone()
	harness.Eventually(t, "the drain", func() error { return same(rowsOfShop(t, stats)[oldName], "MAINT 0") })

	harness.Must(t, r.Close(t.Context(), true))
	harness.Eventually(t, "HAProxy's own CSV", func() error {
		return same(strings.Contains(get(t, stats+"/haproxy?stats;csv"), "\nshop,BACKEND,"), true)
	})
	expect(t, "pids while pacer is away", get(t, stats+"/_haproxy_getpids"), "503")
	expect(t, "health while pacer is away", strings.Contains(get(t, stats+"/_haproxy_health_check"), "200 OK"), true)

	r.open()
	_, err := r.Driver.(haproxy.Driver).Resume(t.Context())
	harness.Must(t, err)
	harness.Eventually(t, "pacer's return", func() error {
		return same(get(t, stats+"/_haproxy_getpids"), fmt.Sprint(procs.Master, procs.Worker))
	})
}

func TestASupersededMemberServesUntilItsSuccessorIsUp(t *testing.T) {
	r, stats := newStatsRig(t)
	old, next := newTask(t, "old"), newTask(t, "next")
	svc := checked(web(t, "shop", old))
	r.apply(svc)
	next.sick.Store(true)
	svc.Members = members(old, next)
	member(svc, old).Set, member(svc, old).Superseded = "/blue", true
	r.want(svc)
	r.Apply(t.Context(), "shop", "test")
	harness.Eventually(t, "a failed check", func() error { return same(r.server(next).Probed, true) })
	expect(t, "watching", r.apply(svc).Watching, true)
	expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"old": 4})
	expect(t, "its row", rowsOfShop(t, stats)[conf.ServerName(old.at)], "UP 0")
}

func TestTheMapsAndTheControlEndpoints(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("it needs Linux")
	}
	template := writeFile(t, filepath.Join(t.TempDir(), "template"),
		conf.DefaultTemplate+"\nuserlist staff\n  user ann insecure-password hunter2\n")
	r, stats := newStatsRig(t, func(c *haproxy.Config) {
		c.Dir, c.Template, c.HTTPAddress = t.TempDir(), template, freeAddress(t).String()
		c.ControlFrom = []string{"192.0.2.7"}
	})
	const hash = "$5$salt$0123456789abcdefghijklmnopqrstuvwxyzABCDEFG"
	svc := web(t, "shop", newTask(t, "a"))
	svc.Settings.Routes = []v1alpha1.Route{{Host: "shop.test"}, {Host: "other.test", Path: "/shop"}}
	svc.Settings.HAProxy.Auth = &v1alpha1.BasicAuth{Realm: "shop", User: "bob", PasswordHash: hash}
	r.apply(svc)
	expect(t, "hosts", get(t, stats+"/_haproxy_getvhostmap"), "shop.test shop\n")
	expect(t, "apps", get(t, stats+"/_haproxy_getappmap"), "/shop shop\n")
	expect(t, "unclaimed", r.Survey().Unclaimed, nil)

	config := get(t, stats+"/_haproxy_getconfig")
	if !strings.Contains(config, "listen shop\n") || strings.Contains(config, "0123456789abc") || strings.Contains(config, "hunter2") {
		t.Errorf("the configuration reads:\n%s", config)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGUSR1)
	defer signal.Stop(signals)
	for path, want := range map[string]os.Signal{"hup": syscall.SIGHUP, "usr1": syscall.SIGUSR1} {
		get(t, stats+"/_mlb_signal/"+path)
		select {
		case got := <-signals:
			expect(t, "the signal", got, want)
		case <-time.After(harness.Patience):
			t.Fatalf("%s sent no signal", path)
		}
	}

	// A test has only loopback, so the stranger is made by narrowing the running rule.
	acls, err := r.client.Send(t.Context(), "@1 show acl")
	harness.Must(t, err)
	id := regexp.MustCompile(`(?m)^(\d+) .*acl 'src'`).FindStringSubmatch(acls)[1]
	harness.Must(t, r.client.Run(t.Context(), "del acl #"+id+" 127.0.0.0/8"))
	for _, path := range []string{"/_haproxy_getconfig", "/_mlb_signal/hup", "/_mlb_signal/usr1?x"} {
		expect(t, path, get(t, stats+path), "403")
	}
	expect(t, "a path in disguise", get(t, stats+"/_haproxy_get%63onfig"), "503")
	expect(t, "apps for anyone", get(t, stats+"/_haproxy_getappmap"), "/shop shop\n")
	expect(t, "the named network", strings.Contains(config, "acl trusted src 192.0.2.7/32\n"), true)
}
