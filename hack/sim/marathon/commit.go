package marathonsim

import (
	"bytes"
	"errors"
	"net/http"
	"path"
	"slices"
	"time"
)

const (
	maxDeployments = 100
	maxVersions    = 50
)

// change is what a write wants for one app. With neither doc nor def, the app
// is deleted.
type change struct {
	id      string
	doc     object      // a normalised app whose service ports are not yet assigned
	def     *definition // without a version
	restart bool
	victims []*task // the tasks that a kill-and-scale names

	requested *definition // doc as it was before assignment
}

// write is one request to change definitions.
type write struct {
	instant, force bool
	// postURI is set by the calls that send api_post_event.
	postURI, clientIP string
	// plan runs under the lock.
	plan func() ([]change, *refusal)
}

// result is an accepted write.
type result struct {
	DeploymentID string `json:"deploymentId"`
	Version      string `json:"version"`

	changes []change
	created bool
}

// commit starts a write's deployment and only then shows its definitions,
// which is Marathon's order.
func (c *Cluster) commit(w write) (*result, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	var res *result
	window := c.opts.Quirks.StaleDefinitions
	err := c.turn(w.instant, func() error {
		changes, r := w.plan()
		if r == nil {
			res, r = c.accept(changes, w.force)
		}
		if r != nil {
			return r
		}
		if window <= 0 {
			c.show(res, w)
		}
		return nil
	})
	if res != nil && window > 0 {
		c.sleep(window, nil)
		err = errors.Join(err, c.turn(w.instant, func() error { c.show(res, w); return nil }))
	}
	return res, err
}

// current returns an app's definition, or nil.
func (c *Cluster) current(id string) *definition {
	if a := c.apps[id]; a != nil {
		return a.def
	}
	return nil
}

func (c *Cluster) accept(changes []change, force bool) (*result, *refusal) {
	res := &result{DeploymentID: newUUID(), Version: c.nextVersion(changes), changes: changes}
	taken := map[int]bool{}
	for i := range changes {
		if c.pods[changes[i].id] != nil {
			return nil, invalid("/", "Applications and Pods may not share the same id")
		}
		if r := c.resolve(&changes[i], res.Version, taken); r != nil {
			return nil, r
		}
	}
	for _, ch := range changes {
		if r := c.checkRules(ch.def); r != nil {
			return nil, r
		}
	}
	d := c.newDeployment(res)
	if r := c.takeLocks(d, force); r != nil {
		c.publish(Event{Type: "group_change_failed"}, object{"groupId": groupOf(changes), "version": res.Version, "reason": r.body["message"]})
		return nil, r
	}
	c.begin(d)
	for _, ch := range changes {
		res.created = d.original[ch.id] == nil && slices.Contains(d.affected, ch.id)
		if a := c.apps[ch.id]; a != nil {
			c.redefine(a, ch)
		}
	}
	return res, nil
}

// nextVersion is the time, moved on as far as keeps each app's versions distinct.
func (c *Cluster) nextVersion(changes []change) string {
	version := now()
	for _, ch := range changes {
		if a := c.apps[ch.id]; a != nil && len(a.versions) > 0 {
			if last, err := time.Parse(timeLayout, a.versions[len(a.versions)-1].version); err == nil {
				version = max(version, stamp(last.Add(time.Millisecond)))
			}
		}
	}
	return version
}

func definitionOf(doc object, version string) *definition {
	instances := doc["instances"]
	delete(doc, "instances")
	d := &definition{config: newConfig(encode(doc)), version: version, scaledAt: version, configAt: version}
	d.id, d.instances = d.ID, *specOf(object{"instances": instances}).Instances
	doc["instances"] = instances
	return d
}

// resolve leaves in ch.def the definition to store: the current one if nothing differs.
func (c *Cluster) resolve(ch *change, version string, taken map[int]bool) *refusal {
	old := c.current(ch.id)
	switch {
	case ch.doc != nil:
		ch.requested = definitionOf(ch.doc, version)
		if r := c.assignServicePorts(ch.doc, old, taken); r != nil {
			return r
		}
		ch.def = definitionOf(ch.doc, version)
	case ch.def == nil:
		return nil
	}
	d := ch.def
	d.version, d.scaledAt, d.configAt = version, version, version
	d.trimmed = c.profile.trimsVersions()
	if old != nil && !ch.restart && c.sameConfig(old, d) {
		d.config, d.configAt = old.config, old.configAt
		if d.instances == old.instances && len(ch.victims) == 0 {
			ch.def = old
		}
	}
	return nil
}

func (c *Cluster) sameConfig(old, d *definition) bool {
	if bytes.Equal(old.json, d.json) {
		return true
	}
	// A loaded app was never normalised.
	doc := old.editable()
	return c.profile.normalize(doc) == nil && bytes.Equal(definitionOf(doc, "").json, d.json)
}

func (c *Cluster) takeLocks(d *deployment, force bool) *refusal {
	if c.profile.limitsDeployments() && len(c.deployments) >= maxDeployments && !c.instant {
		return refuse(http.StatusForbidden, "Max number (%d) of running deployments is achieved. Wait for existing deployments to complete or cancel one of them.", maxDeployments)
	}
	var holders []*deployment
	for _, id := range d.affected {
		if a := c.apps[id]; a != nil && a.deployment != nil && !slices.Contains(holders, a.deployment) {
			holders = append(holders, a.deployment)
		}
	}
	if len(holders) > 0 && !force {
		r := refuse(http.StatusConflict, "App is locked by one or more deployments. Override with the option '?force=true'. View details at '/v2/deployments/<DEPLOYMENT_ID>'.")
		var ids []object
		for _, holder := range holders {
			ids = append(ids, object{"id": holder.id})
		}
		r.body["deployments"] = ids
		return r
	}
	for _, holder := range holders {
		c.finish(holder, false)
	}
	return nil
}

func (c *Cluster) redefine(a *app, ch change) {
	if a.def == ch.def {
		return
	}
	c.servicePorts.count(a.def, -1)
	c.servicePorts.count(ch.def, 1)
	a.def, a.saved = ch.def, nil
	if ch.def != nil && !slices.Contains(a.versions, ch.def) {
		a.versions = append(a.versions[max(0, len(a.versions)+1-maxVersions):], ch.def)
	}
	if ch.def == nil {
		c.lostVolumes = append(c.lostVolumes, a.volumeIDs()...)
		a.volumes, a.waiting = nil, 0
	}
	if ch.def == nil && !c.profile.networks() {
		c.publishTerminated(a)
	}
	c.kill(ch.victims, true)
	c.changed(a)
}

func (c *Cluster) show(res *result, w write) {
	for _, ch := range res.changes {
		if a := c.apps[ch.id]; a != nil {
			a.shown = a.def
			c.changed(a)
		}
	}
	c.publish(Event{Type: "group_change_success"}, object{"groupId": groupOf(res.changes), "version": res.Version})
	if w.postURI == "" {
		return
	}
	ch := res.changes[0]
	posted := ch.def
	if res.created {
		posted = ch.requested
	}
	c.publish(Event{Type: "api_post_event", AppID: ch.id}, object{"clientIp": w.clientIP, "uri": w.postURI, "appDefinition": posted})
}

func groupOf(changes []change) string {
	if len(changes) != 1 {
		return "/"
	}
	return path.Dir(changes[0].id)
}

// MarshalJSON lets a definition stand in an event.
func (d *definition) MarshalJSON() ([]byte, error) { return d.encode(), nil }

// resized returns a definition to commit with the same configuration.
func (d *definition) resized(instances int) *definition {
	return &definition{config: d.config, id: d.id, instances: instances}
}
