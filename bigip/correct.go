package bigip

import (
	"context"
	"reflect"

	"github.com/pacer-lb/pacer/internal/balancer"
)

// maxCorrectionRounds is more than the stages of the longest correction, which goes by way of a stand-in.
const maxCorrectionRounds = 10

// runPlan runs a plan, and then takes a correction of monitors as far as the device's verdicts allow.
func (j *job) runPlan(ctx context.Context, p *planner) error {
	err := j.runPhases(ctx, p, phases)
	var last []balancer.Change
	for round := 0; err == nil && j.correcting && round < maxCorrectionRounds; round++ {
		if err := j.reread(ctx, j.plan().correction.watched, nil); err != nil {
			return err
		}
		p = j.plan()
		changes := p.changes()
		if len(changes) == 0 || reflect.DeepEqual(changes, last) {
			break
		}
		last = changes
		err = j.runPhases(ctx, p, phases)
	}
	return err
}

// why is the audit log's reason for a step. A correction has its own, whatever began the job.
func (s step) why(job string) string {
	switch {
	case s.trial:
		return "new monitors are tried before the pool gets them"
	case s.correction:
		return "the pool's monitors are corrected"
	}
	return job
}
