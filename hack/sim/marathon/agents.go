package marathonsim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
)

const (
	firstHostPort  = 31000
	hostPortCount  = 30000
	maxAgents      = 10000
	bridgeAddress  = "127.17.0.2" // the same on every agent, and nothing listens there
	defaultNetwork = "dcos"
)

// Agent is a Mesos agent.
type Agent struct {
	ID   string
	Host string // what Marathon reports: a name, or IP
	IP   string
}

type agent struct {
	Agent
	lost   bool
	used   map[int]bool
	cursor int
}

type placement struct {
	agents []*agent
	cursor int
	pins   map[string]*pin // by app id prefix
}

type pin struct {
	next, always []*agent
	cursor       int
}

func newPlacement(opts Options) (placement, error) {
	p := placement{pins: map[string]*pin{}}
	if opts.Agents < 1 || opts.Agents > maxAgents {
		return p, fmt.Errorf("there can be 1 to %d agents, not %d", maxAgents, opts.Agents)
	}
	list := opts.AgentList
	if len(list) == 0 {
		for i := range opts.Agents {
			a := Agent{IP: fmt.Sprintf("127.1.%d.%d", i/250, i%250+1)}
			if opts.HostNames {
				a.Host = fmt.Sprintf("agent-%d.mesos.test", i+1)
			}
			list = append(list, a)
		}
	}
	cluster := newUUID()
	for i, a := range list {
		if ip, err := netip.ParseAddr(a.IP); !opts.NoTraffic && (err != nil || !ip.IsLoopback()) {
			return p, fmt.Errorf("agent address %q is not a loopback address", a.IP)
		}
		a.Host, a.ID = cmp.Or(a.Host, a.IP), cmp.Or(a.ID, fmt.Sprintf("%s-S%d", cluster, i))
		p.agents = append(p.agents, &agent{Agent: a, used: map[int]bool{}})
	}
	return p, nil
}

func (p *placement) find(host string) (*agent, error) {
	for _, a := range p.agents {
		if strings.EqualFold(a.Host, host) || a.IP == host {
			return a, nil
		}
	}
	return nil, fmt.Errorf("no agent is called %q", host)
}

var errNoAgent = errors.New("no agent is available")

// place gives a task an agent, its addresses and its listeners.
func (c *Cluster) place(t *task) error {
	if t.hold.Unplaced || !t.acceptedByMesos() {
		return errNoAgent
	}
	if v := t.app.freeVolume(); v != nil {
		if v.agent.lost || c.declines(v.agent) {
			return errNoAgent
		}
		return c.occupy(t, v.agent)
	}
	agents, cursor := c.placement.agents, &c.placement.cursor
	if pin := byPrefix(c.placement.pins, t.app.id); pin != nil {
		if len(pin.next) > 0 {
			next := pin.next[0]
			pin.next = pin.next[1:]
			return c.occupy(t, next)
		}
		if len(pin.always) > 0 {
			agents, cursor = pin.always, &pin.cursor
		}
	}
	err := errNoAgent
	for range agents {
		a := agents[*cursor%len(agents)]
		*cursor++
		if !a.lost && !c.declines(a) && t.mayShare(a) {
			if err = c.occupy(t, a); err == nil {
				break
			}
		}
	}
	return err
}

func (c *Cluster) occupy(t *task, a *agent) error {
	t.agent, t.ip, t.ports, t.server = a, a.IP, nil, nil
	mode := t.def.mode()
	switch mode {
	case modeBridge:
		t.ip = bridgeAddress
	case modeContainer:
		// Random, because other clusters on this machine draw from the same range.
		t.ip = fmt.Sprintf("127.%d.%d.%d", 64+rand.IntN(64), rand.IntN(256), 1+rand.IntN(254))
	}
	if !c.opts.NoTraffic {
		t.server = newTaskServer(t.id, t.def.answers())
	}
	for _, p := range t.def.ports() {
		if err := t.occupyPort(p, mode); err != nil {
			t.server.stop()
			a.release(t.ports)
			return err
		}
	}
	if t.hold.Refusing {
		t.server.refuse()
	}
	return nil
}

