package workload

import (
	"errors"
	"math"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
)

// PortDefinition is a port of an app on the host's network.
type PortDefinition struct {
	Port     int    `json:"port"`
	Protocol string `json:"protocol"`
	Name     string `json:"name"`
}

// Container holds the volumes and, from Marathon 1.5 on, the port mappings.
type Container struct {
	PortMappings []PortMapping `json:"portMappings"`
	Docker       *Docker       `json:"docker"`
	Volumes      []Volume      `json:"volumes"`
}

// Docker holds the network and the port mappings up to Marathon 1.4.
type Docker struct {
	Network      string        `json:"network"`
	PortMappings []PortMapping `json:"portMappings"`
}

// PortMapping is a port of a container. A HostPort of 0 asks for one, and nil asks for none.
type PortMapping struct {
	ContainerPort int    `json:"containerPort"`
	HostPort      *int   `json:"hostPort"`
	ServicePort   *int   `json:"servicePort"`
	Protocol      string `json:"protocol"`
	Name          string `json:"name"`
}

// Network is a network that an app joins, from Marathon 1.5 on.
type Network struct {
	Mode string `json:"mode"`
}

// IPPerTask gives each task its own address, up to Marathon 1.4.
type IPPerTask struct {
	Discovery Discovery `json:"discovery"`
}

// Discovery lists the ports of a task that has its own address and no mappings.
type Discovery struct {
	Ports []DiscoveryPort `json:"ports"`
}

// DiscoveryPort is a port on a task's own address.
type DiscoveryPort struct {
	Number   int    `json:"number"`
	Protocol string `json:"protocol"`
	Name     string `json:"name"`
}

// Port is one of an app's service ports, whatever layout it was written in.
type Port struct {
	Name string
	// Service is the service port, or 0 if Marathon has yet to assign it.
	Service int
	// Container and Host are the mapping's numbers, or 0 where it fixes none.
	Container, Host int
	// UDP says that the port speaks udp alone.
	UDP bool

	slot     int  // index into a task's host ports, noSlot or slotByName
	routable bool // the task has an address that others can reach
}

const (
	noSlot     = -1
	slotByName = -2
)

// The reasons why a task has no endpoint.
var (
	ErrNoPort      = errors.New("the task has no such port")
	ErrNoAddress   = errors.New("the task has no address yet")
	ErrNoHost      = errors.New("the task's host has no address")
	ErrHostUnknown = errors.New("the task's host could not be looked up")
)

// ServicePorts lists the app's ports in the order that labels and health checks count them.
func (a *App) ServicePorts() []Port {
	if a.Pod != nil {
		return a.podPorts()
	}
	mappings := a.mappings()
	if len(a.Ports) > 0 {
		// Up to 1.4 ports mirrors the mappings or the definitions, which add the detail.
		detail := a.mappedPorts(mappings)
		if len(detail) == 0 {
			detail = a.definedPorts()
		}
		ports := make([]Port, len(a.Ports))
		for i, service := range a.Ports {
			ports[i].slot = i
			if i < len(detail) {
				ports[i] = detail[i]
			}
			ports[i].Service = service
		}
		return ports
	}
	mappings = slices.DeleteFunc(slices.Clone(mappings), func(m PortMapping) bool { return m.ServicePort == nil })
	if len(mappings) > 0 {
		return a.mappedPorts(mappings)
	}
	if len(a.PortDefinitions) > 0 || a.IPAddress == nil {
		return a.definedPorts()
	}
	var ports []Port
	for _, p := range a.IPAddress.Discovery.Ports {
		// This layout has no service ports, so the task's own port stands in.
		port := Port{Name: p.Name, Service: p.Number, Container: p.Number, UDP: onlyUDP(p.Protocol), slot: noSlot, routable: true}
		ports = append(ports, port)
	}
	return ports
}

func onlyUDP(protocol string) bool { return strings.EqualFold(strings.TrimSpace(protocol), "udp") }

func (a *App) mappings() []PortMapping {
	switch c := a.Container; {
	case c == nil:
		return nil
	case len(c.PortMappings) > 0 || c.Docker == nil || c.Docker.Network == "HOST":
		return c.PortMappings
	default:
		return c.Docker.PortMappings
	}
}

func (a *App) definedPorts() []Port {
	var ports []Port
	for i, d := range a.PortDefinitions {
		ports = append(ports, Port{Name: d.Name, Service: d.Port, UDP: onlyUDP(d.Protocol), slot: i})
	}
	return ports
}

