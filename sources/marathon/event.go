package marathon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	eventAttached         = "event_stream_attached"
	eventStatusUpdate     = "status_update_event"
	eventInstanceChanged  = "instance_changed_event"
	eventHealthChanged    = "health_status_changed_event"
	eventInstanceHealth   = "instance_health_changed_event"
	eventAppPosted        = "api_post_event"
	eventAppTerminated    = "app_terminated_event"
	eventGroupChanged     = "group_change_success"
	eventDeploymentStep   = "deployment_info"
	eventDeploymentDone   = "deployment_success"
	eventDeploymentFailed = "deployment_failed"
)

// eventTypes is what pacer subscribes to. The end of a deployment step is left out,
// as the next step or the end of the deployment follows it at once.
var eventTypes = []string{
	eventAttached, eventStatusUpdate, eventInstanceChanged, eventAppPosted, eventAppTerminated,
	eventGroupChanged, eventDeploymentStep, eventDeploymentDone, eventDeploymentFailed,
	eventHealthChanged, eventInstanceHealth,
}

// event holds the fields that pacer reads, of all types of event.
type event struct {
	Timestamp     string `json:"timestamp"`
	AppID         string `json:"appId"`
	RunSpecID     string `json:"runSpecId"`
	AppDefinition struct {
		ID string `json:"id"`
	} `json:"appDefinition"`

	TaskID     string `json:"taskId"`
	TaskStatus string `json:"taskStatus"`
	InstanceID string `json:"instanceId"`
	Condition  string `json:"condition"`
	// Each of the two health events has one of these.
	Alive   *bool `json:"alive"`
	Healthy *bool `json:"healthy"`

	// Version, in a group change, is also that of its plan.
	Version      string `json:"version"`
	DeploymentID string `json:"id"`
	Plan         *struct {
		ID      string `json:"id"`
		Version string `json:"version"`
		Steps   []step `json:"steps"`
	} `json:"plan"`
	CurrentStep step `json:"currentStep"`
}

// step is a list of actions or, in early releases, a single one.
type step struct {
	action
	Actions []action `json:"actions"`
}

// UnmarshalJSON also takes a bare list of actions, as early releases write in /v2/deployments.
func (s *step) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &s.Actions)
	}
	type fields step
	return json.Unmarshal(data, (*fields)(s))
}

type action struct {
	Action string `json:"action"`
	Type   string `json:"type"` // What early releases call Action.
	App    string `json:"app"`
	Pod    string `json:"pod"`
}

// target is the app or pod that is acted on.
func (a action) target() workload.AppID { return workload.ParseAppID(cmp.Or(a.App, a.Pod)) }

// appActions returns the actions on apps and pods.
func appActions(steps ...step) []action {
	var actions []action
	for _, s := range steps {
		actions = append(append(actions, s.action), s.Actions...)
	}
	return slices.DeleteFunc(actions, func(a action) bool { return a.App == "" && a.Pod == "" })
}

// parseEvent passes on no parser's error, as an event can hold an app's environment.
func parseEvent(data string) (*event, error) {
	var e event
	if json.Unmarshal([]byte(data), &e) != nil {
		return nil, errors.New("it is not JSON of the expected shape")
	}
	return &e, nil
}

// app returns the one app that the event is about, or "".
func (e *event) app() workload.AppID {
	if id := cmp.Or(e.AppID, e.RunSpecID, e.AppDefinition.ID); id != "" {
		return workload.ParseAppID(id)
	}
	return ""
}

// endedState reports a task that is gone or on its way out. A lost or unreachable one may return.
func endedState(state string) bool {
	switch state {
	case "TASK_KILLING", "TASK_KILLED", "TASK_FINISHED", "TASK_FAILED", "TASK_ERROR",
		"TASK_DROPPED", "TASK_GONE", "TASK_GONE_BY_OPERATOR", "TASK_UNKNOWN":
		return true
	}
	return false
}

// finalState reports a state that a task cannot leave. One that Mesos has only lost sight of may still run.
func finalState(state string) bool {
	return state == "TASK_KILLED" || state == "TASK_FINISHED" || state == "TASK_FAILED" || state == "TASK_ERROR"
}
