package marathonsim

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
)

type planner = func() ([]change, *refusal)

func errorReply(err error) *reply {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.reply()
	}
	return refuse(http.StatusServiceUnavailable, "%v", err).reply()
}

func (c *Cluster) resultReply(res *result, rep *reply) *reply {
	if c.profile.instances() {
		rep.with("Marathon-Deployment-Id", res.DeploymentID)
	}
	return rep
}

// accepted commits a write whose answer is a Result.
func (c *Cluster) accepted(w write) *reply {
	res, err := c.commit(w)
	if err != nil {
		return errorReply(err)
	}
	rep := jsonReply(http.StatusOK, res)
	if res.created && w.postURI != "" {
		rep = jsonReply(http.StatusCreated, res).with("Location", c.URL()+"/v2/apps"+res.changes[0].id)
	}
	return c.resultReply(res, rep)
}

func single(ch change, r *refusal) ([]change, *refusal) { return []change{ch}, r }

// planReplace creates an app or replaces it whole.
func (c *Cluster) planReplace(doc object) (change, *refusal) {
	r := c.profile.normalize(doc)
	id, _ := doc["id"].(string)
	return change{id: id, doc: doc}, r
}

// planUpdate changes the fields that update gives, or goes back to the version it names.
func (c *Cluster) planUpdate(id string, update object, partial, create bool) (change, *refusal) {
	delete(update, "id")
	old := c.current(id)
	version, rollback := update["version"].(string)
	instances := specOf(update).Instances
	switch {
	case rollback && partial && len(update) > 1:
		return change{}, invalid("/", "The 'version' field may only be combined with the 'id' field.")
	case old == nil && (!create || rollback && partial):
		return change{}, unknownApp(id)
	case old == nil || !partial:
		update["id"] = id
		return c.planReplace(update)
	case rollback:
		d, r := c.apps[id].version(version)
		if r != nil {
			return change{}, r
		}
		return change{id: id, def: d.resized(d.instances)}, nil
	case len(update) == 1 && instances != nil && *instances >= 0 && *instances <= maxInstances:
		return change{id: id, def: old.resized(*instances)}, nil
	}
	return c.planReplace(c.profile.merge(old, update))
}

func (c *Cluster) planDelete(id string) planner {
	return func() ([]change, *refusal) {
		if c.current(id) == nil {
			return nil, unknownApp(id)
		}
		return []change{{id: id}}, nil
	}
}

func (c *Cluster) planRestart(id string) planner {
	return func() ([]change, *refusal) {
		old := c.current(id)
		if old == nil {
			return nil, unknownApp(id)
		}
		return []change{{id: id, def: old.resized(old.instances), restart: true}}, nil
	}
}

func (c *Cluster) createApp(r *request) *reply {
	doc, refused := decodeApp(r.body)
	if refused != nil {
		return refused.reply()
	}
	res, err := c.commit(write{force: r.flag("force", false), postURI: r.path, clientIP: clientIP(r.Request), plan: func() ([]change, *refusal) {
		ch, refused := c.planReplace(doc)
		if refused == nil && c.current(ch.id) != nil {
			refused = refuse(http.StatusConflict, "An app with id [%s] already exists.", ch.id)
		}
		return single(ch, refused)
	}})
	if err != nil {
		return errorReply(err)
	}
	created := res.changes[0].requested
	body := extend(created.encode(), object{
		"deployments": []object{{"id": res.DeploymentID}}, "tasks": []object{},
		"tasksStaged": 0, "tasksRunning": 0, "tasksHealthy": 0, "tasksUnhealthy": 0,
	})
	return c.resultReply(res, rawReply(http.StatusCreated, "application/json", body).with("Location", c.URL()+"/v2/apps"+created.id))
}

func (c *Cluster) isPartial(r *request) bool {
	return r.Method == http.MethodPatch || !c.profile.instances() || r.flag("partialUpdate", true)
}

func (c *Cluster) updateApp(r *request, id string) *reply {
	update, refused := decodeApp(r.body)
	if refused != nil {
		return refused.reply()
	}
	return c.accepted(write{force: r.flag("force", false), postURI: r.path, clientIP: clientIP(r.Request), plan: func() ([]change, *refusal) {
		return single(c.planUpdate(id, update, c.isPartial(r), r.Method == http.MethodPut))
	}})
}

// updateApps changes all the apps or none, and sends no api_post_event.
func (c *Cluster) updateApps(r *request) *reply {
	var bodies []json.RawMessage
	if refused := decodeBody(r.body, &bodies); refused != nil {
		return refused.reply()
	}
	return c.accepted(write{force: r.flag("force", false), plan: func() ([]change, *refusal) {
		var changes []change
		seen := map[string]bool{}
		for _, body := range bodies {
			update, refused := decodeApp(body)
			if refused != nil {
				return nil, refused
			}
			given, _ := update["id"].(string)
			ch, refused := c.planUpdate(canonicalID(given), update, c.isPartial(r), r.Method == http.MethodPut)
			if refused != nil {
				return nil, refused
			}
			if seen[ch.id] {
				changes = slices.DeleteFunc(changes, func(earlier change) bool { return earlier.id == ch.id })
			}
			changes, seen[ch.id] = append(changes, ch), true
		}
		return changes, nil
	}})
}

func (c *Cluster) cancelDeployment(r *request, id string) *reply {
	unknown := refuse(http.StatusNotFound, "DeploymentPlan %s does not exist", id)
	if r.flag("force", false) {
		err := c.turn(false, func() error {
			if c.deployments[id] == nil {
				return unknown
			}
			c.finish(c.deployments[id], false)
			return nil
		})
		if err != nil {
			return errorReply(err)
		}
		return rawReply(http.StatusAccepted, "application/json")
	}
	return c.accepted(write{force: true, plan: func() ([]change, *refusal) {
		d := c.deployments[id]
		if d == nil {
			return nil, unknown
		}
		var changes []change
		for _, app := range d.affected {
			back := change{id: app}
			if def := d.original[app]; def != nil {
				back.def = def.resized(def.instances) // It gets a new version, like any other change.
			}
			changes = append(changes, back)
		}
		return changes, nil
	}})
}
