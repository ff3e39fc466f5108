package marathonsim

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Task is a snapshot of a task.
type Task struct {
	ID, InstanceID, AppID string
	Host                  string
	Ports                 []int // host ports
	// Addrs is the ip:port at which each of the app's ports is served.
	Addrs   []string
	State   State
	Health  Health
	Version string
	// Volume is the id of a resident task's local volume.
	Volume string
	// Dying is true from the kill signal on, whatever State says.
	Dying bool
}

func (t *task) snapshot() Task {
	out := Task{
		ID: t.id, InstanceID: t.instanceID, AppID: t.app.id, Host: t.agent.Host, Ports: slices.Clone(t.ports),
		State: t.state, Health: t.verdict(), Version: t.version, Dying: t.dying,
	}
	if t.volume != nil {
		out.Volume = t.volume.id
	}
	hostPorts := t.ports
	for _, p := range t.def.ports() {
		ip, port := t.ip, p.ContainerPort
		if p.HostPort != nil && len(hostPorts) > 0 {
			ip, port, hostPorts = t.agent.IP, hostPorts[0], hostPorts[1:]
		}
		out.Addrs = append(out.Addrs, net.JoinHostPort(ip, strconv.Itoa(port)))
	}
	return out
}

// Tasks returns an app's tasks, oldest first.
func (c *Cluster) Tasks(appID string) []Task {
	c.mu.Lock()
	defer c.mu.Unlock()
	var out []Task
	if a := c.apps[canonicalID(appID)]; a != nil {
		for _, t := range a.tasks {
			out = append(out, t.snapshot())
		}
	}
	return out
}

func (c *Cluster) withTask(id string, change func(*task) error) error {
	return c.turn(true, func() error {
		instance, _ := instanceOf(id)
		if t := c.instances[instance]; t != nil && t.id == id {
			return change(t)
		}
		return fmt.Errorf("task %q does not exist", id)
	})
}

// ReplaceTask has a task fail, and returns the one launched in its place.
func (c *Cluster) ReplaceTask(id string) (Task, error) {
	var successor Task
	var a *app
	var launched *task
	err := c.withTask(id, func(t *task) error {
		a = t.app
		c.setState(t, Failed)
		others := len(a.tasks) - 1
		c.converge(a)
		if len(a.tasks) <= others {
			return fmt.Errorf("task %q ended, but none was launched in its place", id)
		}
		launched = a.tasks[len(a.tasks)-1]
		return nil
	})
	if err == nil {
		c.do(func() { successor = launched.snapshot() })
	}
	return successor, err
}

// KillTask kills a task as an operator would, and Marathon replaces it.
func (c *Cluster) KillTask(id string) error {
	return c.withTask(id, func(t *task) error {
		c.kill([]*task{t}, false)
		return nil
	})
}

// KillAndScale kills a task and lowers its app's size by one.
func (c *Cluster) KillAndScale(id string) error {
	return c.force("", func() ([]change, *refusal) {
		tasks, r := c.resolveTasks([]string{id})
		if r == nil && len(tasks) == 0 {
			r = refuse(404, "Task '%s' does not exist", id)
		}
		return planKillAndScale(tasks), r
	})
}

// KillUnhealthy kills a task as Marathon does after maxConsecutiveFailures.
func (c *Cluster) KillUnhealthy(id string) error {
	return c.withTask(id, func(t *task) error {
		kind, fields := "unhealthy_task_kill_event", object{
			"appId": t.app.id, "taskId": t.id, "version": t.version,
			"reason": "Service Unavailable", "host": t.agent.Host, "slaveId": t.agent.ID,
		}
		if c.profile.instances() {
			kind, fields["instanceId"] = "unhealthy_instance_kill_event", t.instanceID
		}
		c.publish(t.event(kind), fields)
		c.kill([]*task{t}, false)
		return nil
	})
}

// SetTaskState reports a state from Mesos. A task that ends is replaced; one
// that is unreachable follows its app's unreachableStrategy, which by default
// removes it at once; in any other state it stays, and serves on.
func (c *Cluster) SetTaskState(id string, state State) error {
	return c.withTask(id, func(t *task) error {
		if conditions[state] == "" {
			return fmt.Errorf("%q is not a task state", state)
		}
		first := t.startedAt == ""
		c.setState(t, state)
		if first {
			c.check([]*task{t})
		}
		return nil
	})
}

// SetHealth gives a task's checks one outcome for all, or one for each. Its
// listeners answer as before; see SetServing.
func (c *Cluster) SetHealth(id string, outcomes ...Health) error {
	return c.withTask(id, func(t *task) error {
		if len(outcomes) == 1 && len(t.health) > 0 {
			outcomes = slices.Repeat(outcomes, len(t.health))
		}
		if len(outcomes) != len(t.health) {
			return fmt.Errorf("task %q has %d health checks, not %d", id, len(t.health), len(outcomes))
		}
		c.setHealth(t, outcomes)
		return nil
	})
}

// SetReady sets the readiness of a task that a running deployment launched.
func (c *Cluster) SetReady(id string, isReady bool) error {
	return c.withTask(id, func(t *task) error {
		if t.readiness == unchecked || t.readiness == ready && !isReady {
			return fmt.Errorf("task %q is not being checked: readiness checks run only in a deployment, until they first pass", id)
		}
		c.setReady(t, isReady)
		return nil
	})
}

// SetServing makes a task refuse connections, or accept them again, unknown to Marathon.
func (c *Cluster) SetServing(id string, serving bool) error {
	return c.withTask(id, func(t *task) error {
		if serving {
			return t.server.resume()
		}
		t.server.refuse()
		return nil
	})
}

// Hold keeps new tasks from coming up in full.
type Hold struct {
	Unplaced  bool // no offer suits them, as in a full cluster
	Staging   bool // they do not start
	Unchecked bool // they have no health result
	Unhealthy bool // they fail their health checks
	Unready   bool // they fail their readiness check
	Refusing  bool // they refuse connections, whatever Marathon says of them
}

// Hold applies to the tasks launched from now on for apps whose id starts with prefix.
func (c *Cluster) Hold(prefix string, hold Hold) { c.do(func() { c.holds[prefix] = hold }) }

// Release lifts the hold on a prefix, and lets the held tasks of those apps come up.
func (c *Cluster) Release(prefix string) error {
	return c.turn(true, func() (err error) {
		delete(c.holds, prefix)
		var held []*task
		for _, t := range c.instances {
			if t.hold != (Hold{}) && strings.HasPrefix(t.app.id, prefix) {
				if t.hold.Refusing {
					err = errors.Join(err, t.server.resume())
				}
				t.hold, held = Hold{}, append(held, t)
			}
		}
		c.start(held)
		return err
	})
}
