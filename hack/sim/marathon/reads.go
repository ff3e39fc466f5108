package marathonsim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// listed visits the apps in listings, in no set order.
func (c *Cluster) listed(yield func(*app) bool) {
	for id, a := range c.apps {
		if a.shown != nil && !c.faults.hidden[id] && !yield(a) {
			return
		}
	}
}

func (c *Cluster) listApps(r *request) *reply {
	var sel selector
	if r.query.Has("label") {
		var err error
		if sel, err = parseSelector(r.query.Get("label")); err != nil {
			return refuse(http.StatusUnprocessableEntity, "%v", err).reply()
		}
	}
	if c.faults.emptyListings > 0 {
		c.faults.emptyListings--
		return listReply("apps", nil)
	}
	id, cmd := strings.ToLower(r.query.Get("id")), strings.ToLower(r.query.Get("cmd"))
	e := parseEmbeds(r.query["embed"])
	var items [][]byte
	for a := range c.listed {
		if strings.Contains(a.id, id) && (cmd == "" || strings.Contains(strings.ToLower(a.shown.Cmd), cmd)) && sel.matches(a.shown.Labels) {
			items = append(items, c.encodeApp(a, e))
		}
	}
	return listReply("apps", items)
}

func (c *Cluster) listGroup(r *request, group string) *reply {
	e := parseEmbeds(r.query["embed"])
	e.tasks, e.failure = true, true
	var items [][]byte
	for a := range c.listed {
		if group == "/" || strings.HasPrefix(a.id, group+"/") {
			items = append(items, c.encodeApp(a, e))
		}
	}
	if items == nil && group != "/" {
		return refuse(http.StatusNotFound, "Group '%s' does not exist", group).reply()
	}
	return listReply("*", items)
}

func (c *Cluster) withApp(id string, get func(*app) *reply) *reply {
	if a := c.apps[id]; a != nil && a.shown != nil {
		return get(a)
	}
	return unknownApp(id).reply()
}

func (c *Cluster) appTasks(a *app) *reply { return c.taskList(a.tasks) }

func (c *Cluster) taskList(tasks []*task) *reply {
	var items [][]byte
	for _, t := range tasks {
		items = append(items, c.encodeTask(t))
	}
	return listReply("tasks", items)
}

func appVersions(a *app) *reply {
	versions := []string{}
	for _, d := range slices.Backward(a.versions) {
		versions = append(versions, d.version)
	}
	return jsonReply(http.StatusOK, object{"versions": versions})
}

func (a *app) version(version string) (*definition, *refusal) {
	for _, d := range a.versions {
		if d.version == version {
			return d, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "App '%s' does not exist in version %s", a.id, version)
}

func appVersion(a *app, version string) *reply {
	d, r := a.version(version)
	if r != nil {
		return r.reply()
	}
	return jsonReply(http.StatusOK, d)
}

func (c *Cluster) listTasks(r *request) *reply {
	if c.profile.plainTextTasks() && !strings.Contains(r.Header.Get("Accept"), "application/json") {
		return c.plainTasks()
	}
	wanted := map[State]bool{}
	for _, status := range slices.Concat(r.query["status"], r.query["status[]"]) {
		if status = strings.ToUpper(status); status == "RUNNING" || status == "STAGING" {
			wanted[State("TASK_"+status)] = true
		}
	}
	var items [][]byte
	for a := range c.listed {
		ports := object{"servicePorts": a.shown.servicePorts()}
		for _, t := range a.tasks {
			if len(wanted) == 0 || wanted[t.state] {
				items = append(items, extend(c.encodeTask(t), ports))
			}
		}
	}
	return listReply("tasks", items)
}

func (c *Cluster) plainTasks() *reply {
	var text []byte
	for a := range c.listed {
		for i, port := range a.shown.servicePorts() {
			text = fmt.Appendf(text, "%s\t%d\t", strings.ReplaceAll(a.id[1:], "/", "_"), port)
			for _, t := range a.tasks {
				if t.state == Running && i < len(t.ports) {
					text = fmt.Appendf(text, "%s:%d\t", t.agent.Host, t.ports[i])
				}
			}
			text = append(text, '\n')
		}
	}
	return rawReply(http.StatusOK, "text/plain", text)
}
