package bigip

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// A pool that is serving gets a monitor that probes in a new way only once it is known to pass:
//
//	no trial ──► on trial ──► proven ──► one member leads ──► in force
//	             (plan_trial.go)         (if the pool's rule changes)
//
// Each stage is read from the device, so a restart carries on and nothing is written while one lasts.

// correction is how far a change of a pool's probes has come.
type correction struct {
	// wanted says that the pool does not yet probe as its settings ask.
	wanted bool
	// expected says that nobody tampered with the monitors: they are of an earlier form, or already on trial.
	expected bool
	// held says that the pool keeps its monitor rule for now, and waiting that the device's next verdict may end that.
	held, waiting bool
	warning       string

	// inUse are monitors that must stay, whatever their names.
	inUse []string
	// trial is the objects of the trial, and lead the member that goes ahead of its pool.
	trial []key
	lead  string
	// watched are the pools whose members' health decides the next step.
	watched []key
}

// planMonitors plans the service's own monitors, and returns the settings that the pool may have now.
func (p *planner) planMonitors() *desired {
	want := p.withInterimNames()
	want.monitorPaths = union(p.addedMonitors(want.poolKey(), want.monitorPaths), want.monitorPaths)
	slices.Sort(want.monitorPaths)
	pool := lookup[*icontrol.Pool](p.model, want.poolKey())
	c := &p.correction
	c.inUse = want.monitorPaths
	c.wanted = pool != nil && !p.probesAsWanted(pool, want)
	c.expected = c.wanted && (p.hasFormerMonitors(pool) || len(p.trialObjects()) > 0)

	var passed []string
	if c.wanted && !p.presumeProven && p.model.othersServe(want.path(), "") {
		passed = p.planTrial(want)
		c.held = len(passed) == 0
	}
	if !c.held {
		for _, m := range want.monitors {
			p.writeMonitor(pool, m)
		}
	}
	if len(passed) > 0 {
		p.planFirstMember(pool, want, passed)
	}
	if c.held {
		c.inUse = union(monitorsOf(pool), c.inUse)
	}
	return want
}

// writeMonitor corrects the monitor of an adopted pool without marking it: it belongs to whoever has the pool.
func (p *planner) writeMonitor(pool *icontrol.Pool, m desiredMonitor) {
	have := lookup[*icontrol.Monitor](p.model, m.key)
	d := diffMonitor(have, m)
	adopted := p.correction.expected && have != nil && !isMarked(have) && !isMarked(pool) && slices.Contains(monitorsOf(pool), m.path)
	switch {
	case !adopted:
		p.write(poolPhase, m.key, d)
	case len(d.fields) > 0:
		p.add(poolPhase, step{action: balancer.Update, key: m.key, body: d.body, fields: d.fields})
	}
}

// withInterimNames gives another name to a monitor whose port was changed on the device, which cannot be undone while a pool uses it.
// Once the pool has the interim one, the monitor is mended and takes its place again.
func (p *planner) withInterimNames() *desired {
	want := *p.desired
	want.monitors = slices.Clone(want.monitors)
	want.monitorPaths = slices.Clone(want.monitorPaths)
	for i, m := range want.monitors {
		have := lookup[*icontrol.Monitor](p.model, m.key)
		if have != nil && destinationOf(have) != m.destination() && len(p.model.users[key{anyMonitor, m.path}]) > 0 {
			want.monitors[i].path += interimSuffix
			want.monitorPaths[slices.Index(want.monitorPaths, m.path)] += interimSuffix
		}
	}
	slices.Sort(want.monitorPaths)
	return &want
}

func (p *planner) probesAsWanted(pool *icontrol.Pool, want *desired) bool {
	rule := monitorsOf(pool)
	return !slices.ContainsFunc(want.monitors, func(m desiredMonitor) bool {
		return !slices.Contains(rule, m.path) || !m.sentBy(lookup[*icontrol.Monitor](p.model, m.key))
	})
}

// hasFormerMonitors reports whether a pool's monitors are as F5's controller or an earlier release made them.
func (p *planner) hasFormerMonitors(pool *icontrol.Pool) bool {
	former := p.desired.withFormerMonitors().monitorPaths
	return slices.ContainsFunc(monitorsOf(pool), func(path string) bool {
		k, known := p.model.monitorKey(path)
		renamed := slices.Contains(former, path) && !slices.Contains(p.desired.monitorPaths, path)
		return renamed || (known && strings.HasSuffix(sendOf(lookup[*icontrol.Monitor](p.model, k)), formerSendEnd))
	})
}

func (m member) mayServe() bool { return m.mayGetTraffic() && m.health() != balancer.Unhealthy }

