package haproxy

import "context"

// Resume implements balancer.Resumer.
func (d *driver) Resume(ctx context.Context) (resumed bool, err error) {
	// Verify needs HAProxy to answer, which the watchdog may first have to see to.
	err = d.write(ctx, func() error {
		if _, err := d.loadRecord(); err != nil {
			return err
		}
		d.saving.Lock()
		resumed = d.saved != nil
		d.saving.Unlock()
		if resumed {
			d.startWatchdog()
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	if err := d.Verify(ctx); err != nil {
		return false, err
	}
	if !resumed && !d.isRunning() {
		return false, nil
	}
	return resumed, d.write(ctx, func() error { return d.ensureRunning(ctx) })
}
