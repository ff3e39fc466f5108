package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	publishPeriod = time.Second
	maxUnclaimed  = 50
)

// keepPublished keeps the LoadBalancer's status true. A pass that finds nothing new writes nothing.
// It fails only if another device has taken the name.
func (l *loop) keepPublished(ctx context.Context) error {
	failing := false
	var lastSurvey time.Time
	for pause(ctx, publishPeriod, l.changed) {
		err := progress.Do(ctx, l.name+"/status", "", func(ctx context.Context) error {
			l.judgeDeletions(ctx)
			// A survey costs the size of the device, so a stream of new services shares one.
			if time.Since(lastSurvey) >= publishPeriod/2 && l.takeSurvey() {
				lastSurvey = time.Now()
			}
			return l.publish(ctx)
		})
		if errors.Is(err, errNameTaken) {
			return err
		}
		if err != nil && ctx.Err() == nil {
			countError(l.name, "store")
			if !failing {
				l.log.Error(err, "Cannot write the LoadBalancer's status; will retry")
			}
		}
		failing = err != nil
	}
	return nil
}

func (l *loop) takeSurvey() (taken bool) {
	l.mu.Lock()
	needed := l.health.verified && !l.surveyed
	l.surveyed = l.surveyed || needed
	l.mu.Unlock()
	if !needed {
		return false
	}
	survey := l.driver.Survey()
	perOrigin := map[string]int{}
	orphans.WithLabelValues(l.name).Set(float64(len(survey.Orphans)))
	survey.Orphans = slices.DeleteFunc(survey.Orphans, func(orphan v1alpha1.Orphan) bool {
		perOrigin[orphan.Origin]++
		return perOrigin[orphan.Origin] > v1alpha1.MaxListedOrphans
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.survey = &survey
	return true
}

// publish writes this loop's part of the LoadBalancer, which it creates if need be.
func (l *loop) publish(ctx context.Context) error {
	lb := &v1alpha1.LoadBalancer{}
	err := l.store.Fetch(ctx, l.name, lb)
	if apierrors.IsNotFound(err) {
		lb = l.newBalancer()
		err = l.store.Create(ctx, lb)
		if apierrors.IsAlreadyExists(err) {
			key := client.ObjectKeyFromObject(lb)
			lb = &v1alpha1.LoadBalancer{} // Decoding would keep the labels that were asked for.
			err = l.store.Live().Get(ctx, key, lb)
		}
	}
	if err != nil {
		return fmt.Errorf("read or create the LoadBalancer %s: %w", l.name, err)
	}
	state := l.state()
	store, err := l.followStore(ctx, lb, state)
	if err != nil {
		return err
	}
	return l.store.EditStatus(ctx, lb, func() error {
		if err := l.checkOwn(lb); err != nil || lb.UID != store.balancer {
			return err
		}
		before := lb.Status.DeepCopy()
		lb.Status.Store = cmp.Or(lb.Status.Store, store.crd)
		l.inheritance.show(lb)
		l.fill(lb, state)
		if l.Fleet {
			beat(&lb.Status, time.Now())
		}
		if state.verified && !equality.Semantic.DeepEqual(before, &lb.Status) {
			lb.Status.LastVerify = &metav1.Time{Time: state.lastVerify}
		}
		return nil
	})
}

func (l *loop) newBalancer() *v1alpha1.LoadBalancer {
	// Deleting the object does not lift a pause.
	lb := &v1alpha1.LoadBalancer{Spec: v1alpha1.LoadBalancerSpec{Paused: l.state().paused}}
	lb.Name, lb.Namespace = l.name, l.Namespace
	if l.Fleet {
		lb.Labels = map[string]string{v1alpha1.FleetLabel: "true"}
		lb.Annotations = map[string]string{v1alpha1.FleetIDAnnotation: l.FleetID}
	}
	return lb
}

// identity is the part of a status that says which services the device takes.
func (l *loop) identity() *v1alpha1.LoadBalancerStatus {
	facts := l.driver.Facts()
	return &v1alpha1.LoadBalancerStatus{Driver: facts.Driver, Partitions: facts.Partitions, Groups: facts.Groups}
}

// describes reports whether a stored status already says which services the device takes.
func describes(status *v1alpha1.LoadBalancerStatus, facts balancer.Facts) bool {
	return status.Driver == facts.Driver && slices.Equal(status.Partitions, facts.Partitions) && slices.Equal(status.Groups, facts.Groups)
}

// fill leaves what an earlier run found in place until this one knows better, so that a restart changes nothing.
func (l *loop) fill(lb *v1alpha1.LoadBalancer, state state) {
	status := &lb.Status
	facts := l.driver.Facts()
	status.Driver, status.Endpoint = facts.Driver, facts.Endpoint
	status.Partitions, status.Groups, status.OrderByWeight = facts.Partitions, facts.Groups, facts.OrderByWeight
	status.ObservedGeneration = lb.Generation
	if state.verified || status.Role == "" || facts.Role == "" {
		status.Role = facts.Role
	}
	if state.verified {
		status.Version = facts.Version
		status.Unsaved = facts.Unsaved
		status.Pending = state.pending
		holds.Show(status, v1alpha1.HoldDeleted, l.deletions.hold())
		l.mu.Lock()
		status.Drift = l.drift.current(time.Now())
		if survey := l.survey; survey != nil {
			status.Orphans = slices.Clone(survey.Orphans)
			status.UnclaimedCount = int32(len(survey.Unclaimed))
			status.Unclaimed = slices.Clone(survey.Unclaimed[:min(len(survey.Unclaimed), maxUnclaimed)])
		}
		l.mu.Unlock()
	}
	if l.NoMarathon {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionMarathonFresh)
		holds.Show(status, v1alpha1.HoldMarathon, nil)
	}
	known := state.verified || state.down != nil
	if known {
		status.Reachable = state.down == nil
	}
	if known || lb.Silent() || meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady) == nil {
		ready := readiness(state, facts)
		ready.Type = v1alpha1.ConditionReady
		ready.ObservedGeneration = lb.Generation
		meta.SetStatusCondition(&status.Conditions, ready)
	}
	summary.Balancer(lb)
}

func readiness(state state, facts balancer.Facts) metav1.Condition {
	condition := func(status metav1.ConditionStatus, reason, message string) metav1.Condition {
		return metav1.Condition{Status: status, Reason: reason, Message: message}
	}
	switch {
	case state.down != nil:
		return condition(metav1.ConditionFalse, reasonOf(state.down), state.down.Error())
	case !state.verified:
		return condition(metav1.ConditionUnknown, v1alpha1.ReasonProgressing, "reading the device")
	case len(facts.Problems) > 0:
		return condition(metav1.ConditionFalse, v1alpha1.ReasonMisconfigured, strings.Join(facts.Problems, "; "))
	case state.unread != nil:
		return condition(metav1.ConditionFalse, v1alpha1.ReasonProgressing,
			"changes go on, but the device cannot be verified: "+state.unread.Error())
	case state.dryRun:
		return condition(metav1.ConditionTrue, v1alpha1.ReasonDryRun,
			"dry run: at the last verify, "+terminal.Count(state.pending, "service")+" would have changed")
	case state.paused:
		return condition(metav1.ConditionFalse, v1alpha1.ReasonPaused, "nothing is written until pacer resume")
	}
	return condition(metav1.ConditionTrue, v1alpha1.ReasonVerified, "the device answers and has been verified")
}
