package marathonsim

import (
	"encoding/json"
	"net/http"
	"slices"
)

// podDefinition is one version of a pod.
type podDefinition struct {
	doc        object
	version    string
	ID         string
	Networks   []struct{ Mode string }
	Scaling    struct{ Instances int }
	Containers []podContainerSpec
}

type podContainerSpec struct {
	Name      string
	Endpoints []struct {
		Name          string
		ContainerPort int
		HostPort      *int
	}
	HealthCheck *struct{ HTTP, TCP *struct{ Endpoint string } }
}

// parsePod normalizes and validates a definition.
func parsePod(data []byte) (*podDefinition, *refusal) {
	doc, err := decodeObject(data)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "Invalid JSON")
	}
	id, _ := doc["id"].(string)
	doc["id"] = canonicalID(id)
	drop(doc, "version")
	fill(doc, object{"networks": []any{object{"mode": "host"}}, "scaling": object{"kind": "fixed", "instances": 1}})
	networks := children(doc, "networks")
	for _, network := range networks {
		fill(network, object{"mode": "container"})
	}
	for _, container := range children(doc, "containers") {
		for _, endpoint := range children(container, "endpoints") {
			fill(endpoint, object{"protocol": []any{"tcp"}})
			if len(networks) == 0 || networks[0]["mode"] != "container" {
				fill(endpoint, object{"hostPort": 0})
			}
		}
	}
	d := &podDefinition{doc: doc}
	if json.Unmarshal(encode(doc), d) != nil {
		return nil, refuse(http.StatusBadRequest, "Invalid JSON")
	}
	return d, d.validate()
}

func (d *podDefinition) validate() *refusal {
	if d.ID == "/" || len(d.Containers) == 0 || len(d.Networks) == 0 {
		return invalid("/", "must have an id, a container and a network")
	}
	var names []string
	for _, container := range d.Containers {
		first := len(names)
		for _, endpoint := range container.Endpoints {
			if endpoint.Name == "" || slices.Contains(names, endpoint.Name) {
				return invalid("/containers", "Endpoint names are unique across all containers")
			}
			if (endpoint.ContainerPort == 0) != (d.Networks[0].Mode == "host") {
				return invalid("/containers", "containerPort is required on a container network, and not allowed on the host's")
			}
			names = append(names, endpoint.Name)
		}
		if check := container.HealthCheck; check != nil {
			for _, probe := range []*struct{ Endpoint string }{check.HTTP, check.TCP} {
				if probe != nil && !slices.Contains(names[first:], probe.Endpoint) {
					return invalid("/containers", "contained in the container endpoints")
				}
			}
		}
	}
	return nil
}

// config is the definition without what scaling changes.
func (d *podDefinition) config() string {
	doc, _ := decodeObject(encode(d.doc))
	drop(doc, "version", "scaling")
	return string(encode(doc))
}
