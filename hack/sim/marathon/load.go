package marathonsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// savedApp is what a loaded app keeps of its reply until it is first redefined.
type savedApp struct {
	ID          string
	Instances   int
	Version     string
	VersionInfo struct{ LastScalingAt, LastConfigChangeAt string }
	Tasks       []json.RawMessage

	Deployments, ReadinessCheckResults json.RawMessage

	size int // its live tasks, which the scheduler keeps to in place of instances
}

// Load adds the apps of a saved /v2/apps reply, or of a bare list, replacing
// any with the same ids. They are served as given, neither validated nor
// converted to this version's layout, with exactly their given tasks, which
// have no listeners. Afterwards they can be changed like any other app.
func (c *Cluster) Load(saved []byte) error {
	var listing struct{ Apps []json.RawMessage }
	var into any = &listing
	if bytes.HasPrefix(bytes.TrimSpace(saved), []byte("[")) {
		into = &listing.Apps
	}
	if err := json.Unmarshal(saved, into); err != nil {
		return fmt.Errorf("load apps: %w", err)
	}
	if listing.Apps == nil {
		return errors.New(`load apps: there is no "apps" list`)
	}
	var apps []*app
	for i, raw := range listing.Apps {
		a, err := loadApp(raw)
		if err != nil {
			return fmt.Errorf("load app %d: %w", i, err)
		}
		apps = append(apps, a)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.turn(true, func() error {
		for _, a := range apps {
			c.install(a)
		}
		c.publish(Event{Type: "group_change_success"}, object{"groupId": "/", "version": now()})
		return nil
	})
}

func (c *Cluster) install(a *app) {
	if old := c.apps[a.id]; old != nil {
		if old.deployment != nil {
			c.finish(old.deployment, false)
		}
		for _, t := range old.tasks {
			t.dying = true
			c.expunge(t)
		}
		c.servicePorts.count(old.def, -1)
		old.def, old.shown = nil, nil
	}
	c.apps[a.id] = a
	c.servicePorts.count(a.def, 1)
	for _, t := range a.tasks {
		c.instances[t.instanceID] = t
	}
}

func loadApp(raw []byte) (*app, error) {
	var saved savedApp
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(raw, &saved), json.Unmarshal(raw, &fields)); err != nil {
		return nil, err
	}
	if canonicalID(saved.ID) == "/" {
		return nil, errors.New("it has no id")
	}
	for _, key := range append([]string{"instances", "version"}, readOnlyFields...) {
		delete(fields, key)
	}
	version := cmp.Or(saved.Version, now())
	d := &definition{
		config: newConfig(encode(fields)), id: canonicalID(saved.ID), instances: saved.Instances, version: version,
		scaledAt: cmp.Or(saved.VersionInfo.LastScalingAt, version),
		// With nothing to go by, no task may look older than the configuration.
		configAt: cmp.Or(saved.VersionInfo.LastConfigChangeAt, "1970-01-01T00:00:00.000Z"),
	}
	a := &app{id: d.id, def: d, shown: d, versions: []*definition{d}, saved: &saved}
	for _, raw := range saved.Tasks {
		t, err := loadTask(a, raw)
		if err != nil {
			return nil, fmt.Errorf("a task of %s: %w", a.id, err)
		}
		a.tasks = append(a.tasks, t)
	}
	live, _, _ := census(a)
	saved.size, saved.Tasks = len(live), nil
	return a, nil
}

// loadTask keeps the task's JSON, which is served until the task changes.
func loadTask(a *app, raw json.RawMessage) (*task, error) {
	var saved struct {
		ID, Host, SlaveID, StagedAt, StartedAt, Version string
		State                                           State
		Ports                                           []int
		IPAddresses                                     []struct{ IPAddress string }
		HealthCheckResults                              []*struct {
			Alive                                  bool
			ConsecutiveFailures                    int
			FirstSuccess, LastSuccess, LastFailure string
		}
	}
	if err := json.Unmarshal(raw, &saved); err != nil {
		return nil, err
	}
	if saved.ID == "" {
		return nil, errors.New("it has no id")
	}
	t := &task{
		app: a, def: a.def, id: saved.ID, ports: saved.Ports, version: saved.Version,
		state: cmp.Or(saved.State, Running), stagedAt: saved.StagedAt, startedAt: saved.StartedAt,
		agent:  &agent{Agent: Agent{ID: saved.SlaveID, Host: saved.Host, IP: saved.Host}},
		health: make([]healthResult, len(a.def.HealthChecks)), encoded: encode(raw),
	}
	t.instanceID, _ = instanceOf(t.id)
	if _, incarnation, ok := strings.Cut(t.id, "._app."); ok {
		t.incarnation, _ = strconv.Atoi(incarnation) // Otherwise its instance is not reused.
	}
	if saved.State == "" && saved.StartedAt == "" {
		t.state = Staging
	}
	if len(saved.IPAddresses) > 0 {
		t.ip = saved.IPAddresses[0].IPAddress
	}
	for i, h := range saved.HealthCheckResults {
		if h != nil && i < len(t.health) {
			t.health[i] = healthResult{Unhealthy, h.ConsecutiveFailures, h.FirstSuccess, h.LastSuccess, h.LastFailure}
			if h.Alive {
				t.health[i].verdict = Healthy
			}
		}
	}
	return t, nil
}
