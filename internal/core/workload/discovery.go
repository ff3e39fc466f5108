package workload

import "slices"

// DiscoveryOnly reports whether the app's ports come from ipAddress.discovery, to which Marathon gives no service ports.
func (a *App) DiscoveryOnly() bool {
	mapped := slices.ContainsFunc(a.mappings(), func(m PortMapping) bool { return m.ServicePort != nil })
	return a.IPAddress != nil && len(a.IPAddress.Discovery.Ports) > 0 && len(a.Ports) == 0 && len(a.PortDefinitions) == 0 && !mapped
}
