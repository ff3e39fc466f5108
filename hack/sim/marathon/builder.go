package marathonsim

import (
	"cmp"
	"fmt"
	"maps"
)

// Network is an app's networking mode.
type Network int

// The networking modes.
const (
	// BridgeNetwork is Docker's bridge, with a host port for each port.
	BridgeNetwork Network = iota
	// HostNetwork has port definitions and no container.
	HostNetwork
	// ContainerNetwork gives each task an address, with ports from 8080 up and no host ports.
	ContainerNetwork
)

// App describes a common app, to be written in the layout of the cluster's
// version. With a health check, five labels and five tasks it is about 4.6 kB
// in a listing.
type App struct {
	ID        string
	Instances int
	Labels    map[string]string
	// ServicePorts has an entry for each port, 0 for a dynamic one. Nil is one
	// dynamic port; an empty list is none. Ports are named port0, port1 and so on.
	ServicePorts []int
	Network      Network
	// HealthPath adds a health check on the first port.
	HealthPath string
	// HealthProtocol is that check's protocol; HTTP by default.
	HealthProtocol string
	// ReadinessPath adds a readiness check on the first port.
	ReadinessPath string
	// Fields are set on the JSON last, such as "env" or "unreachableStrategy".
	Fields map[string]any
}

// JSON returns the definition that Deploy would send.
func (c *Cluster) JSON(a App) []byte {
	doc := object{"id": a.ID, "instances": a.Instances, "cpus": 0.1, "mem": 64, "labels": a.Labels}
	servicePorts := a.ServicePorts
	if servicePorts == nil {
		servicePorts = []int{0}
	}
	ports := []object{}
	for i, service := range servicePorts {
		port := object{"name": fmt.Sprintf("port%d", i)}
		switch {
		case a.Network == HostNetwork:
			port["port"] = service
		case a.Network == BridgeNetwork:
			port["containerPort"], port["servicePort"], port["hostPort"] = 8080+i, service, 0
		case c.profile.userNetworks():
			port["containerPort"], port["servicePort"] = 8080+i, service
		default:
			port["number"], port["protocol"] = 8080+i, "tcp"
		}
		ports = append(ports, port)
	}
	c.addNetwork(doc, a.Network, ports)
	if a.HealthPath != "" {
		doc["healthChecks"] = []object{{"protocol": cmp.Or(a.HealthProtocol, "HTTP"), "path": a.HealthPath, "intervalSeconds": 2, "timeoutSeconds": 1}}
	}
	if a.ReadinessPath != "" {
		doc["readinessChecks"] = []object{{"path": a.ReadinessPath, "portName": "port0"}}
	}
	maps.Copy(doc, a.Fields)
	return encode(doc)
}

func (c *Cluster) addNetwork(doc object, network Network, ports []object) {
	if network == HostNetwork {
		doc["cmd"], doc["portDefinitions"] = "./serve", ports
		return
	}
	docker := object{"image": "example/app:1"}
	container := object{"type": "DOCKER", "docker": docker}
	doc["container"] = container
	switch bridge := network == BridgeNetwork; {
	case c.profile.networks() && bridge:
		doc["networks"], container["portMappings"] = []object{{"mode": modeBridge}}, ports
	case c.profile.networks():
		doc["networks"], container["portMappings"] = []object{{"mode": modeContainer, "name": defaultNetwork}}, ports
	case bridge:
		docker["network"], docker["portMappings"] = "BRIDGE", ports
	case c.profile.userNetworks():
		docker["network"], docker["portMappings"], doc["ipAddress"] = "USER", ports, object{"networkName": defaultNetwork}
	default:
		doc["ipAddress"] = object{"discovery": object{"ports": ports}}
	}
}
