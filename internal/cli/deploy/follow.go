// Package deploy starts, steers and watches Rollouts from the command line.
package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// Client acts on the Rollouts of one installation.
type Client struct{ *session.Session }

// Find returns the Rollout with this name or app id.
func (c *Client) Find(ctx context.Context, query string) (*v1alpha1.Rollout, error) {
	all, err := find.Rollouts(ctx, c.Store)
	if err != nil {
		return nil, err
	}
	return find.Rollout(all, query)
}

// Show prints where a rollout stands or, with Wait, follows it. One that has stopped short is an error.
func (c *Client) Show(ctx context.Context, ro *v1alpha1.Rollout) error {
	if c.Wait {
		return c.follow(ctx, ro, ro, false)
	}
	report := View(ro)
	report.Print(c.Out)
	Advise(ro).print(c.Out)
	return errors.Join(report.Failure(), c.Out.Err())
}

// await keeps ro up to date until look is done.
func (c *Client) await(ctx context.Context, ro *v1alpha1.Rollout, look func() (done bool, err error)) error {
	if done, err := look(); done || err != nil {
		return err
	}
	pending, err := c.Await(ctx, func() (string, error) {
		var now v1alpha1.Rollout
		switch err := c.Store.Fetch(ctx, ro.Name, &now); {
		case session.IsGone(err), err == nil && now.UID != ro.UID:
			return "", session.Fail("the rollout %s was deleted; its apps stay as they are", ro.Name)
		case err != nil:
			return "", err
		}
		*ro = now
		if done, err := look(); err != nil {
			return "", session.Fail("%w", err)
		} else if done {
			return "", nil
		}
		return cmp.Or(View(ro).Message, "it has not finished"), nil
	})
	if pending != "" {
		return fmt.Errorf("%w, but the rollout %s is not called off: %s", err, ro.Name, pending)
	}
	return err
}

func isObserved(ro *v1alpha1.Rollout) bool { return ro.Status.ObservedGeneration >= ro.Generation }

// follow waits for the spec that asked has at the call to run. With allowRollback, an earlier version that was asked for will do.
func (c *Client) follow(ctx context.Context, ro, asked *v1alpha1.Rollout, allowRollback bool) error {
	wanted := hashOf(asked, nil)
	method := asked.Spec.Method
	screen := &screen{out: c.Out}
	err := c.await(ctx, ro, func() (bool, error) {
		if hashOf(ro, nil) != wanted || (ro.Spec.Method == v1alpha1.MethodDown && method != v1alpha1.MethodDown) {
			return false, fmt.Errorf("someone gave the rollout %s another spec before this one had finished", ro.Name)
		}
		if !isObserved(ro) {
			return false, nil
		}
		report := View(ro)
		if c.Wait {
			screen.show(report)
		}
		done, err := report.outcome(allowRollback)
		if err != nil && c.Wait {
			Advise(ro).print(c.Out)
		}
		return done || !c.Wait, err
	})
	if err == nil && !c.Wait {
		c.Out.Line("%s", View(ro).line())
	}
	return errors.Join(err, c.Out.Err())
}

func hashOf(ro *v1alpha1.Rollout, defaults *v1alpha1.DefaultsStatus) string {
	if definition, err := strategy.SpecOf(ro, defaults); err == nil {
		return definition.Hash
	}
	return ""
}
