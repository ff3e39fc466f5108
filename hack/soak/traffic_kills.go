package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// killWatch looks at the balancers whenever pacer asks Marathon for something that ends a task.
type killWatch struct {
	marathon *marathonsim.Cluster
	units    []*bigipsim.Device
	proxy    *harness.HAProxy
	fail     func(error)

	// proxyBroken is set while the soak itself has made HAProxy unreadable.
	proxyBroken atomic.Bool
	checked     atomic.Int64
}

type marathonHook func(marathonsim.Request) marathonsim.Fault

// before checks each request, and then hands it to next.
func (w *killWatch) before(next marathonHook) marathonHook {
	return func(req marathonsim.Request) marathonsim.Fault {
		for _, task := range w.victims(req) {
			w.checked.Add(1)
			if err := w.drained(task); err != nil {
				w.fail(fmt.Errorf("an undrained kill by %s %s %.200s: %w", req.Method, req.Path, req.Body, err))
			}
		}
		return next(req)
	}
}

// victims are the tasks that a request may end. When an app shrinks, Marathon may pick any.
func (w *killWatch) victims(req marathonsim.Request) []marathonsim.Task {
	if req.Method == http.MethodGet {
		return nil
	}
	var body struct {
		IDs       []string
		Instances *int
		// Env is in every definition that the soak deploys. A new definition replaces all tasks.
		Env map[string]string
	}
	_ = json.Unmarshal([]byte(req.Body), &body) // A deletion has no body.
	app, aboutApp := strings.CutPrefix(req.Path, "/v2/apps/")
	switch {
	case req.Path == "/v2/tasks/delete":
		tasks := w.liveTasks(w.marathon.AppIDs()...)
		return slices.DeleteFunc(tasks, func(task marathonsim.Task) bool { return !slices.Contains(body.IDs, task.ID) })
	case aboutApp && (req.Method == http.MethodDelete || body.Env != nil):
		return w.liveTasks(app)
	case aboutApp && body.Instances != nil && *body.Instances < len(w.liveTasks(app)):
		return w.liveTasks(app)
	}
	return nil
}

func (w *killWatch) liveTasks(apps ...string) (tasks []marathonsim.Task) {
	for _, app := range apps {
		tasks = append(tasks, w.marathon.Tasks(app)...)
	}
	return slices.DeleteFunc(tasks, func(task marathonsim.Task) bool { return task.Dying })
}

// drained fails if a balancer has a connection to the task, or would give it one.
func (w *killWatch) drained(task marathonsim.Task) error {
	for _, unit := range w.units {
		for _, member := range membersAt(unit, task) {
			if member.Session != "user-disabled" || member.Connections > 0 {
				return fmt.Errorf("on %s, %s is %s and %s with %d connections",
					unit.URL(), task.ID, member.Session, member.State, member.Connections)
			}
		}
	}
	if w.proxyBroken.Load() {
		return nil
	}
	servers, err := w.proxy.ServersAt(task.Addrs[0])
	if err != nil && !w.proxyBroken.Load() {
		return err
	}
	for _, server := range servers {
		if !strings.HasPrefix(server.Status, "MAINT") || server.Connections > 0 {
			return fmt.Errorf("on HAProxy, %s is %s with %d connections", task.ID, server.Status, server.Connections)
		}
	}
	return nil
}

// without leaves HAProxy out of the checks during a fault that keeps it from answering.
func (w *killWatch) without(fault func() error) error {
	w.proxyBroken.Store(true)
	defer w.proxyBroken.Store(false)
	return fault()
}

func (w *killWatch) count() int { return int(w.checked.Load()) }
