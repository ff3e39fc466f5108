package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Rollout is a Marathon app definition, a deployment method and a size. pacer starts the new
// version beside the old, and kills a task only after the load balancer has drained it.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.instances,statuspath=.status.instances
// +kubebuilder:resource:shortName=ro,categories=pacer
// +kubebuilder:printcolumn:name="App",type=string,JSONPath=`.status.app`
// +kubebuilder:printcolumn:name="Method",type=string,JSONPath=`.spec.method`
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.status.wanted`
// +kubebuilder:printcolumn:name="Happy",type=integer,JSONPath=`.status.happy`,description="Tasks of the target version that serve"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.status.target.app`,priority=1
// +kubebuilder:printcolumn:name="Defaults",type=string,JSONPath=`.status.defaults.state`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Rollout struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what should run, and how to get there.
	Spec RolloutSpec `json:"spec"`

	// Status is the rollout's progress.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status RolloutStatus `json:"status,omitzero"`
}

// RolloutList is a list of Rollout objects.
// +kubebuilder:object:root=true
type RolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Rollout `json:"items"`
}

// Method is a way to replace one version with another.
// +kubebuilder:validation:Enum=crossover;upthendown;downthenup;brutal;down;bluegreen;canary
type Method string

// The methods.
const (
	MethodCrossover  Method = "crossover"
	MethodUpThenDown Method = "upthendown"
	MethodDownThenUp Method = "downthenup"
	MethodBrutal     Method = "brutal"
	MethodDown       Method = "down"
	MethodBlueGreen  Method = "bluegreen"
	MethodCanary     Method = "canary"
)

// RolloutSpec is what should run, and how to get there.
type RolloutSpec struct {
	// App is the Marathon app definition, kept whole. Its id cannot change. A change to
	// anything but instances makes a new version.
	// +kubebuilder:pruning:PreserveUnknownFields
	App runtime.RawExtension `json:"app"`

	// Fallback gives the fields that neither app nor the shared defaults set. App files put PaaSTA's defaults here.
	// +optional
	Fallback *AppFallback `json:"fallback,omitempty"`

	// Instances is the wanted number of tasks. Absent means the number in the app definition,
	// or else the number that already runs, or else 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=3000
	Instances *int32 `json:"instances,omitempty"`

	// Autoscaling takes the number of tasks from ZooKeeper, in place of instances. Instances 0 still stops the app.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// RestartToken is part of the version, so changing it replaces every task. App files put their secrets' digest here.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	RestartToken string `json:"restartToken,omitempty"`

	// Method is how one version replaces another.
	// +optional
	// +kubebuilder:default=crossover
	Method Method `json:"method,omitempty"`

	// IDPolicy is Keep, under which the app has its own id at rest, or Versioned, under which each version is an
	// app of its own. Absent means Keep for a new Rollout, unless versioned apps run or the method is bluegreen,
	// and after that whatever status.idPolicy says.
	// +optional
	IDPolicy IDPolicy `json:"idPolicy,omitempty"`

	// MarginPercent is the share of the wanted tasks that crossover keeps serving. Absent means 100,
	// or less if the app's upgradeStrategy allows that and leaves no other room for new tasks.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MarginPercent *int32 `json:"marginPercent,omitempty"`

	// BlueGreen tunes the bluegreen method.
	// +optional
	BlueGreen BlueGreen `json:"blueGreen,omitzero"`

	// Canary tunes the canary method.
	// +optional
	Canary Canary `json:"canary,omitzero"`

	// MinUptime is how long a new task must have run before it counts as happy. Absent means no time.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 30s"
	MinUptime *metav1.Duration `json:"minUptime,omitempty"`

	// MinUpPercent is the share of a service's load balancers on which a happy task is up. Absent means 100.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	MinUpPercent *int32 `json:"minUpPercent,omitempty"`

	// Drain says what must happen before a task is killed.
	// +optional
	Drain DrainPolicy `json:"drain,omitzero"`

	// ProgressDeadline is how long the rollout may make no progress, pauses aside. Absent means 10m.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, above zero"
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`

	// OnDeadline is what happens if the new version is not happy by the progress deadline: Stall,
	// the default, stops with the old version serving, and Rollback goes back to it.
	// +optional
	OnDeadline DeadlineAction `json:"onDeadline,omitempty"`

	// Paused stops the rollout where it is. Drained tasks still return to service if they are needed.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Request asks for one action, once. The pacer rollout commands write it.
	// +optional
	Request *RolloutRequest `json:"request,omitempty"`
}

// Autoscaling names the node /autoscaling/SERVICE/INSTANCE/instances, and bounds its value.
// +kubebuilder:validation:XValidation:rule="!has(self.minInstances) || self.minInstances <= self.maxInstances",message="minInstances is above maxInstances"
type Autoscaling struct {
	// Service is the first part of the node's path.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`
	Service string `json:"service"`

	// Instance is the second part.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`
	Instance string `json:"instance"`

	// MinInstances is the least number of tasks. Absent means 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MinInstances *int32 `json:"minInstances,omitempty"`

	// MaxInstances is the greatest, and the number while the node does not exist.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3000
	MaxInstances int32 `json:"maxInstances"`
}

