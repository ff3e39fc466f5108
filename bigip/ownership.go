package bigip

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// monitorName matches the names that pacer and the old controller give to a pool's monitors.
var monitorName = regexp.MustCompile(`^(.+)_\d+_(?:https?|tcp)(?:_\d+)?(?:` + interimSuffix + `)?$`)

// poolOfMonitor returns the pool that a monitor is named after, or nothing.
func poolOfMonitor(monitor string) string {
	if name := monitorName.FindStringSubmatch(monitor); name != nil {
		return name[1]
	}
	return ""
}

func (p *planner) owns(k key) bool { return slices.Contains(p.owned, k) }

func (p *planner) own(k key) {
	if p.model.objects[k] != nil && !p.owns(k) {
		p.owned = append(p.owned, k)
	}
}

func (p *planner) ownedOf(kind icontrol.Kind) (keys []key) {
	for _, k := range p.owned {
		if k.kind == kind {
			keys = append(keys, k)
		}
	}
	return keys
}

// findOwned collects what is the service's own, claiming the names it wants. It returns the first name that it cannot have.
func (p *planner) findOwned() (conflict *balancer.Refusal) {
	for _, k := range p.model.marked[p.Name] {
		if m, _ := markOf(p.model.objects[k]); p.sameInstallation(k, m) && !k.isTrial() {
			p.own(k)
		}
	}
	for _, k := range p.claims.held[p.Name] {
		if obj := p.model.objects[k]; obj != nil && p.claims.holder[k] == p.Name && !isMarked(obj) {
			p.own(k)
		}
	}
	if proposed := desiredFrom(p.Proposed, false); proposed != nil && !p.leaving && len(p.owned) == 0 {
		p.ownProposed(proposed)
	}
	for _, k := range p.keys {
		p.ownDependants()
		conflict = p.claim(k)
		if conflict != nil {
			break
		}
	}
	p.ownDependants()
	slices.SortFunc(p.owned, compareKeys)
	return conflict
}

// ownProposed finds the old controller's pool or iApp for a service with no settings to apply, since it must go on following its tasks.
func (p *planner) ownProposed(proposed *desired) {
	k := proposed.keys()[0]
	if p.AnyPort && p.model.objects[k] == nil {
		k = p.poolOnAnyPort(k)
	}
	if obj := p.model.objects[k]; obj != nil && p.holderOf(k) == "" && (madeByF5Controller(obj) || p.matches(k, proposed)) {
		p.own(k)
	}
}

// poolOnAnyPort returns the one pool of the old controller whose name differs from guess only in the port, or else guess.
func (p *planner) poolOnAnyPort(guess key) key {
	var found []key
	for k, obj := range p.model.objects {
		similar := k.kind == icontrol.Pools && withoutPort(k.path) == withoutPort(guess.path)
		if similar && madeByF5Controller(obj) && len(p.claims.byKey[k]) == 0 {
			found = append(found, k)
		}
	}
	if len(found) != 1 || guess.kind != icontrol.Pools {
		return guess
	}
	return found[0]
}

func withoutPort(path string) string { return strings.TrimRight(path, "0123456789") }

// ownDependants adds what the old controller made along with an owned pool.
func (p *planner) ownDependants() {
	for _, pool := range p.ownedOf(icontrol.Pools) {
		k := key{icontrol.Virtuals, pool.path}
		if v := lookup[*icontrol.Virtual](p.model, k); v != nil && v.Pool == pool.path && madeByF5Controller(v) && p.holderOf(k) == "" {
			p.own(k)
		}
		for _, path := range monitorsOf(lookup[*icontrol.Pool](p.model, pool)) {
			if k, ok := p.model.monitorKey(path); ok && !p.owns(k) && p.holderOf(k) == "" && poolOfMonitor(path) == pool.path {
				p.own(k)
			}
		}
	}
}

// holderOf names the service that has marked or adopted an existing object, if any has.
func (p *planner) holderOf(k key) string {
	if m, ok := markOf(p.model.objects[k]); ok {
		return m.service
	}
	if name := p.claims.holder[k]; p.claims.wants[name] != nil {
		return name
	}
	return ""
}

// sameInstallation reports whether a mark was made by this installation, as far as this service can tell.
func (p *planner) sameInstallation(k key, m mark) bool {
	switch {
	case m.owner != p.config.Owner:
		return false
	case m.origin == p.Origin, p.Origin == "", m.origin == v1alpha1.OriginDeclared:
		return true
	case p.Deleted: // Deleting the settings that Git applied does not retire an app.
		return false
	case p.Origin == v1alpha1.OriginDeclared: // Git may apply settings before the app's part of the object is back.
		return m.service == p.Name
	}
	// Marathon has registered anew since this service was placed, or pacer stopped before it could record a guess.
	// Another Marathon's app can have the same service name, so a guess counts only where this one was placed.
	return m.service == p.Name && p.Placement != nil &&
		(p.Placement.Origin == m.origin || strings.HasPrefix(m.origin, v1alpha1.OriginGuessedPrefix) && p.placed(k))
}

