package rollout

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/rollout/strategy"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// write makes the plan's writes to Marathon, up to the first that fails.
func (r *reconciler) write(ctx context.Context, ro *v1alpha1.Rollout, plan *strategy.Plan) (ok bool) {
	logger := log.FromContext(ctx)
	for i, w := range plan.Writes {
		err := r.send(ctx, w)
		entry := audit.Entry{Target: "marathon", Change: changeOf(w), Why: "rollout " + ro.Name + ": " + w.Why, Result: audit.Done}
		outcome := outcomeOf(err)
		if err != nil {
			if entry.Result, entry.Error = audit.Refused, err.Error(); outcome == strategy.MayHaveLanded {
				entry.Result = audit.Unknown
			}
		}
		if err := r.Audit.Record(entry); err != nil {
			logger.Error(err, "Cannot record a write to Marathon")
		}
		if entry.Result != audit.Refused {
			countCuts(w, plan.Status.Cuts)
		}
		if err != nil {
			logger.Info("Could not change Marathon", "change", w.String(), "result", entry.Result, "cause", err.Error())
			if plan.Failed(i, outcome, err); outcome == strategy.MayHaveLanded {
				plan.Unanswered(w, r.now())
			}
			return false
		}
		logger.Info("Changed Marathon", "change", w.String(), "why", w.Why)
	}
	return true
}

func (r *reconciler) send(ctx context.Context, w strategy.Write) error {
	switch w.Verb {
	case strategy.Create:
		return r.marathon.Create(ctx, w.Definition)
	case strategy.Scale:
		return r.marathon.Scale(ctx, w.App, w.To, w.Force)
	case strategy.Kill:
		return r.marathon.KillAndScale(ctx, w.Tasks, w.Force)
	}
	return r.marathon.Delete(ctx, w.App, w.Force)
}

func outcomeOf(err error) strategy.Outcome {
	switch failed, ok := errors.AsType[*marathon.WriteError](err); {
	case !ok || failed.MayHaveLanded:
		return strategy.MayHaveLanded
	case failed.Invalid:
		return strategy.Invalid
	}
	return strategy.NotMade
}

// changeOf leaves the definition out, as its environment may hold secrets.
func changeOf(w strategy.Write) balancer.Change {
	change := balancer.Change{Action: balancer.Action(w.Verb), Kind: "app", Name: string(w.App)}
	size := balancer.Field{Name: "instances", Before: strconv.Itoa(w.From), After: strconv.Itoa(w.To)}
	switch w.Verb {
	case strategy.Create:
		size.Before = ""
		change.Fields = []balancer.Field{size}
	case strategy.Scale:
		change.Fields = []balancer.Field{size}
	case strategy.Kill:
		change.Fields = []balancer.Field{size, {Name: "tasks", Before: strings.Join(w.Tasks, ",")}}
	}
	if w.Force {
		change.Fields = append(change.Fields, balancer.Field{Name: "force", After: "true"})
	}
	return change
}

func countCuts(w strategy.Write, cuts []v1alpha1.Cut) {
	if slices.ContainsFunc(cuts, func(cut v1alpha1.Cut) bool { return slices.Contains(w.Tasks, cut.TaskID) }) {
		drainTimeouts.Inc()
	}
}
