package bigip

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// phase orders the steps of a plan. Members come first, so that refused settings never hold them up.
type phase int

const (
	// Steps of memberPhase are independent: one refusal stops no other.
	memberPhase phase = iota
	poolPhase
	// Steps of listenerPhase go in one transaction if there are several.
	listenerPhase
	cleanupPhase
	phases
)

// step is one write.
type step struct {
	action balancer.Action
	key
	// pool is the path of a member's pool.
	pool   string
	body   icontrol.Object
	fields []balancer.Field
	// mark, if set, goes on the object, in the form that the device accepts.
	mark *mark
	// trial and correction are as in balancer.Change.
	trial, correction bool
	// on is set if the step only shows what the service needs of a shared listener.
	on *shared
	// repairs says that the listener needs the step for all its services.
	repairs bool
}

func memberStep(action balancer.Action, pool, path string, body icontrol.Object, fields ...balancer.Field) step {
	return step{action: action, key: key{icontrol.Members(pool), path}, pool: pool, body: body, fields: fields}
}

// markStep changes nothing but an object's mark.
func markStep(k key, m mark) step {
	return step{action: balancer.Update, key: k, body: k.kind.New(), mark: &m, fields: []balancer.Field{{Name: "mark", After: m.String()}}}
}

func (s step) change() balancer.Change {
	name := s.path
	if s.pool != "" {
		name = s.pool + " " + nameOf(s.path)
	}
	return balancer.Change{
		Action: s.action, Kind: s.noun(), Name: name, Fields: s.fields,
		Member: s.pool != "" && !s.trial, Trial: s.trial, Correction: s.correction,
		Shared: s.isProfile() || (s.on != nil && (s.kind != icontrol.Policies || s.repairs)),
	}
}

// why is the audit log's reason for a step. A correction has its own, whatever began the job.
func (s step) why(job string) string {
	switch {
	case s.trial:
		return "new monitors are tried before the pool gets them"
	case s.correction:
		return "the pool's monitors are corrected"
	}
	return job
}

// diff is the body of a write and the fields that it changes.
type diff struct {
	body   icontrol.Object
	fields []balancer.Field
}

// differs records a field if its two values differ.
func (d *diff) differs(name, before, after string) bool {
	if before != after {
		d.fields = append(d.fields, balancer.Field{Name: name, Before: before, After: after})
	}
	return before != after
}

// plan is what would bring one service in line. Making it changes nothing.
type plan struct {
	steps [phases][]step
	// refusal is why the steps fall short of the request.
	refusal *balancer.Refusal
	// waitFor is the service that must leave the wanted address first.
	waitFor string
	// blockedBy is the service that holds the wanted name or address, leaving or not.
	blockedBy string
	// awaitsNewPool says that the listener waits for the members of its new pool.
	awaitsNewPool bool
	// owned is what the service owns now; forced says that some of it is only owned through --adopt.
	owned  []key
	forced bool
	// handover says that objects wait to be taken over by another service.
	handover bool

	// switching says that a step disables or enables a listener, and reweighs that one changes a ratio.
	switching, reweighs bool
	// redeploys says that an iApp's template is due to run.
	redeploys bool
	// successorNodes are the nodes of the members that would take a drained one's traffic.
	successorNodes []key

	// edits has the entries that the service should have on each shared listener that it is concerned with.
	edits map[shared][]routing.Entry
	// admitted are the shared listeners on which it can have what it asks for.
	admitted []shared
	// yielding names the services whose entries change along with this one's.
	yielding []string
	// unseen are profiles that the model lacks, and that may have been made since it was read.
	unseen []key

	correction correction
}

func (p *plan) allSteps() []step { return slices.Concat(p.steps[:]...) }

func (p *plan) changes() (changes []balancer.Change) {
	for _, s := range p.allSteps() {
		changes = append(changes, s.change())
	}
	return changes
}

func (p *plan) empty() bool {
	return !slices.ContainsFunc(p.steps[:], func(steps []step) bool { return len(steps) > 0 })
}

