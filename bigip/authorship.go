package bigip

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// pacer changes a field only if the settings name it, or if pacer set it for settings that no longer do.
// An object's mark lists what pacer set. An adopted object, or one that the first release marked, has
// no such list until it next has to be written, so the service's status keeps the list meanwhile.

// fieldSet names fields of a virtual server or a pool, and entries in their lists. It is part of the mark.
type fieldSet []string

const (
	// Every virtual server has an address and every pool a balance mode, so a recorded set is never empty.
	fieldAddress = "address"
	fieldBalance = "balance"
	fieldSource  = "source"
	fieldLimit   = "limit"
	fieldPersist = "persist"
	fieldRetries = "retries"
	fieldVLANs   = "vlans"
	// These are followed by a path.
	entryProfile = "profile"
	entryRule    = "rule"
	entryMonitor = "monitor"
	entryPolicy  = "policy"
)

// maxAbsentByHand bounds how many members are remembered as turned off after they have left the pool.
const maxAbsentByHand = 50

func (s fieldSet) has(name string) bool { return slices.Contains(s, name) }

func (s fieldSet) String() string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(s))), " ")
}

// names returns what the settings name on an object of the kind. A nil desired names nothing.
func (d *desired) names(kind icontrol.Kind) fieldSet {
	switch {
	case d == nil || d.iapp != nil:
		return nil
	case kind == icontrol.Virtuals && d.virtual != nil:
		return d.virtual.names()
	case kind != icontrol.Pools:
		return nil
	}
	set := fieldSet{fieldBalance}
	if d.retriesNamed {
		set = append(set, fieldRetries)
	}
	for _, path := range d.monitorPaths {
		if poolOfMonitor(path) != d.path() {
			set = append(set, entryMonitor+path)
		}
	}
	return set
}

func (v *desiredVirtual) names() fieldSet {
	set := fieldSet{fieldAddress}
	if v.source.IsValid() {
		set = append(set, fieldSource)
	}
	if len(v.vlans) > 0 {
		set = append(set, fieldVLANs)
	}
	if v.policy != "" {
		set = append(set, entryPolicy+v.policy)
	}
	if v.limit != 0 {
		set = append(set, fieldLimit)
	}
	if v.persist != "" {
		set = append(set, fieldPersist)
	}
	for _, path := range paths(v.profiles) {
		set = append(set, entryProfile+path)
	}
	for _, path := range v.rules {
		set = append(set, entryRule+path)
	}
	return set
}

// authored returns what pacer set on an object.
func (p *planner) authored(k key) fieldSet {
	obj := p.model.objects[k]
	if obj == nil {
		return nil
	}
	m, _ := markOf(obj)
	switch {
	case m.set != "":
		return strings.Fields(m.set)
	case k.kind == icontrol.Pools:
		return strings.Fields(p.authorship.Pool)
	}
	set := fieldSet(strings.Fields(p.authorship.Listener))
	if m.persist {
		set = append(set, fieldPersist)
	}
	if p.noRecordYet && !whitelisted(obj) { // Earlier controllers let nobody else add this one.
		set = append(set, entryProfile+defaultHTTPProfile)
	}
	return set
}

// memory is what the successive requests of one service share.
type memory struct {
	authorship v1alpha1.Authorship
	// noRecordYet says that nothing was on record, and the service's objects have yet to be seen.
	noRecordYet bool
	// hadNoRoutes says that this process has seen the service without routes, so that any are a person's new wish.
	hadNoRoutes bool
	// refill is how many members must still join before any leaves, as the last turn ended in the middle of that.
	refill int
}

// memoryFrom returns what a service's status has on record, or else assumes that pacer set what the settings name.
func memoryFrom(svc *balancer.Service, d *desired) *memory {
	if svc.Placement != nil && svc.Placement.Authorship != nil {
		return &memory{authorship: *svc.Placement.Authorship}
	}
	return &memory{noRecordYet: true, authorship: v1alpha1.Authorship{
		Listener: d.names(icontrol.Virtuals).String(), Pool: d.names(icontrol.Pools).String(), Weighted: svc.Weighted,
	}}
}

// adoptUnmarkedDrains takes for pacer's the members that the first release drained, as it did not mark them.
func (p *planner) adoptUnmarkedDrains() {
	if !p.noRecordYet {
		return
	}
	asked := map[string]bool{}
	for _, m := range p.Reported {
		asked[m.Member] = len(m.DrainTokens) > 0
	}
	for _, pool := range p.ownedOf(icontrol.Pools) {
		members, _ := p.weightedMembers(pool.path)
		for _, m := range members {
			if !serves(m) {
				asked[m.Address.String()] = true
			}
		}
	}
	drained := map[string]v1alpha1.MemberState{}
	for _, pool := range p.ownedOf(icontrol.Pools) {
		for _, have := range p.model.members[pool.path] {
			if have.admin() != enabled && have.note() == "" && asked[have.address()] {
				drained[have.address()] = statusOf[have.admin()]
			}
		}
	}
	p.authorship.Drained = drained
}

