package services

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	targetLabel = "HAPROXY_DEPLOYMENT_TARGET_INSTANCES"
	newLabel    = "HAPROXY_DEPLOYMENT_NEW_INSTANCES"
	startLabel  = "HAPROXY_DEPLOYMENT_STARTED_AT"
)

// colours is a deploy from blue to green with a target of 10.
type colours struct {
	blue, green *workload.App
	stored      *service
	clock       int
	ended       []string
}

func newColours(old, next int, newInstances string) *colours {
	c := &colours{stored: &service{}}
	c.stored.Name = labels.HAProxyObjectName("shop", 0)
	app := func(id workload.AppID, started string, instances int) *workload.App {
		a := &workload.App{ID: id, Ports: []int{10000}, HealthChecks: []workload.HealthCheck{{Protocol: "HTTP"}}, Labels: map[string]string{
			"HAPROXY_GROUP": "external", "HAPROXY_DEPLOYMENT_GROUP": "shop", targetLabel: "10", startLabel: started,
		}}
		c.scale(a, instances)
		a.VersionInfo.LastConfigChangeAt = a.Version
		return a
	}
	c.blue, c.green = app("/blue", "2026-01-01T10:00:00.123456", old), app("/green", "2026-01-02T10:00:00", next)
	if newInstances != "" {
		c.green.Labels[newLabel] = newInstances
	}
	return c
}

// scale launches what is lacking, and leaves surplus tasks running.
func (c *colours) scale(app *workload.App, instances int) {
	c.clock++
	app.Version = fmt.Sprintf("2026-02-01T00:00:%02d.000Z", c.clock)
	app.Instances, app.VersionInfo.LastScalingAt = instances, app.Version
	for len(app.Tasks) < instances {
		c.launch(app, fmt.Sprintf("%s%d", app.ID[1:2], len(app.Tasks)))
	}
}

func (c *colours) launch(app *workload.App, id string) {
	app.Tasks = append(app.Tasks, workload.Task{
		ID: id, Host: "10.0.0." + strconv.Itoa(len(app.ID)), Ports: []int{31999 - len(app.Tasks) - 20*c.clock}, State: "TASK_RUNNING",
		Version: app.Version, HealthCheckResults: []workload.HealthResult{{Alive: new(true)}},
	})
}

func (c *colours) end(app *workload.App, id string) {
	app.Tasks = slices.DeleteFunc(app.Tasks, func(task workload.Task) bool { return task.ID == id })
	c.ended = append(c.ended, id)
}

