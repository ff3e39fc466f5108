package marathonsim

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"strings"
)

func (c *Cluster) route(r *request, leader *endpoint) *reply {
	if r.path == "/ping" {
		return textReply(http.StatusOK, "pong\n")
	}
	rest, ok := strings.CutPrefix(r.path, "/v2/")
	if !ok {
		return unknownRoute()
	}
	resource, rest, _ := strings.Cut(rest, "/")
	rest = strings.Trim(rest, "/")
	if resource == "events" {
		if r.Method != http.MethodGet || r.Header.Get("Accept") != eventStream {
			return htmlReply(cmp.Or(c.opts.Quirks.WrongAcceptStatus, http.StatusMethodNotAllowed), "HTTP method is not supported by this URL")
		}
		return rawReply(http.StatusOK, eventStream)
	}
	get := r.Method == http.MethodGet || r.Method == http.MethodHead
	if resource == "tasks" && get && rest == "" {
		return c.read(func() *reply { return c.listTasks(r) })
	}
	if rep := checkMediaTypes(r); rep != nil {
		return rep
	}
	switch {
	case resource == "apps" && get:
		return c.read(func() *reply { return c.readApps(r, rest) })
	case resource == "apps":
		return c.writeApps(r, rest)
	case resource == "tasks" && rest == "delete" && r.Method == http.MethodPost:
		return c.deleteTasks(r)
	case resource == "deployments" && rest == "" && get:
		return c.read(func() *reply { return jsonReply(http.StatusOK, c.listDeployments()) })
	case resource == "deployments" && rest != "" && r.Method == http.MethodDelete:
		return c.cancelDeployment(r, rest)
	case resource == "deployments":
		return wrongMethod()
	case resource == "info" && get:
		return jsonReply(http.StatusOK, c.info(leader))
	case resource == "leader" && get:
		return jsonReply(http.StatusOK, object{"leader": leader.address})
	case resource == "pods" && c.profile.instances() && get:
		return c.read(func() *reply { return c.readPods(rest) })
	case resource == "pods" && c.profile.instances():
		return c.writePods(r, rest)
	case resource == "groups", resource == "queue":
		return refuse(http.StatusNotImplemented, "The simulator does not serve this part of /v2/%s", resource).reply()
	}
	return unknownRoute()
}

func wrongMethod() *reply {
	return refuse(http.StatusMethodNotAllowed, "Method Not Allowed").reply()
}

func checkMediaTypes(r *request) *reply {
	accept := r.Header.Get("Accept")
	if accept != "" && !strings.Contains(accept, "application/json") && !strings.Contains(accept, "*/*") {
		return refuse(http.StatusNotAcceptable, "Not Acceptable").reply()
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); len(r.body) > 0 && kind != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, "Unsupported Media Type").reply()
	}
	return nil
}

func (c *Cluster) read(get func() *reply) *reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	return get()
}

// split takes the last segment off a path below /v2/apps. The parent is "/" if there is none.
func split(id string) (parent, last string) { return path.Dir(id), path.Base(id) }

// readApps gives the routes below an app precedence over apps with such ids.
func (c *Cluster) readApps(r *request, rest string) *reply {
	id := canonicalID(rest)
	parent, last := split(id)
	owner, inner := split(parent)
	switch {
	case rest == "":
		return c.listApps(r)
	case last == "*":
		return c.listGroup(r, parent)
	case last == "tasks" && parent != "/":
		return c.withApp(parent, c.appTasks)
	case last == "versions" && parent != "/":
		return c.withApp(parent, appVersions)
	case inner == "versions" && owner != "/" && (!c.opts.Quirks.InnerVersionsIsID || c.apps[id] == nil):
		return c.withApp(owner, func(a *app) *reply { return appVersion(a, last) })
	}
	return c.withApp(id, func(a *app) *reply {
		e := parseEmbeds(r.query["embed"])
		e.tasks, e.failure = true, true
		return rawReply(http.StatusOK, "application/json", []byte(`{"app":`), c.encodeApp(a, e), []byte("}"))
	})
}

func (c *Cluster) writeApps(r *request, rest string) *reply {
	id := canonicalID(rest)
	parent, last := split(id)
	owner, inner := split(parent)
	update := r.Method == http.MethodPut || r.Method == http.MethodPatch && c.profile.instances()
	switch {
	case r.Method == http.MethodPost && rest == "":
		return c.createApp(r)
	case r.Method == http.MethodPost && last == "restart" && parent != "/":
		return c.accepted(write{force: r.flag("force", false), plan: c.planRestart(parent)})
	case update && rest == "":
		return c.updateApps(r)
	case r.Method == http.MethodDelete && last == "tasks" && parent != "/":
		return c.deleteAppTasks(r, parent, "")
	case r.Method == http.MethodDelete && inner == "tasks" && owner != "/":
		return c.deleteAppTasks(r, owner, last)
	case parent != "/" && (last == "tasks" || last == "versions"):
		return wrongMethod()
	case update:
		return c.updateApp(r, id)
	case r.Method == http.MethodDelete && rest != "":
		return c.accepted(write{force: r.flag("force", true), plan: c.planDelete(id)})
	}
	return wrongMethod()
}

func (c *Cluster) info(leader *endpoint) object {
	features := []string{}
	if c.opts.TaskKilling {
		features = append(features, "task_killing")
	}
	return object{
		"name": "marathon", "version": c.profile.String(), "buildref": "simulator",
		"elected": true, "leader": leader.address, "frameworkId": c.opts.FrameworkID,
		"marathon_config": object{
			"features": features, "framework_name": "marathon", "ha": true, "default_network_name": defaultNetwork,
			"local_port_min": minServicePort, "local_port_max": maxServicePort,
		},
		"zookeeper_config": object{"zk_max_versions": maxVersions, "zk_session_timeout": 10000},
		"http_config":      object{"http_port": 8080, "https_port": 8443},
	}
}
