package deploy

import (
	"context"
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// SetPaused pauses or resumes a rollout.
func (c *Client) SetPaused(ctx context.Context, ro *v1alpha1.Rollout, paused bool) error {
	if setback := ro.Status.Setback; !paused && setback != nil && !setback.GoingBack && !setback.Unconfirmed() {
		return c.Request(ctx, ro, v1alpha1.ActionRetry) // It stands still, pause or no pause.
	}
	if err := c.setPaused(ctx, ro, paused); err != nil {
		return err
	}
	if !paused {
		c.Out.Line("rollout %s resumed", ro.Name)
		return c.follow(ctx, ro, ro, ro.Status.Setback != nil)
	}
	if err := c.await(ctx, ro, func() (bool, error) { return isObserved(ro), nil }); err != nil {
		return err
	}
	c.Out.Line("rollout %s paused", ro.Name)
	return c.Out.Err()
}

func (c *Client) setPaused(ctx context.Context, ro *v1alpha1.Rollout, paused bool) error {
	return c.Store.Edit(ctx, ro, func() error {
		ro.Spec.Paused = paused
		return nil
	})
}

// Request asks for one action and waits for the answer. A pause ends only if the action is accepted.
func (c *Client) Request(ctx context.Context, ro *v1alpha1.Rollout, action v1alpha1.RolloutAction) error {
	return c.ask(ctx, ro, v1alpha1.RolloutRequest{Action: action})
}

// Undo is Request for an undo to a revision in the history or, with 0, to the version before.
func (c *Client) Undo(ctx context.Context, ro *v1alpha1.Rollout, to int32) error {
	return c.ask(ctx, ro, v1alpha1.RolloutRequest{Action: v1alpha1.ActionUndo, To: to})
}

func (c *Client) ask(ctx context.Context, ro *v1alpha1.Rollout, request v1alpha1.RolloutRequest) error {
	err := c.Store.Edit(ctx, ro, func() error {
		if report := View(ro); ro.Status.RequestToken == "" || report.Reason == v1alpha1.ReasonRolloutsDisabled {
			return fmt.Errorf("the rollout %s takes no requests: %s", ro.Name, terminal.Escape(report.Message))
		}
		if request.To != 0 && len(ro.Status.History) == 0 { // An earlier pacer would ignore the number, and undo.
			return fmt.Errorf("the rollout %s has no history to go back in", ro.Name)
		}
		request.Token = ro.Status.RequestToken
		ro.Spec.Request = new(request)
		sign(ro)
		return nil
	})
	if err != nil {
		return err
	}
	err = c.await(ctx, ro, func() (bool, error) {
		answer := ro.Status.LastRequest
		switch {
		case answer != nil && answer.RolloutRequest == request && answer.Accepted:
			c.Out.Line("rollout %s: %s", ro.Name, answer.Message)
			return true, nil
		case answer != nil && answer.RolloutRequest == request:
			return false, fmt.Errorf("the rollout %s is unchanged: %s", ro.Name, terminal.Escape(answer.Message))
		case ro.Spec.Request == nil || *ro.Spec.Request != request:
			return false, fmt.Errorf("another request took the place of this one; see pacer rollout status %s", ro.Name)
		}
		return false, nil
	})
	if err == nil {
		err = c.setPaused(ctx, ro, false)
	}
	if err != nil {
		return err
	}
	return c.follow(ctx, ro, ro, ro.Status.Setback != nil)
}