// placed reports whether an object has the name under which the service was last seen, or is a monitor named after it.
func (p *planner) placed(k key) bool {
	name := nameOf(k.path)
	if k.isMonitor() {
		name = cmp.Or(poolOfMonitor(name), name)
	}
	return partitionOf(k.path) == p.Placement.Partition && name == p.Placement.Name
}

// claim takes a wanted name if it is free or can be adopted.
func (p *planner) claim(k key) *balancer.Refusal {
	obj := p.model.objects[k]
	if obj == nil {
		return p.refusalIfRivalWins(k)
	}
	if p.owns(k) {
		return nil
	}
	m, marked := markOf(obj)
	holder := p.claims.wants[p.holderOf(k)]
	switch {
	case obj.Common().AppService != "" && k.kind != icontrol.IApps:
		return conflict("%s is part of the iApp %s", k, obj.Common().AppService)
	case marked && m.owner != p.config.Owner:
		return p.adoptOrRefuse(k, "%s belongs to the installation with owner id %s", k, m.owner)
	case holder != nil && holder.Name != p.Name && (!marked || m.origin == holder.Origin || p.sameInstallation(k, m)):
		if holder.keeps(k) {
			p.blockedBy = holder.Name
			return conflict("service %s holds %s", holder.Name, k)
		}
	case marked && !p.sameInstallation(k, m):
		return p.adoptOrRefuse(k, "%s belongs to an installation that follows another Marathon (%s)", k, m.origin)
	case marked && m.origin != v1alpha1.OriginDeclared:
		// Its object may only be missing for a moment. If not, it is retired as an orphan and hands the name over.
		return balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for service %s to give up %s", m.service, k)
	case marked && p.Origin != v1alpha1.OriginDeclared:
		return p.adoptOrRefuse(k, "%s belongs to the hand-written service %s, which is not in the store", k, m.service)
	case !marked && !madeByF5Controller(obj) && !p.matches(k, p.desired):
		return p.adoptOrRefuse(k, "%s exists, differs from what is wanted, and is not pacer's", k)
	case !marked:
		if lost := p.refusalIfRivalWins(k); lost != nil {
			return lost
		}
	}
	p.own(k)
	return nil
}

// refusalIfRivalWins gives a name that nobody holds to the last service that asks for it, as the old controller did.
func (p *planner) refusalIfRivalWins(k key) *balancer.Refusal {
	for _, rival := range p.claims.rivals(p.claims.byKey[k], p.want) {
		if rival.CompareForName(p.Service) < 0 && len(p.owned) == 0 {
			return conflict("service %s also asks for %s", rival.Name, k)
		}
	}
	return nil
}

func (p *planner) adoptOrRefuse(k key, format string, args ...any) *balancer.Refusal {
	if !p.config.Adopt {
		return conflict(format+"; remove it, or start pacer with --adopt to take it over", args...)
	}
	p.forced = true
	p.own(k)
	return nil
}

func conflict(format string, args ...any) *balancer.Refusal {
	return balancer.Refuse(v1alpha1.ReasonConflict, format, args...)
}

// matches reports whether an object is already what d calls for.
func (p *planner) matches(k key, d *desired) bool {
	switch obj := p.model.objects[k].(type) {
	case *icontrol.IApp:
		// Rows follow tasks, which may have moved since the old controller stopped.
		return len(p.diffIApp(obj, d)) == 0
	case *icontrol.Pool:
		same := len(diffPool(obj, d).fields) == 0 || len(diffPool(obj, d.withFormerMonitors()).fields) == 0
		return same && p.membersMatch(k.path)
	case *icontrol.Virtual:
		i := slices.IndexFunc(d.own, func(own *desired) bool { return own.virtualKey() == k })
		return d.unsafe == nil && i >= 0 && len(p.diffVirtual(k, d.own[i]).fields) == 0 && len(p.extrasOn(k, d.names(k.kind))) == 0
	case *icontrol.Monitor:
		i := slices.IndexFunc(d.monitors, func(m desiredMonitor) bool { return m.key == k })
		return len(diffMonitor(obj, d.monitors[i]).fields) == 0 || d.monitors[i].matchesFormer(obj)
	}
	return false
}

// mark returns the mark that an object of this service should carry.
func (p *planner) mark(k key) mark {
	m := mark{owner: p.config.Owner, origin: p.Origin, service: p.Name, group: p.Group}
	if obj := p.model.objects[k]; obj != nil {
		old, _ := markOf(obj)
		if old.service == p.Name && (p.Origin == "" || p.Origin == v1alpha1.OriginDeclared) {
			m.origin, m.group = old.origin, old.group
		}
		m.persist, m.set = old.persist, old.set
	}
	if named := p.desired.names(k.kind); len(named) > 0 && slices.Contains(p.keys, k) {
		if k.kind == icontrol.Pools && p.correction.held { // Its monitors have yet to change.
			named = append(named, p.authored(k)...)
		}
		m.set = named.String()
	}
	if k.kind == icontrol.Virtuals && p.desired != nil && p.desired.virtual != nil {
		m.persist = p.desired.virtual.persist != ""
	}
	return m
}
