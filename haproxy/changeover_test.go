package haproxy_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func (r *rig) tryToOpen(services ...*balancer.Service) bool {
	r.t.Helper()
	generations := map[string]int64{}
	for _, svc := range services {
		generations[svc.Name] = 1
	}
	open, err := r.Driver.(haproxy.Driver).Open(r.t.Context(), generations)
	harness.Must(r.t, err)
	return open
}

// loadClosed applies services while the ports wait for a first sync.
func (r *rig) loadClosed(services ...*balancer.Service) {
	r.t.Helper()
	r.want(services...)
	for _, svc := range services {
		r.expectRefusalAfterApply(svc.Name, v1alpha1.ReasonProgressing, "the ports open once")
	}
}

func (r *rig) expectRefusalAfterApply(name, wantReason, wantText string) {
	r.t.Helper()
	r.Apply(r.t.Context(), name, "test")
	r.expectRefusal(name, wantReason, wantText)
}

func (r *rig) openPorts(services ...*balancer.Service) {
	r.t.Helper()
	harness.Eventually(r.t, "the ports to open", func() error {
		for _, svc := range services {
			r.Apply(r.t.Context(), svc.Name, "test")
		}
		return same(r.tryToOpen(services...), true)
	})
}

func TestAChangeoverRefusesNoConnection(t *testing.T) {
	for _, inherits := range []bool{true, false} {
		t.Run(fmt.Sprint("inherits=", inherits), func(t *testing.T) {
			t.Parallel()
			before, after := newTask(t, "old"), newTask(t, "new")
			shop, cart, dropped := checked(web(t, "shop", after)), web(t, "cart", after), freeAddress(t)
			theirs := []netip.AddrPort{addressOf(shop), addressOf(cart), dropped}
			for inherits && harness.WideLoopback() && len(theirs) < 300 { // More than one message can carry.
				theirs = append(theirs, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 9, byte(len(theirs) >> 7), byte(len(theirs)&127 + 1)}), dropped.Port()))
			}
			old := harness.StartPlainHAProxy(t, before.at, theirs...)
			load, err := harness.StartLoad(harness.LoadOptions{Address: addressOf(shop), Fresh: 3, KeepAlive: 1, Interval: 2 * time.Millisecond})
			harness.Must(t, err)
			defer load.Stop()
			r := startRig(t, func(c *haproxy.Config) {
				c.SharePorts = !inherits
				if inherits {
					c.InheritFrom = old.Socket
				}
			})

			r.loadClosed(shop)
			expect(t, "open with a service missing", r.tryToOpen(shop, cart), false)
			r.restart() // pacer's own restart does not end the wait.
			r.loadClosed(shop)
			expect(t, "answers while closed", spread(t, 10, urlOf(shop)), map[string]int{"old": 10})
			r.loadClosed(cart)
			r.openPorts(shop, cart)
			expect(t, "missing ports", len(r.Driver.(haproxy.Driver).MissingPorts()), 0)
			awaitAnswers(t, load, "new")
			old.StopSoftly(t)
			expect(t, "answers", spread(t, 10, urlOf(cart)), map[string]int{"new": 10})
			expect(t, "a port that only the old one had is free", haproxy.TryPort(dropped), nil)
			r.apply(shop, cart, web(t, "later", after)) // A reload keeps what was inherited.
			if inherits {
				harness.Must(t, load.Report().Err())
			}

			// The way back, and there again: the record is stale by then, and must not serve.
			harness.StartPlainHAProxy(t, before.at, addressOf(shop), addressOf(cart))
			awaitAnswers(t, load, "old")
			harness.Must(t, r.Close(t.Context(), true))
			r.stopHAProxy()
			r.Driver = nil
			r.restart()
			_, err = r.Driver.(haproxy.Driver).Resume(t.Context())
			harness.Must(t, err)
			expect(t, "answers after the way back", spread(t, 10, urlOf(shop)), map[string]int{"old": 10})

			// A listener of its own that closes resets what waits in its queue, unless the kernel migrates that.
			report := load.Stop()
			t.Logf("%d of %d requests failed: %q", report.Failed, report.Sent, report.Errors)
			expect(t, "refused", strings.Contains(fmt.Sprint(report.Errors), "refused") || report.Failed > len(report.Errors), false)
		})
	}
}

