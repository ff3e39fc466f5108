package haproxy

import "context"

// Resume implements balancer.Resumer.
func (d *driver) Resume(ctx context.Context) (resumed bool, err error) {
	if err := d.Verify(ctx); err != nil {
		return false, err
	}
	d.saving.Lock()
	resumed = d.saved != nil
	d.saving.Unlock()
	if !resumed && !d.isRunning() {
		return false, nil
	}
	return resumed, d.write(ctx, func() error { return d.ensureRunning(ctx) })
}
