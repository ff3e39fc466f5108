package haproxy

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// recentlyDown is how long a server that has just gone down is watched, as a new task often is for a moment.
const recentlyDown = 30 * time.Second

// report describes a service as last read.
func (st *state) report(w *want) balancer.Report {
	report := balancer.Report{Service: w.Service, Warnings: slices.Clip(w.warnings)}
	if st.onlySettingsDeleted(w) {
		return report
	}
	have := st.applied[w.Name]
	refusal := st.refusal(w)
	switch {
	case refusal == nil && st.needsReload(w):
		report.Pending = st.reloadChanges(have, st.successor(w))
		if st.limiter.changesTooOften(w.Name, time.Now()) {
			report.Warn("its settings keep changing, so its reloads are spaced out; its members still change at once")
		}
	case have != nil:
		next := st.record(w, have.Proxy)
		report.Pending = planMembers(next, st.live[have.Proxy.Name]).changes()
		if len(report.Pending) == 0 {
			report.Pending = recordChanges(have, next)
		}
	}
	report.Pending = append(report.Pending, switchChanges(w, have)...)
	report.Pending = append(report.Pending, st.closureChanges(w, have)...)
	if why := st.portLoss(w); why != "" && refusal == nil {
		report.Warn("only its routes reach it, as %s", why)
	}
	if have != nil {
		report.Disabled = have.Disabled
		report.Placement = &v1alpha1.Placement{Name: have.Proxy.Name, Listener: have.Proxy.Port != 0, Origin: have.Origin}
		refusal = cmp.Or(refusal, st.reportAddresses(&report, have.Proxy), st.reportClosure(&report, w, have))
		if err := st.certificates[have.Proxy.TLSFiles()].err; err != nil && refusal == nil {
			report.Warn("the last good certificate is still served: %v", err)
		}
		st.reportMembers(&report, w, have)
		if w.tally != nil {
			report.Sample = w.tally.status(w.Sample.Round, have.Proxy.HTTP)
		}
	}
	st.reportTrial(&report, w)
	if refusal != nil {
		report.Err = refusal
	}
	return report
}

func (st *state) reportAddresses(report *balancer.Report, p *conf.Proxy) (unbound *balancer.Refusal) {
	for _, bind := range st.frame.Binds(p) {
		if reason := st.withheld[bind.Proxy]; reason != "" {
			unbound = withheldRefusal(reason)
		} else if st.running {
			report.Addresses = append(report.Addresses, bind.Address.String())
		}
	}
	return unbound
}

func (st *state) reportMembers(report *balancer.Report, w *want, have *conf.Service) {
	live := st.live[have.Proxy.Name]
	states := make(map[string]v1alpha1.MemberState, len(live))
	wanted, seen := st.weightedMembers(w, have, have.Proxy)
	standby := map[netip.AddrPort]bool{}
	for _, m := range wanted {
		standby[m.Address] = m.Standby
	}
	for address, m := range st.present(have) {
		name := conf.ServerName(address)
		server, ok := live[name]
		if !ok {
			continue
		}
		report.Total++
		if standby[address] && m.ByHand == "" {
			server.Weight = 1 // What counts is whether it could take over.
		}
		states[name] = memberState(server, m)
		switch states[name] {
		case v1alpha1.MemberUp:
			report.Up++
		case v1alpha1.MemberChecking:
			report.Unsettled = true
		case v1alpha1.MemberDown:
			report.Unsettled = report.Unsettled || server.Since < recentlyDown
		}
	}
	for _, m := range wanted {
		name := conf.ServerName(m.Address)
		state := cmp.Or(states[name], v1alpha1.MemberMissing)
		if m.Drain == "" && (state == v1alpha1.MemberUp || (!m.Awaited() && state == v1alpha1.MemberMissing)) {
			continue
		}
		recorded, inRecord := have.Member(m.Address)
		status := v1alpha1.MemberStatus{Member: m.Address.String(), TaskID: m.TaskID, State: state}
		status.ByHand = recorded.ByHand != "" && !recorded.ByOperator
		// A drain is echoed only once a restart would keep it.
		kept := !inRecord || recorded.State == stateFor(m.Drain) || recorded.ByHand.Beyond(stateFor(m.Drain))
		switch {
		case m.Drain == "" || !st.running || !kept:
		case m.Drain == v1alpha1.DrainDisable && state == v1alpha1.MemberDisabled:
			status.DrainTokens = m.DrainTokens
		case state == v1alpha1.MemberOffline, state == v1alpha1.MemberMissing:
			status.DrainTokens = m.DrainTokens
			count, known := w.connections[m.Address]
			if known {
				status.Connections = &count
			}
			report.Draining = report.Draining || ((!known || count > 0) && len(m.DrainTokens) > 0)
		}
		report.Members = append(report.Members, status)
	}
	report.ReportBarred(wanted)
	report.ReportSplit(wanted, seen)
}

