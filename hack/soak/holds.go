package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
)

func (r *site) acceptNewStore(ctx context.Context) error {
	if r.counts.wipes == 0 {
		return nil
	}
	// A new store follows whichever cluster answers first.
	follow := func() error { return r.must("follow", frameworkID) }
	if err := harness.Poll(ctx, "pacer to follow the right Marathon", follow); err != nil {
		return err
	}
	return r.must("accept")
}

// nothingHeld fails while removals are held, and plays the person who looks into it.
func (r *site) nothingHeld(ctx context.Context, lb *v1alpha1.LoadBalancer) error {
	hold := lb.Status.Hold(v1alpha1.HoldMarathon)
	if hold == nil {
		return nil
	}
	return errors.Join(fmt.Errorf("removals are held: %+v", *hold), r.releaseHold(ctx, lb, hold))
}

// releaseHold lets a hold go once it has outlasted two true listings. If it covers anything that is wanted, the scenario sees the loss.
func (r *site) releaseHold(ctx context.Context, lb *v1alpha1.LoadBalancer, hold *v1alpha1.Hold) error {
	listings := 0
	for _, req := range r.Marathon.Requests() {
		if strings.HasSuffix(req.Path, "/v2/apps") {
			listings++
		}
	}
	if _, seen := r.holdSeenAt[hold.ID]; !seen {
		r.holdSeenAt[hold.ID] = listings
	}
	if listings < r.holdSeenAt[hold.ID]+2 || slices.Contains(lb.Spec.Release, hold.ID) {
		return nil
	}
	lb.Spec.Release = []string{hold.ID}
	if err := r.Pacer.Client().Update(ctx, lb); err != nil {
		return err
	}
	r.counts.releases++
	r.log("release the hold on %v", hold.Examples)
	return nil
}
