package appfiles

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	maxShown   = 10
	maxMessage = 500
)

var (
	problemsGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "pacer_app_file_problems",
		Help: "Problems in the tree of app files.",
	}, []string{"level"})
	appsGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "pacer_app_file_apps",
		Help: "Apps that the app files define, that have left them, and that are being removed.",
	}, []string{"state"})
)

// report shows the pass in the log, the metrics, the probes and the LoadBalancers.
func (p *pass) report(ctx context.Context) {
	reason, failure := "Unreadable", p.unread
	if failure != nil {
		problemsGauge.WithLabelValues("error").Set(1)
	} else {
		reason, failure = "InvalidFile", p.count(ctx)
	}
	condition := &metav1.Condition{Status: metav1.ConditionTrue, Reason: "Valid", Message: "no app file has an error"}
	if failure != nil {
		condition = &metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: failure.Error()}
	}
	condition.Type = v1alpha1.ConditionAppFilesValid
	p.check(publish(ctx, p.store, condition, p.absent.hold))
	if failure == nil && len(p.errs) > 0 {
		failure = p.errs[0]
	}
	if ctx.Err() == nil {
		p.Report(failure)
	}
}

// count logs each problem once, and sums up the errors.
func (p *pass) count(ctx context.Context) error {
	var failures []string
	warnings := 0
	seen := map[string]bool{}
	for _, problem := range slices.Concat(p.problems, p.tree.Problems) {
		line := clip(problem.String())
		if problem.Level == appfile.Quiet || seen[line] {
			continue
		}
		message := "An app file has an error; its Rollouts stay as they are"
		seen[line] = true
		if problem.Level == appfile.Error {
			failures = append(failures, line)
		} else {
			warnings++
			message = "An app file has a warning"
		}
		if !p.logged[line] {
			log.FromContext(ctx).Info(message, "problem", line)
		}
	}
	p.logged = seen
	problemsGauge.WithLabelValues("error").Set(float64(len(failures)))
	problemsGauge.WithLabelValues("warning").Set(float64(warnings))
	appsGauge.WithLabelValues("defined").Set(float64(len(p.tree.Apps)))
	appsGauge.WithLabelValues("missing").Set(float64(p.missing))
	appsGauge.WithLabelValues("pruning").Set(float64(p.pruning))

	slices.Sort(failures)
	if len(failures) == 0 {
		return nil
	}
	return errors.New(strings.Join(terminal.Shorten(failures, maxShown), " | "))
}

func clip(message string) string { return terminal.Escape(terminal.Clip(message, maxMessage)) }

// publish puts the condition and the hold on every LoadBalancer. Nil clears either.
func publish(ctx context.Context, store *objects.Client, condition *metav1.Condition, hold *v1alpha1.Hold) error {
	return store.EditBalancers(ctx, func(lb *v1alpha1.LoadBalancer) {
		shown := meta.FindStatusCondition(lb.Status.Conditions, v1alpha1.ConditionAppFilesValid)
		if condition == nil && shown == nil && lb.Status.Hold(v1alpha1.HoldAppFiles) == nil {
			return
		}
		if condition == nil {
			meta.RemoveStatusCondition(&lb.Status.Conditions, v1alpha1.ConditionAppFilesValid)
		} else {
			meta.SetStatusCondition(&lb.Status.Conditions, *condition)
		}
		holds.Show(&lb.Status, v1alpha1.HoldAppFiles, hold.DeepCopy())
		summary.Balancer(lb)
	})
}
