package web

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/analysis"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// rolloutView takes nothing from the app's definitions, which hold its env.
type rolloutView struct {
	rolloutRow
	Report   *deploy.Report
	Problems list[problem]
	Steps    []step
	Shares   bar
	Versions []versionRow
	Draining list[drainRow]
	Canary   *canaryView
	Services list[serviceRow]
	History  []v1alpha1.HistoryEntry
}

type step struct {
	Weight int32
	Pause  string
	// State is done, current or ahead.
	State string
}

type versionRow struct {
	v1alpha1.VersionStatus
	Role string
	Bar  bar
}

type drainRow struct {
	v1alpha1.DrainingTask
	State string
}

type canaryView struct {
	*v1alpha1.CanaryStatus
	Level   finding.Level
	Figures []figures
}

type figures struct {
	v1alpha1.RequestCounts
	Service, Version, Bad string
}

var verdictLevels = map[v1alpha1.CanaryVerdict]finding.Level{
	v1alpha1.CanaryPassing: finding.OK, v1alpha1.CanaryNotJudged: finding.Unknown,
	v1alpha1.CanaryInconclusive: finding.Warning, v1alpha1.CanaryFailed: finding.Failed,
}

func (v *sight) rolloutView(name string) document {
	ro, err := find.Rollout(v.Rollouts, name)
	if err != nil {
		return notice(http.StatusNotFound, "No such rollout", "It is gone, or your token does not reach it.")
	}
	r := &rolloutView{rolloutRow: newRolloutRow(ro), Report: deploy.View(ro), Canary: newCanaryView(ro.Status.Canary)}
	if isTrouble(r.Level) {
		p := v.rolloutProblem(ro)
		p.Kind, p.Name = "", "" // The heading has them.
		r.Problems.Items = []problem{p}
	}
	if ro.Spec.Method == v1alpha1.MethodCanary && !strategy.AtRest(r.Phase) && deploy.CanAbort(ro) {
		r.Steps = steps(ro)
	}
	r.addVersions()
	r.Draining = first(drainRows(ro.Status.Draining), maxMembers)
	var rows []serviceRow
	for i := range v.Services {
		if svc := &v.Services[i]; ro.Status.Group != "" && svc.Status.App == ro.Status.Group {
			rows = append(rows, v.serviceRow(svc))
			if r.Shares == nil {
				r.Shares = v.sharesOf(svc) // Each port has the same weights.
			}
		}
	}
	r.Services = first(rows, pageSize)
	r.History = slices.Clone(ro.Status.History)
	slices.Reverse(r.History)
	return document{Title: "Rollout of " + r.Title, Level: r.Level, Rollout: r}
}

func steps(ro *v1alpha1.Rollout) (all []step) {
	for i, asked := range append(slices.Clone(strategy.CanarySteps(&ro.Spec)), v1alpha1.CanaryStep{Weight: 100}) {
		s := step{Weight: asked.Weight, Pause: "until promoted", State: "ahead"}
		if asked.Pause != nil {
			s.Pause = "for " + asked.Pause.Duration.String()
		}
		if i < int(ro.Status.Step) {
			s.State = "done"
		} else if i == int(ro.Status.Step) {
			s.State = "current"
		}
		all = append(all, s)
	}
	all[len(all)-1].Pause = "the end"
	return all
}

func (r *rolloutView) addVersions() {
	for _, version := range r.Report.Versions {
		row := versionRow{VersionStatus: version, Role: "old"}
		if version.App == r.Report.Target {
			row.Role = "target"
		}
		if version.Weight != nil && version.WantedWeight != nil && *version.Weight == *version.WantedWeight {
			row.WantedWeight = nil
		}
		row.Bar = newBar(
			part{Class: "ok", size: int(version.Happy)}, part{Class: "warning", size: int(version.Draining)},
			part{Class: "unknown", size: int(version.Tasks - version.Happy - version.Draining)})
		r.Versions = append(r.Versions, row)
	}
}

func drainRows(tasks []v1alpha1.DrainingTask) (rows []drainRow) {
	for _, task := range tasks {
		row := drainRow{task, "takes no new traffic"}
		switch {
		case task.CallError != "":
			row.State = "its drain call failed: " + clip(task.CallError)
		case task.Returning:
			row.State = "returning to service"
		case task.OfflineAt == nil:
			row.State = "waiting for the load balancers"
		}
		rows = append(rows, row)
	}
	return rows
}

func newCanaryView(canary *v1alpha1.CanaryStatus) *canaryView {
	if canary == nil {
		return nil
	}
	c := &canaryView{CanaryStatus: canary, Level: verdictLevels[canary.Verdict]}
	add := func(service, version string, counts v1alpha1.RequestCounts) {
		c.Figures = append(c.Figures, figures{counts, service, version, fmt.Sprintf("%.1f%%", 100*analysis.BadShare(counts))})
	}
	for _, service := range canary.Services {
		if service.Total != nil {
			add(service.Name, "Canary", service.Total.Canary)
			add(service.Name, "Stable", service.Total.Stable)
		}
	}
	return c
}
