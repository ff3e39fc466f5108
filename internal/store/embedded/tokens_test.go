package embedded

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/store"
)

// tokenSite is a store that is open to named tokens.
type tokenSite struct {
	store.Embedded
	dir   string
	local *rest.Config
}

func startForTokens(t *testing.T, dir string) tokenSite {
	t.Helper()
	log, err := os.Create(filepath.Join(dir, "audit.log"))
	must(t, err)
	opts := options(dir)
	opts.Listen, opts.Names, opts.Audit = "127.0.0.1:0", []string{"127.0.0.1"}, audit.New(log)
	s, err := Start(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(s.Close(), log.Close())) })
	local, _, err := store.Connect(store.Location{DataDir: dir})
	must(t, err)
	return tokenSite{s, dir, local}
}

func plain(config *rest.Config) rest.Interface {
	return discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient()
}

func (s tokenSite) issue(t *testing.T, name string, role rights.Role, prefixes ...string) *rest.Config {
	t.Helper()
	body, err := json.Marshal(rights.Grant{Name: name, Role: role, Prefixes: prefixes})
	must(t, err)
	reply, err := plain(s.local).Post().AbsPath(store.TokensPath).Body(body).DoRaw(t.Context())
	must(t, err)
	var issued store.IssuedToken
	must(t, json.Unmarshal(reply, &issued))
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(issued.Kubeconfig))
	must(t, err)
	return store.Tune(config)
}

func clientFor(t *testing.T, config *rest.Config) client.WithWatch {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	must(t, err)
	return c
}

func inEdge(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "edge", Name: name} }

