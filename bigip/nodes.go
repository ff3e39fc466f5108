package bigip

import (
	"context"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const (
	// maxNodeReads is how many nodes are read one by one. For more, the whole collection is cheaper.
	maxNodeReads  = 8
	maxNamedNodes = 5
)

// nodeOffReason says why a node gives its members no new connections, whatever their own state. It is empty if it does.
func nodeOffReason(node *icontrol.Node) string {
	switch {
	case node == nil:
		return ""
	case node.State == icontrol.StateUserDown:
		return "forced offline"
	case node.Session == icontrol.SessionDisabled:
		return "disabled"
	case node.State == "down":
		return "down"
	}
	return ""
}

// turnedOff reports whether a person has disabled the node. Deleting it would undo that for the next task on its host.
func turnedOff(node *icontrol.Node) bool {
	return node != nil && (node.State == icontrol.StateUserDown || node.Session == icontrol.SessionDisabled)
}

// noteNode passes a node's trouble on to its members.
func (m *model) noteNode(path string, node *icontrol.Node) {
	trouble := nodeOffReason(node)
	if trouble == m.nodeOffReasons[path] {
		return
	}
	m.nodeOffReasons[path] = trouble
	if trouble == "" {
		delete(m.nodeOffReasons, path)
	}
	for _, members := range m.members {
		for memberPath, have := range members {
			if nodeOf(memberPath) == path {
				have.nodeOff = trouble != ""
				members[memberPath] = have
			}
		}
	}
}

// nodeWarnings names the nodes that keep traffic from a pool's members.
func (m *model) nodeWarnings(pool string) []string {
	var warnings []string
	for path, have := range m.members[pool] {
		if have.nodeOff {
			node := nodeOf(path)
			warnings = append(warnings, fmt.Sprintf("the node %s is %s, so its members get no new traffic", node, m.nodeOffReasons[node]))
		}
	}
	slices.Sort(warnings)
	warnings = slices.Compact(warnings)
	if more := len(warnings) - maxNamedNodes; more > 0 {
		warnings = append(warnings[:maxNamedNodes], fmt.Sprintf("so are %d more nodes", more))
	}
	return warnings
}

// holdsDrain keeps a member serving if those that should take its traffic look ready, but are turned off.
func (p *planner) holdsDrain(pool string, m balancer.Member, have member) bool {
	if len(m.DrainTokens) == 0 || m.ByOperator || have.nodeOff || !have.mayServe() {
		return false
	}
	held, judged := p.heldDrains[pool]
	if !judged {
		held = p.successorsAreOff(pool)
		p.heldDrains[pool] = held
	}
	if held {
		p.refuse(balancer.Refuse(v1alpha1.ReasonProgressing,
			"waiting to drain %s, as the members that would take its traffic are disabled on the device, or their nodes are", m.Address))
	}
	return held
}

// successorsAreOff also notes the nodes on which its answer rests.
func (p *planner) successorsAreOff(pool string) bool {
	present := p.present(pool)
	off, usable := 0, 0
	for _, m := range p.Members {
		path, ok := present[p.endpointOf(m, pool)]
		if !ok || m.Drain != "" {
			continue
		}
		p.successorNodes = append(p.successorNodes, key{icontrol.Nodes, nodeOf(path)})
		switch have := p.model.members[pool][path]; {
		case have.nodeOff || p.byHand(have) != enabled:
			off++
		case have.health() != balancer.Unhealthy:
			usable++
		}
	}
	return off > 0 && usable == 0
}

// rereadNodes reads nodes again, since one may have been disabled after the last verify.
func (d *driver) rereadNodes(ctx context.Context, nodes []key) error {
	nodes = slices.Compact(slices.SortedFunc(slices.Values(nodes), compareKeys))
	if len(nodes) > maxNodeReads {
		return d.reread(ctx, nil, []icontrol.Kind{icontrol.Nodes})
	}
	return d.reread(ctx, nodes, nil)
}
