package operator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/watchdog"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/settings"
)

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(v1alpha1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), clientgoscheme.AddToScheme(scheme))
}

// managerOptions is what the central pacer and a member of its fleet have in common.
func managerOptions(namespace string, endpoints settings.Endpoints, log *zap.Logger) (manager.Options, error) {
	scheme, err := newScheme()
	err = errors.Join(err,
		checkFree("metrics-bind-address", endpoints.Metrics),
		checkFree("health-probe-bind-address", endpoints.Probes),
		checkFree("pprof-bind-address", endpoints.Pprof))
	return manager.Options{
		Scheme: scheme,
		Logger: zapr.NewLogger(log),
		Cache: cache.Options{
			DefaultNamespaces: map[string]cache.Config{namespace: {}},
			DefaultTransform:  cache.TransformStripManagedFields(),
		},
		// Names are unique within one run, and tests make several runs in one process.
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},

		Metrics:                metricsserver.Options{BindAddress: endpoints.Metrics},
		HealthProbeBindAddress: endpoints.Probes,
		PprofBindAddress:       endpoints.Pprof,

		// Leaves time to release the lease within the 30 s that a pod is given.
		GracefulShutdownTimeout: new(20 * time.Second),
	}, err
}

// trackLoops has everything that the manager runs report to one tracker.
func trackLoops(options *manager.Options) *progress.Tracker {
	loops := &progress.Tracker{}
	options.BaseContext = func() context.Context { return loops.Into(context.Background()) }
	return loops
}

// newManager calls endTerm if the process leads and its lease is about to run out.
func (o *Operator) newManager(ctx context.Context, config *rest.Config, endTerm func()) (manager.Manager, error) {
	s := o.settings.Store
	options, err := managerOptions(s.Namespace, o.settings.Endpoints, o.log)
	if err != nil {
		return nil, err
	}
	// The embedded store's lock stands in for the election.
	options.LeaderElection = o.cluster != nil && s.LeaderElect
	options.LeaderElectionID, options.LeaderElectionReleaseOnCancel = leaseName, true
	if options.LeaderElection {
		if options.LeaderElectionResourceLockInterface, err = newLease(config, s, endTerm); err != nil {
			return nil, err
		}
	}
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = &s.LeaseDuration, &s.RenewDeadline, &s.RetryPeriod
	options.HealthProbeBindAddress = settings.Off // The manager's own probes cannot give detail without failing.
	loops := trackLoops(&options)
	o.health.Check("loops", loops.Err)
	paceCollector(ctx)
	options.NewClient = o.newJournaledClient
	mgr, err := managerOn(config, o.direct, options)
	if err != nil {
		return nil, err
	}
	return mgr, errors.Join(
		o.addProbes(ctx, mgr),
		o.archiver.Setup(mgr),
		mgr.Add(manager.RunnableFunc(reportLeading)),
		watchdog.Setup(mgr, watchdog.Options{Namespace: s.Namespace, Tracker: loops}))
}

// runManager does not wait for a manager that is stopped before its cache has filled: that one never returns, and has begun nothing.
// Nor does it wait once term has ended: the process must be gone before a standby leads.
func runManager(ctx, term context.Context, mgr manager.Manager) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- mgr.Start(running)
		stop()
	}()
	if !mgr.GetCache().WaitForCacheSync(running) && ctx.Err() != nil {
		return nil
	}
	select {
	case err := <-ended:
		return err
	case <-term.Done():
		return errLeaseLost
	}
}

func (o *Operator) addProbes(ctx context.Context, mgr manager.Manager) error {
	// Asking now fills a standby's cache too, so that it takes over without a listing.
	var informers []cache.Informer
	for _, kind := range []client.Object{&v1alpha1.LoadBalancerService{}, &v1alpha1.LoadBalancer{}} {
		informer, err := mgr.GetCache().GetInformer(ctx, kind)
		if err != nil {
			return err
		}
		informers = append(informers, informer)
	}
	address := o.settings.Endpoints.Probes
	if address == settings.Off {
		return nil
	}
	probes := o.health.Probes(func() error {
		for _, informer := range informers {
			if !informer.HasSynced() {
				return errors.New("the store has not been read yet")
			}
		}
		return nil
	})
	server := &http.Server{Addr: address, Handler: probes, ReadHeaderTimeout: 30 * time.Second}
	return mgr.Add(&manager.Server{Name: "probes", Server: server})
}

// checkFree exists to name the flag, which the manager's own error would not.
func checkFree(flag, address string) error {
	if address == settings.Off {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return listener.Close()
}

// checkCluster turns the usual mistakes into one clear error, where the cache would retry for ever.
func checkCluster(ctx context.Context, config *rest.Config, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cluster, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	for _, resource := range []string{"loadbalancerservices", "loadbalancers"} {
		request := cluster.RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String(), "namespaces", namespace, resource)
		switch err := request.Param("limit", "1").Do(ctx).Error(); {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("the cluster at %s lacks the CRD %s.%s: install it with `pacer crds | kubectl apply --server-side -f -`",
				config.Host, resource, v1alpha1.GroupVersion.Group)
		case err != nil:
			return fmt.Errorf("list %s in the cluster at %s: %w", resource, config.Host, err)
		}
	}
	return nil
}
