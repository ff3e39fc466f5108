package workload

import "slices"

// AddImpliedPorts gives an app from a file the ports that Marathon would, each with the service port 0 unless the file chose one.
// listsPorts says that the file has ports or portDefinitions, if only an empty list.
func (a *App) AddImpliedPorts(listsPorts bool) {
	a.Unsent = true
	mappings := a.mappings()
	for i := range mappings {
		if mappings[i].ServicePort == nil {
			mappings[i].ServicePort = new(0)
		}
	}
	if len(mappings) == 0 && !listsPorts && a.onHostNetwork() {
		a.PortDefinitions = []PortDefinition{{}}
	}
	if a.Err == nil {
		a.Err = a.checkWork()
	}
}

func (a *App) onHostNetwork() bool {
	if len(a.Networks) > 0 {
		return a.Networks[0].Mode == "host"
	}
	if c := a.Container; c != nil && c.Docker != nil && !slices.Contains([]string{"", "HOST"}, c.Docker.Network) {
		return false
	}
	return a.IPAddress == nil
}
