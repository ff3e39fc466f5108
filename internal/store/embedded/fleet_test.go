package embedded

import (
	"os"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store"
)

func startForFleet(t *testing.T, dir string, names ...string) (store.Embedded, *rest.Config) {
	t.Helper()
	opts := options(dir)
	opts.Listen, opts.Names = "127.0.0.1:0", names
	s, err := Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	config, namespace, err := store.Join(store.FleetKubeconfigPath(dir), "")
	must(t, err)
	info, err := os.Stat(store.FleetKubeconfigPath(dir))
	must(t, err)
	if info.Mode().Perm() != 0o600 || namespace != opts.Namespace {
		t.Fatalf("the fleet's kubeconfig has the mode %s and the namespace %s", info.Mode(), namespace)
	}
	return s, config
}

func TestFleetAccess(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s, config := startForFleet(t, dir, "127.0.0.1")
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	must(t, apiextensionsv1.AddToScheme(scheme))
	connect := func(config *rest.Config) client.Client {
		c, err := client.New(config, client.Options{Scheme: scheme})
		must(t, err)
		return c
	}
	admin, fleet := connect(s.Config()), connect(config)
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "edge", Name: name} }
	member := func(name string, edit func(*v1alpha1.LoadBalancer)) *v1alpha1.LoadBalancer {
		lb := &v1alpha1.LoadBalancer{ObjectMeta: named(name)}
		lb.Labels = map[string]string{v1alpha1.FleetLabel: "true"}
		edit(lb)
		return lb
	}
	own, paused := member("own", func(*v1alpha1.LoadBalancer) {}), member("paused", func(lb *v1alpha1.LoadBalancer) { lb.Spec.Paused = true })
	central, svc := &v1alpha1.LoadBalancer{ObjectMeta: named("central")}, &v1alpha1.LoadBalancerService{ObjectMeta: named("web")}
	svc.Spec.Declared = &v1alpha1.Settings{Name: "web", HAProxy: &v1alpha1.HAProxySettings{Groups: []string{"external"}}}
	for _, obj := range []client.Object{central, paused, svc} {
		must(t, admin.Create(ctx, obj))
	}

	t.Run("it reads and reports, and a report carries no spec", func(t *testing.T) {
		must(t, fleet.Create(ctx, own))
		must(t, fleet.List(ctx, &v1alpha1.LoadBalancerServiceList{}, client.InNamespace("edge")))
		own.Status.Reachable, own.Spec.Paused, own.Labels = true, true, nil
		must(t, fleet.Status().Update(ctx, own))
		svc.Status.Devices, svc.Spec.Paused = []v1alpha1.DeviceStatus{{Name: "own"}}, true
		must(t, fleet.Status().Update(ctx, svc))
		storedLB, stored := &v1alpha1.LoadBalancer{}, &v1alpha1.LoadBalancerService{}
		must(t, admin.Get(ctx, client.ObjectKeyFromObject(own), storedLB))
		must(t, admin.Get(ctx, client.ObjectKeyFromObject(svc), stored))
		if !storedLB.Status.Reachable || storedLB.Spec.Paused || !storedLB.InFleet() || stored.Status.Device("own") == nil || stored.Spec.Paused {
			t.Errorf("stored %+v and %+v", storedLB, stored)
		}
	})

	pause := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"paused":true}}`))
	rollout := &v1alpha1.Rollout{ObjectMeta: named("web")}
	claimed := central.DeepCopy()
	claimed.Labels = map[string]string{v1alpha1.FleetLabel: "true"}
	for what, err := range map[string]error{
		"create a service":                    fleet.Create(ctx, &v1alpha1.LoadBalancerService{ObjectMeta: named("new"), Spec: svc.Spec}),
		"update a service":                    fleet.Update(ctx, svc),
		"pause a service":                     fleet.Patch(ctx, svc, pause),
		"delete a service":                    fleet.Delete(ctx, svc),
		"delete all services":                 fleet.DeleteAllOf(ctx, svc, client.InNamespace("edge")),
		"update its LoadBalancer":             fleet.Update(ctx, own),
		"pause a device":                      fleet.Patch(ctx, central, pause),
		"report for a central device":         fleet.Status().Update(ctx, claimed),
		"delete a central device":             fleet.Delete(ctx, central),
		"delete all devices":                  fleet.DeleteAllOf(ctx, central, client.InNamespace("edge")),
		"end a pause by leaving":              fleet.Delete(ctx, paused),
		"create a central device":             fleet.Create(ctx, &v1alpha1.LoadBalancer{ObjectMeta: named("new")}),
		"release a hold by joining":           fleet.Create(ctx, member("a", func(lb *v1alpha1.LoadBalancer) { lb.Spec.Release = []string{"id"} })),
		"join with a finalizer":               fleet.Create(ctx, member("b", func(lb *v1alpha1.LoadBalancer) { lb.Finalizers = []string{"example.com/x"} })),
		"join in another namespace":           fleet.Create(ctx, member("c", func(lb *v1alpha1.LoadBalancer) { lb.Namespace = "other" })),
		"read every namespace":                fleet.List(ctx, &v1alpha1.LoadBalancerServiceList{}),
		"read Rollouts, which hold variables": fleet.List(ctx, &v1alpha1.RolloutList{}, client.InNamespace("edge")),
		"create a Rollout":                    fleet.Create(ctx, rollout),
		"change a Rollout":                    fleet.Patch(ctx, rollout, pause),
		"report on a Rollout":                 fleet.Status().Update(ctx, rollout),
		"delete a Rollout":                    fleet.Delete(ctx, rollout),
		"delete a CRD":                        fleet.Delete(ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: servicesCRD}}),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v, want Forbidden", what, err)
		}
	}
	must(t, fleet.Delete(ctx, own))

	reach := func(config *rest.Config, edit func(*rest.Config)) error {
		config = rest.CopyConfig(config)
		edit(config)
		return discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient().Get().AbsPath("/version").Do(ctx).Error()
	}
	for _, token := range []string{"", "wrong", s.Config().BearerToken} {
		if err := reach(config, func(c *rest.Config) { c.BearerToken = token }); !apierrors.IsUnauthorized(err) {
			t.Errorf("another token on the fleet's address: got %v, want Unauthorized", err)
		}
	}
	wantError(t, reach(config, func(c *rest.Config) { c.ServerName = "pacer.example.com" }), "x509")

	must(t, s.Close())
	_, next := startForFleet(t, dir, "127.0.0.1", "pacer.example.com")
	// The first start's CA and token, with a name that is new.
	must(t, reach(config, func(c *rest.Config) { c.Host, c.ServerName = next.Host, "pacer.example.com" }))
}
