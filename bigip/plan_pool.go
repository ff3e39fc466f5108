package bigip

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
)

func list(items []string) string { return strings.Join(items, ", ") }

// number shows 0, which the device uses for "none", as nothing.
func number(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// union returns existing, followed by what it lacks of wanted.
func union[T comparable](wanted, existing []T) []T {
	all := slices.Clone(existing)
	for _, item := range wanted {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// planPool takes the settings as planMonitors left them.
func (p *planner) planPool(settings *desired) {
	k := p.desired.poolKey()
	have := lookup[*icontrol.Pool](p.model, k)
	members, _ := p.weightedMembers(k.path)
	want := *settings
	want.keepRule = p.correction.held
	if have != nil && len(members) > len(p.Members) { // Pods that the spec has lost keep their share, which needs the mode.
		want.mode = have.LoadBalancingMode
	}
	d := diffPool(have, &want)
	p.diffRetries(k, &d)
	if have == nil {
		body := d.body.(*icontrol.Pool)
		var names []string
		before := len(p.steps[memberPhase])
		for _, m := range members {
			if !joins(m) {
				continue
			}
			if member, ok := p.newMember(k.path, m); ok {
				body.Members = append(body.Members, member)
				names = append(names, member.Name)
			}
		}
		d.differs("members", "", list(names))
		if p.refusal != nil && len(p.ownedOf(icontrol.Pools)) > 0 {
			// Half a pool in another partition would take nodes that the serving one needs.
			p.steps[memberPhase] = p.steps[memberPhase][:before]
			return
		}
	}
	if len(p.movedNodes) == 0 {
		p.write(poolPhase, k, d)
		return
	}
	// A node exists once on the device, so the old objects and the new cannot stand side by side.
	creations := p.steps[listenerPhase]
	p.steps[listenerPhase] = nil
	for _, old := range slices.Concat(p.ownedOf(icontrol.Virtuals), p.ownedOf(icontrol.Pools), p.movedNodes) {
		if whitelisted(p.model.objects[old]) {
			p.refuse(conflict("%s is whitelisted, and its nodes are needed in partition %s", old, p.desired.partition))
		}
		p.add(listenerPhase, p.deletion(old))
	}
	p.steps[listenerPhase] = append(p.steps[listenerPhase], creations...)
	p.write(listenerPhase, k, d)
}

func diffPool(have *icontrol.Pool, want *desired) diff {
	have = cmp.Or(have, &icontrol.Pool{})
	body := &icontrol.Pool{}
	d := diff{body: body}
	if d.differs("loadBalancingMode", have.LoadBalancingMode, want.mode) {
		body.LoadBalancingMode = want.mode
	}
	existing := monitorsOf(have)
	monitors := want.monitorPaths
	before := strings.Join(existing, " and ")
	if len(existing) > 1 && strings.HasPrefix(have.Monitor, "min ") {
		before = strings.TrimSpace(have.Monitor)
	}
	if rule := strings.Join(monitors, " and "); !want.keepRule && d.differs("monitor", before, rule) {
		body.Monitor = cmp.Or(rule, defaultRule)
	}
	return d
}

// A pool's reselectTries sends a connection that a member did not accept to another. Its serviceDownAction is left
// alone: "reselect" moves open TCP connections to a member that knows nothing of them, and the others cut them.

// retry takes the number of retries from the settings. UDP has no connect that could fail.
func (d *desired) retry(s *v1alpha1.Settings) {
	if s.Mode == v1alpha1.ModeUDP {
		if ptr.Deref(s.Retries, 0) > 0 {
			d.warn("retries are not used in the mode udp")
		}
		return
	}
	d.retries = v1alpha1.DefaultRetries
	if s.Retries != nil {
		d.retries = int64(*s.Retries)
		d.retriesNamed = true
	}
}

// reselectTries returns what the pool should have. One that exists, or takes the place of one, keeps its number
// unless somebody asks: a 0 may be a person's choice, whoever made the pool.
func (p *planner) reselectTries(k key) int64 {
	from := p.predecessor(k)
	pool := lookup[*icontrol.Pool](p.model, from)
	if pool == nil || p.desired.retriesNamed || p.authored(from).has(fieldRetries) {
		return p.desired.retries
	}
	existing := ptr.Deref(pool.ReselectTries, 0)
	if existing == 0 && p.config.RetryExistingPools {
		return p.desired.retries
	}
	return existing
}

// diffRetries adds reselectTries to a pool's diff. It is apart from diffPool, as it has no say in adoption or trials.
func (p *planner) diffRetries(k key, d *diff) {
	var existing int64
	before := ""
	if pool := lookup[*icontrol.Pool](p.model, k); pool != nil {
		existing = ptr.Deref(pool.ReselectTries, 0)
		before = strconv.FormatInt(existing, 10)
	}
	wanted := p.reselectTries(k)
	if wanted != existing {
		d.differs("reselectTries", before, strconv.FormatInt(wanted, 10))
		d.body.(*icontrol.Pool).ReselectTries = &wanted
	}
}
