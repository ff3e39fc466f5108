package haproxy

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// record returns what the file should say of a service that has the given proxy.
func (st *state) record(w *want, proxy *conf.Proxy) *conf.Service {
	have := st.applied[w.Name]
	next := &conf.Service{Name: w.Name, Origin: w.Origin, Group: w.Group, Proxy: proxy, Disabled: w.Switch.Disables()}
	next.CopiesDir = st.frame.Dir
	if have != nil {
		next.CertificateCopy = have.CertificateCopy
		next.Disabled, next.Closed, next.Locks = have.Disabled, have.Closed, have.Locks
		// Git may apply settings before the app's part of the object is back.
		if w.Origin == "" || w.Origin == v1alpha1.OriginDeclared {
			next.Origin, next.Group = have.Origin, have.Group
		}
	}
	// A service that takes over a backend finds its servers there.
	before := cmp.Or(have, next)
	present := st.present(before)
	members, _ := st.weightedMembers(w, before, proxy)
	backend := before.Proxy.Name
	off := st.offByHand(have, backend)
	for _, m := range members {
		_, stays := present[m.Address]
		// zdd.py and depcon wait until every task has a server, so one that is superseded joins in maintenance.
		mayJoin := !m.Unconfirmed && (m.Drain != v1alpha1.DrainOffline || m.Superseded)
		// HAProxy takes the unspecified address to mean the one that the client called, which is its own.
		if stays || (mayJoin && !m.Address.Addr().IsUnspecified()) {
			member := conf.Member{Address: m.Address, Host: m.Host, Weight: m.Weight, State: stateFor(m.Drain), Pod: m.Pod}
			member.CheckPort = checkPort(w, proxy, m, present[m.Address])
			next.Members = append(next.Members, keepOff(member, m, off[m.Address]))
		}
		delete(present, m.Address)
	}
	if w.KeepMembers || w.leaving {
		next.Members = sorted(slices.AppendSeq(next.Members, maps.Values(present)))
	}
	next.Away = leftWhileOff(before, next)
	markNotYetOn(next, st.live[backend])
	return next
}

// checkPort is the port at which a member is probed, or 0 if the proxy's check says. The spec's is for the check that is wanted.
func checkPort(w *want, proxy *conf.Proxy, m balancer.Member, recorded conf.Member) uint16 {
	switch {
	case proxy.Check.NthPort == 0:
		return 0
	case w.proxy == nil || w.proxy.Check.NthPort != proxy.Check.NthPort:
		return cmp.Or(recorded.CheckPort, m.CheckPort, m.Address.Port())
	}
	return cmp.Or(m.CheckPort, m.Address.Port())
}

func sorted(members []conf.Member) []conf.Member {
	slices.SortFunc(members, func(a, b conf.Member) int { return a.Address.Compare(b.Address) })
	return members
}

// present returns the members that a service has on the device, as the record has them if it does.
func (st *state) present(have *conf.Service) map[netip.AddrPort]conf.Member {
	present := map[netip.AddrPort]conf.Member{}
	for _, m := range have.Members {
		present[m.Address] = m
	}
	// The file is written after the worker, so an earlier run may have left it behind.
	for name, s := range st.live[have.Proxy.Name] {
		if _, recorded := present[s.Address]; !recorded && !s.Maint && name == conf.ServerName(s.Address) {
			present[s.Address] = conf.Member{Address: s.Address, Host: s.Host, Weight: s.Weight, State: stateOf(s)}
		}
	}
	return present
}

func stateFor(mode v1alpha1.DrainMode) conf.State {
	switch mode {
	case "":
		return conf.Ready
	case v1alpha1.DrainDisable:
		return conf.Drain
	}
	return conf.Maint
}

func stateOf(s socket.Server) conf.State {
	switch {
	case s.Maint:
		return conf.Maint
	case s.Drain:
		return conf.Drain
	}
	return conf.Ready
}

// step is one change to one server.
type step struct {
	balancer.Change
	address  netip.AddrPort
	commands []string
}

func serverStep(action balancer.Action, path string) step {
	return step{Change: balancer.Change{Action: action, Kind: "server", Member: true, Name: path}}
}

// set adds a field, and the commands that change it.
func (s *step) set(field, before, after string, commands ...string) {
	s.AddField(field, before, after)
	s.commands = append(s.commands, commands...)
}

// memberPlan takes a backend's servers to what the record says.
type memberPlan struct {
	steps []step
	// postponed would leave nobody to serve, so they wait for the joining servers.
	postponed []step
	joining   bool
}