// deletedOrMarked returns the virtual servers and pools that the plan deletes or marks, or that wait to go.
// They are read again first, as someone may have whitelisted them since the last verify.
func (p *planner) deletedOrMarked() []key {
	return slices.DeleteFunc(slices.Concat(p.ownedOf(icontrol.Virtuals), p.ownedOf(icontrol.Pools)), func(k key) bool {
		marks := func(s step) bool { return s.key == k && s.mark != nil }
		return p.keeps(k) && !p.awaitsNewPool && !slices.ContainsFunc(p.allSteps(), marks)
	})
}

// planner makes the plan of one service. It does no I/O.
type planner struct {
	*want
	plan
	model  *model
	claims *claims
	config *Config
	roles  map[string]role
	// refusedSteps are the nodes and members that the device has just refused.
	refusedSteps map[key]bool
	// swapping plans as if the service that holds the wanted address left it in the same transaction.
	swapping bool
	// presumeProven plans as if new monitors had passed their trial.
	presumeProven bool
	// rejected plans as if the settings were refused, since the device has just refused them.
	rejected bool
	// draft, if set, stands in for the device's table of one shared listener.
	draft *draft

	// planned holds the objects that a step creates or deletes.
	planned  map[key]balancer.Action
	newNodes map[ip]bool
	// movedNodes are nodes that must follow the service into another partition.
	movedNodes []key
	// oldPoolMembers and heldDrains are worked out once, when first needed.
	oldPoolMembers map[netip.AddrPort]member
	heldDrains     map[string]bool
	routesSettled  bool
	// sideRefusal holds nothing else up.
	sideRefusal *balancer.Refusal
}

func (p *planner) add(in phase, s step) {
	p.planned[s.key] = s.action
	p.steps[in] = append(p.steps[in], s)
}

func (p *planner) refuse(refusal *balancer.Refusal) { p.refusal = cmp.Or(p.refusal, refusal) }

func (p *planner) make() *planner {
	p.planned = map[key]balancer.Action{}
	p.newNodes = map[ip]bool{}
	p.heldDrains = map[string]bool{}
	blocked := p.findOwned()
	p.adoptUnmarkedDrains()
	if p.desired != nil {
		blocked = cmp.Or(p.desired.unusable, blocked)
		if _, ok := p.model.domains[p.desired.partition]; !ok {
			blocked = balancer.Refuse(v1alpha1.ReasonMisconfigured,
				"the partition %s does not exist, or pacer's user may not read it", p.desired.partition)
		}
	}
	if p.leaving && p.Placement != nil && slices.Contains(p.model.unread, p.Placement.Partition) {
		blocked = balancer.Refuse(v1alpha1.ReasonMisconfigured, "the partition %s cannot be read", p.Placement.Partition)
	}
	if len(p.owned) > 0 {
		p.refuse(p.misplaced)
	}
	p.refuse(blocked)
	if !p.leaving {
		p.followMembers(blocked == nil)
	}
	switch {
	case p.leaving:
		p.cleanUp()
	case p.desired == nil:
	case blocked != nil:
		// Monitors may have been made before the device showed that the pool's name is taken.
		for _, k := range p.owned {
			if isMarked(p.model.objects[k]) && k.isMonitor() && !p.inUse(k) {
				p.add(cleanupPhase, p.deletion(k))
			}
		}
	case p.rejected:
		p.refuse(balancer.Refuse(v1alpha1.ReasonRefused, "the device refused the settings"))
	case p.desired.shares():
		p.planPool(p.planMonitors())
		p.planRoutes()
		p.cleanUp()
	case p.desired.iapp != nil:
		p.planIApp()
		p.cleanUp()
	default:
		p.planPool(p.planMonitors())
		p.planVirtual()
		p.cleanUp()
	}
	if !p.routesSettled {
		p.settleRoutes(false)
	}
	p.refuse(p.sideRefusal)
	p.finishCorrection()
	if !p.leaving {
		p.blockUnsafeRedeploy()
		p.planSwitch()
	}
	p.markAdopted()
	return p
}

// write adds the step that creates the object, or that changes it or its mark.
func (p *planner) write(in phase, k key, d diff) {
	if s, needed := p.stepFor(k, d, p.mark(k)); needed {
		p.add(in, s)
	}
}

