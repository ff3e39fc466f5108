// Package operator joins the store, the sources and the controllers into one running process.
package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/addresses"
	"github.com/pacer-lb/pacer/controllers/app"
	"github.com/pacer-lb/pacer/controllers/archive"
	"github.com/pacer-lb/pacer/controllers/device"
	"github.com/pacer-lb/pacer/controllers/endpoints"
	"github.com/pacer-lb/pacer/controllers/rollout"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/marathonwriter"
	"github.com/pacer-lb/pacer/internal/operator/health"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/version"
	"github.com/pacer-lb/pacer/sources/kubernetes"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// Operator is everything that can be built from the settings alone.
type Operator struct {
	settings *settings.Run
	log      *zap.Logger
	// cluster is nil for the embedded store.
	cluster *rest.Config
	// direct is set once the embedded store runs.
	direct *store.Direct
	// pods reads nothing until it is run.
	pods *kubernetes.Source
	// marathon is nil when only hand-written objects are served.
	marathon *marathon.Client
	drivers  []balancer.Driver
	audit    *audit.Log
	health   *health.Registry
	archiver *archive.Archiver
	// source is set once Marathon is followed, and firstPass too if HAProxy waits for a first sync.
	source    *marathon.Source
	firstPass *app.FirstPass
	// embedded is set once that store runs.
	embedded store.Embedded
	page     PageSetup
	// elected is closed once this process leads.
	elected <-chan struct{}
}

// New uses no network and starts nothing, so an error from it is a wrong setting.
func New(s *settings.Run, log *zap.Logger) (*Operator, error) {
	o := &Operator{settings: s, log: log, health: health.NewRegistry(zapr.NewLogger(log))}
	var err error
	if s.Store.Kind == settings.StoreKubernetes {
		if o.cluster, err = store.Cluster(s.Store.Kubeconfig, s.Store.Context); err != nil {
			return nil, err
		}
	}
	o.archiver = archive.New(s.Store.Namespace, o.cluster != nil)
	if o.pods, err = o.newKubernetesSource(); err != nil {
		return nil, err
	}
	if s.Marathon.Followed() {
		if o.marathon, err = marathon.NewClient(s.MarathonAuth.Config(s.Marathon.URLs...)); err != nil {
			return nil, err
		}
	}
	if err := s.SaveCertificates(); err != nil {
		return nil, err
	}
	if o.audit, err = audit.Open(s.Logging.AuditLog); err != nil {
		return nil, fmt.Errorf("--audit-log: %w", err)
	}
	if o.drivers, err = s.Drivers(o.audit); err != nil {
		return nil, errors.Join(err, o.audit.Close())
	}
	return o, nil
}

func (o *Operator) newKubernetesSource() (*kubernetes.Source, error) {
	s := o.settings
	if len(s.Kubernetes.Namespaces) == 0 {
		return kubernetes.New(nil, kubernetes.Options{})
	}
	config, err := s.EndpointsCluster()
	if err != nil {
		return nil, err
	}
	return kubernetes.New(config, kubernetes.Options{Namespaces: s.Kubernetes.Namespaces, Report: o.health.Watch("kubernetes")})
}

// Run works until ctx ends, which is not an error, or until the store or the lease is lost.
func (o *Operator) Run(ctx context.Context, startEmbedded store.StartFunc) error {
	o.log.Info("Starting", zap.String("version", version.String()), zap.String("store", o.settings.Store.Kind),
		zap.String("namespace", o.settings.Store.Namespace), zap.Bool("dryRun", o.settings.Changes.DryRun))
	err := o.prepareHost()
	switch {
	case err != nil:
	case o.cluster != nil:
		err = o.manage(ctx, o.cluster)
	default:
		err = o.runEmbedded(ctx, startEmbedded)
	}
	if ctx.Err() != nil {
		if errors.Is(err, context.Canceled) {
			err = nil
		}
		err = errors.Join(err, o.stopEarlierHAProxy(context.WithoutCancel(ctx)))
	}
	err = errors.Join(err, o.audit.Close())
	if ctx.Err() == nil {
		return err
	}
	if err != nil {
		o.log.Warn("Did not stop cleanly", zap.Error(err))
	}
	o.log.Info("Stopped")
	return nil
}

func (o *Operator) runEmbedded(ctx context.Context, start store.StartFunc) error {
	s := o.settings.Store
	opts := store.EmbeddedOptions{DataDir: s.DataDir, Namespace: s.Namespace, Log: o.log, Audit: o.audit, Deleting: o.archiver.Deleting}
	opts.SharedPorts = o.settings.HAProxy.Layout.SharedPorts()
	opts.Templates = o.settings.Labels.Templates
	opts.PageTakesTokens = o.settings.UI.TakesTokens()
	if s.Listen != settings.Off {
		opts.Listen, opts.Names = s.Listen, s.Names
	}
	embedded, err := start(ctx, opts)
	if err != nil {
		return err
	}
	o.embedded = embedded
	o.log.Info("The store is ready", zap.String("kubeconfig", store.KubeconfigPath(s.DataDir)))
	if opts.Listen != "" {
		o.log.Info("The store is open to other hosts", zap.String("address", opts.Listen))
	}

	o.direct = embedded.Direct()
	managing, stop := context.WithCancel(ctx)
	defer stop()
	managed := make(chan error, 1)
	go func() { managed <- o.manage(managing, embedded.Config()) }()
	select {
	case err = <-managed:
	case err = <-embedded.Failed():
		stop()
		err = errors.Join(fmt.Errorf("the store failed: %w", err), <-managed)
	}
	return errors.Join(err, embedded.Close())
}

