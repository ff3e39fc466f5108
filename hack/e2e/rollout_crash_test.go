package e2e

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// crashes kills pacer as it makes each of some writes. The write lands, and pacer never learns of it.
type crashes struct {
	site
	mu    sync.Mutex
	ahead map[string]bool
	kills map[string]int
}

func (c *crashes) reach(step string, killed ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, task := range killed {
		c.kills[task]++
	}
	if c.ahead[step] {
		delete(c.ahead, step)
		c.Pacer.Kill()
	}
}

func (c *crashes) atMarathon(request marathonsim.Request) marathonsim.Fault {
	switch tasks := killedBy(request); {
	case len(tasks) > 0:
		c.reach("kill", tasks...)
	case request.Method == http.MethodPost && request.Path == "/v2/apps":
		c.reach("create")
	case request.Method == http.MethodDelete:
		c.reach("delete")
	}
	return marathonsim.Fault{}
}

func (c *crashes) atBigIP(request bigipsim.Request) {
	switch {
	case !request.IsWrite() || !strings.Contains(request.Path, "/members"):
	case strings.Contains(request.Body, "user-down"):
		c.reach("offline")
	case strings.Contains(request.Body, "user-disabled"):
		c.reach("disable")
	case request.Method == http.MethodPost:
		c.reach("add")
	}
}

// through runs one command, which must succeed, and starts pacer again after the crash at each step.
func (c *crashes) through(t *testing.T, command []string, steps ...string) {
	t.Helper()
	c.mu.Lock()
	for _, step := range steps {
		c.ahead[step] = true
	}
	c.mu.Unlock()
	var result harness.Result
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = c.Pacer.Exec(command...)
		ended <- err
	}()
	for {
		select {
		case <-c.Pacer.Process().Done():
			harness.Must(t, c.Pacer.Launch())
		case err := <-ended:
			if err != nil || result.Code != 0 {
				t.Fatalf("%v, %s", err, result)
			}
			harness.Must(t, c.Pacer.WaitReady(t.Context()))
			c.mu.Lock()
			defer c.mu.Unlock()
			harness.Must(t, same("the steps with no crash", slices.Collect(maps.Keys(c.ahead)), nil))
			return
		}
	}
}

func (c *crashes) killedOnce(t *testing.T, tasks []string) {
	t.Helper()
	want := map[string]int{}
	for _, task := range tasks {
		want[task] = 1
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	harness.Must(t, same("the kills of each task", c.kills, want))
	clear(c.kills)
}

func TestARolloutOutlivesAKillAtEachStep(t *testing.T) {
	// A killed task reads as running until after the restart, which invites a second kill.
	s, balancers := newRolloutSite(t, harness.StackOptions{Marathon: marathonsim.Options{Delays: marathonsim.Delays{Kill: 6 * time.Second}}})
	harness.Must(t, s.Pacer.Start())
	r := s.running(t, "/web", 3, "http", balancers...).underLoad(t)
	step(t, "rollouts are off unless asked for", func(t *testing.T) {
		s.exits(t, 1, r.deployLine(t, "2", "--wait"), "rollouts are not enabled", "--enable-rollouts", "was not kept")
		s.Pacer.Kill()
		s.Pacer.Args = append(s.Pacer.Args, "--enable-rollouts")
		harness.Must(t, errors.Join(s.Pacer.Start(), same("the apps", r.apps(), []string{"/web"})))
	})

	c := &crashes{site: s.site, ahead: map[string]bool{}, kills: map[string]int{}}
	s.Marathon.SetFault(c.atMarathon)
	s.BigIP.OnRequest(c.atBigIP)
	var three []string
	step(t, "deploy", func(t *testing.T) {
		c.through(t, r.deployLine(t, "2", "--method", "upthendown", "--wait"), "create", "add", "disable", "offline", "kill", "delete")
		three = taskIDs(r.runs(t, "2", 3))
		c.killedOnce(t, taskIDs(r.first))
	})
	step(t, "scale down", func(t *testing.T) {
		c.through(t, r.deployLine(t, "2", "--instances", "2", "--wait"), "kill")
		two := taskIDs(r.runs(t, "2", 2))
		gone := slices.DeleteFunc(three, func(task string) bool { return slices.Contains(two, task) })
		harness.Must(t, same("the tasks that went", len(gone), 1))
		c.killedOnce(t, gone)
	})
	r.lostNothing(t)
}
