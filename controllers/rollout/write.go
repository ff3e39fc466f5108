package rollout

import (
	"context"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/writes"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/store/envs"
)

// write makes the plan's writes to Marathon, up to the first that fails.
func (r *reconciler) write(ctx context.Context, ro *v1alpha1.Rollout, plan *strategy.Plan) (ok bool) {
	for i, w := range plan.Writes {
		err := r.send(ctx, w)
		outcome := writes.Record(ctx, r.Audit, w, "rollout "+ro.Name, err)
		if err == nil || outcome == strategy.MayHaveLanded {
			countCuts(w, plan.Status.Cuts)
		}
		if err != nil {
			if plan.Failed(i, outcome, err); outcome == strategy.MayHaveLanded {
				plan.Unanswered(w, r.now())
			}
			return false
		}
	}
	return true
}

func (r *reconciler) send(ctx context.Context, w strategy.Write) error {
	switch w.Verb {
	case strategy.Create:
		return envs.Hide(r.marathon.Create(ctx, w.Definition), w.Definition)
	case strategy.Scale:
		return r.marathon.Scale(ctx, w.App, w.To, w.Force)
	case strategy.Kill:
		return r.marathon.KillAndScale(ctx, w.Tasks, w.Force)
	}
	return r.marathon.Delete(ctx, w.App, w.Force)
}

func countCuts(w strategy.Write, cuts []v1alpha1.Cut) {
	if slices.ContainsFunc(cuts, func(cut v1alpha1.Cut) bool { return slices.Contains(w.Tasks, cut.TaskID) }) {
		drainTimeouts.Inc()
	}
}
