package bigip

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// The states that people or pacer can put a member in.
const (
	enabled  = "enabled"
	disabled = "disabled"
	offline  = "offline"
)

var statusOf = map[string]v1alpha1.MemberState{disabled: v1alpha1.MemberDisabled, offline: v1alpha1.MemberOffline}

// stricterState returns the state that turns more traffic away.
func stricterState(a, b string) string {
	if a == enabled || b == offline {
		return b
	}
	return a
}

// admin is the state that people or pacer have put a member in, whatever its monitor says.
func (m member) admin() string {
	switch {
	case m.offline():
		return offline
	case m.disabled():
		return disabled
	}
	return enabled
}

func (m member) address() string { return m.at.addrPort().String() }

// note returns the word with which pacer marked the member when it turned it off.
func (m member) note() string {
	for word := range strings.FieldsSeq(m.description) {
		if isNote(word) {
			return word
		}
	}
	return ""
}

func isNote(word string) bool {
	return word == noteDisabled || word == noteOffline || word == noteOfflineOverDisabled
}

// described returns the member's description with other marks. People's text stays.
func (m member) described(pod bool, note string) string {
	words := slices.DeleteFunc(strings.Split(m.description, " "), func(word string) bool { return word == podMark || isNote(word) })
	if pod {
		words = append(words, podMark)
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + note)
}

// asked is the state that the spec calls for.
func asked(m balancer.Member) string {
	switch {
	case m.Drain == v1alpha1.DrainOffline:
		return offline
	case !serves(m):
		return disabled
	}
	return enabled
}

// noteFor is the mark of a member that pacer wants in one state and a person in another.
func noteFor(asked, byHand string) string {
	switch {
	case stricterState(asked, byHand) == byHand:
		return ""
	case asked == disabled:
		return noteDisabled
	case byHand == disabled:
		return noteOfflineOverDisabled
	}
	return noteOffline
}

// byHand is the state that a person has put a member in: whatever pacer's own marks do not account for.
func (p *planner) byHand(have member) string {
	state := have.admin()
	switch {
	case state == enabled, have.note() == noteFor(state, enabled), p.drainedUnmarked(have):
		return enabled
	case state == offline && have.note() == noteOfflineOverDisabled:
		return disabled
	}
	return state
}

func (p *planner) drainedUnmarked(have member) bool {
	return have.admin() != enabled && have.note() == "" && p.authorship.Drained[have.address()] == statusOf[have.admin()]
}

// memberInOldPool returns the member in the serving pool, while another pool is made ready to take that one's place.
func (p *planner) memberInOldPool(pool string, m balancer.Member) (member, bool) {
	next := key{icontrol.Pools, pool}
	if !slices.Contains(p.keys, next) || len(p.model.users[next]) > 0 {
		return member{}, false
	}
	if p.oldPoolMembers == nil {
		p.oldPoolMembers = map[netip.AddrPort]member{}
		for _, old := range p.ownedOf(icontrol.Pools) {
			for _, have := range p.model.members[old.path] {
				if old != next {
					p.oldPoolMembers[have.at.addrPort()] = have
				}
			}
		}
	}
	have, ok := p.oldPoolMembers[m.Address]
	return have, ok
}

// chosenFor is the state that a person has chosen for a member. have is nil if it is not in the pool.
func (p *planner) chosenFor(pool string, m balancer.Member, have *member) string {
	if m.ByOperator {
		return enabled
	}
	state := enabled
	if old, ok := p.memberInOldPool(pool, m); ok {
		state = p.byHand(old)
	}
	if have != nil {
		return stricterState(state, p.byHand(*have))
	}
	for _, left := range p.authorship.ByHand {
		if left.TaskID == m.TaskID && left.Member == m.Address.String() {
			return stricterState(state, strings.ToLower(string(left.State)))
		}
	}
	return state
}

func setState(body *icontrol.Member, state string) {
	body.Session, body.State = icontrol.SessionDisabled, icontrol.StateUserUp
	switch state {
	case enabled:
		body.Session = icontrol.SessionEnabled
	case offline:
		body.State = icontrol.StateUserDown
	}
}

// setUp gives a new member its ratio, state and marks.
func (p *planner) setUp(body *icontrol.Member, pool string, m balancer.Member) {
	old, _ := p.memberInOldPool(pool, m)
	body.Ratio = cmp.Or(p.ratioFor(m), old.ratio, 1)
	byHand := p.chosenFor(pool, m, nil)
	setState(body, stricterState(asked(m), byHand))
	if body.State == icontrol.StateUserUp {
		body.State = ""
	}
	if text := old.described(m.Pod, noteFor(asked(m), byHand)); text != "" {
		body.Description = &text
	}
}

// ratioFor is 0 if the ratio is not pacer's to set.
func (p *planner) ratioFor(m balancer.Member) int {
	if p.Weighted || p.authorship.Weighted || m.Weight > 1 {
		return m.Weight
	}
	return 0
}

// plainlyServes is a quick test for the usual member, which serves as it should and has nothing for adjust to do.
func (p *planner) plainlyServes(pool string, m balancer.Member, have member) bool {
	if !serves(m) || have.admin() != enabled || have.description != "" || m.Pod {
		return false
	}
	_, moving := p.memberInOldPool(pool, m)
	ratio := p.ratioFor(m)
	return !moving && (ratio == 0 || ratio == have.ratio)
}

// adjust brings a member that is in the pool to its ratio and state. It never turns on what a person turned off.
func (p *planner) adjust(pool, path string, m balancer.Member) {
	have := p.model.members[pool][path]
	body := &icontrol.Member{}
	d := diff{body: body}
	if ratio := p.ratioFor(m); ratio > 0 && have.ratio != ratio {
		d.differs("ratio", strconv.Itoa(have.ratio), strconv.Itoa(ratio))
		body.Ratio = ratio
		p.reweighs = true
	}
	byHand := p.chosenFor(pool, m, &have)
	now := have.admin()
	next := stricterState(asked(m), byHand)
	note := noteFor(asked(m), byHand)
	if now != next && p.holdsDrain(pool, m, have) {
		return
	}
	if now == enabled && next == offline { // It goes by way of disabled.
		d.differs("state", now, disabled)
		setState(body, disabled)
		body.Description = new(have.described(m.Pod, noteFor(disabled, byHand)))
		p.updateMember(pool, path, d)
		now = disabled
		body = &icontrol.Member{}
		d = diff{body: body}
	}
	if now == next && p.drainedUnmarked(have) {
		note = ""
	}
	switch {
	case d.differs("state", now, next):
		setState(body, next)
		body.Description = new(have.described(m.Pod, note))
	case have.pod != m.Pod || have.note() != note:
		body.Description = new(have.described(m.Pod, note))
		d.differs("description", have.description, *body.Description)
	}
	p.updateMember(pool, path, d)
}

func (p *planner) updateMember(pool, path string, d diff) {
	if len(d.fields) > 0 {
		p.add(memberPhase, memberStep(balancer.Update, pool, path, d.body, d.fields...))
	}
}

// asWritten returns the body that would make the member again as it is now.
func (m member) asWritten(path string) icontrol.Member {
	body := icontrol.Member{Meta: icontrol.MetaOf(path), Ratio: m.ratio}
	if m.admin() != enabled {
		setState(&body, m.admin())
	}
	if m.description != "" {
		body.Description = new(m.description)
	}
	return body
}
