package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxWaits = 4

// waiting says what the pass did, and what holds the next step up.
func (p *pass) waiting() string {
	var parts []string
	for _, w := range p.plan.Writes {
		parts = append(parts, "asked Marathon to "+w.String())
	}
	switch blind := p.balancers.blind; {
	case blind != "" && blind == p.balancers.silent:
		parts = append(parts, "nothing is drained or killed while "+blind)
	case blind != "":
		parts = append(parts, blind)
	case p.goal != nil && p.happy < p.size:
		parts = append(parts, p.unhappiness())
	}
	parts = append(parts, p.waits...)
	return cmp.Or(strings.Join(parts[:min(len(parts), maxWaits)], "; "), "waiting for the load balancers to follow")
}

func (p *pass) intentions() string {
	var steps []string
	for _, w := range p.plan.Writes {
		steps = append(steps, w.String())
	}
	if _, old := p.split(); len(old) > 0 {
		steps = append(steps, fmt.Sprintf("drain and kill %s by %s", terminal.Count(len(old), "task"), p.askedMethod()))
	}
	if leaving := p.count(isLeaving); leaving > 0 {
		steps = append(steps, fmt.Sprintf("drain and kill %s at risk", terminal.Count(leaving, "task")))
	}
	if len(steps) == 0 {
		return cmp.Or(strings.Join(p.waits, "; "), "there is nothing to write to Marathon")
	}
	return "would " + strings.Join(steps, ", then ")
}

func (p *pass) describeVersions() {
	status, blind := &p.status, p.balancers.blind != ""
	before := status.Versions
	status.Versions, status.Instances, status.Happy = nil, int32(len(p.tasks)), 0
	status.AtRisk = int32(p.count(func(t *task) bool { return t.atRisk }))
	for _, app := range p.Apps {
		v := v1alpha1.VersionStatus{App: string(app.ID), Revision: revisionOf(app), Instances: int32(app.Instances), Weight: p.balancers.weight(app.ID)}
		connections, counted := int64(0), true
		for _, t := range p.tasks {
			if t.app != app {
				continue
			}
			if v.Tasks++; isHappy(t) && t.drain == nil {
				v.Happy++
			}
			if t.drain != nil {
				if v.Draining++; t.drain.Connections != nil {
					connections += *t.drain.Connections
				} else {
					counted = false
				}
			}
		}
		if v.Draining > 0 && counted {
			v.Connections = &connections
		}
		if blind {
			// Every change to a service passes through here, and must not make the counts flicker.
			v.Happy, v.Weight = 0, nil
			if i := slices.IndexFunc(before, func(last v1alpha1.VersionStatus) bool { return last.App == v.App }); i >= 0 {
				v.Happy, v.Weight = min(before[i].Happy, v.Tasks-v.Draining), before[i].Weight
			}
		}
		if traffic := p.plan.Traffic; traffic != nil && traffic.canary == v.App {
			v.WantedWeight = traffic.wantedWeight
		}
		if v.App == status.Target.App {
			status.Happy = v.Happy
		}
		status.Versions = append(status.Versions, v)
	}
	for _, v := range before {
		if p.app(v.App) == nil && p.unlisted[workload.AppID(v.App)] > 0 {
			status.Versions = append(status.Versions, v) // It is still this rollout's when Marathon shows it again.
		}
	}
}
