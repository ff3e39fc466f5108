package deploy

import (
	"context"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// strictStore refuses a stale update even in a dry run, as an API server does and the fake client does not.
type strictStore struct{ client.Client }

func (s strictStore) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	var stored v1alpha1.Rollout
	if err := s.Get(ctx, client.ObjectKeyFromObject(obj), &stored); err != nil || stored.ResourceVersion != obj.GetResourceVersion() {
		return apierrors.NewConflict(schema.GroupResource{}, obj.GetName(), err)
	}
	return s.Client.Update(ctx, obj, opts...)
}

func TestAPreviewOutlivesAChangeOfTheStatus(t *testing.T) {
	ctx, store := t.Context(), fakestore.New(t, nil)
	ro := &v1alpha1.Rollout{}
	ro.Namespace, ro.Name, ro.Spec.App.Raw = "default", "web", []byte(`{"cmd":"old","id":"/web"}`)
	app, err := ReadApp("-", strings.NewReader(`{"id":"/web","cmd":"new"}`))
	if err = errors.Join(err, store.Create(ctx, ro)); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	c := &Client{&session.Session{Store: objects.New(strictStore{store}, store, ro.Namespace, "test"), Out: terminal.New(&out), Notes: terminal.New(&out)}}
	err = c.Deploy(ctx, Order{App: app, DryRun: true, Tune: func(*v1alpha1.RolloutSpec) error {
		if ro.Status.Wanted == 2 {
			return nil
		}
		ro.Status.Wanted = 2 // As pacer may, between the read and the trial write.
		return store.Status().Update(ctx, ro)
	}})
	if err != nil || !strings.Contains(out.String(), "would update rollout web") {
		t.Errorf("the preview is %q, %v", &out, err)
	}
	if err := store.Get(ctx, client.ObjectKeyFromObject(ro), ro); err != nil || !strings.Contains(string(ro.Spec.App.Raw), "old") {
		t.Errorf("the store has %s, %v", ro.Spec.App.Raw, err)
	}
}

func TestAPreviewWarnsOfLabelsThatNoLoadBalancerServes(t *testing.T) {
	ctx, store := t.Context(), fakestore.New(t, nil)
	lb := &v1alpha1.LoadBalancer{}
	lb.Namespace, lb.Name = "default", "edge"
	created := store.Create(ctx, lb)
	lb.Status.Partitions, lb.Status.Groups = []string{"mesos"}, []string{"external"}
	if err := errors.Join(created, store.Status().Update(ctx, lb)); err != nil {
		t.Fatal(err)
	}
	for labels, want := range map[string]bool{
		``: false, `"F5_PARTITION":"mesos"`: false, `"HAPROXY_GROUP":"external"`: false,
		`"F5_PARTITION":"mseos"`: true, `"HAPROXY_0_GROUP":"extrenal"`: true,
	} {
		app, err := ReadApp("-", strings.NewReader(`{"id":"/web","cmd":"serve","portDefinitions":[{"port":10000}],"labels":{`+labels+`}}`))
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		c := &Client{&session.Session{Store: objects.New(store, store, lb.Namespace, "test"), Out: terminal.New(&out), Notes: terminal.New(&out)}}
		err = c.Deploy(ctx, Order{App: app, DryRun: true, Tune: func(*v1alpha1.RolloutSpec) error { return nil }})
		if err != nil || strings.Contains(out.String(), "no partition or HAProxy group") != want {
			t.Errorf("with {%s} the preview is %q, %v", labels, &out, err)
		}
	}
}

func TestADeployMarksARolloutThatPacerHasYetToStart(t *testing.T) {
	app, err := ReadApp("-", strings.NewReader(`{"id":"/web","cmd":"new"}`))
	if err != nil {
		t.Fatal(err)
	}
	ro := &v1alpha1.Rollout{}
	ro.Annotations = map[string]string{v1alpha1.RestoredAnnotation: "true"}
	err = Order{App: app, Tune: func(*v1alpha1.RolloutSpec) error { return nil }}.applyTo(ro)
	if err != nil || ro.Annotations[v1alpha1.AskedAnnotation] == "" {
		t.Errorf("got the annotations %v, and the error %v", ro.Annotations, err)
	}
}