func awaitAnswers(t *testing.T, load *harness.Load, task string) {
	t.Helper()
	before := load.Report().ByTask[task]
	harness.Eventually(t, "answers from "+task, func() error { return same(load.Report().ByTask[task] > before+20, true) })
}

func TestAPortIsSharedOnlyOnRequest(t *testing.T) {
	r := newRig(t, func(c *haproxy.Config) { c.MarathonLB = true })
	a := newTask(t, "a")
	taken, free := web(t, "taken", a), web(t, "free", a)
	old := harness.StartPlainHAProxy(t, newTask(t, "old").at, addressOf(taken))
	r.want(taken)
	r.expectRefusalAfterApply("taken", v1alpha1.ReasonConflict, "address already in use")
	r.loadClosed(free)
	expect(t, "the answer while closed", get(t, urlOf(free)), "no answer")
	r.openPorts(taken, free)
	expect(t, "missing ports", r.Driver.(haproxy.Driver).MissingPorts(),
		[]string{fmt.Sprintf("cannot listen on %s: address already in use", addressOf(taken))})
	expect(t, "answers", []map[string]int{spread(t, 10, urlOf(taken)), spread(t, 1, urlOf(free))}, []map[string]int{{"old": 10}, {"a": 1}})

	// What has served before does not wait for Marathon after a reboot.
	harness.Must(t, r.Close(t.Context(), true))
	r.stopHAProxy()
	r.open()
	_, err := r.Driver.(haproxy.Driver).Resume(t.Context())
	harness.Must(t, err)
	expect(t, "the answer after a reboot", get(t, urlOf(free)), "a")

	// A task shares no port, and a socket without expose-fd offers none.
	addresses := []netip.AddrPort{addressOf(taken), a.at, freeAddress(t)}
	for _, tc := range []struct {
		config haproxy.Config
		want   haproxy.Holder
	}{{haproxy.Config{SharePorts: true}, haproxy.Sharer}, {haproxy.Config{InheritFrom: old.Socket}, haproxy.Offerer}} {
		trials, err := haproxy.TryPorts(t.Context(), tc.config, addresses)
		harness.Must(t, err)
		harness.Must(t, errors.Join(trials[0].Err, trials[2].Err))
		expect(t, "the holders", []haproxy.Holder{trials[0].Holder, trials[2].Holder}, []haproxy.Holder{tc.want, haproxy.Nobody})
		expect(t, "the task's port", strings.Contains(fmt.Sprint(trials[1].Err), "cannot share"), true)
	}
	_, err = haproxy.TryPorts(t.Context(), haproxy.Config{InheritFrom: old.PlainSocket}, addresses)
	expect(t, fmt.Sprint("the error ", err), strings.Contains(fmt.Sprint(err), "expose-fd listeners"), true)
}

func TestAnAdoptedFileIsReplacedInOneStep(t *testing.T) {
	t.Parallel()
	config, start := external(t)
	a := newTask(t, "a")
	first, second := web(t, "first", a), web(t, "second", a)
	writeFile(t, config.ConfigFile, conf.DefaultTemplate+fmt.Sprintf("listen theirs\n  bind %s\n  server x %s\n", addressOf(second), newTask(t, "old").at))
	start()
	config.Adopt, config.MarathonLB = true, true
	r := startRig(t, func(c *haproxy.Config) { *c = config })
	r.want(first)
	r.Apply(t.Context(), "first", "test")
	expect(t, "open", r.tryToOpen(first, second), false)
	expect(t, "the answer meanwhile", get(t, urlOf(second)), "old")
	r.want(second)
	expect(t, "open", r.tryToOpen(first, second), true)
	r.settle("first")
	expect(t, "the answer", get(t, urlOf(second)), "a")
}
