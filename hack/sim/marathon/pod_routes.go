package marathonsim

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

func unknownPod(id string) *refusal {
	return refuse(http.StatusNotFound, "Pod '%s' does not exist", id)
}

func (c *Cluster) readPods(rest string) *reply {
	name, part, _ := strings.Cut(rest, "::")
	view := func(p *pod) object { return p.def().doc }
	if part == "status" {
		view = (*pod).status
	}
	if name == "" {
		all := []object{}
		for id, p := range c.pods {
			if !c.faults.hidden[id] {
				all = append(all, view(p))
			}
		}
		return jsonReply(http.StatusOK, all)
	}
	id := canonicalID(name)
	p := c.pods[id]
	if p == nil {
		return unknownPod(id).reply()
	}
	version, ofVersion := strings.CutPrefix(part, "versions/")
	if !ofVersion {
		return jsonReply(http.StatusOK, view(p))
	}
	for _, d := range p.versions {
		if version == d.version || version == shortTime(d.version) {
			return jsonReply(http.StatusOK, d.doc)
		}
	}
	return unknownPod(id).reply()
}

func (c *Cluster) writePods(r *request, rest string) *reply {
	id := canonicalID(rest)
	if r.Method == http.MethodDelete && rest != "" {
		return podWritten(http.StatusAccepted, object{}, c.DeletePod(id))
	}
	create := r.Method == http.MethodPost && rest == ""
	if !create && (r.Method != http.MethodPut || rest == "") {
		return wrongMethod()
	}
	d, refused := parsePod(r.body)
	if refused != nil {
		return refused.reply()
	}
	status := http.StatusOK
	if create {
		status = http.StatusCreated
	}
	return podWritten(status, d.doc, c.turn(true, func() error {
		switch {
		case create && c.pods[d.ID] != nil:
			return refuse(http.StatusConflict, "A pod with id [%s] already exists.", d.ID)
		case !create && id != d.ID:
			return refuse(http.StatusBadRequest, "'%s' does not match definition's id ('%s')", id, d.ID)
		}
		return c.putPod(d, false)
	}))
}

func podWritten(status int, body object, err error) *reply {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.reply()
	}
	if err != nil {
		return refuse(http.StatusInternalServerError, "%v", err).reply()
	}
	return jsonReply(status, body)
}

func (p *pod) status() object {
	instances, status := []object{}, "STABLE"
	for _, in := range p.instances {
		shown := in.status()
		instances = append(instances, shown)
		if shown["status"] != "STABLE" {
			status = "DEGRADED"
		}
	}
	return object{"id": p.def().ID, "spec": p.def().doc, "status": status, "instances": instances}
}

// status lists containers and endpoints in another order than the definition's.
func (in *podInstance) status() object {
	status := "DEGRADED"
	switch in.state {
	case Running:
		status = "STABLE"
	case Staging, Starting:
		status = "STAGING"
	case Killing:
		status = "TERMINAL"
	}
	var containers []object
	for _, container := range slices.Backward(in.def.Containers) {
		endpoints, found := []object{}, []object{}
		for _, endpoint := range slices.Backward(container.Endpoints) {
			shown := object{"name": endpoint.Name}
			if port, ok := in.hostPorts[endpoint.Name]; ok {
				shown["allocatedHostPort"] = port
			}
			endpoints = append(endpoints, shown)
		}
		if container.HealthCheck != nil {
			passes, reported := in.verdicts[container.Name]
			reason := "health-reported-by-mesos"
			if !reported {
				reason = "health-unreported-by-mesos"
			}
			found = append(found, object{"name": "healthy", "value": fmt.Sprint(passes), "reason": reason})
			if !passes && status == "STABLE" {
				status = "DEGRADED"
			}
		}
		containers = append(containers, object{
			"name": container.Name, "status": in.state, "containerId": in.taskID(container.Name), "conditions": found, "endpoints": endpoints,
		})
	}
	return object{
		"id": in.id, "status": status, "agentHostname": in.agent.Host, "agentId": in.agent.ID, "containers": containers,
		"networks":      []object{{"addresses": []string{in.ip}}},
		"specReference": "/v2/pods" + in.def.ID + "::versions/" + shortTime(in.def.version),
	}
}

// shortTime drops the parts of a time that are zero, as Java does.
func shortTime(version string) string {
	switch t, _ := time.Parse(timeLayout, version); {
	case t.Nanosecond() != 0:
		return version
	case t.Second() != 0:
		return t.Format(time.RFC3339)
	default:
		return t.Format("2006-01-02T15:04Z")
	}
}
