// Package workload is Marathon's data: apps and pods, their ports and their tasks. sources/marathon fetches it.
package workload

import (
	"errors"
	"net/netip"
	"path"
)

// ErrAppGone is Marathon's own answer that an app does not exist. Any other error says nothing about the app.
var ErrAppGone = errors.New("the app does not exist")

// AppID is an app's absolute id, such as /shop/cart.
type AppID string

// ParseAppID makes an id absolute and drops its stray slashes, as Marathon does.
func ParseAppID(id string) AppID { return AppID(path.Join("/", id)) }

// App is the part of a Marathon app that pacer reads. Versions and times stay strings:
// they are decoded into one fixed-width form, so they sort as they are.
type App struct {
	ID          AppID             `json:"id"`
	Labels      map[string]string `json:"labels"`
	Instances   int               `json:"instances"`
	Version     string            `json:"version"`
	VersionInfo VersionInfo       `json:"versionInfo"`

	// Which of these are set depends on Marathon's version. ServicePorts reads them all.
	Ports           []int            `json:"ports"`
	PortDefinitions []PortDefinition `json:"portDefinitions"`
	Container       *Container       `json:"container"`
	Networks        []Network        `json:"networks"`
	IPAddress       *IPPerTask       `json:"ipAddress"`

	Residency *struct{}         `json:"residency"`
	Secrets   map[string]Secret `json:"secrets"`

	HealthChecks          []HealthCheck     `json:"healthChecks"`
	ReadinessChecks       []ReadinessCheck  `json:"readinessChecks"`
	ReadinessCheckResults []ReadinessResult `json:"readinessCheckResults"`
	Deployments           []DeploymentRef   `json:"deployments"`
	Tasks                 []Task            `json:"tasks"`

	// Pod is nil for an app.
	Pod *Pod `json:"-"`

	// OldVersions holds, by version, the definitions that older tasks were launched from.
	// The source fills it with as many of NeededVersions as Marathon still has.
	OldVersions map[string]*App `json:"-"`

	// Hosts has the addresses of the hosts that its labels name. A resolver fills it.
	Hosts map[string]Lookup `json:"-"`

	// StepsPassed says that the running deployments are done with this app, though not with others.
	StepsPassed bool `json:"-"`

	// Err says that the app's JSON had the wrong shape. The app exists, but nothing
	// except its id can be trusted.
	Err error `json:"-"`
	// Unsent says that the app is from a file that Marathon has yet to complete.
	Unsent bool `json:"-"`
	// Warnings name the fields that Marathon would ignore, if the app is from a file.
	Warnings []error `json:"-"`
}

// VersionInfo tells changes of configuration from scaling, which also makes a version.
type VersionInfo struct {
	LastScalingAt      string `json:"lastScalingAt"`
	LastConfigChangeAt string `json:"lastConfigChangeAt"`
}

// DeploymentRef names a running deployment that affects an app.
type DeploymentRef struct {
	ID string `json:"id"`
}

// HealthCheck is one of an app's health checks. Nil means that Marathon's default applies.
type HealthCheck struct {
	Protocol               string  `json:"protocol"`
	Path                   *string `json:"path"`
	PortIndex              *int    `json:"portIndex"`
	Port                   int     `json:"port"`
	IntervalSeconds        *int    `json:"intervalSeconds"`
	TimeoutSeconds         *int    `json:"timeoutSeconds"`
	MaxConsecutiveFailures *int    `json:"maxConsecutiveFailures"`
}

// ReadinessCheck is a check that Marathon runs on new tasks during a deployment.
type ReadinessCheck struct {
	Name string `json:"name"`
}

// ReadinessResult is the latest answer of one task to the readiness check.
type ReadinessResult struct {
	TaskID string `json:"taskId"`
	Ready  bool   `json:"ready"`
}

