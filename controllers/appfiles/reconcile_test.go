package appfiles

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

const shop = "shop/marathon-prod.yaml"

// world is a tree, a store and a Marathon, with a clock that only the test moves.
type world struct {
	*testing.T
	opts   Options
	store  *fakestore.Store
	r      *reconciler
	ahead  time.Duration
	health error
	apps   map[workload.AppID]*workload.App
}

func (w *world) App(_ context.Context, id workload.AppID) (*workload.App, error) {
	if w.apps[id] == nil {
		return nil, workload.ErrAppGone
	}
	return w.apps[id], nil
}

func (w *world) Delete(_ context.Context, id workload.AppID, _ bool) error {
	delete(w.apps, id)
	return nil
}

// newWorld has a file for each of the apps.
func newWorld(t *testing.T, prune bool, apps ...string) *world {
	w := &world{T: t, store: fakestore.New(t, nil), ahead: time.Minute, apps: map[workload.AppID]*workload.App{}}
	w.opts = Options{
		Options: appfile.Options{Cluster: "prod"}, Dir: t.TempDir(), Namespace: "default", Prune: prune, PruneDelay: time.Hour,
		Report: func(err error) { w.health = err },
	}
	lb := &v1alpha1.LoadBalancer{}
	lb.Namespace, lb.Name = "default", "lb"
	w.must(w.store.Create(t.Context(), lb))
	w.define(apps...)
	w.restart()
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) restart() {
	w.r = newReconciler(objects.New(w.store, w.store, "default", writer), w, w.opts)
	w.r.now = func() time.Time { return time.Now().Add(w.ahead) }
	w.pass()
}

func (w *world) pass() {
	w.Helper()
	w.r.fresh.Store(false)
	_, err := w.r.Reconcile(w.Context(), whole)
	w.must(err)
}

// later makes a pass now, and another after the prune delay.
func (w *world) later() {
	w.pass()
	w.ahead += 2 * time.Hour
	w.pass()
}

func (w *world) write(name, text string) {
	path := filepath.Join(w.opts.Dir, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o750))
	w.must(os.WriteFile(path, []byte(text), 0o600))
}

func (w *world) define(apps ...string) {
	for _, name := range apps {
		w.write(name+".json", fmt.Sprintf(`{"id": "/%s", "cmd": "run"}`, name))
	}
}

func (w *world) drop(apps ...string) {
	for _, name := range apps {
		w.must(os.Remove(filepath.Join(w.opts.Dir, name+".json")))
	}
}

func (w *world) rollout(name string) *v1alpha1.Rollout {
	w.Helper()
	ro := &v1alpha1.Rollout{}
	w.must(w.store.Get(w.Context(), client.ObjectKey{Namespace: "default", Name: name}, ro))
	return ro
}

func (w *world) edit(name string, change func(*v1alpha1.Rollout)) {
	ro := w.rollout(name)
	change(ro)
	w.must(w.store.Update(w.Context(), ro))
}

func (w *world) balancer() *v1alpha1.LoadBalancer {
	lb := &v1alpha1.LoadBalancer{}
	w.must(w.store.Get(w.Context(), client.ObjectKey{Namespace: "default", Name: "lb"}, lb))
	return lb
}

func (w *world) hold() *v1alpha1.Hold { return w.balancer().Status.Hold(v1alpha1.HoldAppFiles) }

func (w *world) release(id string) {
	lb := w.balancer()
	lb.Spec.Release = []string{id}
	w.must(w.store.Update(w.Context(), lb))
}

// has compares the Rollouts' names, with a - before each that is going down.
func (w *world) has(want string) {
	w.Helper()
	var list v1alpha1.RolloutList
	w.must(w.store.List(w.Context(), &list))
	var names []string
	for _, ro := range list.Items {
		if ro.Spec.Method == v1alpha1.MethodDown {
			ro.Name = "-" + ro.Name
		}
		names = append(names, ro.Name)
	}
	if got := strings.Join(names, " "); got != want {
		w.Fatalf("the store has %q, want %q; health: %v", got, want, w.health)
	}
}