// remember brings what is remembered up to date with the plan, which must have been made.
func (p *planner) remember() {
	p.hadNoRoutes = p.hadNoRoutes || (p.desired != nil && !p.desired.shares())
	if len(p.owned) == 0 {
		p.authorship.Switch = p.switchDone()
		return
	}
	p.authorship = v1alpha1.Authorship{
		Listener: p.unrecorded(icontrol.Virtuals),
		Pool:     p.unrecorded(icontrol.Pools),
		Drained:  p.stillDrained(),
		ByHand:   p.turnedOffByHand(),
		Weighted: p.Weighted || (p.authorship.Weighted && p.reweighs),
		Switch:   p.switchDone(),
	}
	p.noRecordYet = false
}

// unrecorded returns what pacer set on the objects of a kind whose marks do not say.
func (p *planner) unrecorded(kind icontrol.Kind) string {
	for _, k := range p.ownedOf(kind) {
		if m, _ := markOf(p.model.objects[k]); m.set != "" {
			continue
		}
		if slices.Contains(p.keys, k) && p.planned[k] == "" && p.refusal == nil && !p.correction.held {
			return p.desired.names(kind).String()
		}
		return p.authored(k).String()
	}
	return ""
}

func (p *planner) stillDrained() (drained map[string]v1alpha1.MemberState) {
	if len(p.authorship.Drained) == 0 {
		return nil
	}
	for _, pool := range p.ownedOf(icontrol.Pools) {
		for _, have := range p.model.members[pool.path] {
			if !p.drainedUnmarked(have) {
				continue
			}
			if drained == nil {
				drained = map[string]v1alpha1.MemberState{}
			}
			drained[have.address()] = statusOf[have.admin()]
		}
	}
	return drained
}

// turnedOffByHand lists the members that people have turned off, followed by those that left the pool while they were.
func (p *planner) turnedOffByHand() (byHand []v1alpha1.MemberStatus) {
	pools := p.ownedOf(icontrol.Pools)
	if len(pools) == 0 {
		return p.authorship.ByHand
	}
	serving := p.servingPool(pools)
	off := map[netip.AddrPort]string{}
	for _, have := range p.model.members[serving.path] {
		if state := p.byHand(have); state != enabled {
			off[have.at.addrPort()] = state
		}
	}
	if len(off)+len(p.authorship.ByHand) == 0 {
		return nil
	}
	present := p.present(serving.path)
	accountedFor := map[string]bool{}
	for _, m := range p.Members {
		_, inPool := present[p.endpointOf(m, serving.path)]
		accountedFor[m.Address.String()] = inPool || m.ByOperator
		if state := off[m.Address]; state != "" && !m.ByOperator {
			byHand = append(byHand, v1alpha1.MemberStatus{Member: m.Address.String(), TaskID: m.TaskID, State: statusOf[state]})
		}
	}
	absent := slices.DeleteFunc(slices.Clone(p.authorship.ByHand), func(m v1alpha1.MemberStatus) bool { return accountedFor[m.Member] })
	return append(byHand, absent[:min(len(absent), maxAbsentByHand)]...)
}

// predecessor returns the object whose place a new virtual server or pool takes, or else k itself.
func (p *planner) predecessor(k key) key {
	if p.model.objects[k] != nil {
		return k
	}
	candidates := p.ownedOf(k.kind)
	if k.kind == icontrol.Virtuals {
		if !p.leadsToPool(k) && sharedName.MatchString(k.path) {
			return k
		}
		candidates = append(candidates, p.sharedPredecessors()...)
	}
	var old key
	for _, other := range candidates {
		if old.path == "" || len(p.model.users[other]) > 0 {
			old = other
		}
	}
	return cmp.Or(old, k)
}

// addedMonitors returns the monitors that people added to a pool. If they put them in place
// of all that the settings name, the settings win.
func (p *planner) addedMonitors(k key, wanted []string) []string {
	from := p.predecessor(k)
	pool := lookup[*icontrol.Pool](p.model, from)
	if pool == nil {
		return nil
	}
	authored := p.authored(from)
	existing := monitorsOf(pool)
	added := slices.DeleteFunc(slices.Clone(existing), func(path string) bool {
		return slices.Contains(wanted, path) || authored.has(entryMonitor+path) || poolOfMonitor(path) == from.path
	})
	if len(wanted) > 0 && len(added) == len(existing) && !whitelisted(pool) {
		return nil
	}
	return added
}
