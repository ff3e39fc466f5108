package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// RolloutPhase sums up a rollout.
type RolloutPhase string

// The phases.
const (
	PhaseProgressing RolloutPhase = "Progressing"
	PhasePaused      RolloutPhase = "Paused"
	PhaseStalled     RolloutPhase = "Stalled"
	PhaseComplete    RolloutPhase = "Complete"
	PhaseRolledBack  RolloutPhase = "RolledBack"
)

// Reasons of a Rollout's conditions, beside Progressing, Paused, DryRun, Conflict, Refused, InvalidSpec and InvalidLabel.
const (
	ReasonComplete          = "Complete"
	ReasonRollingBack       = "RollingBack"
	ReasonAwaitingPromotion = "AwaitingPromotion"
	ReasonDeadlineExceeded  = "DeadlineExceeded"
	ReasonAborted           = "Aborted"
	ReasonUndone            = "Undone"
	ReasonRestored          = "Restored"
	ReasonEnvLost           = "EnvLost"
	ReasonRolloutsDisabled  = "RolloutsDisabled"
	ReasonNotAllowed        = "NotAllowed"
	ReasonTasksUnhappy      = "TasksUnhappy"
	ReasonPortPinned        = "PortPinned"
)

// RestoredAnnotation marks a Rollout that pacer restore made. It starts only if it asks for what already runs.
// On a service it has a checksum of the settings and static members that were restored.
const RestoredAnnotation = "pacer.dev/restored"

// RolloutStatus is a rollout's progress. pacer keeps none of it in memory.
type RolloutStatus struct {
	// ObservedGeneration is the generation that the status describes; -1 until pacer has seen the object.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, whose message says what the rollout waits for, and, while they hold,
	// Reconciling, Stalled and Degraded. Autoscaled says whether ZooKeeper decides the size.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Phase is Progressing, Paused, Stalled, Complete, or RolledBack when an earlier version runs in place of spec.app.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`

	// App is the id in spec.app, made absolute.
	// +optional
	App string `json:"app,omitempty"`

	// Group is the group that this Rollout has claimed: its app id, or the deployment group in its labels.
	// +optional
	Group string `json:"group,omitempty"`

	// IDPolicy is the policy in force. Absent beside a target means Versioned.
	// +optional
	IDPolicy IDPolicy `json:"idPolicy,omitempty"`

	// Own describes the app under the Rollout's own id, if the policy is Keep.
	// +optional
	Own *OwnApp `json:"own,omitempty"`

	// Pins are the labels that keep the names and ports on the devices the same for every version.
	// +optional
	Pins map[string]string `json:"pins,omitempty"`

	// Wanted is the number of tasks that the target version should have in the end.
	// +optional
	Wanted int32 `json:"wanted"`

	// Autoscaled is the last good number from ZooKeeper, before spec.autoscaling bounds it.
	// +optional
	Autoscaled *int32 `json:"autoscaled,omitempty"`

	// Defaults holds the shared defaults that are merged under spec.app, and says whether newer ones wait.
	// +optional
	Defaults *DefaultsStatus `json:"defaults,omitempty"`

	// Instances is the number of tasks of all versions.
	// +optional
	Instances int32 `json:"instances"`

	// Happy is the number of happy tasks of the target version.
	// +optional
	Happy int32 `json:"happy"`

	// AtRisk is the number of tasks, of any version, on hosts that must be cleared.
	// +optional
	AtRisk int32 `json:"atRisk,omitempty"`

	// Target is the version that the rollout moves towards.
	// +optional
	Target *Revision `json:"target,omitempty"`

	// Stable is the last version that was rolled out in full, or the app that was taken over.
	// +optional
	Stable *Revision `json:"stable,omitempty"`

	// Previous is the stable version before that, to which an undo goes.
	// +optional
	Previous *Revision `json:"previous,omitempty"`

	// SettingsFrom is the app whose labels configure the load balancers: the stable one while it exists.
	// +optional
	SettingsFrom string `json:"settingsFrom,omitempty"`

	// Setback says why the rollout has stopped moving towards spec.app. A new spec.app or a Retry ends it.
	// +optional
	Setback *Setback `json:"setback,omitempty"`

	// Versions describes each app that pacer made or took over. It changes no other.
	// +optional
	// +listType=atomic
	Versions []VersionStatus `json:"versions,omitempty"`

	// InPlace is present while an app that cannot be copied is updated, and says what capacity that costs.
	// +optional
	InPlace *InPlaceUpdate `json:"inPlace,omitempty"`

	// Step counts the canary or bluegreen steps that are behind the target version.
	// +optional
	Step int32 `json:"step,omitempty"`

	// StepReachedAt is when the pause of the present step began.
	// +optional
	StepReachedAt *metav1.MicroTime `json:"stepReachedAt,omitempty"`

	// Canary has both versions' figures and the verdict on the latest canary.
	// +optional
	Canary *CanaryStatus `json:"canary,omitempty"`

	// Progress is what the progress deadline counts from. It is absent at rest and in a pause.
	// +optional
	Progress *Progress `json:"progress,omitempty"`

	// Draining lists the tasks that were chosen to go, at most 500 at a time.
	// +optional
	// +listType=atomic
	Draining []DrainingTask `json:"draining,omitempty"`

	// Kills are written before Marathon is asked, and stay until a later read shows the outcome.
	// +optional
	// +listType=atomic
	Kills []Kill `json:"kills,omitempty"`

	// Cuts lists the latest 20 tasks that were killed at their drain timeout since the target or size last changed.
	// +optional
	// +listType=atomic
	Cuts []Cut `json:"cuts,omitempty"`

	// RequestToken is what the next spec.request must carry.
	// +optional
	RequestToken string `json:"requestToken,omitempty"`

	// LastRequest is the answer to the latest request.
	// +optional
	LastRequest *RequestResult `json:"lastRequest,omitempty"`

	// History lists the latest 20 turns to a version, oldest first.
	// +optional
	// +listType=atomic
	History []HistoryEntry `json:"history,omitempty"`

	// Changes holds the latest changes of this status, for pacer history.
	// +optional
	Changes string `json:"changes,omitempty"`
}

