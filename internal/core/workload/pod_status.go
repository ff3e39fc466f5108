package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"
)

// podDocument is a pod's definition, or its status, which has the definition in Spec.
type podDocument struct {
	podDefinition
	Spec      *podDefinition `json:"spec"`
	Instances []podInstance  `json:"instances"`
}

type podInstance struct {
	Status        string `json:"status"`
	Host          string `json:"agentHostname"`
	SpecReference string `json:"specReference"`
	Networks      []struct {
		Addresses []string `json:"addresses"`
	} `json:"networks"`
	Containers []podContainer `json:"containers"`
}

type podContainer struct {
	Status string `json:"status"`
	// TaskID is absent once the container has ended.
	TaskID     string `json:"containerId"`
	Conditions []struct {
		Name   string `json:"name"`
		Value  string `json:"value"`
		Reason string `json:"reason"`
	} `json:"conditions"`
	Endpoints []struct {
		Name     string `json:"name"`
		HostPort int    `json:"allocatedHostPort"`
	} `json:"endpoints"`
}

// DecodePod reads a pod's definition, whose Tasks are nil, or its status. One of the wrong shape has Err set, as an app has.
func DecodePod(data []byte) (*App, error) {
	var doc podDocument
	err := json.Unmarshal(data, &doc)
	if err != nil && !wrongShape(err) {
		return nil, fmt.Errorf("decode pod: %w", err)
	}
	if doc.ID == "" {
		return nil, errors.New("decode pod: it has no id")
	}
	return doc.app(err), nil
}

// DecodePods reads a reply to GET /v2/pods/::status. One that is cut short or is no list is an error.
func DecodePods(r io.Reader) ([]*App, error) {
	pods, err := decodePodList(json.NewDecoder(r))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("decode pods: %w", err)
	}
	return pods, nil
}

func decodePodList(dec *json.Decoder) (pods []*App, err error) {
	if err := expect(dec, '[', "the reply is not a list"); err != nil {
		return nil, err
	}
	var tasks TaskCount
	for dec.More() {
		var doc podDocument
		err := dec.Decode(&doc)
		if err != nil && !wrongShape(err) {
			return nil, err
		}
		if doc.ID == "" {
			continue
		}
		pod := doc.app(err)
		if err := tasks.Add(pod); err != nil {
			return nil, err
		}
		pods = append(pods, pod)
	}
	return pods, expect(dec, ']', "the list does not end")
}

func (d *podDocument) app(shapeErr error) *App {
	definition := cmp.Or(d.Spec, &d.podDefinition)
	w, invalid := definition.wire()
	w.ID = d.ID
	if d.Spec != nil {
		w.Tasks = []Task{}
	}
	for i := range d.Instances {
		if task, launched := d.Instances[i].task(); launched {
			w.Tasks = append(w.Tasks, task)
		}
	}
	if definition.Containers == nil {
		invalid = errors.New("the pod's definition has no containers")
	}
	pod := w.app(shapeErr)
	pod.Err = cmp.Or(pod.Err, invalid)
	return pod
}

// task goes by the Mesos task of a container that has endpoints. The instance's own id would outlive a relaunch.
func (in *podInstance) task() (task Task, launched bool) {
	live := slices.DeleteFunc(slices.Clone(in.Containers), func(c podContainer) bool { return c.TaskID == "" })
	if len(live) == 0 {
		return task, false
	}
	lead := slices.MinFunc(live, func(a, b podContainer) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.TaskID, b.TaskID)) })
	task = Task{ID: lead.TaskID, Host: in.Host, State: in.state(lead.Status), NamedPorts: map[string]int{}}
	_, task.Version, _ = strings.Cut(in.SpecReference, "::versions/")
	task.HealthCheckResults = []HealthResult{{Alive: in.alive()}}
	for _, container := range live {
		for _, endpoint := range container.Endpoints {
			if endpoint.HostPort != 0 && container.Status != taskFinished {
				task.NamedPorts[endpoint.Name] = endpoint.HostPort
				task.Ports = append(task.Ports, endpoint.HostPort)
			}
		}
	}
	slices.Sort(task.Ports)
	for _, network := range in.Networks {
		for _, address := range network.Addresses {
			task.IPAddresses = append(task.IPAddresses, TaskAddress{address})
		}
	}
	return task, true
}

// taskFinished is the one way in which a container can end while the rest of its instance runs on.
const taskFinished = "TASK_FINISHED"

func (c *podContainer) rank() int {
	switch {
	case c.Status == taskFinished:
		return 2
	case len(c.Endpoints) == 0:
		return 1
	}
	return 0
}

// state is that of the lead container, unless the instance as a whole cannot serve.
func (in *podInstance) state(lead string) string {
	for _, container := range in.Containers {
		if container.Status != taskFinished && !(&Task{State: container.Status}).Serving() {
			return container.Status
		}
	}
	switch in.Status {
	case "PENDING", "STAGING":
		return "TASK_STAGING"
	case "TERMINAL":
		return "TASK_KILLING"
	}
	return lead
}

// alive is nil for an instance that is unchecked or out of reach.
func (in *podInstance) alive() *bool {
	for _, container := range in.Containers {
		for _, c := range container.Conditions {
			reported := c.Reason != "health-unreported-by-mesos" && container.Status != taskFinished
			if c.Name == "healthy" && c.Value == "false" && reported {
				return new(false)
			}
		}
	}
	if in.Status == "STABLE" {
		return new(true)
	}
	return nil
}
