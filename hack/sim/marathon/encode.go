package marathonsim

import "strings"

// embeds is the optional parts of an app in a reply.
type embeds struct{ tasks, readiness, failure, stats bool }

func parseEmbeds(values []string) (e embeds) {
	for _, value := range values {
		name, found := strings.CutPrefix(value, "apps.")
		if !found {
			name = strings.TrimPrefix(value, "app.")
		}
		switch name {
		case "tasks":
			e.tasks = true
		case "readiness":
			e.readiness = true
		case "lastTaskFailure":
			e.failure = true
		case "failures":
			e.tasks, e.failure = true, true
		case "taskStats":
			e.stats = true
		}
	}
	return e
}

// encodeApp returns cached bytes, which no one may change.
func (c *Cluster) encodeApp(a *app, e embeds) []byte {
	e.failure = e.failure && a.lastFailure != nil
	if cached, ok := a.encoded[e]; ok {
		return cached
	}
	out := extend(a.shown.encode(), c.appStatus(a, e))
	if e.tasks {
		size := len(out) + len(`,"tasks":[]`)
		for _, t := range a.tasks {
			size += len(c.encodeTask(t)) + 1
		}
		out = append(append(make([]byte, 0, size), out[:len(out)-1]...), `,"tasks":[`...)
		for i, t := range a.tasks {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(out, t.encoded...)
		}
		out = append(out, "]}"...)
	}
	if a.encoded == nil {
		a.encoded = map[embeds][]byte{}
	}
	a.encoded[e] = out
	return out
}

func (c *Cluster) appStatus(a *app, e embeds) object {
	var staged, running, healthy, unhealthy int
	for _, t := range a.tasks {
		if t.state == Staging || t.state == Starting {
			staged++
		}
		if t.state == Running {
			running++
		}
		switch t.verdict() {
		case Healthy:
			healthy++
		case Unhealthy:
			unhealthy++
		case NoResult:
		}
	}
	status := object{
		"tasksStaged": staged, "tasksRunning": running, "tasksHealthy": healthy, "tasksUnhealthy": unhealthy,
		"deployments": []object{},
	}
	if e.readiness {
		status["readinessCheckResults"] = []object{}
	}
	if a.deployment != nil && c.leadership.recovering == 0 {
		status["deployments"] = []object{{"id": a.deployment.id}}
		if e.readiness {
			status["readinessCheckResults"] = readinessResults(a)
		}
	}
	if a.saved != nil && a.saved.Deployments != nil {
		status["deployments"] = a.saved.Deployments
	}
	if a.saved != nil && a.saved.ReadinessCheckResults != nil && e.readiness {
		status["readinessCheckResults"] = a.saved.ReadinessCheckResults
	}
	if e.failure {
		status["lastTaskFailure"] = a.lastFailure
	}
	if e.stats {
		key := "taskStats"
		if c.profile.since(9, 0) {
			key = "tasksStats"
		}
		counts := object{"staged": staged, "running": running, "healthy": healthy, "unhealthy": unhealthy}
		status[key] = object{"totalSummary": object{"stats": object{"counts": counts}}}
	}
	return status
}

func (c *Cluster) encodeTask(t *task) []byte {
	if t.encoded != nil {
		return t.encoded
	}
	fields := object{
		"id": t.id, "appId": t.app.id, "slaveId": t.agent.ID, "host": t.agent.Host, "ports": orEmpty(t.ports),
		"ipAddresses": t.addresses(), "stagedAt": t.stagedAt, "startedAt": orNull(t.startedAt), "version": t.version,
	}
	switch {
	case t.state == Lost && c.profile.instances():
		fields["state"] = Unreachable
	case c.profile.taskState():
		fields["state"] = t.state
	}
	if c.profile.emptyHealthList() && t.startedAt == "" {
		delete(fields, "startedAt")
	}
	if c.profile.since(9, 0) {
		fields["role"], fields["localVolumes"] = "*", []object{}
	}
	if t.volume != nil {
		fields["localVolumes"] = []object{{"persistenceId": t.volume.id}}
	}
	results := c.healthResults(t)
	if len(results) == 0 && len(t.health) > 0 && c.opts.Quirks.NullHealthResults {
		results = []object{nil}
	}
	if len(results) > 0 || c.profile.emptyHealthList() {
		fields["healthCheckResults"] = results
	}
	t.encoded = encode(fields)
	return t.encoded
}

func (c *Cluster) healthResults(t *task) []object {
	out := []object{}
	key, subject := c.healthSubject(t)
	for _, h := range t.results() {
		result := object{
			key: subject, "alive": h.verdict == Healthy, "consecutiveFailures": h.failures, "firstSuccess": orNull(h.firstSuccess),
			"lastSuccess": orNull(h.lastSuccess), "lastFailure": orNull(h.lastFailure), "lastFailureCause": nil,
		}
		if h.lastFailure != "" {
			result["lastFailureCause"] = "Service Unavailable"
		}
		out = append(out, result)
	}
	return out
}