func (w *world) says(what, text, want string) {
	w.Helper()
	if !strings.Contains(text, want) || (want == "" && text != "") {
		w.Fatalf("%s says %q, want %q", what, text, want)
	}
}

func (w *world) notes(name, want string) {
	w.Helper()
	w.says(name, w.rollout(name).Annotations[v1alpha1.FileProblemAnnotation], want)
}

func (w *world) runs(name, want string) {
	w.Helper()
	w.says(name, string(w.rollout(name).Spec.App.Raw), want)
}

func (w *world) writes(want int32) {
	w.Helper()
	before := w.store.Writes.Load()
	w.pass()
	if got := w.store.Writes.Load() - before; got != want {
		w.Fatalf("%d writes, want %d", got, want)
	}
}

func TestWritesOnlyWhatChangedAndKeepsWhatPeopleSet(t *testing.T) {
	w := newWorld(t, false, "a")
	w.write(shop, "web: {cmd: one, cpus: 1.0}\nworker: {cmd: work}\n")
	w.writes(2)
	w.edit("shop.web", func(ro *v1alpha1.Rollout) {
		ro.Spec.Paused, ro.Spec.Request = true, &v1alpha1.RolloutRequest{Action: v1alpha1.ActionUndo, Token: "t"}
	})
	w.writes(0)
	w.write(shop, "# A comment.\nweb: {cmd: two, cpus: 1}\nworker: {cmd: work}\n")
	w.writes(1)
	w.runs("shop.web", "two")
	if spec := w.rollout("shop.web").Spec; !spec.Paused || spec.Request == nil {
		t.Errorf("the pause or the request was lost: %+v", spec)
	}
	w.must(w.store.Delete(t.Context(), w.rollout("a")))
	w.writes(1)
	before := w.store.Writes.Load()
	if w.restart(); w.store.Writes.Load() != before || w.health != nil {
		t.Errorf("a restart wrote to the store, or reported %v", w.health)
	}
}

func TestClashes(t *testing.T) {
	w := newWorld(t, true, "a", "b", "x/y")
	w.edit("a", func(ro *v1alpha1.Rollout) { delete(ro.Labels, v1alpha1.AppFilesLabel) })
	w.write("a.json", `{"id": "/a", "cmd": "new"}`)
	w.write("b2.json", `{"id": "/b", "cmd": "new"}`)
	w.define("x-y")
	w.later()
	w.has("a b x-y " + appfile.App{ID: "/x-y"}.OtherName())
	w.runs("a", "run")
	w.runs("b", "run")
	w.says("health", w.health.Error(), "a.json:1: /a has the Rollout a, which does not follow app files")
	w.says("health", w.health.Error(), "b2.json:1: the app /b is also defined at b.json:1")
	w.notes("b", "b.json:1: the app /b is also defined at b2.json:1")
	w.writes(0)
	w.write("b.json", "{")
	w.pass()
	w.runs("b", "run")

	w.edit("a", func(ro *v1alpha1.Rollout) { ro.Labels = map[string]string{v1alpha1.AppFilesLabel: "true"} })
	w.drop("b")
	w.pass()
	w.runs("a", "new")
	w.runs("b", "new")
	w.notes("b", "")
	w.must(w.health)
}

