package backup

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

const webName = "shop-web-0-1a2b3c4d5e"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// version1 returns a file that people may have kept. It must never be changed to suit the code.
func version1(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("testdata/v1.json")
	must(t, err)
	return string(text)
}

func storeWith(t *testing.T, stored ...client.Object) *objects.Client {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(stored...).Build()
	return objects.New(c, c, "default", "test")
}

// restored returns a store that had these objects and then version1 restored twice.
func restored(t *testing.T, stored ...client.Object) (*objects.Client, *v1alpha1.LoadBalancerService) {
	t.Helper()
	store := storeWith(t, stored...)
	b, err := Parse([]byte(version1(t)))
	must(t, err)
	_, err = b.Restore(t.Context(), store, Options{})
	must(t, err)
	again, err := b.Restore(t.Context(), store, Options{})
	must(t, err)
	for _, outcome := range again {
		if outcome.Result != "unchanged" {
			t.Errorf("the second restore: %v", outcome)
		}
	}
	web := &v1alpha1.LoadBalancerService{}
	must(t, store.Fetch(t.Context(), webName, web))
	return store, web
}

func TestVersion1ComesBackWhole(t *testing.T) {
	store, web := restored(t)
	b, err := Take(t.Context(), store)
	must(t, err)
	var got strings.Builder
	must(t, render.WriteJSON(&got, b))
	if diff := cmp.Diff(version1(t), got.String()); diff != "" {
		t.Error(diff)
	}
	if !balancer.ServiceOf(web, "").KeepMembers {
		t.Error("a weight restored before its app is read would empty the pool")
	}
}

func TestGeneratedPartsStay(t *testing.T) {
	stored := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{
		Source:     &v1alpha1.Source{Marathon: "framework-2", Group: "/shop/web"},
		Generated:  &v1alpha1.Settings{Name: "shop_web_80"},
		MemberSets: []v1alpha1.MemberSet{{Name: "/shop/web", Members: []v1alpha1.Member{{Address: "198.51.100.8", Port: 31002, TaskID: "shop_web.2"}}}},
		Drain:      []v1alpha1.Drain{{Token: "later", TaskID: "shop_web.2"}},
	}}
	stored.Namespace, stored.Name = "default", webName
	// The saved drain is for a task that has since been replaced.
	want := stored.Spec.DeepCopy()
	want.Paused, want.MemberSets[0].Weight = true, new(int32(90))
	_, web := restored(t, stored)
	if diff := cmp.Diff(*want, web.Spec); diff != "" {
		t.Error(diff)
	}
}

func TestBadBackupsAreRefused(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(version1(t), old, with, 1) }
	for want, text := range map[string]string{
		"format version 2":                       edit(`"version": 1`, `"version": 2, "more": []`),
		"line 5: not a whole JSON backup":        version1(t)[:80],
		"line 1: not a whole JSON backup":        "",
		"not a file that pacer backup wrote":     `{"apps": []}`,
		`unknown field "services[1].pasued"`:     edit(`"paused": true`, `"pasued": true`),
		`the service "legacy" is there twice`:    edit(webName, "legacy"),
		`the member set "/static" is an app's`:   edit(`"static"`, `"/static"`),
		`"shop/web" in weights is not an app id`: edit(`"/shop/web": 90`, `"shop/web": 90`),
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARestoreRepeatsNoRequestAndDeploysNothingThatWasGivenUp(t *testing.T) {
	undone := &v1alpha1.Rollout{
		Spec: v1alpha1.RolloutSpec{
			App:     runtime.RawExtension{Raw: []byte(`{"id":"/bad"}`)},
			Request: &v1alpha1.RolloutRequest{Action: v1alpha1.ActionUndo, Token: "used"},
		},
		Status: v1alpha1.RolloutStatus{Setback: &v1alpha1.Setback{Reason: v1alpha1.ReasonUndone, GoingBack: true}},
	}
	undone.Namespace, undone.Name = "default", "bad"
	first, _ := restored(t, undone)
	b, err := Take(t.Context(), first)
	must(t, err)

	second, _ := restored(t)
	for range 2 {
		_, err = b.Restore(t.Context(), second, Options{})
		must(t, err)
		var got v1alpha1.Rollout
		must(t, second.Fetch(t.Context(), "bad", &got))
		if got.Spec.Request != nil || !got.Spec.Paused {
			t.Errorf("on a new store the request is %v and paused is %t, want none and true", got.Spec.Request, got.Spec.Paused)
		}
	}

	undone.Spec.Request = &v1alpha1.RolloutRequest{Action: v1alpha1.ActionRestart, Token: "pending"}
	want := undone.Spec.DeepCopy()
	must(t, first.Update(t.Context(), undone))
	_, err = b.Restore(t.Context(), first, Options{})
	must(t, err)
	must(t, first.Fetch(t.Context(), "bad", undone))
	if diff := cmp.Diff(*want, undone.Spec); diff != "" {
		t.Errorf("on the same store: %s", diff)
	}
}

func TestOnlyAgentsDrainedByHandAreSaved(t *testing.T) {
	byHand := &v1alpha1.Evacuation{Spec: v1alpha1.EvacuationSpec{Host: "a", Reason: "new kernel"}}
	scheduled := &v1alpha1.Evacuation{Spec: v1alpha1.EvacuationSpec{Host: "b", Mesos: &v1alpha1.MesosMaintenance{}}}
	byHand.Namespace, byHand.Name, scheduled.Namespace, scheduled.Name = "default", "a", "default", "mesos.b"
	from, _ := restored(t, byHand, scheduled)
	b, err := Take(t.Context(), from)
	must(t, err)
	to, _ := restored(t)
	_, err = b.Restore(t.Context(), to, Options{})
	must(t, err)
	var got v1alpha1.EvacuationList
	if must(t, to.List(t.Context(), &got)); len(got.Items) != 1 || got.Items[0].Spec != byHand.Spec {
		t.Errorf("restored %+v", got.Items)
	}
}
