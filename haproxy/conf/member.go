package conf

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// The JSON names in this file are a stored format: later releases must go on reading them.

// State is a server's administrative state, by HAProxy's name for it.
type State string

// The states.
const (
	Ready State = "ready"
	Drain State = "drain"
	Maint State = "maint"
	// Weightless is no state to HAProxy. It is the level of a server that is ready, with a weight of 0.
	Weightless State = "weightless"
)

// Beyond reports whether a server in this state is further off than in the other. The empty state counts as Ready.
func (s State) Beyond(other State) bool {
	levels := []State{Weightless, Drain, Maint}
	return slices.Index(levels, s) > slices.Index(levels, other)
}

// Member is one server.
type Member struct {
	Address netip.AddrPort `json:"at"`
	Weight  int            `json:"weight"`
	State   State          `json:"state"`
	// Host begins the server's name, if set.
	Host string `json:"host,omitempty"`
	// CheckPort is the port to probe, under a check with NthPort.
	CheckPort uint16 `json:"checkPort,omitempty"`
	// Pod marks a member from Kubernetes. With no store, it is all that tells a pod from a dead task.
	Pod bool `json:"pod,omitempty"`
	// ByHand is how far a person turned the server off in HAProxy. State and Weight include it.
	ByHand State `json:"byHand,omitempty"`
	// ByOperator says that pacer member disable has taken ByHand over.
	ByOperator bool `json:"byOperator,omitempty"`
	// Was is how far off pacer may have left a server that it has yet to turn on.
	Was State `json:"was,omitempty"`
}

// Level is how far off the member should be.
func (m Member) Level() State {
	if m.State == Ready && m.Weight == 0 {
		return Weightless
	}
	return m.State
}

// TurnedOff returns the member as it is once a person has taken it to a level.
func (m Member) TurnedOff(level State) Member {
	switch {
	case !level.Beyond(Ready):
		return m
	case level == Weightless:
		m.Weight = 0
	case level.Beyond(m.State):
		m.State = level
	}
	m.ByHand = level
	return m
}

// Options are the words that follow the proxy's ServerOptions for this server alone, with a space in front.
func (m Member) Options() string { return when(m.CheckPort != 0, fmt.Sprint(" port ", m.CheckPort)) }

// FileWeight is the weight in the file, which has no word for a drain but means the same by 0.
func (m Member) FileWeight() int {
	if m.State == Drain {
		return 0
	}
	return m.Weight
}

var notInServerName = regexp.MustCompile(`[^A-Za-z0-9-]`)

// Name is the server's name in the file, as marathon-lb gives it. A running server keeps the name that it has until a reload.
func (m Member) Name() string {
	if m.Host == "" {
		return ServerName(m.Address)
	}
	return notInServerName.ReplaceAllString(m.Host, "_") + "_" + ServerName(m.Address)
}

// SplitName takes a server's name apart. What is left without the host is the same for any name of one address.
func SplitName(name string, address netip.AddrPort) (host, rest string) {
	rest = ServerName(address)
	if host, ok := strings.CutSuffix(name, "_"+rest); ok {
		return host, rest
	}
	return "", name
}

func (m Member) String() string {
	if m.Host != "" {
		return fmt.Sprintf("{%s on %q %d %s}", m.Address, m.Host, m.Weight, m.State)
	}
	return fmt.Sprintf("{%s %d %s}", m.Address, m.Weight, m.State)
}
