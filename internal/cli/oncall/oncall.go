// Package oncall is what the person on call does to a running pacer. Each action edits a spec,
// so that it survives a restart, and then waits for the status that answers it.
package oncall

import (
	"context"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
)

type service = v1alpha1.LoadBalancerService

// Client acts on one installation.
type Client struct{ *session.Session }

// await does not wait, or even look, with no timeout.
func (c *Client) await(ctx context.Context, check session.Check) error {
	if c.Timeout <= 0 {
		return nil
	}
	return c.Confirm(ctx, check)
}

// readEstate fails if pacer has not run in the namespace.
func (c *Client) readEstate(ctx context.Context) (*find.Estate, error) {
	estate, err := find.Read(ctx, c.Store)
	if err == nil && len(estate.Balancers) == 0 {
		return nil, c.ErrNoDevice()
	}
	return estate, err
}

// servicesOf returns the services of the one app that query fits.
func (c *Client) servicesOf(ctx context.Context, query string) ([]*service, error) {
	estate, err := find.Read(ctx, c.Store)
	if err != nil {
		return nil, err
	}
	return find.OneApp(estate.Services, query)
}