func rolloutOf(id, labels string) *v1alpha1.Rollout {
	app := fmt.Appendf(nil, `{"id":%q,"env":{"KEY":"hunter2"},"labels":{%s}}`, id, labels)
	return &v1alpha1.Rollout{
		ObjectMeta: inEdge(strings.ReplaceAll(id[1:], "/", "-")), Spec: v1alpha1.RolloutSpec{App: runtime.RawExtension{Raw: app}},
	}
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func TestNamedTokens(t *testing.T) {
	ctx, s := t.Context(), startForTokens(t, t.TempDir())
	config := s.issue(t, "ci", rights.Deployer, "/shop")
	self, admin, deployer := clientFor(t, s.Config()), clientFor(t, s.local), clientFor(t, config)
	viewer, onCall := clientFor(t, s.issue(t, "eyes", rights.Viewer)), clientFor(t, s.issue(t, "pager", rights.Operator, "/shop"))
	operator := clientFor(t, s.issue(t, "ops", rights.Operator))

	own, other := rolloutOf("/shop/web", ""), rolloutOf("/shopping", `"HAPROXY_0_VHOST":"pay.example.com"`)
	ownService, otherService := service(t, "own", valid), service(t, "other", valid)
	ownService.Spec.Source = &v1alpha1.Source{Group: "/shop/web"}
	ownEnv, otherEnv := &v1alpha1.RolloutEnv{ObjectMeta: inEdge(own.Name)}, &v1alpha1.RolloutEnv{ObjectMeta: inEdge(other.Name)}
	leftEnv, device := &v1alpha1.RolloutEnv{ObjectMeta: inEdge("shop-left")}, &v1alpha1.LoadBalancer{ObjectMeta: inEdge("lb")}
	must(t, deployer.Create(ctx, own))
	for _, obj := range []client.Object{other, ownService, otherService, ownEnv, otherEnv, leftEnv, device} {
		must(t, self.Create(ctx, obj))
	}
	own.Status.Target = &v1alpha1.Revision{Name: "a", Definition: own.Spec.App}
	must(t, self.Status().Update(ctx, own))
	get := func(c client.Client, obj client.Object) error {
		return c.Get(ctx, client.ObjectKeyFromObject(obj), obj.DeepCopyObject().(client.Object))
	}
	pause, edge := merge(`{"spec":{"paused":true}}`), client.InNamespace("edge")
	scale := func(ro *v1alpha1.Rollout) error {
		return plain(config).Patch(types.MergePatchType).AbsPath("/apis/pacer.dev/v1alpha1/namespaces/edge/rollouts", ro.Name, "scale").
			Body([]byte(`{"spec":{"replicas":3}}`)).Do(ctx).Error()
	}
	apply := func(ro *v1alpha1.Rollout) error {
		ro.APIVersion, ro.Kind = v1alpha1.GroupVersion.String(), "Rollout"
		body, err := json.Marshal(ro)
		must(t, err)
		return deployer.Patch(ctx, ro, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner("test"), client.ForceOwnership)
	}

	t.Run("each role does its work", func(t *testing.T) {
		refused := rolloutOf("/shop/refused", "")
		must(t, errors.Join(apply(refused), deployer.Delete(ctx, refused), get(deployer, ownEnv), get(deployer, device), scale(own)))
		must(t, errors.Join(get(viewer, otherService), onCall.Patch(ctx, ownService, pause), operator.Patch(ctx, device, pause)))
		must(t, operator.Create(ctx, rolloutOf("/any", `"HAPROXY_DEPLOYMENT_GROUP":"a"`)))
		var ros v1alpha1.RolloutList
		var lbs v1alpha1.LoadBalancerServiceList
		must(t, errors.Join(deployer.List(ctx, &ros, edge, client.Limit(1)), deployer.List(ctx, &lbs, edge)))
		if len(ros.Items) != 1 || ros.Items[0].Name != own.Name || len(lbs.Items) != 1 || lbs.Items[0].Name != "own" {
			t.Errorf("a deployer lists %+v and %+v", ros.Items, lbs.Items)
		}
		for _, selector := range []client.ListOption{client.MatchingFields{"metadata.name": other.Name}, client.HasLabels{"absent"}} {
			must(t, deployer.List(ctx, &ros, edge, selector))
			if len(ros.Items) > 0 {
				t.Errorf("%v selects %+v", selector, ros.Items)
			}
		}
	})

	t.Run("and nothing else", func(t *testing.T) {
		claim, foreign := rolloutOf("/shop/claim", `"HAPROXY_0_VHOST":"pay.example.com"`), rolloutOf("/shop/web", "")
		foreign.Name = other.Name
		posing := rest.CopyConfig(config)
		posing.Impersonate.UserName = adminUser
		for what, err := range map[string]error{
			"read another's Rollout":    get(deployer, other),
			"read another's env":        get(deployer, otherEnv),
			"read an env with no owner": get(deployer, leftEnv),
			"inherit such an env":       deployer.Create(ctx, rolloutOf("/shop/left", "")),
			"list envs":                 deployer.List(ctx, &v1alpha1.RolloutEnvList{}, edge),
			"list every namespace":      deployer.List(ctx, &v1alpha1.RolloutList{}),
			"pause another's":           deployer.Patch(ctx, other.DeepCopy(), pause),
			"try that in a dry run":     deployer.Patch(ctx, other.DeepCopy(), pause, client.DryRunAll),
			"scale another's":           scale(other),
			"apply over another's":      apply(foreign),
			"delete another's":          deployer.Delete(ctx, other),
			"delete one that started":   deployer.Delete(ctx, own),
			"delete all":                deployer.DeleteAllOf(ctx, own, edge),
			"deploy outside":            deployer.Create(ctx, rolloutOf("/billing", "")),
			"apply outside":             apply(rolloutOf("/billing", "")),
			"claim a host":              deployer.Create(ctx, claim.DeepCopy()),
			"claim it in a dry run":     deployer.Create(ctx, claim.DeepCopy(), client.DryRunAll),
			"join a group by a patch":   deployer.Patch(ctx, own.DeepCopy(), merge(`{"spec":{"app":{"labels":{"PACER_GROUP":"/a"}}}}`)),
			"write a status":            deployer.Status().Update(ctx, own.DeepCopy()),
			"pause its service":         deployer.Patch(ctx, ownService.DeepCopy(), pause),
			"drain an agent":            deployer.Create(ctx, &v1alpha1.Evacuation{ObjectMeta: inEdge("a")}),
			"pose as another":           plain(posing).Get().AbsPath("/version").Do(ctx).Error(),
			"list tokens":               plain(config).Get().AbsPath(store.TokensPath).Do(ctx).Error(),
			"viewer: read a Rollout":    get(viewer, own),
			"viewer: pause":             viewer.Patch(ctx, ownService.DeepCopy(), pause),
			"on call: pause another's":  onCall.Patch(ctx, otherService.DeepCopy(), pause),
			"on call: pause a device":   onCall.Patch(ctx, device.DeepCopy(), pause),
			"on call: change settings":  onCall.Patch(ctx, ownService.DeepCopy(), merge(`{"spec":{"declared":{"name":"b"}}}`)),
			"operator: write a status":  operator.Status().Update(ctx, device.DeepCopy()),
		} {
			if !apierrors.IsForbidden(err) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v, want Forbidden", what, err)
			}
		}
		atHome := rest.CopyConfig(s.local)
		atHome.BearerToken = config.BearerToken
		if err := plain(atHome).Get().AbsPath("/version").Do(ctx).Error(); !apierrors.IsUnauthorized(err) {
			t.Errorf("a named token on the local address: got %v, want Unauthorized", err)
		}
	})

	t.Run("its history is its own, and gives back no host that it has lost", func(t *testing.T) {
		lost := string(rolloutOf("/shop/old", `"HAPROXY_0_VHOST":"pay.example.com"`).Spec.App.Raw)
		ro := rolloutOf("/shop/old", "")
		first := &v1alpha1.RolloutRevision{ObjectMeta: inEdge("shop-old-1"), App: "/shop/old", Revision: "a", Definition: lost}
		second := &v1alpha1.RolloutRevision{ObjectMeta: inEdge("shop-old-2"), App: "/shop/old", Revision: "b", Definition: string(ro.Spec.App.Raw)}
		foreign := &v1alpha1.RolloutRevision{ObjectMeta: inEdge("shopping-1"), App: "/shopping", Revision: "a", Definition: lost}
		must(t, errors.Join(self.Create(ctx, ro), self.Create(ctx, first), self.Create(ctx, second), self.Create(ctx, foreign)))
		must(t, self.Status().Patch(ctx, ro, merge(`{"status":{"app":"/shop/old","history":[
			{"number":1,"revision":"a","cause":"Deploy","result":"Complete"},{"number":2,"revision":"b","cause":"Deploy","result":"Complete"}]}}`)))
		must(t, get(deployer, first))
		wantError(t, get(deployer, foreign), "does not reach it")
		const undo = `{"spec":{"request":{"action":"Undo","token":"t","to":%d}}}`
		wantError(t, deployer.Patch(ctx, ro, merge(fmt.Sprintf(undo, 1))), "host pay.example.com")
		must(t, deployer.Patch(ctx, ro, merge(fmt.Sprintf(undo, 2))))
	})

	t.Run("a query needs an operator once", func(t *testing.T) {
		const analysis = `{"spec":{"canary":{"analysis":[{"name":"a","query":%q,"max":%d}]}}}`
		ro := rolloutOf("/shop/judged", "")
		must(t, deployer.Create(ctx, ro))
		wantError(t, deployer.Patch(ctx, ro, merge(fmt.Sprintf(analysis, "up", 1))), "canary.analysis")
		must(t, operator.Patch(ctx, ro, merge(fmt.Sprintf(analysis, "up", 1))))
		must(t, deployer.Patch(ctx, ro, merge(fmt.Sprintf(analysis, "up", 2))))
		wantError(t, onCall.Patch(ctx, ro, merge(fmt.Sprintf(analysis, "revenue", 2))), "canary.analysis")
	})

	t.Run("only an operator of all apps restores a history", func(t *testing.T) {
		revision := &v1alpha1.RolloutRevision{ObjectMeta: inEdge("shop-web-1"), App: "/shop/web", Revision: "a", Definition: "{}"}
		wantError(t, deployer.Create(ctx, revision), "does not allow this")
		wantError(t, onCall.Create(ctx, revision), "does not allow this")
		must(t, operator.Create(ctx, revision))
	})

	t.Run("one of two teams gets a free host", func(t *testing.T) {
		teams := map[string]client.Client{"/shop": deployer, "/mail": clientFor(t, s.issue(t, "mail", rights.Deployer, "/mail"))}
		results := make(chan error, len(teams))
		var racing sync.WaitGroup
		for prefix, c := range teams {
			racing.Go(func() { results <- c.Create(ctx, rolloutOf(prefix+"/race", `"HAPROXY_0_VHOST":"free.example.com"`)) })
		}
		racing.Wait()
		if a, b := <-results, <-results; (a == nil) == (b == nil) {
			t.Errorf("got %v and %v", a, b)
		}
	})

	t.Run("the Rollout and the audit log name who asked", func(t *testing.T) {
		const forged = `"metadata":{"annotations":{"pacer.dev/requested-by":"someone"}}`
		for i, step := range []struct {
			by          client.Client
			patch, want string
		}{
			{deployer, `{` + forged + `,"spec":{"paused":true}}`, "token:ci"},
			{onCall, `{` + forged + `}`, "token:ci"},
			{admin, `{"spec":{"paused":false}}`, ""},
			{admin, `{` + forged + `,"spec":{"instances":1}}`, "someone"},
		} {
			ro := &v1alpha1.Rollout{ObjectMeta: inEdge(own.Name)}
			must(t, step.by.Patch(ctx, ro, merge(step.patch)))
			if got := ro.Annotations[v1alpha1.RequestedByAnnotation]; got != step.want {
				t.Errorf("step %d is by %q, want %q", i, got, step.want)
			}
		}
		must(t, deployer.Create(ctx, rolloutOf("/shop/tried", ""), client.DryRunAll))
		wantError(t, deployer.Create(ctx, rolloutOf("/probed", ""), client.DryRunAll), "may not deploy")
		var log []byte
		for _, line := range []string{
			`"action":"create","kind":"token","name":"ci","fields":[{"name":"role","after":"deployer"},{"name":"prefix","after":"/shop"}],"who":"admin"`,
			`"action":"create","kind":"rollout","name":"shop-web","who":"token:ci","why":"a request from 127.0.0.1","result":"done"`,
			`"name":"shop-web","fields":[{"name":"paused","after":"true"}],"who":"token:ci"`,
			`"name":"billing","who":"token:ci","why":"a request from 127.0.0.1","result":"refused"`,
			`"name":"probed","who":"token:ci","why":"a request from 127.0.0.1","result":"refused"`,
			`"fields":[{"name":"instances","before":"3","after":"1"}],"who":"admin"`,
		} {
			eventually(t, "the audit log has "+line, func() bool {
				log, _ = os.ReadFile(filepath.Join(s.dir, "audit.log"))
				return bytes.Contains(log, []byte(line))
			})
		}
		for _, word := range []string{"hunter2", config.BearerToken, selfUser, "shop-tried"} {
			if bytes.Contains(log, []byte(word)) {
				t.Errorf("the audit log has %s", word)
			}
		}
	})

	t.Run("a watch shows its own, and ends with the token", func(t *testing.T) {
		watch, err := deployer.Watch(ctx, &v1alpha1.RolloutList{}, edge)
		must(t, err)
		defer watch.Stop()
		must(t, self.Patch(ctx, other, pause))
		must(t, self.Create(ctx, rolloutOf("/shop/last", "")))
		revoked := false
		for {
			select {
			case event, open := <-watch.ResultChan():
				ro, _ := event.Object.(*v1alpha1.Rollout)
				switch {
				case !open && revoked:
					wantError(t, get(deployer, own), "unknown or revoked")
					return
				case !open, ro != nil && !strings.HasPrefix(ro.Name, "shop-"):
					t.Fatalf("the watch gave %+v", event)
				case ro != nil && ro.Name == "shop-last":
					must(t, plain(s.local).Delete().AbsPath(store.TokensPath, "ci").Do(ctx).Error())
					revoked = true
				}
			case <-time.After(time.Minute):
				t.Fatal("the watch is still open")
			}
		}
	})
}