func planMembers(s *conf.Service, live socket.Backend) memberPlan {
	var plan memberPlan
	var losses []step
	served := false
	listed := make(map[string]bool, len(s.Members))
	for _, m := range s.Members {
		name := conf.ServerName(m.Address)
		listed[name] = true
		server, exists := live[name]
		if !exists {
			plan.steps = append(plan.steps, addServer(s, m))
			plan.joining = plan.joining || (s.Proxy.Checked() && m.State == conf.Ready)
			continue
		}
		plan.joining = plan.joining || joining(server, m)
		serves := m.State == conf.Ready && m.Weight > 0
		served = served || (serves && !joining(server, m) && !failing(server, m) && (!server.Down || server.Maint))
		switch change := adjustServer(s.Proxy, m, server); {
		case len(change.commands) == 0:
		case serves && (m.Weight >= server.Weight || stateOf(server) != conf.Ready):
			plan.steps = append(plan.steps, change)
		default:
			losses = append(losses, change)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(live)) {
		// In maintenance it gets nothing new. CleanUp deletes it once its connections have ended.
		if !listed[name] && !live[name].Maint {
			path := serverPath(s.Proxy, live[name].Name)
			loss := serverStep(balancer.Delete, path)
			loss.set("address", live[name].Address.String(), "", takeOut(path)...)
			losses = append(losses, loss)
		}
	}
	if plan.joining && !served {
		plan.postponed = losses
	} else {
		plan.steps = append(plan.steps, losses...)
	}
	return plan
}

func (p memberPlan) changes() []balancer.Change {
	var changes []balancer.Change
	for _, s := range slices.Concat(p.steps, p.postponed) {
		changes = append(changes, s.Change)
	}
	return changes
}

func serverPath(p *conf.Proxy, name string) string { return p.Name + "/" + name }

func setState(path string, state conf.State) string {
	return "set server " + path + " state " + string(state)
}

func setWeight(path string, weight int) string {
	return "set server " + path + " weight " + strconv.Itoa(weight)
}

func addServer(s *conf.Service, m conf.Member) step {
	p := s.Proxy
	path := serverPath(p, m.Name())
	add := fmt.Sprintf("add server %s %s weight %d%s", path, m.Address, m.Weight, p.ServerOptions()+m.Options()+s.MemberAuthority())
	if id := conf.ServerID(m.Address); p.Hashed() && !slices.ContainsFunc(s.Members, func(other conf.Member) bool {
		return other.Address != m.Address && conf.ServerID(other.Address) == id
	}) {
		add += " id " + strconv.Itoa(id)
	}
	if p.Checked() && m.State == conf.Ready {
		m.State = conf.Drain
	}
	change := serverStep(balancer.Create, path)
	change.address = m.Address
	change.set("address", "", m.Address.String(), slices.Concat([]string{add}, enable(p, path), []string{setState(path, m.State)})...)
	return change
}

// enable turns on what a server that was added at run time starts without.
func enable(p *conf.Proxy, path string) (commands []string) {
	if p.Checked() {
		commands = append(commands, "enable health "+path)
	}
	if p.Cookie.Name != "" {
		commands = append(commands, "enable dynamic-cookie backend "+p.Name)
	}
	return commands
}

func adjustServer(p *conf.Proxy, m conf.Member, s socket.Server) step {
	path := serverPath(p, s.Name)
	change := serverStep(balancer.Update, path)
	if s.Address != m.Address {
		move := fmt.Sprintf("set server %s addr %s port %d", path, m.Address.Addr(), m.Address.Port())
		change.set("address", s.Address.String(), m.Address.String(), move)
	}
	if m.CheckPort != 0 && s.CheckPort != m.CheckPort {
		port := strconv.Itoa(int(m.CheckPort))
		change.set("check port", strconv.Itoa(int(s.CheckPort)), port, "set server "+path+" check-port "+port)
	}
	if p.Checked() && !s.Checked {
		change.set("check", "off", "on", enable(p, path)...)
	}
	weigh := func() {
		if s.Weight != m.Weight {
			change.set("weight", strconv.Itoa(s.Weight), strconv.Itoa(m.Weight), setWeight(path, m.Weight))
		}
	}
	// Only a server that is ready needs its weight, and the file gives one that drains none.
	if m.State == conf.Ready {
		weigh()
	}
	state := m.State
	if joining(s, m) || failing(s, m) {
		state = conf.Drain
	}
	if stateOf(s) != state {
		change.set("state", string(stateOf(s)), string(state), setState(path, state))
		if stateOf(s) == conf.Drain && state == conf.Ready && s.Checked {
			change.Admits = m.Address.String()
		}
	}
	// A person who makes it ready again expects it to serve. The state goes first, or it would for a moment now.
	if m.State != conf.Ready && m.ByHand != "" && s.Weight == 0 {
		weigh()
	}
	return change
}
