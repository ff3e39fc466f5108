package marathonsim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// pod is a Marathon pod. Its deployments take no time and lock nothing.
type pod struct {
	versions  []*podDefinition // the newest is last
	instances []*podInstance
}

func (p *pod) def() *podDefinition { return p.versions[len(p.versions)-1] }

type podInstance struct {
	def         *podDefinition
	id          string
	incarnation int // 0 before 1.8
	agent       *agent
	ip          string
	hostPorts   map[string]int
	addrs       []string
	state       State
	// verdicts has the containers whose check has a result.
	verdicts map[string]bool
	server   *taskServer
}

func (in *podInstance) taskID(container string) string {
	if in.incarnation == 0 {
		return in.id + "." + container
	}
	return fmt.Sprintf("%s.%s.%d", in.id, container, in.incarnation)
}

// DeployPod creates or replaces a pod, from its JSON. New instances are healthy at once.
func (c *Cluster) DeployPod(definition string) error { return c.deployPod(definition, false) }

// BeginPodUpgrade is DeployPod stopped half way: the old instances run on beside the new.
func (c *Cluster) BeginPodUpgrade(definition string) error { return c.deployPod(definition, true) }

func (c *Cluster) deployPod(definition string, keepOld bool) error {
	d, refused := parsePod([]byte(definition))
	if refused != nil {
		return refused
	}
	return c.turn(true, func() error { return c.putPod(d, keepOld) })
}

func (c *Cluster) putPod(d *podDefinition, keepOld bool) (err error) {
	switch {
	case !c.profile.instances():
		return errors.New("pods came with Marathon 1.4")
	case c.current(d.ID) != nil:
		return invalid("/", "Applications and Pods may not share the same id")
	}
	p, action := c.pods[d.ID], "RestartPod"
	at := time.Now()
	if p == nil {
		p, action = &pod{}, "StartPod"
		c.pods[d.ID] = p
	} else {
		if p.def().config() == d.config() {
			action = "ScalePod"
		}
		if last, _ := time.Parse(timeLayout, p.def().version); at.Sub(last) < time.Millisecond {
			at = last.Add(time.Millisecond)
		}
	}
	d.version = stamp(at)
	d.doc["version"] = d.version
	p.versions = append(p.versions, d)

	c.podDeployment(action, d.ID, d.version, func() {
		size := 0
		for _, in := range slices.Clone(p.instances) {
			current := in.def.config() == d.config()
			if current && size < d.Scaling.Instances {
				size++
			} else if current || !keepOld {
				c.endPodInstance(p, in, Killed)
			}
		}
		for ; size < d.Scaling.Instances && err == nil; size++ {
			err = c.launchPodInstance(p, d, nil)
		}
	})
	return err
}

// DeletePod kills a pod's instances and forgets it.
func (c *Cluster) DeletePod(id string) error {
	return c.turn(true, func() error {
		p := c.pods[id]
		if p == nil {
			return unknownPod(id)
		}
		delete(c.pods, id)
		c.podDeployment("StopPod", id, now(), func() {
			for _, in := range slices.Clone(p.instances) {
				c.endPodInstance(p, in, Killed)
			}
			c.publish(Event{Type: "app_terminated_event", AppID: id}, object{"appId": id})
		})
		return nil
	})
}

func (c *Cluster) podDeployment(action, id, version string, work func()) {
	step := object{"actions": []object{{"action": action, "pod": id}}}
	plan := object{"id": newUUID(), "version": version, "steps": []object{step}}
	c.publish(Event{Type: "deployment_info", AppID: id}, object{"plan": plan, "currentStep": step})
	c.publish(Event{Type: "group_change_success"}, object{"groupId": "/", "version": version})
	work()
	c.publish(Event{Type: "deployment_success", AppID: id}, object{"id": plan["id"], "plan": plan})
}

// launchPodInstance takes the id of the instance that it replaces, if any, from 1.8.
func (c *Cluster) launchPodInstance(p *pod, d *podDefinition, replaced *podInstance) error {
	in := &podInstance{
		def: d, id: strings.ReplaceAll(d.ID[1:], "/", "_") + ".instance-" + newUUID(),
		hostPorts: map[string]int{}, verdicts: map[string]bool{},
	}
	if c.profile.reusesInstances() {
		in.incarnation = 1
		if replaced != nil {
			in.id, in.incarnation = replaced.id, replaced.incarnation+1
		}
	}
	if err := c.placePodInstance(in); err != nil {
		in.release()
		return fmt.Errorf("launch an instance of %s: %w", d.ID, err)
	}
	p.instances = append(p.instances, in)
	c.setPodState(in, Staging)
	in.server.open()
	c.setPodState(in, Running)
	for _, container := range d.Containers {
		if container.HealthCheck != nil {
			c.setPodHealth(in, container.Name, new(true))
		}
	}
	return nil
}