func (t *task) occupyPort(p portSpec, mode string) (err error) {
	inner := p.ContainerPort
	if p.HostPort != nil {
		port := *p.HostPort
		switch {
		case t.agent.used[port]:
			return fmt.Errorf("port %d of %s is taken", port, t.agent.Host)
		case t.server != nil:
			port, err = t.server.bind(t.agent.IP, port)
		case port == 0:
			port, err = t.agent.freePort()
		}
		if err != nil {
			return err
		}
		t.agent.used[port], t.ports, inner = true, append(t.ports, port), cmp.Or(inner, port)
	}
	if mode == modeContainer && t.server != nil && inner != 0 {
		_, err = t.server.bind(t.ip, inner)
	}
	return err
}

func (a *agent) freePort() (int, error) {
	for range hostPortCount {
		port := firstHostPort + a.cursor%hostPortCount
		a.cursor++
		if !a.used[port] {
			return port, nil
		}
	}
	return 0, fmt.Errorf("%s has no free port", a.Host)
}

func (a *agent) release(ports []int) {
	for _, port := range ports {
		delete(a.used, port)
	}
}

// Agents lists the agents, lost ones included.
func (c *Cluster) Agents() []Agent {
	var out []Agent
	for _, a := range c.placement.agents {
		out = append(out, a.Agent)
	}
	return out
}

// LookupHost resolves agents' names, in the manner of net.Resolver.
func (c *Cluster) LookupHost(_ context.Context, host string) ([]string, error) {
	a, err := c.placement.find(host)
	if err != nil {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return []string{a.IP}, nil
}

// Pin puts the new tasks of apps whose id starts with prefix on these agents,
// in turn. No hosts lifts the pin.
func (c *Cluster) Pin(prefix string, hosts ...string) error {
	return c.setPin(prefix, hosts, func(p *pin, agents []*agent) { p.always, p.cursor = agents, 0 })
}

// PlaceNext puts the next tasks of apps whose id starts with prefix on these
// agents, one each, even if they are under maintenance.
func (c *Cluster) PlaceNext(prefix string, hosts ...string) error {
	return c.setPin(prefix, hosts, func(p *pin, agents []*agent) { p.next = agents })
}

func (c *Cluster) setPin(prefix string, hosts []string, set func(*pin, []*agent)) error {
	return c.turn(true, func() error {
		var agents []*agent
		for _, host := range hosts {
			a, err := c.placement.find(host)
			if err != nil {
				return err
			}
			agents = append(agents, a)
		}
		if c.placement.pins[prefix] == nil {
			c.placement.pins[prefix] = &pin{}
		}
		set(c.placement.pins[prefix], agents)
		return nil
	})
}

// LoseAgent cuts an agent off. Its tasks stop serving and become unreachable,
// and are replaced as their app's unreachableStrategy says: by default at once.
func (c *Cluster) LoseAgent(host string) error {
	return c.turn(true, func() error {
		a, err := c.placement.find(host)
		if err != nil {
			return err
		}
		state := Lost
		if c.profile.instances() {
			state = Unreachable
		}
		c.loseAgent(a, state)
		return nil
	})
}

func (c *Cluster) loseAgent(a *agent, state State) {
	a.lost = true
	for _, t := range c.tasksOn(a) {
		t.server.refuse()
		c.setState(t, state)
	}
}

// tasksOn goes by host so as to include loaded tasks.
func (c *Cluster) tasksOn(a *agent) []*task {
	var out []*task
	for _, t := range c.instances {
		if t.agent.Host == a.Host && !t.state.ended() {
			out = append(out, t)
		}
	}
	slices.SortFunc(out, func(a, b *task) int { return strings.Compare(a.id, b.id) })
	return out
}

// RestoreAgent brings a lost agent back, with those of its tasks still listed.
func (c *Cluster) RestoreAgent(host string) error {
	return c.turn(true, func() error {
		a, err := c.placement.find(host)
		if err != nil {
			return err
		}
		a.lost = false
		for _, t := range c.tasksOn(a) {
			if t.state.unreachable() {
				err = errors.Join(err, t.server.resume())
				c.setState(t, Running)
			}
		}
		return err
	})
}
