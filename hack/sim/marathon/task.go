package marathonsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// State is a Mesos task state.
type State string

// The Mesos task states.
const (
	Staging        State = "TASK_STAGING"
	Starting       State = "TASK_STARTING"
	Running        State = "TASK_RUNNING"
	Killing        State = "TASK_KILLING"
	Unreachable    State = "TASK_UNREACHABLE"
	Lost           State = "TASK_LOST"
	Finished       State = "TASK_FINISHED"
	Failed         State = "TASK_FAILED"
	Killed         State = "TASK_KILLED"
	Errored        State = "TASK_ERROR"
	Dropped        State = "TASK_DROPPED"
	Gone           State = "TASK_GONE"
	GoneByOperator State = "TASK_GONE_BY_OPERATOR"
	Unknown        State = "TASK_UNKNOWN"
)

// conditions maps each state to Marathon's name for it.
var conditions = map[State]string{
	Staging: "Staging", Starting: "Starting", Running: "Running", Killing: "Killing",
	Unreachable: "Unreachable", Lost: "Unreachable", Finished: "Finished", Failed: "Failed", Killed: "Killed",
	Errored: "Error", Dropped: "Dropped", Gone: "Gone", GoneByOperator: "Gone", Unknown: "Unknown",
}

func (s State) ended() bool {
	return slices.Contains([]State{Finished, Failed, Killed, Errored, Dropped, Gone, GoneByOperator, Unknown}, s)
}

func (s State) unreachable() bool { return s == Unreachable || s == Lost }

type task struct {
	app                 *app
	def                 *definition
	id, instanceID      string
	incarnation         int
	agent               *agent
	volume              *volume // nil unless the app is resident
	ip                  string
	ports               []int
	state               State
	version             string
	stagedAt, startedAt string
	health              []healthResult // one for each check
	healthLost          bool
	readiness           readiness
	hold                Hold
	server              *taskServer // nil without traffic
	encoded             []byte

	dying    bool // it has been sent the kill signal
	retired  bool // its instance ends with it
	inactive bool // unreachable for long enough to be replaced
	expunged bool
	updates  int // counts changes of state, so that timers can tell they are stale
}

var taskIDPattern = regexp.MustCompile(`^(.+)\.(instance-|marathon-)?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(\..+)?$`)

func instanceOf(taskID string) (string, bool) {
	m := taskIDPattern.FindStringSubmatch(taskID)
	switch {
	case m == nil:
		return taskID, false
	case m[2] == "instance-":
		return m[1] + ".instance-" + m[3], true
	}
	return m[1] + ".marathon-" + m[3], true
}

func (c *Cluster) nameTask(t *task) {
	safe := strings.ReplaceAll(t.app.id[1:], "/", "_")
	if !c.profile.reusesInstances() {
		t.id = safe + "." + newUUID()
		t.instanceID, _ = instanceOf(t.id)
		return
	}
	t.instanceID, t.incarnation = safe+".instance-"+newUUID(), 1
	if vacated := t.app.vacated; len(vacated) > 0 {
		t.instanceID, t.incarnation, t.app.vacated = vacated[0].instanceID, vacated[0].incarnation+1, vacated[1:]
		if !c.opts.Quirks.ClearHealth {
			copy(t.health, vacated[0].health)
		}
	}
	t.id = fmt.Sprintf("%s._app.%d", t.instanceID, t.incarnation)
}

// launch stages up to n tasks. If no agent can take one, it tries again later.
func (c *Cluster) launch(a *app, n int) {
	var batch []*task
	for range n {
		t := &task{
			app: a, def: a.def, version: a.def.version, stagedAt: now(),
			health: make([]healthResult, len(a.def.HealthChecks)), hold: byPrefix(c.holds, a.id),
		}
		if a.deployment != nil && a.deployment.waiting[a.id] && len(a.def.ReadinessChecks) > 0 {
			t.readiness = unprobed
		}
		c.nameTask(t)
		if err := c.place(t); err != nil {
			c.retryLaunch(a, err)
			break
		}
		t.takeVolume()
		a.tasks, c.instances[t.instanceID] = append(a.tasks, t), t
		if c.profile.reusesInstances() {
			c.publishInstance(t, "Scheduled")
			c.publishInstance(t, "Provisioned")
		}
		c.setState(t, Staging)
		batch = append(batch, t)
	}
	if c.profile.countsWaiting() {
		a.waiting = max(n-len(batch), 0)
	}
	c.start(batch)
}

func (c *Cluster) retryLaunch(a *app, cause error) {
	if !errors.Is(cause, errNoAgent) {
		c.launchErr = fmt.Errorf("launch a task of %s: %w", a.id, cause)
	}
	if !a.retrying {
		a.retrying = true
		c.after(time.Second, func() { a.retrying = false; c.changed(a) })
	}
}

