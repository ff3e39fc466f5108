package strategy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// epsilon keeps floating point from making 55% of 100 into 56.
const epsilon = 1e-9

// vipLabel finds the label on a port in any of its layouts.
var vipLabel = regexp.MustCompile(`"labels":\{[^}]*"VIP_?[0-9]+":`)

// ownRules are the fields of a definition that limit how its tasks are replaced.
type ownRules struct {
	UpgradeStrategy *upgradeStrategy
	RequirePorts    bool
	// Constraints hold strings, but Marathon also takes a number for a value.
	Constraints [][]json.RawMessage
}

type upgradeStrategy struct {
	MinimumHealthCapacity, MaximumOverCapacity *float64
}

func (d *Definition) rules() (rules ownRules) {
	_ = json.Unmarshal(d.canonical, &rules) // Marathon refuses a field of the wrong kind, and says so better.
	return rules
}

// bounds returns how many tasks must serve and how many may run, as Marathon reckons them.
func (s *upgradeStrategy) bounds(wanted int) (least, most int) {
	portion := func(fraction *float64) float64 { return float64(wanted) * min(max(*cmp.Or(fraction, new(1.0)), 0), 1) }
	return int(math.Ceil(portion(s.MinimumHealthCapacity) - epsilon)), wanted + int(portion(s.MaximumOverCapacity)+epsilon)
}

// hostPort returns a port that a task needs for itself on its agent, or 0.
func (d *Definition) hostPort() int {
	required := d.rules().RequirePorts
	for _, port := range d.app.ServicePorts() {
		if port.Host != 0 {
			return port.Host
		}
		if required && port.Container == 0 && port.Service != 0 {
			return port.Service
		}
	}
	return 0
}

// limits are what the apps' own rules allow while one version replaces another.
type limits struct {
	// alone says that no two versions may run together.
	alone bool
	// most is how many tasks may run, of all versions. Zero means any number.
	most int
	// makeWay is how many fewer tasks than wanted may serve, so that new ones have room.
	makeWay  int
	hostPort int
}

// readLimits leaves the upgrade strategy to crossover, since any other method is itself a choice of surge and capacity.
func (o *observation) readLimits() (l limits) {
	if o.goal != nil && len(o.Apps) == 1 && o.unlistedOld() == 0 {
		return l
	}
	target, err := o.definitionOf(o.status.Target)
	if err != nil {
		return l // chooseTarget has reported it.
	}
	l.alone = singleInstance(target.app) || slices.ContainsFunc(o.Apps, singleInstance)
	l.hostPort = target.hostPort()
	upgrade, wanted := target.rules().UpgradeStrategy, int(o.status.Wanted)
	if upgrade == nil || l.alone || o.askedMethod() != v1alpha1.MethodCrossover || o.oldTasks() == 0 {
		return l
	}
	l.most, l.makeWay = upgrade.allowance(wanted, o.rollout.Spec.MarginPercent, l.hostPort != 0)
	return l
}

// allowance returns how many tasks crossover may run, and how many fewer than wanted may serve for lack of room.
func (s *upgradeStrategy) allowance(wanted int, margin *int32, fixedPort bool) (most, makeWay int) {
	least, most := s.bounds(wanted)
	switch {
	case margin != nil:
		least = share(wanted, int(*margin))
	case most == wanted || fixedPort:
		// Capacity is given up only for room, and half is room enough.
		least = max(least, wanted/2)
		makeWay = wanted - least
	default:
		least = wanted
	}
	return max(most, least+1), makeWay // As in Marathon, or nothing could ever move.
}

// MostTasks returns how many tasks of both versions the app's own rules allow during the change, unless a margin says otherwise.
func (c Change) MostTasks() int {
	upgrade := c.Next.rules().UpgradeStrategy
	switch {
	case singleInstance(c.Next.app):
		return c.Wanted
	case upgrade == nil || c.Method != v1alpha1.MethodCrossover:
		return 2 * c.Wanted
	}
	most, _ := upgrade.allowance(c.Wanted, nil, c.Next.hostPort() != 0)
	return most
}

// oldTasks counts the tasks of other versions than the goal, until they have ended.
func (o *observation) oldTasks() int {
	return o.count(isOld) + o.unlistedOld()
}

// room is how much of a size the goal may have by now.
func (o *observation) room(size int) int {
	if stale := o.staleTasks(); stale > 0 && o.goingHome() {
		// Room was left for one new task beside each. More start only if the copy falls short.
		carried := o.count(func(t *task) bool { return t.app != o.goal && isHappy(t) })
		return min(max(stale, size-carried), size)
	}
	if o.limits.most == 0 {
		return size
	}
	return min(max(o.limits.most-o.oldTasks(), 0), size)
}

// lacksRoom reports whether old tasks must go before new ones can start.
func (o *observation) lacksRoom() bool {
	return o.limits.most > 0 && o.room(int(o.status.Wanted)) < int(o.status.Wanted) || o.limits.makeWay > 0
}

// expendable reports whether a drained task may go although too few are serving. With no room for a
// new task, an old version that is down on the load balancers could otherwise never be replaced.
func (o *observation) expendable(t *task) bool {
	return t.cannotServe() || t.drain.WasDown && !t.ofGoal && o.lacksRoom()
}

// unreadyLast moves the tasks that never got ready to the end, and counts them. They must go
// together, as killing one would end the readiness checks of the others.
func unreadyLast(old []*task) (sorted []*task, n int) {
	unready := only(old, func(t *task) bool { return t.unready })
	return append(only(old, func(t *task) bool { return !t.unready }), unready...), len(unready)
}

// portAdvice explains why Marathon may find no agent for a new task.
func (o *observation) portAdvice() string {
	if o.limits.hostPort == 0 || o.oldTasks() == 0 {
		return ""
	}
	return fmt.Sprintf(" (each needs an agent where no old task holds the host port %d; "+
		"crossover with a lower --margin-percent makes room)", o.limits.hostPort)
}

// Cautions says what a definition asks for that a deploy by this method does not keep.
func Cautions(d *Definition, method v1alpha1.Method) (cautions []string) {
	rules := d.rules()
	overlaps := method != v1alpha1.MethodDownThenUp && method != v1alpha1.MethodDown && !singleInstance(d.app)
	for _, constraint := range rules.Constraints {
		if words := constraintWords(constraint); overlaps && len(words) > 1 && (words[1] == "UNIQUE" || words[1] == "MAX_PER") {
			cautions = append(cautions, fmt.Sprintf("the constraint %.80s holds within each version, so an old and a new task "+
				"may be placed together; --method downthenup keeps it throughout", strings.Join(words, ":")))
		}
	}
	if upgrade := rules.UpgradeStrategy; upgrade != nil && overlaps && method != "" && method != v1alpha1.MethodCrossover {
		if _, most := upgrade.bounds(100); most < 200 {
			cautions = append(cautions,
				fmt.Sprintf("the method %s may run more tasks than maximumOverCapacity allows; --method crossover keeps to it", method))
		}
	}
	if singleInstance(d.app) && method != v1alpha1.MethodDown {
		cautions = append(cautions,
			"with the label "+singleInstanceLabel+" the old task ends before the new one starts, so there is an outage")
	}
	if vipLabel.Match(d.canonical) {
		cautions = append(cautions, "traffic to a VIP_ label's address passes no load balancer of pacer's, so it is not drained")
	}
	return cautions
}

func constraintWords(constraint []json.RawMessage) (words []string) {
	for _, word := range constraint {
		words = append(words, strings.Trim(string(word), `"`))
	}
	return words
}