func TestWhatCannotBeReadIsKept(t *testing.T) {
	const whole = "web:\n  cmd: run\n  instances: 10\nworker:\n  cmd: work\n"
	for want, harm := range map[string]func(w *world){
		shop + ":2: bad YAML":                  func(w *world) { w.write(shop, "web:\n  cmd: [\n") },
		shop + ":1: the file is empty":         func(w *world) { w.write(shop, "") },
		shop + ":3: the file stops within":     func(w *world) { w.write(shop, "web:\n  cmd: run\n  instances: 1") },
		shop + ":2: the file has lost its end": func(w *world) { w.write(shop, "web:\n  cmd: run\n") },
		"deployments.json no longer gives":     func(w *world) { w.drop("shop/deployments") },
		"shop: the link cannot be followed": func(w *world) {
			w.must(os.RemoveAll(filepath.Join(w.opts.Dir, "shop")))
			w.must(os.Symlink("nowhere", filepath.Join(w.opts.Dir, "shop")))
		},
	} {
		w := newWorld(t, true)
		w.write(shop, whole)
		w.write("shop/deployments.json", `{"v2": {"deployments": {"prod.web": {"docker_image": "a"}, "prod.worker": {"docker_image": "a"}}}}`)
		w.pass()
		harm(w)
		w.define("other")
		for range 2 {
			w.later()
			w.has("other shop.web shop.worker")
			w.runs("shop.web", "image")
			w.notes("shop.web", want)
			w.says("the size", fmt.Sprint(*w.rollout("shop.web").Spec.Instances), "10")
			w.says("the LoadBalancer", meta.FindStatusCondition(w.balancer().Status.Conditions, v1alpha1.ConditionAppFilesValid).Message, want)
			w.says("health", w.health.Error(), want)
			w.writes(0)
			w.restart()
		}
	}
}

func TestAFileNeedsNoLastNewline(t *testing.T) {
	w := newWorld(t, false)
	w.write(shop, "web: {mem: 1}")
	for _, image := range []string{"shop:long", "shop:2"} {
		w.write("shop/deployments.json", `{"v2": {"deployments": {"prod.web": {"docker_image": "`+image+`"}}}}`)
		w.pass()
		w.runs("shop.web", image)
	}
}

func manifest(metadata, id string) string {
	return fmt.Sprintf("apiVersion: pacer.dev/v1alpha1\nkind: Rollout\nmetadata: %s\nspec: {app: {id: %s, cmd: run}}\n", metadata, id)
}

func TestMetadataFollowsAManifest(t *testing.T) {
	w := newWorld(t, false)
	w.write("x.yaml", manifest("{name: x, labels: {team: a, tier: b}, annotations: {note: c}}", "/a"))
	w.pass()
	w.edit("x", func(ro *v1alpha1.Rollout) { ro.Labels["mine"], ro.Annotations["mine"] = "1", "2" })
	w.writes(0)
	w.write("x.yaml", manifest("{name: renamed, labels: {team: a}}", "/a"))
	w.restart()
	ro := w.rollout("x")
	w.says("the labels", fmt.Sprint(ro.Labels), "map[mine:1 pacer.dev/app-files:true team:a]")
	w.says("the annotations", fmt.Sprint(ro.Annotations), "map[mine:2 pacer.dev/file:x.yaml pacer.dev/file-labels:team]")
	w.says("the log", fmt.Sprint(w.r.logged), "the name renamed is ignored while /a has the Rollout x")
	w.must(w.health)
	w.writes(0)
}

func TestACutIsKnownAfterAnUpgrade(t *testing.T) {
	w := newWorld(t, true)
	w.write(shop, "web:\n  cmd: run\n  instances: 10\nworker:\n  cmd: work\n")
	w.pass()
	w.write(shop, "web:\n  cmd: run\n")
	w.later()
	for _, name := range []string{"shop.web", "shop.worker"} {
		// The first release wrote none.
		w.edit(name, func(ro *v1alpha1.Rollout) { delete(ro.Annotations, v1alpha1.FileCutAnnotation) })
	}
	w.restart()
	w.later()
	w.notes("shop.worker", "the file has lost its end")
	w.says("the size", fmt.Sprint(*w.rollout("shop.web").Spec.Instances), "10")
}

func TestAnErrorMendedWhileDownIsNoCut(t *testing.T) {
	w := newWorld(t, true)
	w.write(shop, "web:\n  cmd: old\n")
	w.pass()
	w.write(shop, "web:\n  cmd: [mended\n")
	w.later()
	w.notes("shop.web", shop+":2: bad YAML")
	w.write(shop, "web:\n  cmd: new\n")
	w.restart()
	w.later()
	w.runs("shop.web", "new")
}