// Task is one instance of an app.
type Task struct {
	ID                 string         `json:"id"`
	Host               string         `json:"host"`
	State              string         `json:"state"`
	Ports              []int          `json:"ports"`
	IPAddresses        []TaskAddress  `json:"ipAddresses"`
	StagedAt           string         `json:"stagedAt"`
	StartedAt          string         `json:"startedAt"`
	Version            string         `json:"version"`
	HealthCheckResults []HealthResult `json:"healthCheckResults"`

	// NamedPorts are the host ports of a pod's instance, by endpoint.
	NamedPorts map[string]int `json:"-"`
	// HostAddr is the address of Host. A resolver fills it.
	HostAddr netip.Addr `json:"-"`
	// HostUnknown says that the lookup failed for a passing reason, as opposed to no such host.
	HostUnknown bool `json:"-"`
}

// TaskAddress is an address of a task's container.
type TaskAddress struct {
	IPAddress string `json:"ipAddress"`
}

// HealthResult is the outcome of one health check. Alive is nil while there is none.
type HealthResult struct {
	Alive *bool `json:"alive"`
	// Inherited says that Marathon showed the result of the task's predecessor, which does not count.
	Inherited bool `json:"-"`
	// These change with every check, so decoding clears them once it has set Inherited.
	LastSuccess string `json:"lastSuccess"`
	LastFailure string `json:"lastFailure"`
}

// Health is a verdict on a task.
type Health int

// The verdicts. Marathon forgets its results on failover, so unknown must not be read as unhealthy.
const (
	HealthUnknown Health = iota
	Healthy
	Unhealthy
)

// Health sums up the task's results. Checks that have no result yet are not listed, and do not count.
func (t *Task) Health() Health {
	verdict := Healthy
	if len(t.HealthCheckResults) == 0 {
		verdict = HealthUnknown
	}
	for _, result := range t.HealthCheckResults {
		if result.Alive == nil {
			verdict = HealthUnknown
		} else if !*result.Alive {
			return Unhealthy
		}
	}
	return verdict
}

// Serving reports whether the task's state lets it take traffic. An unreachable task may
// well be alive, so it is left to the balancer's monitor.
func (t *Task) Serving() bool {
	switch t.State {
	case "TASK_STAGING", "TASK_STARTING", "TASK_KILLING", "TASK_KILLED", "TASK_FINISHED",
		"TASK_FAILED", "TASK_ERROR", "TASK_DROPPED", "TASK_GONE", "TASK_GONE_BY_OPERATOR":
		return false
	}
	return true
}

// Unready returns the ids of the tasks that a running deployment launched and has not yet found ready.
func (a *App) Unready() map[string]bool {
	if len(a.Deployments) == 0 || a.StepsPassed {
		return nil
	}
	unready := map[string]bool{}
	if len(a.ReadinessChecks) > 0 && a.Version != "" {
		// A task has no result until its first probe. Every deployment makes a version, which tells its tasks apart.
		for i := range a.Tasks {
			if a.Tasks[i].Version == a.Version {
				unready[a.Tasks[i].ID] = true
			}
		}
	}
	for _, result := range a.ReadinessCheckResults {
		if result.Ready {
			delete(unready, result.TaskID)
		} else {
			unready[result.TaskID] = true
		}
	}
	return unready
}

// Volume is a volume of an app's container. One that is neither persistent nor external is a host path or a secret.
type Volume struct {
	ContainerPath string          `json:"containerPath"`
	Persistent    *struct{}       `json:"persistent"`
	External      *ExternalVolume `json:"external"`
}

// ExternalVolume is storage outside the agents. Unless it is shared, only one app may name it.
type ExternalVolume struct {
	Name   string `json:"name"`
	Shared bool   `json:"shared"`
}

// Secret names an entry of the DC/OS secret store.
type Secret struct {
	Source string `json:"source"`
}

// Volumes lists the app's volumes.
func (a *App) Volumes() []Volume {
	if a.Container == nil {
		return nil
	}
	return a.Container.Volumes
}
