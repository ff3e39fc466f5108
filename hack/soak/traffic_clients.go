package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
)

// clientLimit ends the clients of a seed that hangs.
const clientLimit = 15 * time.Minute

// stranger comes from an address that no listener allows.
var stranger = &http.Client{Timeout: time.Second, Transport: &http.Transport{
	DisableKeepAlives: true,
	DialContext:       (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}).DialContext,
}}

// askAsStranger returns the task that answered, if one did.
func askAsStranger(at netip.AddrPort) (task string) {
	reply, err := stranger.Get("http://" + at.String())
	if err != nil {
		return ""
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return ""
	}
	return strings.TrimSpace(string(body))
}

// clients send the load, which must never fail, and try the guards, which must always hold.
type clients struct {
	fail func(error)
	// disabled is a task that may answer nobody.
	disabled string

	loaded   [2][]*servedApp
	loads    [2][]*harness.Load
	requests int

	stopProbes context.CancelFunc
	prober     sync.WaitGroup
	probes     atomic.Int64
}

func (c *clients) load(balancer balancerKind, apps ...*servedApp) error {
	c.loaded[balancer] = apps
	for _, app := range apps {
		load, err := harness.StartLoad(harness.LoadOptions{
			Address: app.at[balancer], Fresh: 1, KeepAlive: 1, Slow: 1,
			SlowFor: 700 * time.Millisecond, Interval: 400 * time.Millisecond, Limit: clientLimit,
		})
		if err != nil {
			return err
		}
		c.loads[balancer] = append(c.loads[balancer], load)
	}
	return nil
}

// unload stops the load on one balancer, and judges it.
func (c *clients) unload(balancer balancerKind) {
	var stopping sync.WaitGroup
	for _, load := range c.loads[balancer] {
		stopping.Go(func() { load.Stop() })
	}
	stopping.Wait()
	for i, load := range c.loads[balancer] {
		report, app := load.Report(), c.loaded[balancer][i]
		where := fmt.Sprintf("%s on %s", app.ID, []string{onBigIP: "the BIG-IP", onHAProxy: "HAProxy"}[balancer])
		c.requests += report.Sent
		if err := report.Err(); err != nil {
			c.fail(fmt.Errorf("%s: %w", where, err))
		}
		if n := report.ByTask[c.disabled]; n > 0 {
			c.fail(fmt.Errorf("%s: a disabled member answered %d requests", where, n))
		}
	}
	c.loads[balancer] = nil
}

// without rests one balancer's load during a fault that fails requests whatever pacer does.
func (c *clients) without(balancer balancerKind, fault func() error) error {
	c.unload(balancer)
	if err := fault(); err != nil {
		return err
	}
	return c.load(balancer, c.loaded[balancer]...)
}

func (c *clients) watchGuards(apps []*servedApp, disabled string) {
	ctx, cancel := context.WithTimeout(context.Background(), clientLimit)
	c.stopProbes, c.disabled = cancel, disabled
	c.prober.Go(func() {
		for ctx.Err() == nil {
			for _, app := range apps {
				c.tryGuard(app)
			}
			time.Sleep(time.Second)
		}
	})
}

func (c *clients) tryGuard(app *servedApp) {
	for _, at := range app.at {
		c.probes.Add(1)
		if task := askAsStranger(at); task != "" {
			c.fail(fmt.Errorf("%s lost its guard: a stranger reached %s at %s", app.ID, task, at))
		}
	}
}

func (c *clients) stop() (requests, probes int) {
	c.unload(onBigIP)
	c.unload(onHAProxy)
	if c.stopProbes != nil {
		c.stopProbes()
	}
	c.prober.Wait()
	return c.requests, int(c.probes.Load())
}
