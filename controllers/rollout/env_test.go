package rollout

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/store/envs"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

func withSecret(version int, secret string) marathonsim.App {
	app := web(version, 2)
	app.Fields["env"].(map[string]string)["PASSWORD"] = secret
	return app
}

func (w *world) showsNoSecret() {
	w.Helper()
	status, err := json.Marshal(w.rollout("web").Status)
	w.must(err)
	if text := string(status) + w.audit.String(); strings.Contains(text, "hunter") {
		w.Errorf("a secret is in the status or the audit log:\n%s", text)
	}
}

func (w *world) envs() (*v1alpha1.RolloutEnv, error) {
	kept := &v1alpha1.RolloutEnv{}
	return kept, w.store.Get(w.Context(), client.ObjectKey{Namespace: namespace, Name: "web"}, kept)
}

func TestNoEnvIsInAStatusAndAnUndoStillHasIt(t *testing.T) {
	for name, version1 := range map[string]bool{"stored by this release": false, "stored in version 1 of the format": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, marathonsim.Options{})
			w.must(w.sim.Deploy(withSecret(0, "hunter0")))
			w.until("the service", func() bool { return len(w.members()) == 2 })
			w.create("web", "crossover", withSecret(1, "hunter1"))
			w.reach(complete)
			if version1 {
				store := objects.New(w.store, w.store, namespace, "test")
				opened, err := envs.Open(w.Context(), store, w.rollout("web"))
				w.must(err)
				w.must(w.store.Status().Update(w.Context(), opened))
				w.must(envs.Delete(w.Context(), store, "web"))
				w.until("the migration", func() bool {
					// A pass on a cache that is behind may make the RolloutEnv, and leave the status to the next.
					_, err := w.envs()
					return err == nil && !strings.Contains(string(w.rollout("web").Status.Stable.Definition.Raw), "hunter")
				})
			}
			w.showsNoSecret()

			w.request(v1alpha1.ActionUndo)
			w.reach(rolledBack)
			w.showsNoSecret()
			if app, _ := w.sim.App(w.sim.AppIDs()[0]); !strings.Contains(string(app.JSON), `"PASSWORD":"hunter0"`) {
				t.Errorf("the undo made %s", app.JSON)
			}
		})
	}
}

func TestEnvsGoWithTheirVersionsAndTheirRollout(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 1)
	for _, version := range []int{2, 3} {
		w.define(web(version, 1))
		w.reach(complete)
	}
	if kept, err := w.envs(); err != nil || len(kept.Data) != 2 {
		t.Errorf("kept %v (%v), want the stable and the previous version's", kept.Data, err)
	}
	w.must(w.store.Delete(w.Context(), w.rollout("web")))
	w.until("the envs to go", func() bool {
		_, err := w.envs()
		return apierrors.IsNotFound(err)
	})
}

func TestAnUndoWhoseEnvIsLostDeploysNothing(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 1)
	w.define(web(2, 1))
	w.reach(complete)
	// Deleting the RolloutEnv would race with a pass, which puts it back.
	w.until("the reference to be spoilt", func() bool {
		ro := w.rollout("web")
		ro.Status.Previous.Definition.Raw = []byte(`{"id":"/shop/web","env":"rolloutenv:00"}`)
		return w.store.Status().Update(w.Context(), ro) == nil
	})
	w.request(v1alpha1.ActionUndo)
	w.await("has lost the env")
	w.expect(2, 1)
}

func TestARefusalThatQuotesTheEnvIsCleaned(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.locked(func() {
		w.fault = func(r marathonsim.Request) marathonsim.Fault {
			if r.Method != http.MethodPost {
				return marathonsim.Fault{}
			}
			return marathonsim.Fault{Status: http.StatusUnprocessableEntity, Body: `{"message":"PASSWORD=hunter1 is too weak"}`}
		}
	})
	w.create("web", "crossover", withSecret(1, "hunter1"))
	w.await("PASSWORD=[env] is too weak")
	w.showsNoSecret()
}
