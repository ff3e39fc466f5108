package marathonsim

import (
	"maps"
	"slices"
)

// force commits a write for the Go API. postTo is the app whose PUT it stands for, if any.
func (c *Cluster) force(postTo string, plan planner) error {
	w := write{instant: true, force: true, clientIP: "127.0.0.1", plan: plan}
	if postTo != "" {
		w.postURI = "/v2/apps" + postTo
	}
	_, err := c.commit(w)
	return err
}

// Deploy creates each app or replaces its definition.
func (c *Cluster) Deploy(apps ...App) error {
	for _, a := range apps {
		if err := c.DeployJSON(c.JSON(a)); err != nil {
			return err
		}
	}
	return nil
}

// DeployJSON creates an app or replaces its definition.
func (c *Cluster) DeployJSON(definition []byte) error {
	doc, r := decodeApp(definition)
	if r != nil {
		return r
	}
	id, _ := doc["id"].(string)
	return c.force(canonicalID(id), func() ([]change, *refusal) { return single(c.planReplace(doc)) })
}

// Update replaces the top-level fields of an app that the JSON object gives.
func (c *Cluster) Update(id string, fields []byte) error {
	update, r := decodeApp(fields)
	if r != nil {
		return r
	}
	id = canonicalID(id)
	return c.force(id, func() ([]change, *refusal) { return single(c.planUpdate(id, update, true, false)) })
}

// Scale sets an app's size. Marathon picks the tasks to kill.
func (c *Cluster) Scale(id string, instances int) error {
	return c.Update(id, encode(object{"instances": instances}))
}

// SetLabels replaces all of an app's labels, which restarts every task.
func (c *Cluster) SetLabels(id string, labels map[string]string) error {
	all := map[string]string{}
	maps.Copy(all, labels)
	return c.Update(id, encode(object{"labels": all}))
}

// Restart replaces every task of an app.
func (c *Cluster) Restart(id string) error { return c.force("", c.planRestart(canonicalID(id))) }

// Delete removes an app and kills its tasks.
func (c *Cluster) Delete(id string) error { return c.force("", c.planDelete(canonicalID(id))) }

// AppState is a summary of an app.
type AppState struct {
	ID           string
	Version      string
	Instances    int
	Labels       map[string]string
	ServicePorts []int
	Deploying    bool
	JSON         []byte // the definition
}

// App describes an app, if it exists.
func (c *Cluster) App(id string) (AppState, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	d := c.current(canonicalID(id))
	if d == nil {
		return AppState{}, false
	}
	return AppState{
		ID: d.id, Version: d.version, Instances: d.instances, Labels: maps.Clone(d.Labels),
		ServicePorts: d.servicePorts(), Deploying: c.apps[d.id].deployment != nil, JSON: d.encode(),
	}, true
}

// AppIDs lists the apps in order, hidden ones included.
func (c *Cluster) AppIDs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.apps)), func(id string) bool { return c.current(id) == nil })
}
