package marathonsim

import (
	"encoding/json"
	"slices"
)

// Health is the outcome of a health check.
type Health int

// The outcomes of a health check.
const (
	NoResult Health = iota
	Healthy
	Unhealthy
)

type healthResult struct {
	verdict                                Health
	failures                               int
	firstSuccess, lastSuccess, lastFailure string
}

// readiness is unchecked outside the deployment that launched the task.
type readiness int

const (
	unchecked readiness = iota
	unprobed
	unready
	ready
)

// results returns the health results that Marathon knows of.
func (t *task) results() []healthResult {
	if t.healthLost {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.health), func(h healthResult) bool { return h.verdict == NoResult })
}

func (t *task) verdict() Health {
	verdict := Healthy
	if t.healthLost || len(t.health) == 0 {
		return NoResult
	}
	for _, h := range t.health {
		switch h.verdict {
		case Unhealthy:
			return Unhealthy
		case NoResult:
			verdict = NoResult
		case Healthy:
		}
	}
	return verdict
}

// available is what a deployment waits for.
func (t *task) available() bool {
	return t.state == Running && (len(t.health) == 0 || t.verdict() == Healthy) &&
		(t.readiness == unchecked || t.readiness == ready)
}

// check gives running tasks their first health and readiness results.
func (c *Cluster) check(batch []*task) {
	running := func(visit func(*task)) func() {
		return func() {
			for _, t := range batch {
				if t.state == Running && !t.dying {
					visit(t)
				}
			}
		}
	}
	c.step(c.opts.Delays.Health, running(func(t *task) {
		switch {
		case t.hold.Unchecked:
		case t.hold.Unhealthy:
			c.setHealth(t, slices.Repeat([]Health{Unhealthy}, len(t.health)))
		default:
			c.setHealth(t, slices.Repeat([]Health{Healthy}, len(t.health)))
		}
	}))
	c.step(c.opts.Delays.Ready, running(func(t *task) {
		if t.readiness == unprobed || t.readiness == unready {
			c.setReady(t, !t.hold.Unready)
		}
	}))
}

// setReady sends no event, as Marathon has none for readiness.
func (c *Cluster) setReady(t *task, isReady bool) {
	t.readiness = unready
	if isReady {
		t.readiness = ready
	}
	c.changed(t.app)
}

// setHealth takes one verdict for each check.
func (c *Cluster) setHealth(t *task, verdicts []Health) {
	if t.healthLost {
		t.healthLost = false
		clear(t.health)
	}
	for i, verdict := range verdicts {
		if !t.def.HealthChecks[i].onAgent() || !c.profile.instances() || verdict == NoResult || verdict == t.health[i].verdict {
			c.recordHealth(t, i, verdict)
			continue
		}
		c.publish(t.event("instance_health_changed_event"), object{
			"instanceId": t.instanceID, "runSpecId": t.app.id, "runSpecVersion": t.version, "healthy": verdict == Healthy,
		})
		if lag := c.opts.Quirks.MesosHealthLag; lag > 0 {
			c.after(lag, func() { c.recordHealth(t, i, verdict) })
		} else {
			c.recordHealth(t, i, verdict)
		}
	}
}

func (c *Cluster) recordHealth(t *task, check int, verdict Health) {
	if t.expunged {
		return
	}
	c.touch(t)
	h := &t.health[check]
	flipped := (h.verdict == Healthy) != (verdict == Healthy)
	h.verdict = verdict
	switch verdict {
	case NoResult:
		*h = healthResult{}
		return
	case Healthy:
		h.failures, h.lastSuccess = 0, now()
		if h.firstSuccess == "" {
			h.firstSuccess = h.lastSuccess
		}
	case Unhealthy:
		if h.firstSuccess == "" {
			break // Failures in the grace period are not recorded.
		}
		h.failures, h.lastFailure = h.failures+1, now()
		c.publishFailedCheck(t, check)
	}
	if flipped {
		key, subject := c.healthSubject(t)
		c.publish(t.event("health_status_changed_event"), object{"appId": t.app.id, key: subject, "version": t.version, "alive": verdict == Healthy})
	}
}

func (c *Cluster) healthSubject(t *task) (key, id string) {
	if c.profile.instances() {
		return "instanceId", t.instanceID
	}
	return "taskId", t.id
}

func (c *Cluster) publishFailedCheck(t *task, check int) {
	key, subject := c.healthSubject(t)
	if c.profile.networks() {
		key = "taskId" // It holds the instance id all the same.
	}
	var doc struct{ HealthChecks []json.RawMessage }
	if json.Unmarshal(t.def.json, &doc) == nil {
		c.publish(t.event("failed_health_check_event"), object{"appId": t.app.id, key: subject, "healthCheck": doc.HealthChecks[check]})
	}
}

func readinessResults(a *app) []object {
	out := []object{}
	for _, t := range a.tasks {
		if t.readiness != ready && t.readiness != unready {
			continue
		}
		check := t.def.ReadinessChecks[0]
		result := object{"name": check.Name, "taskId": t.id, "ready": t.readiness == ready}
		if check.PreserveLastResponse {
			status := map[readiness]int{ready: 200, unready: 503}[t.readiness]
			result["lastResponse"] = object{"status": status, "contentType": "text/plain", "body": t.id}
		}
		out = append(out, result)
	}
	return out
}