// DeadlineAction is what a rollout does at its progress deadline.
// +kubebuilder:validation:Enum=Stall;Rollback
type DeadlineAction string

// The actions at a progress deadline.
const (
	DeadlineStall    DeadlineAction = "Stall"
	DeadlineRollback DeadlineAction = "Rollback"
)

// BlueGreen tunes the bluegreen method.
type BlueGreen struct {
	// InitialInstances is the size at which the new colour starts. Absent means 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	InitialInstances *int32 `json:"initialInstances,omitempty"`

	// StepDelay is how long each step's tasks serve before the next step. Absent means 5s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 5s"
	StepDelay *metav1.Duration `json:"stepDelay,omitempty"`
}

// Canary tunes the canary method.
type Canary struct {
	// Steps are taken in order, and then the new version gets all traffic.
	// Absent means 10 percent for a minute, then 50 percent for a minute.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Steps []CanaryStep `json:"steps,omitempty"`

	// Errors tunes the comparison of the two versions' 5xx answers and failed connections, which is on by default.
	// +optional
	Errors CanaryErrors `json:"errors,omitzero"`

	// Analysis holds Prometheus queries that must all be within their limits for a step to end. It needs pacer's --prometheus.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=10
	Analysis []CanaryQuery `json:"analysis,omitempty"`
}

// CanaryStep is one share of traffic, and the pause at it.
type CanaryStep struct {
	// Weight is the new version's share of traffic in percent. It runs that share of the tasks, rounded up.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Weight int32 `json:"weight"`

	// Pause is how long the step lasts once the load balancers have the weight. Absent means until promoted.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 5m"
	Pause *metav1.Duration `json:"pause,omitempty"`
}

// DrainMethod is who consents to a kill.
// +kubebuilder:validation:Enum=LoadBalancer;Delay;HTTP;None
type DrainMethod string

// The drain methods.
const (
	DrainByLoadBalancer DrainMethod = "LoadBalancer"
	DrainByDelay        DrainMethod = "Delay"
	DrainByHTTP         DrainMethod = "HTTP"
	DrainByNone         DrainMethod = "None"
)

// TimeoutAction is what happens to a task that is still busy at its drain timeout.
// +kubebuilder:validation:Enum=Kill;Wait
type TimeoutAction string

// The actions at a drain timeout.
const (
	TimeoutKill TimeoutAction = "Kill"
	TimeoutWait TimeoutAction = "Wait"
)