func (p *planner) stepFor(k key, d diff, m mark) (s step, needed bool) {
	obj := p.model.objects[k]
	if obj == nil {
		d.body.Common().Name, d.body.Common().Partition = nameOf(k.path), partitionOf(k.path)
		return step{action: balancer.Create, key: k, body: d.body, fields: d.fields, mark: &m}, true
	}
	s = step{action: balancer.Update, key: k, body: d.body}
	old, marked := markOf(obj)
	if old.set == "" && len(d.fields) == 0 { // The list alone is not worth a write.
		old.set = m.set
	}
	if (marked || len(d.fields) > 0) && old != m {
		before := ""
		if marked {
			before = old.String()
		}
		d.differs("mark", before, m.String())
		s.mark = &m
	}
	s.fields = d.fields
	return s, len(d.fields) > 0
}

// markAdopted marks an adopted pool along with the first member change, so that it can be found without the store.
func (p *planner) markAdopted() {
	if p.leaving || p.onlyCorrects() {
		return
	}
	for _, k := range p.ownedOf(icontrol.Pools) {
		if !isMarked(p.model.objects[k]) && p.planned[k] == "" && p.refusal == nil {
			p.add(memberPhase, markStep(k, p.mark(k)))
		}
	}
}

// cleanUp deletes what the service owns and no longer wants, users first. The old listener stays while the new one cannot serve.
func (p *planner) cleanUp() {
	p.settleRoutes(p.refusal == nil)
	p.deleteDrafts()
	for _, kind := range append([]icontrol.Kind{icontrol.IApps, icontrol.Virtuals, icontrol.Pools}, monitorKinds...) {
		for _, k := range p.ownedOf(kind) {
			switch {
			case slices.Contains(p.keys, k) || p.planned[k] == balancer.Delete:
			case p.refusal != nil && !k.isMonitor():
			case p.wantedByOther(k):
				p.handover = true
			case whitelisted(p.model.objects[k]) || p.inUse(k):
				if k.kind == icontrol.Pools && p.leaving {
					p.emptyPool(k.path)
				}
			default:
				p.add(cleanupPhase, p.deletion(k))
			}
		}
	}
	if p.handover && p.leaving {
		p.refuse(balancer.Refuse(v1alpha1.ReasonProgressing, "waiting for another service to take over the name"))
	}
}

func (p *planner) wantedByOther(k key) bool {
	return slices.ContainsFunc(p.claims.byKey[k], func(name string) bool {
		other := p.claims.wants[name]
		return name != p.Name && !other.Paused && (!other.refused || other.waitsOn == p.Name)
	})
}

// inUse reports whether something will still refer to a pool or monitor once the plan has run.
func (p *planner) inUse(k key) bool {
	switch {
	case k.isMonitor() && slices.Contains(p.correction.inUse, k.path):
		return true
	case k.isMonitor():
		k.kind = anyMonitor
	case k.kind != icontrol.Pools:
		return false
	}
	return slices.ContainsFunc(p.model.users[k], func(user key) bool {
		if user.kind == icontrol.Policies {
			return p.planned[user] != balancer.Delete && !p.releases(user, k)
		}
		rewired := p.planned[user] == balancer.Update && slices.Contains(p.keys, user) && !whitelisted(p.model.objects[user])
		return p.planned[user] != balancer.Delete && !rewired
	})
}

// deletion records what goes, for the audit log and for pacer plan.
func (p *planner) deletion(k key) step {
	var d diff
	switch obj := p.model.objects[k].(type) {
	case *icontrol.Virtual:
		d.differs("destination", obj.Destination, "")
		d.differs("pool", obj.Pool, "")
		d.differs("profiles", list(paths(obj.ProfilesReference.Items)), "")
	case *icontrol.Pool:
		d.differs("loadBalancingMode", obj.LoadBalancingMode, "")
		d.differs("monitor", list(monitorsOf(obj)), "")
		d.differs("members", list(p.model.memberPaths(k.path)), "")
	case *icontrol.Monitor:
		d.differs("interval", number(obj.Interval), "")
		d.differs("timeout", number(obj.Timeout), "")
	case *icontrol.IApp:
		d.differs("template", obj.Template, "")
	}
	return step{action: balancer.Delete, key: k, fields: d.fields}
}