// start takes tasks as far towards serving as their holds allow.
func (c *Cluster) start(batch []*task) {
	if len(batch) == 0 {
		return
	}
	c.step(c.opts.Delays.Start, func() {
		for _, t := range batch {
			if t.state == Staging && !t.dying && !t.hold.Staging {
				c.setState(t, Running)
			}
		}
		c.check(batch)
	})
}

// kill signals tasks. Their connections are reset at once, and they end later.
func (c *Cluster) kill(tasks []*task, retire bool) {
	var batch []*task
	for _, t := range tasks {
		t.retired = t.retired || retire
		if t.dying || t.expunged {
			continue
		}
		t.dying = true
		t.server.stop()
		if retire && c.profile.reusesInstances() {
			// The goal changed, which the event does not show.
			c.publishInstance(t, conditions[t.state])
		}
		if c.opts.TaskKilling {
			c.setState(t, Killing)
		}
		batch = append(batch, t)
	}
	if len(batch) == 0 {
		return
	}
	c.step(c.opts.Delays.Kill, func() {
		for _, t := range batch {
			if !t.expunged {
				c.setState(t, Killed)
			}
		}
	})
}

func (c *Cluster) touch(t *task) {
	t.encoded = nil
	c.changed(t.app)
}

func (c *Cluster) setState(t *task, state State) {
	t.state, t.inactive = state, false
	t.updates++
	c.touch(t)
	if state == Running {
		if t.startedAt == "" {
			t.startedAt = now()
		}
		t.server.open()
	}
	c.publish(t.event("status_update_event"), object{
		"appId": t.app.id, "taskId": t.id, "taskStatus": state, "message": "", "slaveId": t.agent.ID,
		"host": t.agent.Host, "ports": orEmpty(t.ports), "ipAddresses": t.addresses(), "version": t.version,
	})
	c.publishInstance(t, conditions[state])
	switch {
	case state.ended():
		c.expunge(t)
	case state.unreachable():
		c.awaitReturn(t)
	}
}

func (c *Cluster) expunge(t *task) {
	t.expunged = true
	t.server.stop()
	t.agent.release(t.ports)
	delete(c.instances, t.instanceID)
	c.changed(t.app)
	if !t.retired && t.incarnation > 0 {
		t.app.vacated = append(t.app.vacated, t)
	}
	if t.state != Killed && t.state != Finished {
		t.app.lastFailure = object{
			"appId": t.app.id, "taskId": t.id, "state": t.state, "message": "", "host": t.agent.Host,
			"slaveId": t.agent.ID, "timestamp": now(), "version": t.version,
		}
	}
}

// awaitReturn follows the app's unreachableStrategy. Without one, as before
// 1.4, the task is replaced at once and stays listed.
func (c *Cluster) awaitReturn(t *task) {
	var strategy struct{ InactiveAfterSeconds, ExpungeAfterSeconds int }
	if t.def.UnreachableStrategy == nil {
		t.inactive = true
		return
	}
	if json.Unmarshal(t.def.UnreachableStrategy, &strategy) != nil {
		return // "disabled"
	}
	updates := t.updates
	in := func(seconds int, work func()) {
		guarded := func() {
			if t.updates == updates && !t.expunged {
				work()
			}
		}
		if seconds == 0 {
			c.step(c.opts.Delays.Kill, guarded)
		} else {
			c.after(time.Duration(seconds)*time.Second, guarded)
		}
	}
	in(strategy.InactiveAfterSeconds, func() {
		t.inactive = true
		c.changed(t.app)
		c.publishInstance(t, "UnreachableInactive")
	})
	in(strategy.ExpungeAfterSeconds, func() {
		t.retired = true
		c.expunge(t)
		c.publishInstance(t, "UnreachableInactive")
	})
}

func (t *task) event(kind string) Event { return Event{Type: kind, AppID: t.app.id, TaskID: t.id} }

func (c *Cluster) publishInstance(t *task, condition string) {
	if !c.profile.instances() {
		return
	}
	fields := object{
		"instanceId": t.instanceID, "runSpecId": t.app.id, "runSpecVersion": t.version,
		"condition": condition, "host": t.agent.Host, "agentId": t.agent.ID,
	}
	if condition == "Scheduled" {
		fields["host"], fields["agentId"] = nil, nil
	}
	c.publish(t.event("instance_changed_event"), fields)
}

// addresses is empty until the task has run, as Mesos reports them only then.
func (t *task) addresses() []object {
	if t.startedAt == "" || t.ip == "" {
		return []object{}
	}
	protocol := "IPv4"
	if strings.Contains(t.ip, ":") {
		protocol = "IPv6"
	}
	return []object{{"ipAddress": t.ip, "protocol": protocol}}
}
