package strategy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// ownWorld is what the world needs for apps that are updated under their own id.
type ownWorld struct {
	// stored are the definitions as Marathon shows them.
	stored map[workload.AppID][]byte
	// answersLost makes every write land with no answer.
	answersLost bool
	// outsider says that someone else began the restart, so that it may kill what is not drained.
	outsider bool
	updates  int
}

// keeping is a world in which an app made by a plain POST runs version 1, and has been adopted.
func keeping(t failer, method v1alpha1.Method, instances int) *world {
	t.Helper()
	w := posted(t, method, instances)
	w.finish()
	return w
}

func posted(t failer, method v1alpha1.Method, instances int) *world {
	w := newWorld(t, method, instances)
	w.ro.Spec.IDPolicy, w.stored = "", map[workload.AppID][]byte{}
	w.ro.Annotations = map[string]string{v1alpha1.AskedAnnotation: "true"}
	w.write(Write{Verb: Create, App: "/web", Definition: sized(definition(1), instances)})
	w.runMarathon()
	w.runMarathon()
	return w
}

func sized(definition string, instances int) []byte {
	return fmt.Appendf(nil, `{"instances":%d,%s`, instances, strings.Replace(definition[1:], `"web"`, `"/web"`, 1))
}

// stampVersion gives an app a version that sorts, and stores its definition if that has changed.
func (w *world) stampVersion(app *workload.App, definition []byte) {
	app.Version = time.Date(2026, 1, 1, 0, 0, 0, w.serial*1e6, time.UTC).Format("2006-01-02T15:04:05.000Z")
	if definition == nil {
		return
	}
	var doc object
	if err := json.Unmarshal(definition, &doc); err != nil {
		w.t.Fatalf("%v", err)
	}
	delete(doc, "instances")
	doc["backoffFactor"], doc["role"] = 1.15, "slave_public"
	shown, _ := json.Marshal(doc)
	if string(shown) == string(w.stored[app.ID]) && app.VersionInfo.LastConfigChangeAt != "" {
		return
	}
	w.stored[app.ID], app.VersionInfo.LastConfigChangeAt = shown, app.Version
	if len(app.Tasks) > 0 {
		app.Deployments = []workload.DeploymentRef{{ID: "restart"}}
	}
}

// update is a PUT of a whole app. One of pacer's must find every task drained.
func (w *world) update(app *workload.App, write Write) {
	w.t.Helper()
	next, err := workload.DecodeApp(write.Definition)
	if err != nil {
		w.t.Fatalf("%s: %v", write, err)
	}
	if w.outsider = write.Why == ""; !w.outsider {
		w.updates++
		for _, task := range app.Tasks {
			if !w.dying[task.ID] {
				w.checkKill(app, task.ID, write.Why)
			}
		}
	}
	next.Tasks, next.VersionInfo = app.Tasks, app.VersionInfo
	*app = *next
}

// putOutside is someone else's update.
func (w *world) putOutside(version, instances int) {
	w.write(Write{Verb: Update, App: "/web", Definition: sized(definition(version), instances)})
}

// scaleOutside is someone else's scale, for which Marathon picks the victims.
func (w *world) scaleOutside(instances int) {
	app := w.app("/web")
	app.Instances, app.Tasks = instances, app.Tasks[:min(len(app.Tasks), instances)]
	w.serial++
	w.stampVersion(app, nil)
}

// restart kills an old task for each new one that is healthy, and returns how many more tasks than instances may run.
func (w *world) restart(app *workload.App) (surge int) {
	if len(app.Deployments) == 0 {
		return 0
	}
	var old []string
	fresh := 0
	for i := range app.Tasks {
		if task := &app.Tasks[i]; task.Version < app.VersionInfo.LastConfigChangeAt {
			old = append(old, task.ID)
		} else if healthy(task) {
			fresh++
		}
	}
	for _, id := range old[:min(max(len(old)+fresh-app.Instances, 0), len(old))] {
		if !w.outsider && !w.outage && !w.drained(id) && !w.disturbed {
			w.t.Fatalf("Marathon's restart kills %s, which is not drained", id)
		}
		w.dying[id] = true
	}
	if len(old) == 0 && fresh >= app.Instances {
		app.Deployments = nil
	}
	return len(old)
}

// expectOwn checks that Marathon holds only the user's definition, under its own id, and that pacer is at rest.
func (w *world) expectOwn(version, tasks int) {
	w.t.Helper()
	w.rounds(3)
	w.expectOnly("/web", tasks)
	app, stored := w.apps[0], string(w.stored["/web"])
	if !strings.Contains(stored, fmt.Sprintf(`"serve %d"`, version)) || strings.Contains(stored, "PACER_") {
		w.t.Fatalf("want version %d as the user wrote it, got %s", version, stored)
	}
	if slices.ContainsFunc(app.Tasks, func(t workload.Task) bool { return t.Version < app.VersionInfo.LastConfigChangeAt }) {
		w.t.Fatalf("a task of an earlier definition runs: %+v", app.Tasks)
	}
	if spec := w.service.Spec; len(spec.Drain) > 0 || len(spec.MemberSets) != 1 || spec.MemberSets[0].Weight != nil {
		w.t.Fatalf("the service is left with %+v", spec)
	}
	if plan := w.round(); len(plan.Writes) > 0 || plan.After != 0 {
		w.t.Fatalf("not at rest: %v, again after %s: %s", plan.Writes, plan.After, w.ready().Message)
	}
}
