package bigip

import (
	"context"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// passHang lets members come and go while another service's request hangs. All else waits, and says so.
// The device may be holding every write, so a service says why it waits before it tries one.
func (d *driver) passHang(ctx context.Context, name, why string, hang error) balancer.Report {
	d.mu.Lock()
	j := &job{driver: d, want: d.claims.wants[name], why: why, onDetour: true}
	if j.want == nil || d.model == nil {
		d.mu.Unlock()
		return balancer.Report{}
	}
	explained := j.turnedAway
	j.turnedAway, j.connections = true, nil
	d.mu.Unlock()

	var err error
	if explained && d.detour.take(ctx, "the service "+name) == nil {
		err = j.runIndependent(ctx)
		d.detour.release()
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.planner(j.want).make()
	report := p.report()
	report.Made = j.made
	_, stale := d.stale[name]
	switch {
	case err != nil && !icontrol.Refused(err):
		report.Err = classify(err)
	case len(report.Pending) > 0 || stale:
		report.Err, report.Blocked = balancer.Refuse(v1alpha1.ReasonProgressing, "%v", hang), true
	}
	return report
}

// runIndependent runs the first steps of the plan, as far as they rest on nothing that the hanging write may change.
func (j *job) runIndependent(ctx context.Context) error {
	j.mu.Lock()
	p := j.planner(j.want).make()
	_, stale := j.stale[j.Name]
	j.mu.Unlock()
	if stale || p.leaving || p.forced || j.receivesSync() {
		return nil
	}
	steps, guarded := p.steps[memberPhase], j.Guarded()
	for i, s := range steps {
		if !s.removes() && (!s.adds() || guarded) {
			break
		}
		if err := j.write(ctx, s); err != nil {
			return err
		}
		j.noteRefill(steps[i+1:])
	}
	return nil
}

// answered notes that the job does not hang.
func (j *job) answered() {
	if j.onDetour {
		j.detour.answered()
	} else {
		j.writer.answered()
	}
}
