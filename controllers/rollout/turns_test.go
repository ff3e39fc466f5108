package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// estate is the real controllers on a fake clock, and a Marathon without a network, in which an
// app has one task that takes startUp to run. Rate and cap are measured at that Marathon.
type estate struct {
	*testing.T
	Marathon
	DefaultsOptions
	store    *fakestore.Store
	defaults *Defaults
	stop     func()

	mu      sync.Mutex
	startUp time.Duration
	down    bool
	apps    map[workload.AppID]*version
	created []version
}

type version struct {
	workload.App
	Env  map[string]string
	json []byte
	at   time.Time
	// alongside is how many other groups had two versions when this one was created.
	alongside int
}

func (e *estate) view(v *version) *workload.App {
	app := v.App
	if app.Instances > 0 && time.Since(v.at) >= e.startUp && v.Env["SHARED"] != "bad" {
		app.Tasks = []workload.Task{{ID: string(app.ID), State: "TASK_RUNNING", StartedAt: v.at.Format(time.RFC3339)}}
	}
	return &app
}

func (e *estate) Keys() source.TypedSource[string] {
	return source.TypedFunc[string](func(context.Context, steps.Queue) error { return nil })
}

func (*estate) Groups() []string { return nil } // Only hashed ports need them.

func (e *estate) Group(key string) (apps []*workload.App, synced bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, v := range e.apps {
		if v.Labels[labels.GroupLabel] == key {
			apps = append(apps, e.view(v))
		}
	}
	return apps, true
}

func (e *estate) App(_ context.Context, id workload.AppID) (*workload.App, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.down:
		return nil, errors.New("no answer")
	case e.apps[id] == nil:
		return nil, workload.ErrAppGone
	}
	return e.view(e.apps[id]), nil
}

func (e *estate) Definition(_ context.Context, id workload.AppID) (definition []byte, _ error) {
	e.locked(func() { definition = e.apps[id].json })
	return definition, nil
}

func (*estate) Info(context.Context) (marathon.Info, error) { return marathon.Info{}, nil }

func (e *estate) Create(_ context.Context, definition []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	app, err := workload.DecodeApp(definition)
	var fields struct{ Env map[string]string }
	if err = errors.Join(err, json.Unmarshal(definition, &fields)); err != nil {
		return err
	}
	groups := map[string]bool{}
	for _, v := range e.apps {
		groups[v.Labels[labels.GroupLabel]] = true
	}
	v := version{*app, fields.Env, definition, time.Now(), len(e.apps) - len(groups)}
	e.apps[app.ID], e.created = &v, append(e.created, v)
	return nil
}

func (e *estate) Update(ctx context.Context, _ workload.AppID, definition []byte, _ bool) error {
	return e.Create(ctx, definition)
}

func (e *estate) Scale(_ context.Context, id workload.AppID, instances int, _ bool) error {
	e.locked(func() { e.apps[id].Instances, e.apps[id].Version = instances, time.Now().String() })
	return nil
}

func (e *estate) KillAndScale(ctx context.Context, taskIDs []string, _ bool) error {
	return e.Scale(ctx, workload.AppID(taskIDs[0]), 0, false)
}

func (e *estate) Delete(_ context.Context, id workload.AppID, _ bool) error {
	e.locked(func() { delete(e.apps, id) })
	return nil
}

func (e *estate) locked(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
}

func (e *estate) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

// inEstate runs a test once app-000 and so on are complete with the default SHARED=one.
func inEstate(t *testing.T, apps int, spacing time.Duration, maxRolling int, test func(*estate)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		e := &estate{T: t, DefaultsOptions: DefaultsOptions{namespace, spacing, maxRolling}, store: fakestore.New(t, nil), apps: map[workload.AppID]*version{}}
		for i := range apps {
			e.add(fmt.Sprintf("app-%03d", i), `{}`)
		}
		e.start()
		defer func() { e.stop() }()
		e.share("one")
		e.after(5*time.Second, counts{"Current": apps})
		e.locked(func() { e.created = nil })
		test(e)
	})
}

func (e *estate) start() {
	e.stop = e.store.Run(e, func(mgr manager.Manager) (err error) {
		// As pacer does. A pass that waited for it would hold a mutex, and so stop the fake clock.
		if _, err = mgr.GetCache().GetInformer(e.Context(), &v1alpha1.LoadBalancer{}); err != nil {
			return err
		}
		if err = objects.IndexServices(e.Context(), mgr.GetFieldIndexer()); err != nil {
			return err
		}
		if e.defaults, err = SetupDefaults(mgr, e.DefaultsOptions); err != nil {
			return err
		}
		return Setup(e.Context(), mgr, e, e, Options{Namespace: namespace, Enabled: true, Watchers: []Watcher{e.defaults}})
	})
}

