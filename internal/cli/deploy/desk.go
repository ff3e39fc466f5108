// Package deploy starts, steers and watches Rollouts from the command line.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const pollInterval = 250 * time.Millisecond

// ErrTimeout is the cause to give a context that bounds the waiting.
var ErrTimeout = errors.New("timed out")

// Desk acts on the Rollouts of one installation.
type Desk struct {
	Store *objects.Client
	// Reconnect finds the store again, which may have moved when pacer restarted.
	Reconnect func() (*objects.Client, error)
	// Out gets what happened, and Notes what else is worth knowing.
	Out, Notes *terminal.Printer
	// Wait follows a rollout to its end. Otherwise pacer need only have seen the change.
	Wait bool
}

// poll keeps ro up to date until look is done. A rollout outlives a restart of pacer, and so does this.
func (d *Desk) poll(ctx context.Context, ro *v1alpha1.Rollout, look func() (done bool, err error)) error {
	var away error
	for {
		if done, err := look(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			state := View(ro).Message
			if away != nil {
				state = "the store does not answer: " + away.Error()
			}
			return fmt.Errorf("%w, but the rollout %s is not called off: %s", context.Cause(ctx), ro.Name, terminal.Escape(state))
		case <-time.After(pollInterval):
		}
		var now v1alpha1.Rollout
		switch err := d.Store.Fetch(ctx, ro.Name, &now); {
		case err == nil && now.UID == ro.UID:
			*ro, away = now, nil
		case err == nil, isGone(err):
			return fmt.Errorf("the rollout %s was deleted; its apps stay as they are", ro.Name)
		case apierrors.IsForbidden(err):
			return err
		case ctx.Err() == nil:
			if away == nil {
				d.Out.Keep()
				d.Notes.Line("note: still trying to read the rollout: %v", err)
			}
			away = err
			if store, err := d.Reconnect(); err == nil {
				d.Store = store
			}
		}
	}
}

// isGone tells the store's word on an object from the 404 of a store that is still starting.
func isGone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

func seen(ro *v1alpha1.Rollout) bool { return ro.Status.ObservedGeneration >= ro.Generation }

// Follow waits for the rollout's present spec to run. With back, an earlier version that was asked for will do.
func (d *Desk) Follow(ctx context.Context, ro *v1alpha1.Rollout, back bool) error {
	return d.follow(ctx, ro, ro, back)
}

// follow waits for the spec that asked has at the call.
func (d *Desk) follow(ctx context.Context, ro, asked *v1alpha1.Rollout, back bool) error {
	wanted, method := hashOf(asked, nil), asked.Spec.Method
	screen := &screen{out: d.Out}
	err := d.poll(ctx, ro, func() (bool, error) {
		if hashOf(ro, nil) != wanted || (ro.Spec.Method == v1alpha1.MethodDown && method != v1alpha1.MethodDown) {
			return false, fmt.Errorf("someone gave the rollout %s another spec before this one had finished", ro.Name)
		}
		if !seen(ro) {
			return false, nil
		}
		report := View(ro)
		if d.Wait {
			screen.show(report)
		}
		done, err := report.outcome(back)
		return done || !d.Wait, err
	})
	if err == nil && !d.Wait {
		d.Out.Line("%s", View(ro).line())
	}
	return errors.Join(err, d.Out.Err())
}

func hashOf(ro *v1alpha1.Rollout, defaults *v1alpha1.DefaultsStatus) string {
	if definition, err := strategy.SpecOf(ro, defaults); err == nil {
		return definition.Hash
	}
	return ""
}
