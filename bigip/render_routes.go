package bigip

import (
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/routing"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Policy is the routes of a shared listener, in the order that they are tried. A request with no route is reset.
type Policy struct {
	Name   string        `json:"name"`
	Routes []PolicyRoute `json:"routes"`
}

// PolicyRoute has a pool or a redirect, unless it is closed because its service is refused.
type PolicyRoute struct {
	v1alpha1.Route
	Service        string   `json:"service"`
	Pool           string   `json:"pool,omitempty"`
	RedirectToPort uint16   `json:"redirectToPort,omitempty"`
	Sources        []string `json:"sources,omitempty"`
	Closed         bool     `json:"closed,omitempty"`
}

// Profile is a child that pacer makes of a profile. Those of client SSL profiles depend on the device, and are not rendered.
type Profile struct {
	Name         string `json:"name"`
	Type         string `json:"type"`
	DefaultsFrom string `json:"defaultsFrom"`
	ForwardedFor string `json:"insertXforwardedFor"`
}

func (p *PartitionConfig) addShared(l shared, table *routing.Table) {
	terms, inUse := table.Terms()
	if !inUse {
		return
	}
	policy := Policy{Name: nameOf(l.path())}
	var certificates []routing.Certificate
	for _, e := range table.Entries() {
		policy.Routes = append(policy.Routes, PolicyRoute{e.Route, e.Service, e.Pool, e.Redirect, routing.Texts(e.Sources), !e.Open()})
		if e.Terms.Certificate != "" {
			certificates = append(certificates, routing.Certificate{Profile: e.Terms.Certificate})
		}
	}
	d := desiredShared(l, terms, certificates)
	d.virtual.address = strings.TrimSuffix(d.virtual.address, "%0")
	p.Policies = append(p.Policies, policy)
	p.addVirtual(d)
}

// RouteProblems says, for each of the services, why an empty device would not give it its routes or its address beside
// others' routes. The entry is nil if it would. Earlier services win.
func RouteProblems(services []*balancer.Service) []*balancer.Refusal {
	var wants []*want
	for _, svc := range services {
		w := &want{Service: svc}
		if s := svc.Settings; s != nil && s.BigIP != nil {
			w = newWant(svc, []string{s.BigIP.Partition})
		}
		wants = append(wants, w)
	}
	_, refusals := assignRoutes(wants)
	return refusals
}

// assignRoutes admits services in their order, by the planner's rules.
func assignRoutes(wants []*want) (tables map[shared]*routing.Table, refusals []*balancer.Refusal) {
	empty := newModel(map[string]int{})
	refusals = make([]*balancer.Refusal, len(wants))
	// An own listener has an endpoint with no table.
	holders := map[shared]string{}
	var refused []ask
	for i, w := range wants {
		if w.desired == nil || w.desired.virtual == nil {
			continue
		}
		if own := empty.wantedSocket(w.desired); !w.desired.shares() && own.protocol == "tcp" {
			l := shared{w.desired.partition, own.endpoint}
			if empty.tables[l] != nil {
				refusals[i] = conflict("%s is shared by services with routes, such as %s; give this one routes too", l.endpoint, holders[l])
			} else {
				holders[l] = w.Name
			}
		}
		p := &planner{want: w, model: empty, claims: newClaims()}
		for _, a := range empty.asksOf(w) {
			if refusals[i] == nil {
				refusals[i] = p.admitOffline(a, holders)
			}
			if refusals[i] != nil {
				refused = append(refused, a)
			}
		}
	}
	for _, a := range refused {
		table := empty.table(a.shared)
		var closed []routing.Entry
		for _, e := range slices.DeleteFunc(slices.Clone(a.entries), func(e routing.Entry) bool { return table.Held(e.Route) }) {
			closed = append(closed, e.Closed())
		}
		table.Set(a.entries[0].Service, closed)
	}
	return empty.tables, refusals
}

func (p *planner) admitOffline(a ask, holders map[shared]string) *balancer.Refusal {
	table := p.model.table(a.shared)
	switch holder, taken := holders[a.shared]; {
	case p.desired.unsafe != nil:
		return p.desired.unsafe
	case taken && p.model.tables[a.shared] == nil:
		return conflict("%s goes to service %s, which does not share it", a.endpoint, holder)
	case !taken:
		holders[a.shared] = p.Name
	}
	if refusal := p.checkHolders(a); refusal != nil {
		return refusal
	}
	table.Set(p.Name, a.entries)
	p.model.tables[a.shared] = table
	return nil
}
