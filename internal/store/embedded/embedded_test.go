package embedded

import (
	"context"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/logging"
	"github.com/pacer-lb/pacer/internal/store"
)

const servicesCRD = "loadbalancerservices.pacer.dev"

func TestMain(m *testing.M) {
	logging.Install(logging.New(os.Stderr, zap.ErrorLevel, false))
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		t.Fatalf("timed out waiting until %s", what)
	}
}

func options(dir string) store.EmbeddedOptions {
	return store.EmbeddedOptions{DataDir: dir, Namespace: "edge", Log: zap.NewNop()}
}

func start(t testing.TB, dir string) (store.Embedded, client.Client) {
	t.Helper()
	s, err := Start(t.Context(), options(dir))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	must(t, apiextensionsv1.AddToScheme(scheme))
	c, err := client.New(s.Config(), client.Options{Scheme: scheme})
	must(t, err)
	return s, c
}

func service(t testing.TB, name, declared string) *v1alpha1.LoadBalancerService {
	t.Helper()
	lbs := &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Namespace: "edge", Name: name}}
	must(t, yaml.UnmarshalStrict([]byte("declared: "+declared), &lbs.Spec))
	return lbs
}

const valid = `{name: web_80, bigip: {partition: mesos}}`

func TestOneRunningStore(t *testing.T) {
	dir := t.TempDir()
	s, c := start(t, dir)
	ctx := t.Context()

	t.Run("answers 401 without its token", func(t *testing.T) {
		for token, want := range map[string]int{"": 401, "wrong": 401, s.Config().BearerToken: 200} {
			config := s.Config()
			config.BearerToken = token
			httpClient, err := rest.HTTPClientFor(config)
			must(t, err)
			for _, path := range []string{"/apis", "/healthz", "/openapi/v2", "/api/v1/namespaces/edge", "/apis/pacer.dev/v1alpha1/loadbalancers"} {
				request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+path, nil)
				must(t, err)
				reply, err := httpClient.Do(request)
				must(t, err)
				must(t, reply.Body.Close())
				if reply.StatusCode != want {
					t.Errorf("GET %s with a token of %d bytes: got %d, want %d", path, len(token), reply.StatusCode, want)
				}
			}
		}
	})

	t.Run("answers what kubectl asks of any cluster", func(t *testing.T) {
		cluster, err := discovery.NewDiscoveryClientForConfig(s.Config())
		must(t, err)
		groups, err := restmapper.GetAPIGroupResources(cluster)
		must(t, err)
		for _, kind := range []schema.GroupKind{{Kind: "List"}, {Group: "pacer.dev", Kind: "Rollout"}} {
			_, err = restmapper.NewDiscoveryRESTMapper(groups).RESTMapping(kind)
			must(t, err)
		}
		info, err := cluster.ServerVersion()
		must(t, err)
		_, err = version.ParseSemantic(info.GitVersion)
		must(t, err)
	})

	t.Run("refuses a second pacer", func(t *testing.T) {
		_, err := Start(ctx, options(dir))
		wantError(t, err, "in use by another pacer")
		must(t, c.List(ctx, &v1alpha1.LoadBalancerList{}))
	})

	t.Run("keeps its files private and opens no socket file", func(t *testing.T) {
		must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			must(t, err)
			info, err := entry.Info()
			must(t, err)
			// etcd chooses the modes inside its own private directory.
			inside := strings.HasPrefix(path, filepath.Join(dir, etcdDir)+"/")
			if (!inside && info.Mode().Perm()&0o077 != 0) || info.Mode()&fs.ModeSocket != 0 {
				t.Errorf("%s has mode %s", path, info.Mode())
			}
			return nil
		}))
	})

	t.Run("refuses bad settings", func(t *testing.T) {
		for declared, message := range map[string]string{
			`{name: a}`: "name a balancer",
			`{name: a, bigip: {partition: p}, listener: {port: 80}}`:                      "needs an address",
			`{name: a, bigip: {partition: p}, listener: {port: 80, address: 10.0.0.999}}`: "must be an IP address",
		} {
			wantError(t, c.Create(ctx, service(t, "bad", declared)), message)
		}
	})

	t.Run("refuses a mistyped member", func(t *testing.T) {
		create := func(address string) error {
			svc := service(t, "members", valid)
			svc.Spec.MemberSets = []v1alpha1.MemberSet{{Name: "static", Members: []v1alpha1.Member{{Address: address, Port: 80}}}}
			return c.Create(ctx, svc, client.DryRunAll)
		}
		for _, address := range []string{"0.9.10.99", "100.199.249.255", "2001:db8::1"} {
			must(t, create(address))
		}
		for _, address := range []string{"192.0.2.256", "192.0.2.01", "192.0.2"} {
			wantError(t, create(address), "members[0].address")
		}
	})

	t.Run("holds CRDs that the API itself would accept", func(t *testing.T) {
		k, err := loadKinds(nil)
		must(t, err)
		for _, definition := range k.wanted {
			// Validation comes before the check for an existing name.
			if err := c.Create(ctx, definition, client.DryRunAll); !apierrors.IsAlreadyExists(err) {
				t.Errorf("%s: %v", definition.Name, err)
			}
		}
	})

	t.Run("feeds a cache, and puts back a deleted CRD", func(t *testing.T) {
		must(t, c.Create(ctx, service(t, "before", valid)))
		cached, err := cache.New(s.Config(), cache.Options{Scheme: c.Scheme()})
		must(t, err)
		go func() { _ = cached.Start(t.Context()) }()
		holds := func(name string) func() bool {
			return func() bool {
				var list v1alpha1.LoadBalancerServiceList
				return cached.List(ctx, &list) == nil && len(list.Items) == 1 && list.Items[0].Name == name
			}
		}
		eventually(t, "the cache has the first object", holds("before"))

		var old, current apiextensionsv1.CustomResourceDefinition
		must(t, c.Get(ctx, client.ObjectKey{Name: servicesCRD}, &old))
		must(t, c.Delete(ctx, &old))
		eventually(t, "the CRD is back", func() bool {
			return c.Get(ctx, client.ObjectKey{Name: servicesCRD}, &current) == nil && current.UID != old.UID
		})
		eventually(t, "an object can be made", func() bool { return c.Create(ctx, service(t, "after", valid)) == nil })
		eventually(t, "the cache has only the new object", holds("after"))
	})
}

