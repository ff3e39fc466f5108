package haproxy

import (
	"context"

	"github.com/pacer-lb/pacer/internal/balancer"
)

// StopStarted stops the HAProxy in a driver's directory, if there is one, whichever driver started it.
func StopStarted(d balancer.Driver) error {
	own := d.(*driver)
	return own.process.stop(context.Background(), own.client)
}