func memberState(s socket.Server, m conf.Member) v1alpha1.MemberState {
	switch {
	case s.Maint:
		return v1alpha1.MemberOffline
	case joining(s, m), failing(s, m):
		return v1alpha1.MemberChecking
	case s.Drain, s.Weight == 0:
		return v1alpha1.MemberDisabled
	case s.Down:
		return v1alpha1.MemberDown
	case s.Checked && !s.Probed:
		return v1alpha1.MemberChecking
	}
	return v1alpha1.MemberUp
}

// successor is the service's record after a reload with its new settings, or nil if it goes.
func (st *state) successor(w *want) *conf.Service {
	goal := st.goal(w)
	if goal == nil {
		return nil
	}
	next := st.record(w, goal)
	next.CertificateCopy = st.certificateCopy(st.applied[w.Name], goal)
	return st.withClosure(w, next)
}

// reloadChanges lists what a reload changes in one service. Either record may be nil.
func (st *state) reloadChanges(have, next *conf.Service) []balancer.Change {
	change := balancer.Change{Action: balancer.Update, Kind: "backend", Name: cmp.Or(next, have).Proxy.Name}
	before, after := st.describe(have), st.describe(next)
	for i, name := range describedFields {
		change.AddField(name, before[i], after[i])
	}
	describeFront(&change, have, next)
	var live socket.Backend
	switch {
	case next == nil:
		change.Action = balancer.Delete
		return []balancer.Change{change}
	case have == nil:
		change.Action = balancer.Create
	default:
		gainsHost := have.Proxy.Check.Host == "" && have.Proxy.Check.Path != "" && next.Proxy.Check.Host != ""
		change.Correction = gainsHost && len(change.Fields) == 1
		live = st.live[have.Proxy.Name]
	}
	members := planMembers(next, live).changes()
	if len(change.Fields) == 0 {
		return members
	}
	return append([]balancer.Change{change}, members...)
}

var describedFields = [...]string{
	"name", "mode", "balance", "bind", "certificate", "sources", "maxconn", "routes", "retries", "cookie", "check",
}

func (st *state) describe(s *conf.Service) (values [len(describedFields)]string) {
	if s == nil {
		return values
	}
	p := s.Proxy
	when := func(set bool, text string) string {
		if set {
			return strings.TrimSpace(text)
		}
		return ""
	}
	bind := ""
	if p.Port != 0 {
		bind = st.frame.Binds(p)[0].Address.String()
	}
	retries := ""
	if p.Retries != nil {
		retries = fmt.Sprint(*p.Retries)
	}
	return [...]string{
		p.Name, cmp.Or(when(p.HTTP, "http"), "tcp"), p.Algorithm, bind, strings.TrimSpace(p.TLS + " " + s.CertificateCopy),
		strings.Trim(fmt.Sprint(p.Sources), "[]"), when(p.Limit != 0, fmt.Sprint(p.Limit)), describeRoutes(p.Routes), retries,
		p.Cookie.Name + when(p.Cookie.MaxAge != 0, fmt.Sprint(";max-age=", p.Cookie.MaxAge)),
		when(p.Checked(), fmt.Sprintf("%s%s timeout %ds %s", describeRequest(p.Check), strings.TrimPrefix(p.ServerOptions(), " check"),
			p.Check.Timeout, when(p.Check.Status != 0, fmt.Sprint("status ", p.Check.Status)))),
	}
}

// recordChanges lists what only the file lacks.
func recordChanges(have, next *conf.Service) []balancer.Change {
	change := balancer.Change{Action: balancer.Update, Kind: "record", Name: next.Proxy.Name}
	change.AddField("mark", have.Origin+" "+have.Group, next.Origin+" "+next.Group)
	same := func(a, b conf.Member) bool {
		a.Was = b.Was // It only follows what is done to the server.
		return a == b
	}
	if !slices.EqualFunc(have.Members, next.Members, same) {
		members := balancer.Field{Name: "members", Before: fmt.Sprint(have.Members), After: fmt.Sprint(next.Members)}
		change.Fields = append(change.Fields, members)
	}
	if len(change.Fields) == 0 {
		return nil
	}
	return []balancer.Change{change}
}

// switchChanges lists what the service's switch asks for. With no switch the record stands, so a lost store enables nothing.
func switchChanges(w *want, have *conf.Service) []balancer.Change {
	var field balancer.Field
	switch {
	case w == nil || have == nil || w.leaving:
		return nil
	case !have.Disabled && w.Switch.Disables():
		field = balancer.Field{Name: "state", Before: "enabled", After: "disabled"}
	case have.Disabled && w.Switch.Enables():
		field = balancer.Field{Name: "state", Before: "disabled", After: "enabled"}
	default:
		return nil
	}
	return []balancer.Change{{Action: balancer.Update, Kind: "backend", Name: have.Proxy.Name, Fields: []balancer.Field{field}}}
}