func (a *App) mappedPorts(mappings []PortMapping) []Port {
	var ports []Port
	routable := a.onContainerNetwork()
	slot := 0
	for _, m := range mappings {
		port := Port{Name: m.Name, Container: m.ContainerPort, UDP: onlyUDP(m.Protocol), slot: noSlot, routable: routable}
		port.Service, port.Host = ptr.Deref(m.ServicePort, 0), ptr.Deref(m.HostPort, 0)
		// On a bridge every mapping gets a host port, asked for or not.
		if m.HostPort != nil || !routable {
			port.slot = slot
			slot++
		}
		ports = append(ports, port)
	}
	return ports
}

// onContainerNetwork is false for a bridge, whose addresses repeat from host to host.
func (a *App) onContainerNetwork() bool {
	if len(a.Networks) > 0 {
		return a.Networks[0].Mode == "container" || a.Networks[0].Mode == ""
	}
	if c := a.Container; c != nil && c.Docker != nil && c.Docker.Network != "" {
		return c.Docker.Network == "USER"
	}
	return a.IPAddress != nil
}

// Endpoint returns where a task listens on this port. On a container network a port with
// a host port has two routes; the host's is taken unless preferContainer is set.
func (p Port) Endpoint(t *Task, preferContainer bool) (netip.AddrPort, error) {
	number := 0
	if p.slot >= 0 && p.slot < len(t.Ports) {
		number = t.Ports[p.slot]
	} else if p.slot == slotByName {
		number = t.NamedPorts[p.Name]
	}
	direct := p.routable && (p.slot == noSlot || preferContainer)
	if direct && p.Container != 0 { // A container port of 0 means the same as the host port.
		number = p.Container
	}
	if number < 1 || number > math.MaxUint16 {
		return netip.AddrPort{}, ErrNoPort
	}
	address := t.hostAddress
	if direct {
		address = t.containerAddress
	}
	addr, err := address()
	return netip.AddrPortFrom(addr.Unmap().WithZone(""), uint16(number)), err
}

func (t *Task) hostAddress() (netip.Addr, error) {
	if t.HostAddr.IsValid() {
		return t.HostAddr, nil
	}
	if t.HostUnknown {
		return netip.Addr{}, ErrHostUnknown
	}
	if addr, err := netip.ParseAddr(t.Host); err == nil {
		return addr, nil
	}
	return netip.Addr{}, ErrNoHost
}

func (t *Task) containerAddress() (netip.Addr, error) {
	for _, a := range t.IPAddresses {
		if addr, err := netip.ParseAddr(a.IPAddress); err == nil {
			return addr, nil
		}
	}
	return netip.Addr{}, ErrNoAddress
}

// PortIn returns the port at index as the tasks of the given version have it. An upgrade may
// reorder ports, so an older version's is found by name, then by service port, then by position.
func (a *App) PortIn(version string, index int) (Port, bool) {
	ports := a.ServicePorts()
	if index < 0 || index >= len(ports) {
		return Port{}, false
	}
	old := a.OldVersions[version]
	if old == nil || old.Err != nil {
		return ports[index], true
	}
	before := old.ServicePorts()
	if slices.Equal(before, ports) { // The usual case, and matching is slow with many ports.
		return ports[index], true
	}
	taken, matched := make([]bool, len(before)), make([]bool, len(ports))
	for _, same := range []func(now, then int) bool{
		func(now, then int) bool { return ports[now].Name != "" && ports[now].Name == before[then].Name },
		func(now, then int) bool { return ports[now].Service != 0 && ports[now].Service == before[then].Service },
		func(now, then int) bool { return now == then },
	} {
		for now := range ports {
			for then := range before {
				if matched[now] || taken[then] || !same(now, then) {
					continue
				}
				if now == index {
					return before[then], true
				}
				matched[now], taken[then] = true, true
			}
		}
	}
	return Port{}, false
}

// NeededVersions lists, sorted, the versions whose definitions belong in OldVersions: those of
// tasks older than the last change of configuration, whose ports and guards may differ.
func (a *App) NeededVersions() []string {
	var versions []string
	if len(a.ServicePorts()) == 0 {
		return nil
	}
	for i := range a.Tasks {
		t := &a.Tasks[i]
		old := t.Version != "" && t.Version < a.VersionInfo.LastConfigChangeAt
		if old && t.Serving() {
			versions = append(versions, t.Version)
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}