func (o *Operator) manage(ctx context.Context, config *rest.Config) error {
	if o.cluster != nil {
		if err := checkCluster(ctx, config, o.settings.Store.Namespace); err != nil {
			return err
		}
	}
	term, endTerm := context.WithCancel(context.Background())
	defer endTerm()
	mgr, err := o.newManager(ctx, config, endTerm)
	if err != nil {
		return err
	}
	o.elected = mgr.Elected()
	if err := o.addControllers(ctx, mgr); err != nil {
		return err
	}
	if err := o.addPage(ctx, mgr); err != nil {
		return err
	}
	if err := runManager(ctx, term, mgr); !errors.Is(err, errPassDone) {
		return err
	}
	return nil
}

func (o *Operator) addControllers(ctx context.Context, mgr manager.Manager) error {
	s := o.settings
	if o.marathon == nil {
		o.log.Info("No Marathon is followed; only hand-written objects are served")
	} else if err := o.followMarathon(ctx, mgr); err != nil {
		return err
	}
	// Even if no namespace is allowed, so that a reference gets its refusal.
	if err := endpoints.Setup(ctx, mgr, o.pods, s.Store.Namespace); err != nil {
		return fmt.Errorf("set up the members from Kubernetes: %w", err)
	}
	for _, driver := range o.drivers {
		if proxy, ok := driver.(haproxy.Driver); ok {
			if err := o.steerHAProxy(mgr, proxy); err != nil {
				return err
			}
		}
		// After a reboot HAProxy must serve again, even if it is paused or Marathon is away.
		if resumer, ok := driver.(balancer.Resumer); ok && !s.Changes.DryRun {
			if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
				resume(ctx, resumer, o.log)
				return nil
			})); err != nil {
				return err
			}
		}
	}
	if err := addresses.Setup(mgr, o.drivers, addresses.Options{
		Namespace: s.Store.Namespace, Pools: s.Labels.Addresses.Pools(), ReuseDelay: s.Labels.Addresses.ReuseDelay,
		RetryInterval: s.Changes.VerifyInterval,
	}); err != nil {
		return err
	}
	if err := device.Setup(mgr, o.drivers, device.Options{
		Namespace: s.Store.Namespace, VerifyInterval: s.Changes.VerifyInterval, DryRun: s.Changes.DryRun,
		Events: o.cluster != nil, Threshold: s.Changes.Threshold, NoMarathon: o.marathon == nil,
	}); err != nil {
		return fmt.Errorf("set up the device reconciler: %w", err)
	}
	return nil
}

func (o *Operator) followMarathon(ctx context.Context, mgr manager.Manager) error {
	s := o.settings
	cluster := &app.Cluster{Store: mgr.GetClient(), Namespace: s.Store.Namespace, Guess: marathon.GuessID(o.marathon.Endpoints())}
	o.marathon.AdmitOnly(cluster.Admit)
	source := marathon.NewSource(o.marathon, marathon.NewResolver(marathon.ResolverOptions{}), marathon.SourceOptions{
		VerifyInterval: s.Changes.VerifyInterval, StreamTimeout: s.Marathon.StreamTimeout, Group: labels.Group,
		Poll: s.MarathonLB.Polls(),
	})
	o.source = source
	if s.AwaitsFirstSync() {
		o.firstPass = &app.FirstPass{}
	}
	if err := errors.Join(mgr.Add(source), addSignal(mgr, syscall.SIGHUP, "listing Marathon's apps", source.Relist, o.log)); err != nil {
		return err
	}
	var devices []string
	for _, driver := range o.drivers {
		devices = append(devices, driver.Facts().Name)
	}
	if err := app.Setup(mgr, source, app.Options{
		Namespace: s.Store.Namespace, Labels: s.Labels.Options(), RequireApproval: s.Changes.RequireApproval, Devices: devices,
		Threshold: s.Changes.Threshold, Rollouts: s.Rollouts.Enabled, FirstPass: o.firstPass, Polled: s.MarathonLB.Polls(),
	}); err != nil {
		return fmt.Errorf("set up the app reconciler: %w", err)
	}
	if err := objects.IndexServices(ctx, mgr.GetFieldIndexer()); err != nil {
		return fmt.Errorf("index the services: %w", err)
	}
	hosts, hostsErr := o.watchMaintenance(ctx, mgr, source)
	defaults, defaultsErr := o.watchDefaults(mgr)
	sizes, sizesErr := o.watchAutoscaler(mgr)
	notify, notifyErr := o.addNotifier(mgr)
	readings, readingsErr := o.watchPrometheus(ctx)
	if err := errors.Join(notifyErr, hostsErr, defaultsErr, sizesErr, readingsErr, o.watchAppFiles(mgr)); err != nil {
		return err
	}
	if err := rollout.Setup(ctx, mgr, source, marathonwriter.Writer{Client: o.marathon}, rollout.Options{
		Namespace: s.Store.Namespace, Enabled: s.Rollouts.Enabled, Audit: o.audit, Notify: notify,
		Watchers: slices.Concat(hosts, defaults, sizes, readings),
		Options: strategy.Options{
			Labels: s.Labels.Options(), Prefixes: s.Rollouts.Prefixes, DryRun: s.Changes.DryRun, Prometheus: s.Prometheus.Given(),
		},
	}); err != nil {
		return fmt.Errorf("set up the rollout reconciler: %w", err)
	}
	return nil
}