// DrainPolicy says what must happen before a task is killed.
// +kubebuilder:validation:XValidation:rule="has(self.http) == (has(self.method) && self.method == 'HTTP')",message="http and method HTTP go together"
// +kubebuilder:validation:XValidation:rule="!has(self.delay) || (has(self.method) && self.method == 'Delay')",message="delay needs method Delay"
type DrainPolicy struct {
	// Method LoadBalancer, the default, waits until no load balancer has a connection to the task.
	// Delay waits a fixed time and HTTP asks the task, both after it left the load balancers. None kills at once.
	// +optional
	Method DrainMethod `json:"method,omitempty"`

	// Delay is the wait of method Delay. Absent means 1m.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 1m"
	Delay *metav1.Duration `json:"delay,omitempty"`

	// HTTP holds the calls of method HTTP.
	// +optional
	HTTP *HTTPDrain `json:"http,omitempty"`

	// Timeout is how long a task may stay busy after it left the load balancers. Absent means 5m.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 5m, above zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// OnTimeout Kill, the default, kills a task that is still busy and records what was cut. Wait never does.
	// +optional
	OnTimeout TimeoutAction `json:"onTimeout,omitempty"`

	// PreKill is sent the drained tasks as JSON, by default in a POST. They are killed only once it succeeds.
	// +optional
	PreKill *HTTPCall `json:"preKill,omitempty"`
}

// HTTPDrain holds the calls that drain a task. In their URLs, {host}, {port}, {app} and {task} stand for the task's.
type HTTPDrain struct {
	// Drain tells the task to finish its work. It may be called more than once.
	Drain HTTPCall `json:"drain"`

	// SafeToKill succeeds once the task may be killed.
	SafeToKill HTTPCall `json:"safeToKill"`

	// Undrain tells the task that it stays after all. Absent means no call.
	// +optional
	Undrain *HTTPCall `json:"undrain,omitempty"`
}

// HTTPCall is one request. It carries none of pacer's credentials and follows no redirect.
type HTTPCall struct {
	// URL is where the request goes.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^/\s]+(/\S*)?$`
	URL string `json:"url"`

	// Method is the HTTP method. Absent means GET for a drain call, and POST for preKill.
	// +optional
	// +kubebuilder:validation:Enum=GET;POST;PUT;PATCH;DELETE
	Method string `json:"method,omitempty"`

	// SuccessCodes lists the statuses that mean success, such as 200-299,404. Absent means 200-299.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[1-5][0-9]{2}(-[1-5][0-9]{2})?(,[1-5][0-9]{2}(-[1-5][0-9]{2})?)*$`
	SuccessCodes string `json:"successCodes,omitempty"`

	// Timeout is how long the answer may take. Absent means 15s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s') && duration(self) <= duration('1m')",message="must be a duration such as 15s, above zero and at most 1m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// RolloutAction is something that a person asks of a rollout.
// +kubebuilder:validation:Enum=Promote;PromoteFull;Abort;Undo;Retry;Restart;TakeOver
type RolloutAction string

// The actions.
const (
	ActionPromote     RolloutAction = "Promote"
	ActionPromoteFull RolloutAction = "PromoteFull"
	ActionAbort       RolloutAction = "Abort"
	ActionUndo        RolloutAction = "Undo"
	ActionRetry       RolloutAction = "Retry"
	ActionRestart     RolloutAction = "Restart"
	ActionTakeOver    RolloutAction = "TakeOver"
)

// RolloutRequest asks for one action.
// +kubebuilder:validation:XValidation:rule="!has(self.to) || self.action == 'Undo'",message="to needs action Undo"
type RolloutRequest struct {
	// Action Promote ends a canary's step and PromoteFull all its steps. Abort goes back to the stable
	// version. Undo does too or, after a finished rollout, goes to the version before. Retry takes up
	// spec.app again after any of those or a missed deadline. Restart replaces every task.
	// TakeOver drains and deletes the apps of the group that pacer did not make.
	Action RolloutAction `json:"action"`

	// To is the number in status.history to which an Undo goes, even if that version was given up.
	// +optional
	// +kubebuilder:validation:Minimum=1
	To int32 `json:"to,omitempty"`

	// Token is a copy of status.requestToken. Each works once, so applying an old manifest repeats nothing.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Token string `json:"token"`
}
