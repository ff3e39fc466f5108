package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// Pod is what an App has besides if it stands for a Marathon pod. Each instance of the pod is then one of its tasks.
type Pod struct {
	// Endpoints are numbered across the containers, in the order of the definition.
	Endpoints []PodEndpoint
}

// PodEndpoint is a port of a pod's container. A HostPort of 0 asks for one, and nil asks for none.
type PodEndpoint struct {
	Name          string   `json:"name"`
	ContainerPort int      `json:"containerPort"`
	HostPort      *int     `json:"hostPort"`
	Protocol      []string `json:"protocol"`
}

// PodSight says whether a pod that is not listed can be taken for missing.
type PodSight int

// Only after PodsListed, which also holds for a Marathon that has no pods, does a listing say anything about them.
const (
	PodsListed PodSight = iota
	PodsUnread
	// PodsUnasked is for app files with no pod in them. A plan from those shows every orphan that might go.
	PodsUnasked
)

// IsPod is false of nil too.
func (a *App) IsPod() bool { return a != nil && a.Pod != nil }

// WithoutPods returns apps itself if it has no pod, and otherwise a copy.
func WithoutPods(apps []*App) []*App {
	if !slices.ContainsFunc(apps, (*App).IsPod) {
		return apps
	}
	return slices.DeleteFunc(slices.Clone(apps), (*App).IsPod)
}

// AppsFirst leaves a pod out of a group that has apps. A pod may have the id that a Rollout's versions go by.
func AppsFirst(group []*App) []*App {
	if apps := WithoutPods(group); len(apps) > 0 {
		return apps
	}
	return group
}

// podTaskID has a container's name where an app's task has _app, or nothing.
var podTaskID = regexp.MustCompile(`^(.+\.instance-[0-9a-f-]{36})\.[^_]`)

// PodInstanceOf returns the pod instance that a task belongs to, or "" for an app's task.
func PodInstanceOf(taskID string) string {
	if match := podTaskID.FindStringSubmatch(taskID); match != nil {
		return match[1]
	}
	return ""
}

// podPorts have no service port, as Marathon gives a pod none.
func (a *App) podPorts() []Port {
	var ports []Port
	routable := a.onContainerNetwork()
	for _, e := range a.Pod.Endpoints {
		port := Port{Name: e.Name, Container: e.ContainerPort, UDP: len(e.Protocol) == 1 && onlyUDP(e.Protocol[0]), routable: routable}
		switch {
		case e.HostPort != nil:
			port.Host, port.slot = *e.HostPort, slotByName
		case routable:
			port.slot = noSlot
		default:
			port.slot = slotByName
		}
		ports = append(ports, port)
	}
	return ports
}

type podDefinition struct {
	ID       AppID          `json:"id"`
	Labels   map[string]any `json:"labels"`
	Version  string         `json:"version"`
	Networks []Network      `json:"networks"`
	Scaling  struct {
		Instances *int `json:"instances"`
	} `json:"scaling"`
	Containers []struct {
		Endpoints   []PodEndpoint `json:"endpoints"`
		HealthCheck *podCheck     `json:"healthCheck"`
	} `json:"containers"`
}

type podCheck struct {
	HTTP                   *podProbe `json:"http"`
	TCP                    *podProbe `json:"tcp"`
	IntervalSeconds        *int      `json:"intervalSeconds"`
	TimeoutSeconds         *int      `json:"timeoutSeconds"`
	MaxConsecutiveFailures *int      `json:"maxConsecutiveFailures"`
}

type podProbe struct {
	Endpoint string  `json:"endpoint"`
	Path     *string `json:"path"`
	Scheme   string  `json:"scheme"`
}

// wire puts the pod in an app's terms. The error is for a definition that Marathon would refuse.
func (d *podDefinition) wire() (*wireApp, error) {
	w := &wireApp{Labels: d.Labels, App: App{
		ID: d.ID, Version: d.Version, Networks: d.Networks, Pod: &Pod{}, Instances: *cmp.Or(d.Scaling.Instances, new(1)),
		// A pod does not tell scaling from other changes.
		VersionInfo: VersionInfo{LastConfigChangeAt: d.Version},
	}}
	if w.Labels == nil {
		w.Labels = map[string]any{} // Nil would mean that they could not be read.
	}
	indexes := map[string]int{}
	for _, container := range d.Containers {
		for _, endpoint := range container.Endpoints {
			if _, taken := indexes[endpoint.Name]; taken || endpoint.Name == "" {
				return w, fmt.Errorf("each endpoint of a pod needs a name of its own, which %.80q is not", endpoint.Name)
			}
			indexes[endpoint.Name] = len(w.Pod.Endpoints)
			w.Pod.Endpoints = append(w.Pod.Endpoints, endpoint)
		}
		if container.HealthCheck != nil {
			check, err := container.HealthCheck.forApp(indexes)
			if err != nil {
				return w, err
			}
			w.HealthChecks = append(w.HealthChecks, check)
		}
	}
	return w, nil
}

// forApp returns the app's check that does the same. Mesos runs all of a pod's checks.
func (c *podCheck) forApp(indexes map[string]int) (*HealthCheck, error) {
	check := &HealthCheck{
		Protocol: "COMMAND", IntervalSeconds: c.IntervalSeconds, TimeoutSeconds: c.TimeoutSeconds,
		MaxConsecutiveFailures: c.MaxConsecutiveFailures,
	}
	probe := cmp.Or(c.HTTP, c.TCP)
	if probe == nil {
		return check, nil
	}
	index, found := indexes[probe.Endpoint]
	if !found {
		return nil, fmt.Errorf("a health check names the endpoint %.80q, which its container does not have", probe.Endpoint)
	}
	check.Protocol, check.PortIndex = "MESOS_TCP", &index
	if c.HTTP != nil {
		check.Protocol, check.Path = "MESOS_"+cmp.Or(probe.Scheme, "HTTP"), probe.Path
	}
	return check, nil
}
