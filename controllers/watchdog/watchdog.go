// Package watchdog shows the loops that are stuck in a metric, in the log and on the LoadBalancers.
package watchdog

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	period     = 5 * time.Second
	maxMessage = 2000
)

var stuckSeconds = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "pacer_loop_stuck_seconds",
	Help: "How long a loop has had work and made no progress with it, or 0 if that is under a minute.",
}, []string{"loop"})

// Options configure the watchdog.
type Options struct {
	Namespace string
	Tracker   *progress.Tracker
	// Member is the device of a member of the fleet, which writes to no other LoadBalancer. It is empty for the central pacer.
	Member string
}

type watchdog struct {
	Options
	store *objects.Client
	log   logr.Logger
	// stuck is by loop. Only measure uses it.
	stuck map[string]bool
}

// Setup adds the watchdog to mgr.
func Setup(mgr manager.Manager, opts Options) error {
	w := &watchdog{
		Options: opts, log: mgr.GetLogger().WithName("watchdog"), stuck: map[string]bool{},
		store: objects.New(mgr.GetClient(), mgr.GetAPIReader(), opts.Namespace, "pacer-watchdog"),
	}
	// The two run apart, as the store may be what hangs.
	return errors.Join(mgr.Add(repeated(w.measure)), mgr.Add(repeated(w.publish)))
}

func repeated(step func(context.Context)) manager.RunnableFunc {
	return func(ctx context.Context) error {
		wait.UntilWithContext(ctx, step, period)
		return nil
	}
}

func (w *watchdog) measure(context.Context) {
	for _, loop := range w.Tracker.Loops() {
		var seconds float64
		if loop.Stuck() {
			seconds = time.Since(loop.Since).Seconds()
		}
		stuckSeconds.WithLabelValues(loop.Name).Set(seconds)
		if loop.Stuck() && !w.stuck[loop.Name] {
			w.log.Error(errors.New(loop.String()), "A loop is stuck", "loop", loop.Name)
		} else if !loop.Stuck() && w.stuck[loop.Name] {
			w.log.Info("A loop is making progress again", "loop", loop.Name)
		}
		w.stuck[loop.Name] = loop.Stuck()
	}
}

func (w *watchdog) publish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*period)
	defer cancel()
	if err := w.store.EditBalancers(ctx, w.show); err != nil { // The loops that need the store say so themselves.
		w.log.V(1).Info("Cannot show the state of the loops on the LoadBalancers", "error", err.Error())
	}
}

func (w *watchdog) show(lb *v1alpha1.LoadBalancer) {
	kind := v1alpha1.ConditionStuck
	if w.Member != "" {
		kind = v1alpha1.ConditionMemberStuck
	}
	switch stuck := w.Tracker.Err(); {
	case w.Member != "" && w.Member != lb.Name:
	case stuck == nil:
		meta.RemoveStatusCondition(&lb.Status.Conditions, kind)
	default:
		meta.SetStatusCondition(&lb.Status.Conditions, metav1.Condition{
			Type: kind, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonNoProgress,
			Message: terminal.Clip(terminal.Escape(stuck.Error()), maxMessage),
		})
	}
}