func TestTokensOutlastARestartAsHashes(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s := startForTokens(t, dir)
	kept, revoked := s.issue(t, "kept", rights.Viewer), s.issue(t, "revoked", rights.Viewer)
	must(t, plain(s.local).Delete().AbsPath(store.TokensPath, "revoked").Do(ctx).Error())
	wantError(t, plain(s.local).Post().AbsPath(store.TokensPath).Body([]byte(`{"name":"kept","role":"operator"}`)).Do(ctx).Error(), "has this name")
	must(t, s.Close())
	text, err := os.ReadFile(filepath.Join(dir, tokensFile))
	must(t, err)
	if bytes.Contains(text, []byte(strings.TrimPrefix(kept.BearerToken, secretPrefix))) {
		t.Errorf("the file holds the secret: %s", text)
	}

	s = startForTokens(t, dir)
	kept.Host = s.issue(t, "revoked", rights.Viewer).Host
	revoked.Host = kept.Host
	must(t, plain(kept).Get().AbsPath("/version").Do(ctx).Error())
	wantError(t, plain(revoked).Get().AbsPath("/version").Do(ctx).Error(), "unknown or revoked")
	must(t, s.Close())

	for content, words := range map[string]string{string(text[:20]): "delete it", `{"version":2}`: "version 2"} {
		must(t, os.WriteFile(filepath.Join(dir, tokensFile), []byte(content), 0o600))
		_, err = Start(ctx, options(dir))
		wantError(t, err, words)
	}
}
