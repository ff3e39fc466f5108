package operator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/internal/settings"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=system,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=system,resources=leases,resourceNames=pacer,verbs=get;update

// leaseName is the same for every installation, so that two in one namespace cannot both write.
const leaseName = "pacer"

var errLeaseLost = errors.New("the lease was not renewed in time, so a standby may be about to lead")

// timedLease ends a leader's term by its own clock. client-go tells a leader that is cut off to stop only after it has
// tried to give the lease back, which can take until after a standby has begun to write.
type timedLease struct {
	resourcelock.Interface
	// term runs from when a renewal is sent. A standby counts from when it sees one, which is later.
	term time.Duration
	// end is called when a term runs out. The elector makes one call at a time, so the rest needs no lock.
	end   func()
	timer *time.Timer
	until time.Time
}

func newLease(config *rest.Config, s settings.Store, end func()) (*timedLease, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	holder := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, s.Namespace, leaseName, holder, config, s.RenewDeadline)
	if err != nil {
		return nil, fmt.Errorf("set up the election: %w", err)
	}
	return &timedLease{Interface: lock, term: s.LeaderTerm(), end: end}, nil
}

func (l *timedLease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(func() error { return l.Interface.Create(ctx, record) })
}

func (l *timedLease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(func() error { return l.Interface.Update(ctx, record) })
}

func (l *timedLease) write(send func() error) error {
	sent := time.Now()
	// Giving the lease back now would let a standby in while this process is still stopping.
	if l.timer != nil && !sent.Before(l.until) {
		return errLeaseLost
	}
	if err := send(); err != nil {
		return err
	}
	l.until = sent.Add(l.term)
	if l.timer == nil {
		l.timer = time.AfterFunc(time.Until(l.until), l.end)
	} else {
		l.timer.Reset(time.Until(l.until))
	}
	return nil
}

var leader = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "pacer_leader",
	Help: "1 while this process acts, with or without an election, and 0 on a standby, whose other values mean nothing.",
})

// reportLeading is started by the manager along with the controllers, so only once it leads.
func reportLeading(ctx context.Context) error {
	leader.Set(1)
	<-ctx.Done()
	leader.Set(0)
	return nil
}
