package operator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/app"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	firstSyncPoll = 250 * time.Millisecond
	// firstSyncRetry follows a failure, such as a try to open the ports.
	firstSyncRetry = 2 * time.Second
	// maxMissingPorts is how many ports a line of the log names.
	maxMissingPorts = 10
)

// firstSync follows one HAProxy until it has every service of the store.
type firstSync struct {
	driver    haproxy.Driver
	mgr       manager.Manager
	namespace string
	log       *zap.Logger
	// apps is nil if this process follows no Marathon.
	apps *app.FirstPass
}

// openPorts ends the driver's wait for a first sync. It returns nil when ctx ends, as a manager.Runnable must.
func (f firstSync) openPorts(ctx context.Context) error {
	if f.await(ctx, func(generations map[string]int64) (bool, error) { return f.driver.Open(ctx, generations) }) == nil {
		f.announce()
	}
	return nil
}

// announce gives the word on which people stop their old HAProxy, so it must not come while that one alone has a port.
func (f firstSync) announce() {
	if missing := f.driver.MissingPorts(); len(missing) > 0 {
		f.log.Warn("HAProxy could not open every port; do not stop an HAProxy that has them",
			zap.Strings("reasons", terminal.Shorten(missing, maxMissingPorts)))
		return
	}
	f.log.Info("HAProxy has every service, and its ports are open")
}

// await polls done with the stored services, once those stand for all of Marathon's apps.
func (f firstSync) await(ctx context.Context, done func(generations map[string]int64) (bool, error)) error {
	try := func() (bool, error) {
		if f.apps != nil {
			if stored, err := f.apps.Done(ctx); !stored {
				return false, err
			}
		}
		generations, err := f.generations(ctx)
		if err != nil {
			return false, err
		}
		return done(generations)
	}
	return wait.PollUntilContextCancel(ctx, firstSyncPoll, true, func(ctx context.Context) (bool, error) {
		ok, err := try()
		if err != nil && ctx.Err() == nil {
			f.log.Error("The first sync has not ended; will retry", zap.Error(err))
			_ = backoff.Sleep(ctx, firstSyncRetry) // The poll ends with ctx.
		}
		return ok && err == nil, nil
	})
}

// generations passes the cache by, which may lack the last objects. It reads only their metadata.
func (f firstSync) generations(ctx context.Context) (map[string]int64, error) {
	var services metav1.PartialObjectMetadataList
	services.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("LoadBalancerServiceList"))
	if err := f.mgr.GetAPIReader().List(ctx, &services, client.InNamespace(f.namespace)); err != nil {
		return nil, fmt.Errorf("list the services: %w", err)
	}
	generations := make(map[string]int64, len(services.Items))
	for i := range services.Items {
		generations[services.Items[i].Name] = services.Items[i].Generation
	}
	return generations, nil
}

func (m *FleetMember) steerHAProxy(mgr manager.Manager) error {
	err := addReloadSignal(mgr, m.driver, m.log)
	if !m.settings.HAProxy.SharesPorts() {
		return err
	}
	sync := firstSync{driver: m.driver, mgr: mgr, namespace: m.options.Namespace, log: m.log}
	return errors.Join(err, mgr.Add(manager.RunnableFunc(sync.openPorts)))
}

// addReloadSignal has SIGUSR1 reload HAProxy, as those who renew its certificates expect.
func addReloadSignal(mgr manager.Manager, driver haproxy.Driver, log *zap.Logger) error {
	return addSignal(mgr, syscall.SIGUSR1, "reloading HAProxy", driver.RequestReload, log)
}

// addSignal runs act for each signal. Those that arrive meanwhile share the next run.
func addSignal(mgr manager.Manager, sig os.Signal, doing string, act func(context.Context) error, log *zap.Logger) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, sig)
		defer signal.Stop(signals)
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-signals:
			}
			log.Info("Got a signal; "+doing, zap.Stringer("signal", sig))
			if err := act(ctx); err != nil && !errors.Is(err, context.Canceled) {
				log.Error("Failed in "+doing, zap.Error(err))
			}
		}
	}))
}