func (e *estate) share(value string) {
	e.defaults.Offer(fmt.Appendf(nil, `{"env":{"SHARED":%q}}`, value), nil)
}

func appWith(name, env string) []byte { return fmt.Appendf(nil, `{"id":%q,"env":%s}`, name, env) }

func (e *estate) add(name, env string) {
	ro := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	ro.Spec.IDPolicy = v1alpha1.IDVersioned
	ro.Spec.App.Raw, ro.Spec.ProgressDeadline = appWith(name, env), &metav1.Duration{Duration: time.Minute}
	e.must(e.store.Create(e.Context(), ro))
}

func (e *estate) edit(name string, change func(*v1alpha1.Rollout)) {
	synctest.Wait()
	var ro v1alpha1.Rollout
	e.must(e.store.Get(e.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &ro))
	change(&ro)
	e.must(e.store.Update(e.Context(), &ro))
}

// counts has the number of Rollouts in each state of their defaults, with any phase but Complete.
type counts map[string]int

func (e *estate) after(wait time.Duration, want counts) {
	e.Helper()
	time.Sleep(wait)
	synctest.Wait()
	var all v1alpha1.RolloutList
	e.must(e.store.List(e.Context(), &all))
	got := counts{}
	for i := range all.Items {
		got[strings.TrimSuffix(fmt.Sprint(defaultsStateOf(&all.Items[i]), " ", all.Items[i].Status.Phase), " Complete")]++
	}
	if maps.DeleteFunc(want, func(_ string, n int) bool { return n == 0 }); !maps.Equal(got, want) {
		e.Fatalf("the Rollouts are %v, want %v", got, want)
	}
}

func (e *estate) history() (created []version) {
	synctest.Wait()
	e.locked(func() { created = slices.Clone(e.created) })
	return created
}

func TestOneChangedDefaultCrosses200AppsAtItsRateAndCap(t *testing.T) {
	if testing.Short() {
		t.Skip("tests size, not concurrency")
	}
	const spacing, maxRolling = 750 * time.Millisecond, 5
	inEstate(t, 200, spacing, maxRolling, func(e *estate) {
		e.add("own", `{"SHARED":"mine"}`)
		e.after(5*time.Second, counts{"Current": 201})
		e.locked(func() { e.created = nil })
		e.share("two")
		e.after(joinDelay/2, counts{"Waiting": 200, "Current": 1})

		// At first the rate is the limit, and then, with slower apps, the cap.
		time.Sleep(30 * time.Second)
		e.locked(func() { e.startUp = 5 * time.Second })
		time.Sleep(30 * time.Second)
		deployed := time.Now()
		e.edit("app-199", func(ro *v1alpha1.Rollout) { ro.Spec.App.Raw = appWith(ro.Name, `{"URGENT":"yes"}`) })
		for range 3 {
			time.Sleep(20*time.Second + spacing/3)
			e.stop()
			e.start()
			e.share("two")
		}
		e.after(5*time.Minute, counts{"Current": 201})

		turns := e.history()
		i := slices.IndexFunc(turns, func(v version) bool { return v.Env["URGENT"] != "" })
		urgent := turns[i]
		if !urgent.at.Equal(deployed) || urgent.Env["SHARED"] != "two" || i > 100 {
			t.Errorf("the urgent deploy began after %s and %d others, with %v", urgent.at.Sub(deployed), i, urgent.Env)
		}
		if turns = slices.Delete(turns, i, i+1); len(turns) != 199 {
			t.Fatalf("%d versions were made for 199 apps", len(turns))
		}
		var atRate, atCap int
		for i, v := range turns {
			// The urgent deploy takes no place, and runs on top of the cap.
			if since := v.at.Sub(deployed); since >= 0 && since < 10*time.Second {
				v.alongside--
			}
			if v.alongside >= maxRolling || !strings.HasPrefix(string(v.ID), fmt.Sprintf("/app-%03d-", i)) {
				t.Errorf("turn %d went to %s, beside %d others", i, v.ID, v.alongside)
			}
			switch gap := v.at.Sub(turns[max(i-1, 0)].at); {
			case i > 0 && gap < spacing:
				t.Errorf("%s began %s after the one before", v.ID, gap)
			case gap == spacing:
				atRate++
			case v.alongside == maxRolling-1:
				atCap++
			}
		}
		t.Logf("199 turns in %s: %d began as soon as the rate allowed, and %d as soon as the cap did", turns[198].at.Sub(turns[0].at), atRate, atCap)
		if atRate < 30 || atCap < 10 {
			t.Error("the schedule is slower than its limits")
		}

		writes := e.store.Writes.Load()
		e.stop()
		e.start()
		e.share("two")
		if time.Sleep(time.Hour); e.store.Writes.Load() != writes {
			t.Errorf("a restart at rest wrote %d times", e.store.Writes.Load()-writes)
		}
	})
}

