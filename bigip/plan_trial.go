package bigip

import (
	"fmt"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// A trial is a pool with no listener, which has a serving pool's healthy members and copies of the monitors
// that it should get. Whatever they find, no traffic depends on it.

// maxTrialStem leaves room in a path of 255 characters for the endings of a trial's names.
const maxTrialStem = 200

// trialName matches a trial's pool and its monitors.
var trialName = regexp.MustCompile(`_trial-[0-9a-f]{8}(_\d+_[a-z]+(_\d+)?)?$`)

func (k key) isTrial() bool { return trialName.MatchString(k.path) }

// trialOf names the trial after its probes, so that no verdict is taken for that of other ones.
func trialOf(want *desired) *desired {
	hash := fnv.New32a()
	fmt.Fprintln(hash, want.path())
	for _, m := range want.monitors {
		fmt.Fprintln(hash, m.kind, m.wireSend(), m.recv, m.port, m.interval, m.timeout)
	}
	room := max(maxTrialStem-len(want.partition), 1)
	trial := &desired{partition: want.partition, mode: "round-robin"}
	trial.name = fmt.Sprintf("%s_trial-%08x", want.name[:min(len(want.name), room)], hash.Sum32())
	for _, m := range want.monitors {
		m = m.forPool(trial.path())
		trial.monitors = append(trial.monitors, m)
		trial.monitorPaths = append(trial.monitorPaths, m.path)
	}
	slices.Sort(trial.monitorPaths)
	return trial
}

// trialMembers returns, for each member set that is serving, the paths of the members whose word counts.
// Every such set must pass, or a canary or one side of a split would lose its traffic.
func (p *planner) trialMembers(pool string) map[string][]string {
	present := p.present(pool)
	healthy := map[string][]string{}
	serving := map[string]bool{}
	for _, m := range p.Members {
		path, ok := present[p.endpointOf(m, pool)]
		have := p.model.members[pool][path]
		if !ok || m.Drain != "" || !have.mayGetTraffic() {
			continue
		}
		serving[m.Set] = serving[m.Set] || have.mayServe()
		if !m.Unhealthy && !m.Unconfirmed {
			healthy[m.Set] = append(healthy[m.Set], path)
		}
	}
	trialMembers := map[string][]string{}
	for set := range serving {
		if serving[set] {
			trialMembers[set] = healthy[set]
		}
	}
	return trialMembers
}

// planTrial keeps the trial going. Once the monitors are proven, it returns the members that passed.
func (p *planner) planTrial(want *desired) (passed []string) {
	c := &p.correction
	trial := trialOf(want)
	trialMembers := p.trialMembers(want.path())
	members := slices.Concat(slices.Collect(maps.Values(trialMembers))...)
	if len(members) == 0 {
		c.warning = oldMonitorsWarning(want, "Marathon calls none of its members healthy")
		return nil
	}
	slices.Sort(members)
	c.trial = trial.keys()
	if !p.keepTrial(trial, members) {
		c.waiting = true
		return nil
	}
	c.watched = append(c.watched, trial.poolKey())

	tried := p.model.members[trial.path()]
	for _, set := range slices.Sorted(maps.Keys(trialMembers)) {
		paths := trialMembers[set]
		up := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return tried[path].state != "up" })
		switch {
		case len(up) > 0:
			passed = append(passed, up...)
			continue
		case len(paths) == 0:
			c.warning = oldMonitorsWarning(want, "Marathon calls no member of "+set+" healthy")
		case slices.ContainsFunc(paths, func(path string) bool { return tried[path].state != "down" }):
			c.waiting = true
			c.warning = oldMonitorsWarning(want, "no member of "+set+" has passed yet in "+trial.poolKey().String())
		default:
			c.warning = oldMonitorsWarning(want, fmt.Sprintf("every healthy member of %s fails it in %s, such as %s; "+
				"correct the health check or its Host", set, trial.poolKey(), tried[paths[0]].at))
		}
		return nil
	}
	return passed
}

func oldMonitorsWarning(want *desired, why string) string {
	probes := make([]string, len(want.monitors))
	for i, m := range want.monitors {
		probes[i] = m.describe()
	}
	return fmt.Sprintf("the pool keeps its old monitors in place of %s, which could take it down: %s", strings.Join(probes, " and "), why)
}

// keepTrial makes the trial's objects, or has its members follow the pool's. It reports whether they were there as wanted.
func (p *planner) keepTrial(trial *desired, members []string) (intact bool) {
	first := len(p.steps[memberPhase])
	for _, m := range trial.monitors {
		p.write(memberPhase, m.key, diffMonitor(lookup[*icontrol.Monitor](p.model, m.key), m))
	}
	pool := lookup[*icontrol.Pool](p.model, trial.poolKey())
	d := diffPool(pool, trial)
	if pool == nil {
		body := d.body.(*icontrol.Pool)
		for _, path := range members {
			body.Members = append(body.Members, icontrol.Member{Meta: icontrol.MetaOf(path)})
		}
		d.differs("members", "", list(members))
	}
	p.write(memberPhase, trial.poolKey(), d)
	intact = len(p.steps[memberPhase]) == first
	if pool != nil {
		p.followInTrial(trial.path(), members)
	}
	for i := first; i < len(p.steps[memberPhase]); i++ {
		p.steps[memberPhase][i].trial = true
	}
	return intact
}

// followInTrial needs members sorted.
func (p *planner) followInTrial(pool string, members []string) {
	for _, path := range p.model.memberPaths(pool) {
		if _, wanted := slices.BinarySearch(members, path); !wanted {
			p.add(memberPhase, removal(pool, path))
		}
	}
	for _, path := range members {
		if _, present := p.model.members[pool][path]; !present {
			body := &icontrol.Member{Meta: icontrol.MetaOf(path)}
			p.add(memberPhase, memberStep(balancer.Create, pool, path, body, balancer.Field{Name: "member", After: path}))
		}
	}
}

// trialObjects returns the service's trial pools, and then their monitors.
func (p *planner) trialObjects() []key {
	var found []key
	for _, k := range p.model.marked[p.Name] {
		if !k.isTrial() {
			continue
		}
		// Marathon may have registered anew since the trial was marked.
		m, _ := markOf(p.model.objects[k])
		if p.sameInstallation(k, m) || (m.owner == p.config.Owner && len(p.owned) > 0) {
			found = append(found, k)
		}
	}
	slices.SortFunc(found, func(a, b key) int { return compareKeys(b, a) })
	return found
}

func (p *planner) removeOldTrials() {
	for _, k := range p.trialObjects() {
		if !slices.Contains(p.correction.trial, k) {
			s := p.deletion(k)
			s.trial = true
			p.add(memberPhase, s)
		}
	}
}
