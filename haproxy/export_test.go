package haproxy

import (
	"context"
	"net/netip"

	"github.com/pacer-lb/pacer/internal/balancer"
)

// StopStarted stops the HAProxy in a driver's directory, if there is one, whichever driver started it.
func StopStarted(d balancer.Driver) error {
	own := d.(*driver)
	return own.process.stop(context.Background(), own.client)
}

// Hurry shortens the driver's waits.
func Hurry(d balancer.Driver) {
	d.(*driver).limits.trialRetry = 0
}

// TryPort is the test that precedes a reload.
func TryPort(address netip.AddrPort) error { return new(driver).testBind(address) }
