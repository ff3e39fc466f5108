package deploy

import (
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Advice is what to do about a rollout that has stalled or gone back. It is empty for any other.
type Advice struct {
	Fix   string
	Steps []Step
}

// Step is a pacer command, and what it is for.
type Step struct {
	Purpose string
	Args    []string
}

// Advise serves both pacer rollout status and the page.
func Advise(ro *v1alpha1.Rollout) Advice {
	do := func(purpose, verb string) Step { return Step{purpose, []string{"rollout", verb, ro.Name}} }
	switch report := View(ro); {
	case report.Reason == v1alpha1.ReasonNewStore:
		return Advice{"restore a backup, or accept the new store", []Step{
			{"See what is withheld", []string{"accept", ro.Name, "--dry-run"}},
			{"Let it go ahead, if you have no backup to restore", []string{"accept", ro.Name}},
		}}
	case report.Reason == v1alpha1.ReasonRestored:
		return Advice{"confirm the restored definition, or deploy a newer one", []Step{do("Roll out the restored definition", "retry")}}
	case report.Phase == v1alpha1.PhaseStalled && CanAbort(ro):
		return Advice{"go back now, and deploy a mended version later", []Step{
			do("Go back to the stable version", "abort"), do("Or try again, if the cause has passed", "retry"),
		}}
	case report.Phase == v1alpha1.PhaseStalled:
		return Advice{"mend what it names, or deploy a mended version", []Step{do("Try again, once the cause has passed", "retry")}}
	case report.Phase == v1alpha1.PhaseRolledBack:
		return Advice{"the earlier version serves; correct the app's file, and run pacer deploy FILE", []Step{
			do("See what the version changed", "history"), do("Try the same version again", "retry"),
		}}
	}
	return Advice{}
}

// CanAbort reports whether there is a stable version to go back to.
func CanAbort(ro *v1alpha1.Rollout) bool {
	stable, target := ro.Status.Stable, ro.Status.Target
	return stable != nil && target != nil && stable.Name != target.Name
}

func (a Advice) print(out *terminal.Printer) {
	if a.Fix != "" {
		out.Line("  fix: %s", a.Fix)
	}
	for _, step := range a.Steps {
		out.Line("    %s: pacer %s", step.Purpose, strings.Join(step.Args, " "))
	}
}
