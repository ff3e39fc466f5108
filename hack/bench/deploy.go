package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/haproxy/conf"
)

const (
	deployedApp   = "/shop/web"
	deployedTasks = 4
	deploys       = 5
	// startDelay is how long a new task stages, and then how long it waits for its first health result.
	startDelay = 300 * time.Millisecond
)

// deployCase is one balancer and one upgrade strategy.
type deployCase struct {
	haproxy bool
	// allAtOnce is Marathon's default strategy. The other replaces one task at a time.
	allAtOnce bool
	// baseline has HAProxy retry only connects, and a BIG-IP nothing.
	baseline bool
}

func (c deployCase) String() string {
	balancer, pace := "a BIG-IP", "one task at a time"
	if c.haproxy {
		balancer = "real HAProxy"
	}
	if c.allAtOnce {
		pace = "all tasks at once"
	}
	return fmt.Sprintf("%d plain Marathon deploys behind %s, %s", deploys, balancer, pace)
}

// failures counts the requests that are answered at once apart from those that a task holds.
type failures struct{ quick, slow harness.LoadReport }

func (f failures) total() int { return f.quick.Failed + f.slow.Failed }

func (f failures) String() string {
	return fmt.Sprintf("%d of %s quick and %d of %s slow requests failed",
		f.quick.Failed, thousands(f.quick.Sent), f.slow.Failed, thousands(f.slow.Sent))
}

// plainDeploys counts the requests that fail while Marathon replaces an app's tasks by itself, with no drain.
func (b bench) plainDeploys(ctx context.Context) ([]row, error) {
	var rows []row
	for _, c := range []deployCase{{haproxy: true}, {haproxy: true, allAtOnce: true}, {}, {allAtOnce: true}} {
		log.Print(c)
		with, err := b.deployUnderLoad(ctx, c)
		if err != nil {
			return nil, err
		}
		c.baseline = true
		without, err := b.deployUnderLoad(ctx, c)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			name: c.String(), target: "fewer failures than the baseline", met: with.total() < without.total(),
			got: fmt.Sprintf("%s; in the baseline, %s", with, without),
		})
	}
	return rows, nil
}

func (b bench) deployUnderLoad(ctx context.Context, c deployCase) (f failures, err error) {
	s, err := harness.NewStack(harness.StackOptions{
		Marathon: marathonsim.Options{Delays: marathonsim.Delays{Start: startDelay, Health: startDelay}},
		NoBigIP:  c.haproxy, VerifyInterval: noVerifies, Args: b.pacerArgs,
	})
	if err != nil {
		return f, err
	}
	defer func() {
		if s.Pacer.Running() { // Killed, it would leave HAProxy running.
			err = errors.Join(err, s.Pacer.Stop())
		}
		err = errors.Join(err, s.Close())
	}()
	at, err := c.start(s)
	if err != nil {
		return f, err
	}
	if err := awaitVersion(ctx, s, at, nil); err != nil {
		return f, err
	}
	quick, err := harness.StartLoad(harness.LoadOptions{Address: at, Fresh: 4, KeepAlive: 4})
	if err != nil {
		return f, err
	}
	defer quick.Stop()
	slow, err := harness.StartLoad(harness.LoadOptions{Address: at, Slow: 4, SlowMethod: http.MethodGet})
	if err != nil {
		return f, err
	}
	defer slow.Stop()
	for version := range deploys {
		old := s.Marathon.Tasks(deployedApp)
		if err := putVersion(ctx, s.Marathon, version); err != nil {
			return f, err
		}
		if err := awaitVersion(ctx, s, at, old); err != nil {
			return f, err
		}
	}
	return failures{quick.Stop(), slow.Stop()}, nil
}

// start deploys the app, starts pacer, and returns where the app is served.
func (c deployCase) start(s *harness.Stack) (netip.AddrPort, error) {
	at, err := harness.LocalAddress()
	if err != nil {
		return at, err
	}
	app := harness.WebApp(deployedApp, deployedTasks, at)
	if !c.allAtOnce {
		app.Fields = map[string]any{"upgradeStrategy": map[string]int{"minimumHealthCapacity": 1, "maximumOverCapacity": 0}}
	}
	if c.haproxy {
		app.Labels = map[string]string{"HAPROXY_GROUP": harness.Group, "HAPROXY_0_PORT": strconv.Itoa(int(at.Port()))}
		s.Pacer.Args = append(s.Pacer.Args, "--haproxy-stop-on-exit")
		if _, err := s.Pacer.UseHAProxy(); err != nil {
			return at, err
		}
	} else {
		s.BigIP.SetLatency(slowDevice)
	}
	switch {
	case c.baseline && c.haproxy:
		template := filepath.Join(s.Pacer.Dir, "template.cfg")
		if err := os.WriteFile(template, []byte(conf.DefaultTemplate+"  retry-on conn-failure\n"), 0o600); err != nil {
			return at, err
		}
		s.Pacer.Args = append(s.Pacer.Args, "--haproxy-template", template)
	case c.baseline:
		app.Labels["F5_0_RETRIES"] = "0"
	}
	if err := s.Marathon.Deploy(app); err != nil {
		return at, err
	}
	return at, s.Pacer.Start()
}

// putVersion goes through Marathon's API, as changes made through the simulator's own skip its delays.
func putVersion(ctx context.Context, cluster *marathonsim.Cluster, version int) error {
	body := strings.NewReader(fmt.Sprintf(`{"env":{"VERSION":"%d"}}`, version))
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, cluster.URL()+"/v2/apps"+deployedApp, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := cluster.Client().Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("deploy version %d: %s", version, response.Status)
	}
	return nil
}

// awaitVersion waits until the old tasks are gone, and each new one has answered through the balancer.
func awaitVersion(ctx context.Context, s *harness.Stack, at netip.AddrPort, old []marathonsim.Task) error {
	answered := map[string]bool{}
	return harness.Poll(ctx, "the new tasks to serve", func() error {
		id, _ := harness.Get("http://" + at.String())
		answered[id] = true
		for _, task := range s.Marathon.Tasks(deployedApp) {
			if !answered[task.ID] || slices.ContainsFunc(old, func(o marathonsim.Task) bool { return o.ID == task.ID }) {
				return fmt.Errorf("%s is old, or has not answered", task.ID)
			}
		}
		return nil
	})
}