func TestRestart(t *testing.T) {
	t.Chdir(t.TempDir())
	dir := filepath.Join("a dir [with] 100% odd: names", strings.Repeat("long", 50))
	s, c := start(t, dir)
	web := service(t, "web", valid)
	must(t, c.Create(t.Context(), web))
	first, _, err := store.Connect(store.Location{DataDir: dir})
	must(t, err)
	must(t, s.Close())

	_, _, err = store.Connect(store.Location{DataDir: dir})
	wantError(t, err, "pacer is not running")

	s, c = start(t, dir)
	var list v1alpha1.LoadBalancerServiceList
	must(t, c.List(t.Context(), &list))
	if len(list.Items) != 1 || list.Items[0].UID != web.UID {
		t.Fatalf("after a restart the store holds %v", list.Items)
	}
	if list.ResourceVersion != web.ResourceVersion {
		t.Errorf("the restart wrote to the store: revision %s became %s", web.ResourceVersion, list.ResourceVersion)
	}
	config, namespace, err := store.Connect(store.Location{DataDir: dir})
	must(t, err)
	if namespace != "edge" || config.BearerToken != first.BearerToken {
		t.Errorf("the kubeconfig has namespace %q, or a new token", namespace)
	}
	must(t, s.Close())

	squatter, err := net.Listen("tcp", strings.TrimPrefix(config.Host, "https://"))
	must(t, err)
	defer func() { must(t, squatter.Close()) }()
	start(t, dir)
	if _, _, err := store.Connect(store.Location{DataDir: dir}); err != nil {
		t.Errorf("with the old port taken: %v", err)
	}
}

func TestUnusableDirectories(t *testing.T) {
	for name, tc := range map[string]struct{ file, content, want string }{
		"newer format":     {"format", "2\n", "from a newer pacer"},
		"foreign format":   {"format", "ext4", "does not hold a format version"},
		"damaged access":   {accessFile, "{", "delete it to get new credentials"},
		"damaged database": {"etcd/member/snap/db", strings.Repeat("junk", 9000), "move it away"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, tc.file)), 0o700))
			must(t, os.WriteFile(filepath.Join(dir, tc.file), []byte(tc.content), 0o600))
			_, err := Start(t.Context(), options(dir))
			wantError(t, err, tc.want)
		})
	}
}

func TestInterruptedFirstStartIsRedone(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "etcd/member/wal"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "etcd/member/wal/0000000000000000-0000000000000000.wal"), []byte("torn"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, unfinishedMark), nil, 0o600))
	_, c := start(t, dir)
	must(t, c.Create(t.Context(), service(t, "web", valid)))
}

func BenchmarkRestart(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		s, err := Start(b.Context(), options(dir))
		must(b, err)
		must(b, s.Close())
	}
}
