package steps

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/marathonwriter"
)

// record audits and logs a write that ended with err. If it failed, the outcome says how.
func record(ctx context.Context, to *audit.Log, w strategy.Write, who string, err error) strategy.Outcome {
	logger, outcome := log.FromContext(ctx), outcomeOf(err)
	entry := audit.Entry{Target: "marathon", Change: changeOf(w), Why: who + ": " + w.Why, Result: audit.Done}
	if err == nil {
		logger.Info("Changed Marathon", "change", w.String(), "why", w.Why)
	} else {
		entry.Result, entry.Error = audit.Refused, err.Error()
		if outcome == strategy.MayHaveLanded {
			entry.Result = audit.Unknown
		}
		logger.Info("Could not change Marathon", "change", w.String(), "result", entry.Result, "cause", entry.Error)
	}
	if err := to.Record(entry); err != nil {
		logger.Error(err, "Cannot record a write to Marathon")
	}
	return outcome
}

func outcomeOf(err error) strategy.Outcome {
	switch failed, ok := errors.AsType[*marathonwriter.Error](err); {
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
	case strategy.Scale, strategy.Update:
		change.Fields = []balancer.Field{size}
	case strategy.Kill:
		change.Fields = []balancer.Field{size, {Name: "tasks", Before: strings.Join(w.Tasks, ",")}}
	}
	if w.Force {
		change.Fields = append(change.Fields, balancer.Field{Name: "force", After: "true"})
	}
	return change
}