// Revision is one version of the app.
type Revision struct {
	// Name is a hash of the definition, with a suffix after a restart.
	Name string `json:"name"`

	// App is the id of the Marathon app that runs it, or will.
	// +optional
	App string `json:"app,omitempty"`

	// Definition is the app definition, from which the version can be made again.
	// Its env is a reference into the RolloutEnv.
	// +kubebuilder:pruning:PreserveUnknownFields
	Definition runtime.RawExtension `json:"definition"`

	// GivenUp says that the rollout went back from this version, so no undo goes to it.
	// +optional
	GivenUp bool `json:"givenUp,omitempty"`
}

// Setback is why a rollout has stopped moving towards spec.app.
type Setback struct {
	// Revision is the hash of the spec.app that was given up.
	Revision string `json:"revision"`

	// Reason is Aborted, Undone, DeadlineExceeded, Refused, Restored or NewStore.
	Reason string `json:"reason"`

	// Message gives the detail.
	// +optional
	Message string `json:"message,omitempty"`

	// GoingBack says that the target is an earlier version. Otherwise the rollout stands still.
	// +optional
	GoingBack bool `json:"goingBack,omitempty"`
}

// VersionStatus describes one app of the group.
type VersionStatus struct {
	// App is the Marathon app's id.
	App string `json:"app"`

	// Revision is the version's name. Absent for an app that pacer did not make.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Instances is the app's size in Marathon.
	Instances int32 `json:"instances"`

	// Tasks is how many tasks it has, in any state short of ended.
	Tasks int32 `json:"tasks"`

	// Happy is how many run, are healthy and ready, and are up on the load balancers.
	Happy int32 `json:"happy"`

	// Draining is how many were chosen to go.
	// +optional
	Draining int32 `json:"draining,omitempty"`

	// Connections is the sum over its draining tasks. Absent means that none drains, or that a count is unknown.
	// +optional
	Connections *int64 `json:"connections,omitempty"`

	// WantedWeight is the share of traffic, in percent, that the canary step asks for.
	// +optional
	WantedWeight *int32 `json:"wantedWeight,omitempty"`

	// Weight is the share that the load balancers have accepted. It grows with the happy tasks.
	// +optional
	Weight *int32 `json:"weight,omitempty"`
}

// Progress is the latest step forward.
type Progress struct {
	// At is when it was made.
	At metav1.MicroTime `json:"at"`

	// Happy is the most happy tasks seen so far. Only more count as progress, so a task that flaps makes none.
	// +optional
	Happy int32 `json:"happy,omitempty"`
}

// DrainingTask is a task that was chosen to go.
type DrainingTask struct {
	// TaskID is Marathon's id of the task.
	TaskID string `json:"taskID"`

	// Token is that of the drain in each of the group's services.
	Token string `json:"token"`

	// WasDown says that the task was not serving when it was chosen.
	// +optional
	WasDown bool `json:"wasDown,omitempty"`

	// OfflineAt is when the load balancers had taken it out. The drain's delay and timeout count from then.
	// +optional
	OfflineAt *metav1.MicroTime `json:"offlineAt,omitempty"`

	// Connections is how many are open on all load balancers. Absent means unknown.
	// +optional
	Connections *int64 `json:"connections,omitempty"`

	// Told says that the task accepted the HTTP drain call.
	// +optional
	Told bool `json:"told,omitempty"`

	// Safe says that the task's safeToKill call succeeded.
	// +optional
	Safe bool `json:"safe,omitempty"`

	// Approved says that the preKill call succeeded.
	// +optional
	Approved bool `json:"approved,omitempty"`

	// Returning says that the drain is called off, and waits for the HTTP undrain call.
	// +optional
	Returning bool `json:"returning,omitempty"`

	// CallError is why the latest HTTP call for the task failed.
	// +optional
	CallError string `json:"callError,omitempty"`
}

// Kill is a request to kill tasks and shrink their app, which may or may not have reached Marathon.
type Kill struct {
	// App is the id of the tasks' app.
	App string `json:"app"`

	// AppVersion is the app's version in Marathon just before. A kill that lands changes it.
	AppVersion string `json:"appVersion"`

	// Tasks are the ids of the tasks.
	// +listType=atomic
	Tasks []string `json:"tasks"`

	// At is when the kill was decided.
	At metav1.MicroTime `json:"at"`
}

// Cut is a task that was killed while it was busy, or not known to be idle.
type Cut struct {
	// TaskID is Marathon's id of the task.
	TaskID string `json:"taskID"`

	// Connections is how many the load balancers counted. Absent means that none could count.
	// +optional
	Connections *int64 `json:"connections,omitempty"`

	// Message says what the drain was still waiting for.
	Message string `json:"message"`

	// At is when the kill was decided.
	At metav1.Time `json:"at"`
}

// RequestResult is the answer to a request.
type RequestResult struct {
	// RolloutRequest is the request that was answered.
	RolloutRequest `json:",inline"`

	// Accepted is false if the request changed nothing.
	Accepted bool `json:"accepted"`

	// Message says what was done, or why not.
	Message string `json:"message"`
}
