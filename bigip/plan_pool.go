package bigip

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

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

func (p *planner) planMonitors() {
	for _, m := range p.desired.monitors {
		p.write(poolPhase, m.key, diffMonitor(lookup[*icontrol.Monitor](p.model, m.key), m))
	}
}

func diffMonitor(have *icontrol.Monitor, m desiredMonitor) diff {
	if have == nil {
		have = &icontrol.Monitor{}
	}
	body := &icontrol.Monitor{}
	d := diff{body: body}
	// They go together, or the device may lower the interval to fit the old timeout.
	if interval := d.differs("interval", number(have.Interval), number(m.interval)); d.differs("timeout", number(have.Timeout), number(m.timeout)) || interval {
		body.Interval, body.Timeout = m.interval, m.timeout
	}
	if send := m.wireSend(); d.differs("send", strings.ReplaceAll(ptr.Deref(have.Send, ""), `\?`, "?"), send) {
		body.Send = &send
	}
	if d.differs("recv", ptr.Deref(have.Recv, ""), m.recv) {
		body.Recv = &m.recv
	}
	destination := "*:" + cmp.Or(number(int64(m.port)), "*")
	if d.differs("destination", cmp.Or(have.Destination, "*:*"), destination) {
		body.Destination = destination
	}
	return d
}

func (p *planner) planPool() {
	k := p.desired.poolKey()
	have := lookup[*icontrol.Pool](p.model, k)
	members, _ := p.weighed(k.path)
	want := *p.desired
	if have != nil && len(members) > len(p.Members) { // Pods that the spec has lost keep their share, which needs the mode.
		want.mode = have.LoadBalancingMode
	}
	d := diffPool(have, &want)
	if have == nil {
		body := d.body.(*icontrol.Pool)
		var names []string
		before := len(p.steps[memberPhase])
		for _, m := range members {
			if !joins(m) {
				continue
			}
			if member, ok := p.newMember(k.path, m); ok {
				body.Members, names = append(body.Members, member), append(names, member.Name)
			}
		}
		d.differs("members", "", list(names))
		if p.refusal != nil && len(p.ownedOf(icontrol.Pools)) > 0 {
			// Half a pool in another partition would take nodes that the serving one needs.
			p.steps[memberPhase] = p.steps[memberPhase][:before]
			return
		}
	}
	if len(p.carried) == 0 {
		p.write(poolPhase, k, d)
		return
	}
	// A node exists once on the device, so the old objects and the new cannot stand side by side.
	creations := p.steps[listenerPhase]
	p.steps[listenerPhase] = nil
	for _, old := range slices.Concat(p.ownedOf(icontrol.Virtuals), p.ownedOf(icontrol.Pools), p.carried) {
		if whitelisted(p.model.objects[old]) {
			p.refuse(conflict("%s is whitelisted, and its nodes are needed in partition %s", old, p.desired.partition))
		}
		p.add(listenerPhase, p.deletion(old))
	}
	p.steps[listenerPhase] = append(p.steps[listenerPhase], creations...)
	p.write(listenerPhase, k, d)
}

func diffPool(have *icontrol.Pool, want *desired) diff {
	if have == nil {
		have = &icontrol.Pool{}
	}
	body := &icontrol.Pool{}
	d := diff{body: body}
	if d.differs("loadBalancingMode", have.LoadBalancingMode, want.mode) {
		body.LoadBalancingMode = want.mode
	}
	existing, monitors := monitorsOf(have), want.monitorPaths
	if whitelisted(have) {
		added := slices.DeleteFunc(slices.Clone(existing), monitorName.MatchString)
		monitors = slices.Sorted(slices.Values(union(monitors, added)))
	}
	before := strings.Join(existing, " and ")
	if len(existing) > 1 && strings.HasPrefix(have.Monitor, "min ") {
		before = strings.TrimSpace(have.Monitor)
	}
	if rule := strings.Join(monitors, " and "); d.differs("monitor", before, rule) {
		body.Monitor = cmp.Or(rule, "default")
	}
	return d
}