func marks(sets []v1alpha1.MemberSet) string {
	var ids []string
	for _, m := range appMembers(sets) {
		if m.Draining {
			ids = append(ids, m.TaskID+"(killed)")
		} else if m.Superseded {
			ids = append(ids, m.TaskID)
		}
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

var onHAProxy = Options{Labels: labels.Options{HAProxyGroups: []string{"external"}, HealthCheck: true}}

func (c *colours) expect(t *testing.T, when, want string) {
	t.Helper()
	listed := slices.DeleteFunc(apps{c.blue, c.green}, func(app *workload.App) bool { return app == nil })
	if got := marks(step(c.stored, "shop", onHAProxy, listed, c.ended, nil).Spec.MemberSets); got != want {
		t.Errorf("%s: %q are superseded, want %q", when, got, want)
	}
}

func TestWhichTasksADeployerMayKill(t *testing.T) {
	scaledDown := func(c *colours) { c.scale(c.blue, c.blue.Instances) }
	scaledUp := func(c *colours) { c.scale(c.blue, c.blue.Instances+1) }
	label := func(name, value string) func(*colours) { return func(c *colours) { c.green.Labels[name] = value } }
	for name, row := range map[string]struct {
		old, next    int
		newInstances string
		edit         func(*colours)
		want         string
	}{
		"no healthy task":          {10, 1, "0", func(c *colours) { c.green.Tasks[0].HealthCheckResults = nil }, ""},
		"the first round":          {10, 1, "0", nil, "b0"},
		"the second round":         {9, 2, "0", nil, "b0"},
		"depcon's second round":    {9, 2, "", scaledDown, "b0"},
		"the old one scaled down":  {9, 2, "0", scaledDown, "b0"},
		"the old one scaled up":    {8, 2, "0", scaledUp, "g0"},
		"depcon never turns back":  {8, 2, "", scaledUp, "b0"},
		"a split":                  {8, 2, "2", nil, ""},
		"a split, old scaled last": {8, 2, "2", scaledDown, ""},
		"the last round":           {5, 10, "0", nil, "b0 b1 b2 b3 b4"},
		"never more than are new":  {10, 1, "0", label(targetLabel, "2"), "b0"},
		"no target":                {10, 1, "0", func(c *colours) { delete(c.green.Labels, targetLabel) }, ""},
		"a target that is none":    {10, 1, "0", label(targetLabel, "-3"), ""},
		"a Rollout's version":      {10, 1, "0", label("PACER_GROUP", "shop"), ""},
		"a later time in the west": {10, 1, "0", label(startLabel, "2026-01-01T03:00:00-08:00"), "b0"},
		"no time is the earliest":  {1, 10, "0", func(c *colours) { delete(c.green.Labels, startLabel) }, "g0"},
		"no checks, and staging": {10, 1, "0", func(c *colours) {
			c.green.HealthChecks, c.green.Tasks[0].State = nil, "TASK_STAGING"
		}, ""},
	} {
		c := newColours(row.old, row.next, row.newInstances)
		if row.edit != nil {
			row.edit(c)
		}
		c.expect(t, name, row.want)
		c.expect(t, name+", again", row.want)
		if got := marks(labels.Services(apps{c.green, c.blue}, onHAProxy.Labels)[0].MemberSets); got != row.want {
			t.Errorf("%s: %q are superseded with nothing stored, want %q", name, got, row.want)
		}
	}
}

func TestAMarkLastsUntilItsTaskHasEnded(t *testing.T) {
	c := newColours(10, 1, "0")
	c.expect(t, "at first", "b0")
	c.green.Tasks[0].HealthCheckResults = nil
	c.expect(t, "after a failover", "b0")
	c.green.Tasks[0].HealthCheckResults = []workload.HealthResult{{Alive: new(true)}}
	c.end(c.blue, "b5")
	c.launch(c.blue, "a-replacement")
	c.expect(t, "with a task that sorts first", "b0")
	c.scale(c.blue, 9)
	c.expect(t, "while it is being killed", "b0(killed)")
	c.scale(c.green, 2)
	c.expect(t, "with the next new task", "a-replacement b0(killed)")
	c.expect(t, "with no change", "a-replacement b0(killed)")
	c.end(c.blue, "b0")
	c.expect(t, "once it has ended", "a-replacement")

	c.scale(c.blue, 9)
	c.end(c.blue, "b6")
	c.launch(c.blue, "z-replacement")
	c.expect(t, "when a crash looks like scaling up", "a-replacement")
	c.green = nil
	c.ended = append(c.ended, "/green")
	c.expect(t, "when the deploy is given up", "")
}

func TestARollbackGoesOnWhileTheLaterColourShrinks(t *testing.T) {
	c := newColours(8, 2, "2")
	c.expect(t, "in the split", "")
	c.scale(c.blue, 10)
	c.expect(t, "with the earlier colour whole", "g0 g1")
	c.scale(c.green, 1)
	c.expect(t, "during a kill", "g0 g1")
	c.end(c.green, "g0")
	c.expect(t, "after it", "g1")
	c.scale(c.green, 0)
	c.expect(t, "during the last kill", "g1(killed)")
	c.scale(c.green, 1)
	c.expect(t, "when the split is wanted again", "b0")
}

func TestARolloutAloneChoosesWhatDrains(t *testing.T) {
	c := newColours(10, 1, "0")
	c.expect(t, "at first", "b0")
	f := NewFacts(newCache(apps{c.blue, c.green}), onHAProxy, func(Item) bool { return false }, func(string) workload.AppID { return "/blue" })
	if got := marks(Decide(c.stored, f.Group("shop").Service(c.stored.Name), f).Spec.MemberSets); got != "" {
		t.Errorf("%q are superseded", got)
	}
}