func (c *Cluster) placePodInstance(in *podInstance) (err error) {
	in.agent = c.placement.agents[c.placement.cursor%len(c.placement.agents)]
	c.placement.cursor++
	in.ip = in.agent.IP
	switch in.def.Networks[0].Mode {
	case "container":
		in.ip = fmt.Sprintf("127.%d.%d.%d", 64+rand.IntN(64), rand.IntN(256), 1+rand.IntN(254))
	case "container/bridge":
		in.ip = bridgeAddress
	}
	if !c.opts.NoTraffic {
		in.server = newTaskServer(in.id, answers{})
	}
	for _, container := range in.def.Containers {
		for _, endpoint := range container.Endpoints {
			ip, port := in.ip, endpoint.ContainerPort
			if endpoint.HostPort != nil {
				ip, port = in.agent.IP, *endpoint.HostPort
			}
			if in.server != nil {
				port, err = in.server.bind(ip, port)
			} else if port == 0 {
				port, err = in.agent.freePort()
			}
			if err != nil {
				return err
			}
			if endpoint.HostPort != nil {
				in.hostPorts[endpoint.Name], in.agent.used[port] = port, true
			}
			in.addrs = append(in.addrs, net.JoinHostPort(ip, strconv.Itoa(port)))
		}
	}
	return nil
}

func (in *podInstance) release() {
	in.server.stop()
	for _, port := range in.hostPorts {
		delete(in.agent.used, port)
	}
}

func (c *Cluster) endPodInstance(p *pod, in *podInstance, state State) {
	in.release()
	p.instances = slices.DeleteFunc(p.instances, func(other *podInstance) bool { return other == in })
	c.setPodState(in, state)
}

func (c *Cluster) setPodState(in *podInstance, state State) {
	in.state = state
	for _, container := range in.def.Containers {
		id := in.taskID(container.Name)
		c.publish(Event{Type: "status_update_event", AppID: in.def.ID, TaskID: id}, object{
			"appId": in.def.ID, "taskId": id, "taskStatus": state, "host": in.agent.Host, "version": in.def.version,
		})
	}
	c.publish(Event{Type: "instance_changed_event", AppID: in.def.ID}, object{
		"instanceId": in.id, "runSpecId": in.def.ID, "runSpecVersion": in.def.version, "condition": conditions[state], "host": in.agent.Host,
	})
}

func (c *Cluster) setPodHealth(in *podInstance, container string, passes *bool) {
	delete(in.verdicts, container)
	if passes != nil {
		in.verdicts[container] = *passes
	}
	c.publish(Event{Type: "instance_health_changed_event", AppID: in.def.ID}, object{
		"instanceId": in.id, "runSpecId": in.def.ID, "runSpecVersion": in.def.version, "healthy": passes,
	})
}

// SetPodHealth gives the check of one container of an instance a result, or none.
func (c *Cluster) SetPodHealth(instanceID, container string, passes *bool) error {
	return c.withPodInstance(instanceID, func(_ *pod, in *podInstance) error {
		c.setPodHealth(in, container, passes)
		return nil
	})
}

// SetPodState puts all containers of an instance in a state. One that ends is replaced.
func (c *Cluster) SetPodState(instanceID string, state State) error {
	return c.withPodInstance(instanceID, func(p *pod, in *podInstance) error {
		if !state.ended() {
			c.setPodState(in, state)
			return nil
		}
		c.endPodInstance(p, in, state)
		if c.profile.reusesInstances() {
			return c.launchPodInstance(p, in.def, in)
		}
		return c.launchPodInstance(p, p.def(), nil)
	})
}

func (c *Cluster) withPodInstance(id string, change func(*pod, *podInstance) error) error {
	return c.turn(true, func() error {
		for _, p := range c.pods {
			if i := slices.IndexFunc(p.instances, func(in *podInstance) bool { return in.id == id }); i >= 0 {
				return change(p, p.instances[i])
			}
		}
		return refuse(http.StatusNotFound, "Task '%s' does not exist", id)
	})
}

// PodInstances lists a pod's instances by id. Each answers requests with that id, and has an address for each endpoint.
func (c *Cluster) PodInstances(id string) (instances []Task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, in := range cmp.Or(c.pods[id], &pod{}).instances {
		instances = append(instances, Task{ID: in.id, Host: in.agent.Host, Addrs: in.addrs})
	}
	slices.SortFunc(instances, func(a, b Task) int { return strings.Compare(a.ID, b.ID) })
	return instances
}
