package envs

import (
	"context"
	"encoding/json"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// staleCache reads from one store, and writes to another.
type staleCache struct {
	client.Client
	cache client.Reader
}

func (c staleCache) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.cache.Get(ctx, key, obj, opts...)
}

func TestAnEnvIsStoredWhileTheCacheShowsADeletedCopy(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const secret = "hunter1"
	status := v1alpha1.RolloutStatus{Target: &v1alpha1.Revision{Definition: runtime.RawExtension{Raw: []byte(`{"env":{"KEY":"` + secret + `"}}`)}}}
	sealed, err := Seal(&status)
	must(err)

	scheme := runtime.NewScheme()
	must(v1alpha1.AddToScheme(scheme))
	name := metav1.ObjectMeta{Namespace: "default", Name: "web"}
	deleted := &v1alpha1.RolloutEnv{ObjectMeta: name, Data: sealed.taken}
	live := fake.NewClientBuilder().WithScheme(scheme).Build()
	cached := staleCache{live, fake.NewClientBuilder().WithScheme(scheme).WithObjects(deleted).Build()}
	ro := &v1alpha1.Rollout{ObjectMeta: name}
	must(sealed.Store(t.Context(), objects.New(cached, live, "default", "test"), ro))

	ro.Status = sealed.Status
	opened, err := Open(t.Context(), objects.New(live, live, "default", "test"), ro)
	must(err)
	var app struct{ Env map[string]string }
	must(json.Unmarshal(opened.Status.Target.Definition.Raw, &app))
	if app.Env["KEY"] != secret {
		t.Errorf("the env came back as %q", app.Env)
	}
}
