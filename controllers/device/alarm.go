package device

import (
	"context"

	"github.com/pacer-lb/pacer/internal/balancer"
)

// followAlarms shows a failure at once, although the other loops may be waiting for the device or be paused.
func (l *loop) followAlarms(ctx context.Context) {
	driver, ok := l.driver.(balancer.Alarmer)
	if !ok {
		return
	}
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-driver.Alarms():
			l.setDown(ctx, err)
			l.alarmed.Store(true)
			wake(l.probe)
		}
	}
}