// mayGetTraffic reports whether only its monitors could keep traffic from a member.
func (m member) mayGetTraffic() bool { return m.admin() == enabled && !m.nodeOff }

// planFirstMember gives one member the new rule before its pool. A new rule has every member checked
// afresh, and meanwhile they may get no traffic, so one must be up under it already.
func (p *planner) planFirstMember(pool *icontrol.Pool, want *desired, passed []string) {
	rule := diffPool(pool, want).body.(*icontrol.Pool).Monitor
	if rule == "" {
		return
	}
	members := p.model.members[want.path()]
	i := slices.IndexFunc(passed, func(path string) bool { return members[path].rule == rule })
	if i < 0 {
		i = slices.IndexFunc(passed, func(path string) bool {
			return members[path].rule == "" && p.model.othersServe(want.path(), path)
		})
	}
	if i < 0 {
		return
	}
	c := &p.correction
	lead := members[passed[i]]
	c.lead = passed[i]
	c.watched = append(c.watched, want.poolKey())
	c.held = lead.rule != rule || lead.state != "up"
	c.waiting = c.held
	if lead.rule != rule {
		p.add(poolPhase, ruleOfMember(want.path(), c.lead, lead.rule, rule))
	}
}

// othersServe looks at all members but the one at path. One that is being checked counts, as it may be about to serve.
func (m *model) othersServe(pool, path string) bool {
	for other, member := range m.members[pool] {
		if other != path && member.mayServe() {
			return true
		}
	}
	return false
}

// releaseFirstMembers puts members that went ahead back under their pool's rule.
func (p *planner) releaseFirstMembers() {
	for _, k := range p.ownedOf(icontrol.Pools) {
		var leads []string
		up, checking := false, false
		ownMonitor := func(monitor string) bool { return poolOfMonitor(monitor) == k.path }
		for path, m := range p.model.members[k.path] {
			if m.rule != "" && slices.ContainsFunc(rulePaths(m.rule), ownMonitor) {
				leads = append(leads, path)
			} else if m.mayServe() {
				up = up || m.health() == balancer.Healthy
				checking = checking || m.health() == balancer.Unchecked
			}
		}
		slices.Sort(leads)
		for _, path := range leads {
			rule := p.model.members[k.path][path].rule
			poolFollows := rule == normalRule(lookup[*icontrol.Pool](p.model, k).Monitor)
			p.correction.watched = union([]key{k}, p.correction.watched)
			if path != p.correction.lead && (!poolFollows || up || !checking) {
				p.add(memberPhase, ruleOfMember(k.path, path, rule, defaultRule))
			}
		}
	}
}

func ruleOfMember(pool, path, before, after string) step {
	field := balancer.Field{Name: "monitor", Before: before, After: after}
	s := memberStep(balancer.Update, pool, path, &icontrol.Member{Monitor: after}, field)
	s.trial = true
	return s
}

// finishCorrection clears away what a correction no longer needs, and tells its steps from the others.
func (p *planner) finishCorrection() {
	p.releaseFirstMembers()
	p.removeOldTrials()
	for _, steps := range p.steps {
		for i, s := range steps {
			steps[i].correction = p.correction.expected && s.changesMonitors()
		}
	}
}

// changesMonitors reports whether a step concerns a pool's real monitors and nothing else.
func (s step) changesMonitors() bool {
	if s.trial {
		return false
	}
	onlyRule := !slices.ContainsFunc(s.fields, func(f balancer.Field) bool { return f.Name != "monitor" && f.Name != "mark" })
	return s.isMonitor() || (s.kind == icontrol.Pools && s.action == balancer.Update && onlyRule && s.fields[0].Name == "monitor")
}

// onlyCorrects reports whether the plan has no step but those of a correction.
func (p *plan) onlyCorrects() bool {
	return !slices.ContainsFunc(p.allSteps(), func(s step) bool { return !s.trial && !s.correction })
}

// reportCorrection adds the changes that wait for proof, and why they do.
func (p *planner) reportCorrection(report *balancer.Report) {
	c := &p.correction
	if !c.held {
		return
	}
	report.Unsettled = report.Unsettled || c.waiting
	if c.warning != "" {
		report.Warnings = append(slices.Clone(report.Warnings), c.warning)
	}
	proven := &planner{want: p.want, model: p.model, claims: p.claims, config: p.config, roles: p.roles, presumeProven: true}
	for _, s := range proven.make().allSteps() {
		if s.changesMonitors() && p.planned[s.key] != s.action {
			report.Unproven = append(report.Unproven, s.change())
		}
	}
}
