package web

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/internal/cli/explain"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/status"
)

// problem is one thing that is wrong, with what to do about it.
type problem struct {
	Level finding.Level
	// Kind and Name say what has it, and Link where that is shown.
	Kind, Name, Link string
	Detail           string
	Notes            []string
	Fix              string
	remedy
}

// remedy is the commands for a problem, and the alert whose runbook entry is about it, if there is one.
type remedy struct {
	Commands []command
	Alert    string
	Runbook  string
}

func (v *sight) remedy(alert string, commands ...command) remedy {
	r := remedy{Commands: slices.DeleteFunc(commands, func(c command) bool { return c.Line == "" }), Alert: alert}
	if alert != "" {
		r.Runbook = v.runbook + "#" + strings.ToLower(alert)
	}
	return r
}

func newProblem(kind, name, link string, f finding.Finding, r remedy) problem {
	return problem{f.Level, kind, name, link, clip(f.Detail), brief(f.Notes), f.Fix, r}
}

func isTrouble(level finding.Level) bool { return level.Rank() >= finding.Warning.Rank() }

func worstFirst(problems []problem) {
	slices.SortStableFunc(problems, func(a, b problem) int { return b.Level.Rank() - a.Level.Rank() })
}

// chainOf is pacer explain for one service.
func (v *sight) chainOf(svc *service) explain.Chain {
	facts := explain.Facts{Estate: find.Estate{Services: []service{*svc}, Balancers: v.Balancers}, Options: v.labels}
	return explain.Explain(svc.Name, facts).Chains[0]
}

// serviceProblems are the links of a service's chain that are in trouble, the worst first.
func (v *sight) serviceProblems(svc *service, chain explain.Chain) (problems []problem) {
	flagged, isFlagged := v.flagged[svc.Name]
	for _, link := range chain.Links {
		underWay := !isFlagged && strings.HasPrefix(link.Fix, "wait")
		if isTrouble(link.Level) && !underWay {
			problems = append(problems, newProblem("Service", titleOf(svc), serviceLink(svc.Name), link, v.linkRemedy(svc, link)))
		}
	}
	if isFlagged && len(problems) == 0 {
		f := finding.New("", flagged.Level, "%s: %s", flagged.Reason, flagged.Message).WithFix("%s", finding.FixFor(flagged.Reason))
		problems = append(problems, newProblem("Service", titleOf(svc), serviceLink(svc.Name), f, v.linkRemedy(svc, f)))
	}
	worstFirst(problems)
	return problems
}

func rolloutLevel(ro *v1alpha1.Rollout) finding.Level {
	return finding.Worst(status.Rollouts([]v1alpha1.Rollout{*ro}))
}

func (v *sight) rolloutProblem(ro *v1alpha1.Rollout) problem {
	report := deploy.View(ro)
	f := finding.New("", rolloutLevel(ro), "%s: %s", report.Phase, report.Message)
	if report.Warning != "" {
		f = f.WithNotes(report.Warning)
	}
	if history := ro.Status.History; report.Phase == v1alpha1.PhaseStalled && len(history) > 0 && len(history[len(history)-1].Changes) > 0 {
		f = f.WithNotes("this version changed " + strings.Join(history[len(history)-1].Changes, ", "))
	}
	do := func(purpose, verb string) command { return v.pacer(purpose, "rollout", verb, ro.Name) }
	advice := deploy.Advise(ro)
	var r remedy
	switch degraded := meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionDegraded); {
	case advice.Fix != "":
		f.Fix, r = advice.Fix, v.remedy("PacerRolloutStalled")
		for _, step := range advice.Steps {
			r.Commands = append(r.Commands, v.pacer(step.Purpose, step.Args...))
		}
	case ro.Spec.Paused:
		r = v.remedy("", do("Let it go on", "resume"))
	case report.Reason == v1alpha1.ReasonAwaitingPromotion:
		r = v.remedy("", do("Go on to the next step", "promote"), do("Or go back to the stable version", "abort"))
	case degraded != nil && degraded.Reason == v1alpha1.ReasonForeignApp:
		r = v.remedy("", do("Drain and delete the other app, if it is an old version", "take-over"))
	default:
		r = v.remedy("", do("See where it stands", "status"))
	}
	return newProblem("Rollout", cmp.Or(ro.Status.App, ro.Name), rolloutLink(ro.Name), f, r)
}