func TestABadDefaultStopsAtTheCap(t *testing.T) {
	inEstate(t, 8, time.Second, 2, func(e *estate) {
		e.share("bad")
		e.after(10*time.Minute, counts{"Rolling Stalled": 2, "Waiting": 6})
		e.edit("app-000", func(ro *v1alpha1.Rollout) { ro.Spec.Paused = true })
		e.edit("app-001", func(ro *v1alpha1.Rollout) {
			ro.Spec.Request = &v1alpha1.RolloutRequest{Action: v1alpha1.ActionAbort, Token: ro.Status.RequestToken}
		})
		e.after(10*time.Minute, counts{"Held Stalled": 1, "Held RolledBack": 1, "Rolling Stalled": 2, "Waiting": 4})
		e.share("one")
		e.edit("app-000", func(ro *v1alpha1.Rollout) { ro.Spec.Paused = false })
		e.after(10*time.Second, counts{"Current": 8})
		if created := e.history(); len(created) != 4 {
			t.Errorf("%d versions were made, want only the 4 bad ones", len(created))
		}
	})
}

func TestABadDefaultStopsAtTheCapThoughRolloutsGoBack(t *testing.T) {
	inEstate(t, 8, time.Second, 2, func(e *estate) {
		for i := range 8 {
			e.edit(fmt.Sprintf("app-%03d", i), func(ro *v1alpha1.Rollout) { ro.Spec.OnDeadline = v1alpha1.DeadlineRollback })
		}
		e.share("bad")
		e.after(time.Hour, counts{"Rolling RolledBack": 2, "Waiting": 6})
		e.share("two")
		e.after(time.Minute, counts{"Current": 8})
		if created := e.history(); len(created) != 10 {
			t.Errorf("%d versions were made, want 2 bad ones and 8 good", len(created))
		}
	})
}

func TestTheLastGoodDefaultsOutliveARestart(t *testing.T) {
	inEstate(t, 3, 10*time.Minute, 1, func(e *estate) {
		e.share("two")
		e.after(time.Minute, counts{"Current": 1, "Waiting": 2})
		e.stop()
		e.start()
		e.defaults.Offer(nil, errors.New("bad JSON"))
		e.add("new", `{}`)
		e.after(8*time.Minute, counts{"Current": 2, "Waiting": 2})
		e.after(12*time.Minute, counts{"Current": 4})
		if created := e.history(); len(created) != 4 || slices.ContainsFunc(created, func(v version) bool { return v.Env["SHARED"] != "two" }) {
			t.Errorf("Marathon was given %+v", created)
		}
	})
}

func TestALostStoreKeepsTheRateAndCap(t *testing.T) {
	inEstate(t, 8, time.Second, 2, func(e *estate) {
		e.share("bad")
		e.after(10*time.Minute, counts{"Rolling Stalled": 2, "Waiting": 6})
		e.stop()
		e.store = fakestore.New(e.T, nil)
		for i := range 8 {
			e.add(fmt.Sprintf("app-%03d", i), `{}`)
		}
		e.start()
		e.share("bad")
		e.after(10*time.Minute, counts{"Rolling Stalled": 2, "Waiting": 6})
		e.share("two")
		e.after(time.Minute, counts{"Current": 8})
		created := e.history()
		if len(created) != 10 {
			t.Fatalf("%d versions were made, want 2 bad ones and 8 good", len(created))
		}
		for i := 5; i < len(created); i++ { // The first four were made in the two places.
			if v, gap := created[i], created[i].at.Sub(created[i-1].at); gap < time.Second || v.alongside >= 2 {
				t.Errorf("%s began %s after the one before, beside %d others", v.ID, gap, v.alongside)
			}
		}
	})
}

func TestNoAppStartsWithoutItsDefaults(t *testing.T) {
	inEstate(t, 0, time.Second, 1, func(e *estate) {
		e.stop()
		e.start()
		e.defaults.Offer(nil, errors.New("bad JSON"))
		e.add("new", `{}`)
		if e.after(30*time.Second, counts{"Off Progressing": 1}); len(e.history()) > 0 {
			t.Errorf("Marathon was given %+v", e.history())
		}
		e.share("one")
		e.after(5*time.Second, counts{"Current": 1})
	})
}

func TestAnOutageOfMarathonHoldsTheLine(t *testing.T) {
	inEstate(t, 5, time.Second, 5, func(e *estate) {
		e.locked(func() { e.down = true })
		e.share("two")
		e.after(50*time.Second, counts{"Waiting Progressing": 1, "Waiting": 4})
		e.locked(func() { e.down = false })
		e.after(20*time.Second, counts{"Current": 5})
	})
}
