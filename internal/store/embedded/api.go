package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver"
	generatedopenapi "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/webhook"
)

// api is the API server behind an HTTP server of our own. The stock one takes a second or more
// to stop, and ends the process if it is stopped while starting.
type api struct {
	server *apiserver.CustomResourceDefinitions
	http   []*http.Server
	// ready is closed once pacer's kinds are served.
	ready chan struct{}
	// running lasts until close.
	running context.Context
	stop    context.CancelFunc
}

// parts are what the API is made of.
type parts struct {
	client *clientv3.Client
	access *access
	// listener is the local one, and remote is nil without --store-listen.
	listener  net.Listener
	remote    *remote
	tokens    *tokens
	guard     *guard
	trail     trail
	deletions deletions
	// ownToken is that of pacer's controllers, whose writes are thus told from a person's. It is never saved.
	ownToken string
}

func startAPI(p parts, log *zap.Logger, fail func(error)) (*api, error) {
	server, err := p.config().Complete().New(genericapiserver.NewEmptyDelegate())
	if err != nil {
		return nil, err
	}
	installDiscovery(server.GenericAPIServer)
	tokenAPI{p.tokens, p.remote, p.trail}.install(server.GenericAPIServer)
	server.GenericAPIServer.PrepareRun()

	a := &api{server: server, ready: make(chan struct{})}
	a.running, a.stop = context.WithCancel(context.Background())
	a.serve(p.listener, a, log, fail)
	if p.remote != nil {
		a.serve(p.remote.listener, p.remote.requireToken(a), log, fail)
	}
	return a, nil
}

func (a *api) serve(listener net.Listener, handler http.Handler, log *zap.Logger, fail func(error)) {
	server := &http.Server{Handler: withManager(handler), ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 90 * time.Second}
	server.ErrorLog = zap.NewStdLog(log)
	a.http = append(a.http, server)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			fail(err)
		}
	}()
}

func (p parts) config() *apiserver.Config {
	config := genericapiserver.NewRecommendedConfig(apiserver.Codecs)
	config.EffectiveVersion = releasedVersion{compatibility.DefaultBuildEffectiveVersion()}
	config.MergedResourceConfig = apiserver.DefaultAPIResourceConfigSource()
	config.RESTOptionsGetter = directStorage{p.client, apiserver.Codecs.LegacyCodec(apiextensionsv1.SchemeGroupVersion), p.guard}
	config.ExternalAddress = p.access.address()
	config.LoopbackClientConfig = p.access.restConfig(rand.Text())
	config.EnableProfiling, config.EnableMetrics = false, false

	known := callers{namespace: p.guard.namespace, builtIn: []builtInUser{
		{name: selfUser, token: p.ownToken},
		{name: adminUser, token: p.access.Token},
	}}
	config.Authentication.Authenticator = bearertoken.New(known)
	config.Authorization.Authorizer = authorizer.AuthorizerFunc(known.authorize)
	config.AdmissionControl = admission.NewChainHandler(p.trail, printable{}, p.guard, p.deletions)
	config.AuditBackend, config.AuditPolicyRuleEvaluator = p.trail, p.trail

	namer := openapinamer.NewDefinitionNamer(apiserver.Scheme)
	config.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(generatedopenapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(generatedopenapi.GetOpenAPIDefinitions, namer)

	return &apiserver.Config{GenericConfig: config, ExtraConfig: apiserver.ExtraConfig{
		CRDRESTOptionsGetter: directStorage{p.client, unstructured.UnstructuredJSONScheme, p.guard},
		MasterCount:          1,
		ServiceResolver:      webhook.NewDefaultServiceResolver(),
	}}
}

// becomeReady starts the server's own controllers and returns once pacer's kinds are served.
func (a *api) becomeReady(ctx context.Context) error {
	// Those controllers look for a synced cache every 100 ms, so sync it before they start.
	a.server.Informers.Start(a.running.Done())
	synced := a.server.Informers.Apiextensions().V1().CustomResourceDefinitions().Informer().HasSynced
	if err := await(ctx, synced); err != nil {
		return err
	}
	generic := a.server.GenericAPIServer
	generic.RunPostStartHooks(a.running)
	// A hook that is cancelled ends the process, so these are waited for even if ctx ends.
	err := await(context.WithoutCancel(ctx), func() bool {
		for _, check := range generic.HealthzChecks() {
			if check.Check(nil) != nil {
				return false
			}
		}
		return true
	})
	close(a.ready)
	return err
}

func await(ctx context.Context, done func() bool) error {
	check := func(context.Context) (bool, error) { return done(), nil }
	return wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, 2*time.Minute, true, check)
}

// ServeHTTP holds back early requests, as a 404 for a kind not yet served would read as a deleted object.
func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/apis/"+apiextensionsv1.GroupName+"/") {
		select {
		case <-a.ready:
		case <-r.Context().Done():
			return
		}
	}
	a.server.GenericAPIServer.Handler.ServeHTTP(w, r)
}

func (a *api) close() error {
	a.stop()
	a.server.Informers.Shutdown()
	var err error
	for _, server := range a.http {
		err = errors.Join(err, server.Close())
	}
	a.server.GenericAPIServer.NonLongRunningRequestWaitGroup.Wait()
	a.server.GenericAPIServer.Destroy()
	return err
}
