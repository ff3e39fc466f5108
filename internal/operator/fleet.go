package operator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"go.uber.org/zap"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/device"
	"github.com/pacer-lb/pacer/controllers/watchdog"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/version"
)

const leaveTimeout = 5 * time.Second

// FleetMember is the device loop alone, beside one HAProxy of a fleet.
type FleetMember struct {
	settings *settings.FleetMember
	log      *zap.Logger
	config   *rest.Config
	options  device.Options
	driver   haproxy.Driver
	audit    *audit.Log

	// serving says that HAProxy has been given its services. It is never unset.
	serving atomic.Bool
	// newcomer says that no drain counts this member yet, so what it last served may be stale.
	newcomer bool
}

// NewFleetMember uses no network and starts nothing, so an error from it is a wrong setting.
func NewFleetMember(s *settings.FleetMember, log *zap.Logger) (*FleetMember, error) {
	config, namespace, err := store.Join(s.Kubeconfig, s.Context)
	if err != nil {
		return nil, err
	}
	m := &FleetMember{settings: s, log: log, config: config, options: device.Options{
		Namespace: cmp.Or(s.Namespace, namespace), VerifyInterval: s.Changes.VerifyInterval, Threshold: s.Changes.Threshold, Fleet: true,
	}}
	if m.audit, err = audit.Open(s.Logging.AuditLog); err != nil {
		return nil, fmt.Errorf("--audit-log: %w", err)
	}
	driver, err := haproxy.New(s.HAProxy.Config(s.Groups, s.DataDir, s.Changes, m.audit))
	if err != nil {
		return nil, errors.Join(err, m.audit.Close())
	}
	m.driver = driver.(haproxy.Driver)
	return m, nil
}

// Run works until ctx ends, which is not an error, or until another device turns out to have its name.
func (m *FleetMember) Run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(err, m.audit.Close()) }()
	m.log.Info("Starting a member of the fleet", zap.String("version", version.String()), zap.String("device", m.settings.HAProxy.Name),
		zap.String("store", m.config.Host), zap.String("namespace", m.options.Namespace))
	lock, err := m.identify()
	if err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	mgr, err := m.newManager()
	if err != nil {
		return err
	}

	running, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() {
		if attached, resumed := resume(running, m.driver, m.log); attached {
			m.serving.CompareAndSwap(false, resumed && !m.newcomer)
		}
	})
	background.Go(func() {
		if err := checkCluster(running, m.config, m.options.Namespace); err != nil && running.Err() == nil {
			m.log.Warn("Cannot use the store yet; HAProxy serves what it last had", zap.Error(err))
		}
	})
	err = mgr.Start(running)
	stop()
	background.Wait()
	m.close(context.WithoutCancel(ctx))
	if ctx.Err() == nil {
		return err
	}
	m.log.Info("Stopped")
	return nil
}

// identify locks the data directory and reads the id that tells this member from another of its name.
func (m *FleetMember) identify() (*flock.Flock, error) {
	dir := m.settings.DataDir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// The embedded store locks the same file.
	lock := flock.New(store.LockPath(dir), flock.SetPermissions(0o600))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("%s is in use by another pacer: stop that one, or give this one its own", dir))
	}
	path := m.idFile()
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(id) == 0) {
		id = []byte(rand.Text() + "\n")
		m.newcomer = true
		err = renameio.WriteFile(path, id, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	m.options.FleetID, m.options.Newcomer = strings.TrimSpace(string(id)), m.newcomer
	return lock, nil
}

func (m *FleetMember) idFile() string { return filepath.Join(m.settings.DataDir, "fleet-id") }

// knownKinds stands in for discovery, so that a member starts while the store is away.
func knownKinds() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	// A cache that is limited to a namespace looks up the lists too.
	for _, kind := range []string{"LoadBalancerService", "LoadBalancerServiceList", "LoadBalancer", "LoadBalancerList"} {
		mapper.Add(v1alpha1.GroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	mapper.Add(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), meta.RESTScopeRoot)
	return mapper
}

func (m *FleetMember) newManager() (manager.Manager, error) {
	options, err := managerOptions(m.options.Namespace, m.settings.Endpoints, m.log)
	if err != nil {
		return nil, err
	}
	options.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return knownKinds(), nil }
	loops := trackLoops(&options)
	mgr, err := manager.New(m.config, options)
	if err != nil {
		return nil, err
	}
	// No informer is asked for yet: a manager cannot be stopped while it waits for one, and the store may be away.
	return mgr, errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("haproxy", func(r *http.Request) error { return m.ready(r.Context(), mgr.GetClient()) }),
		watchdog.Setup(mgr, watchdog.Options{Namespace: m.options.Namespace, Tracker: loops, Member: m.settings.HAProxy.Name}),
		m.steerHAProxy(mgr),
		device.Setup(mgr, []balancer.Driver{m.driver}, m.options))
}

// ready decides whether traffic is sent here. A new member must first have tried every service; after that the store has no say.
func (m *FleetMember) ready(ctx context.Context, cached client.Reader) error {
	if !m.serving.Load() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		var lb v1alpha1.LoadBalancer
		var services v1alpha1.LoadBalancerServiceList
		if err := errors.Join(
			cached.Get(ctx, client.ObjectKey{Namespace: m.options.Namespace, Name: m.settings.HAProxy.Name}, &lb),
			cached.List(ctx, &services, client.UnsafeDisableDeepCopy),
		); err != nil {
			return err
		}
		if !lb.Status.Reachable || lb.Annotations[v1alpha1.FleetIDAnnotation] != m.options.FleetID {
			return errors.New("this member has not joined yet")
		}
		for i := range services.Items {
			svc := &services.Items[i]
			if lb.Status.Serves(svc.Spec.Settings()) && svc.Status.Device(lb.Name) == nil {
				return fmt.Errorf("%s is not applied yet", svc.Name)
			}
		}
		m.serving.Store(true)
	}
	return m.driver.Probe(ctx)
}

// close leaves the fleet only once HAProxy has stopped: one that goes on routing must go on counting.
func (m *FleetMember) close(ctx context.Context) {
	name := m.settings.HAProxy.Name
	err := m.driver.Close(ctx, true)
	if err == nil && !m.settings.HAProxy.StopOnExit {
		m.log.Info("HAProxy is left running, so this member still counts", zap.String("device", name))
		return
	}
	if err == nil {
		err = m.leave(ctx)
	}
	if err != nil {
		m.log.Warn("Did not leave the fleet; services wait for this member until it returns or you run pacer forget",
			zap.String("device", name), zap.Error(err))
		return
	}
	m.log.Info("HAProxy is stopped, and this member has left the fleet", zap.String("device", name))
}

func (m *FleetMember) leave(ctx context.Context) error {
	if err := m.driver.StopEarlier(ctx); err != nil {
		return fmt.Errorf("stop the HAProxy of an earlier run: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	live, err := client.New(m.config, client.Options{Scheme: scheme, Mapper: knownKinds()})
	if err != nil {
		return err
	}
	if err := device.Leave(ctx, live, m.settings.HAProxy.Name, m.options); err != nil {
		return err
	}
	return os.Remove(m.idFile())
}
