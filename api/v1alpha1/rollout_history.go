package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RestoredHistoryAnnotation has the entries, as JSON, with which the history of a restored Rollout begins.
const RestoredHistoryAnnotation = "pacer.dev/restored-history"

// HistoryCause is why a Rollout turned to a version.
type HistoryCause string

// The causes.
const (
	CauseFound    HistoryCause = "Found"
	CauseDeploy   HistoryCause = "Deploy"
	CauseDefaults HistoryCause = "Defaults"
	CauseRestart  HistoryCause = "Restart"
	CauseRetry    HistoryCause = "Retry"
	CauseAbort    HistoryCause = "Abort"
	CauseUndo     HistoryCause = "Undo"
	CauseRollback HistoryCause = "Rollback"
	CauseEdit     HistoryCause = "Edit"
)

// HistoryResult is what became of a version.
type HistoryResult string

// The results. The first three can still change.
const (
	ResultProgressing HistoryResult = "Progressing"
	ResultPaused      HistoryResult = "Paused"
	ResultStalled     HistoryResult = "Stalled"
	ResultComplete    HistoryResult = "Complete"
	ResultRolledBack  HistoryResult = "RolledBack"
	ResultSuperseded  HistoryResult = "Superseded"
)

// HistoryEntry is one turn of a Rollout to a version. A RolloutRevision has the definition.
type HistoryEntry struct {
	// Number counts from 1, and is never used again.
	Number int32 `json:"number"`

	// Revision is the version's name.
	Revision string `json:"revision"`

	// Cause is Deploy, Defaults, Restart, Retry, Abort, Undo, Rollback when pacer went back by itself,
	// Edit when someone changed the app in Marathon, or Found for a version that was there before the history began.
	Cause HistoryCause `json:"cause"`

	// Repeats is the number of the latest earlier entry with the same definition.
	// +optional
	Repeats int32 `json:"repeats,omitempty"`

	// By is who asked. Absent means unknown.
	// +optional
	By string `json:"by,omitempty"`

	// StartedAt is when pacer took the version up. Absent for one that was found.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// FinishedAt is when the result became final.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// Changes names the fields that differ from the entry before. Of env it has only a count.
	// +optional
	// +listType=atomic
	Changes []string `json:"changes,omitempty"`

	// Result is Progressing, Paused or Stalled, and in the end Complete, RolledBack or Superseded.
	Result HistoryResult `json:"result"`

	// Message says why the version stalled or was given up.
	// +optional
	Message string `json:"message,omitempty"`
}

// RolloutRevision holds one app definition of a Rollout's history, with its env, which may hold secrets.
// Only pacer makes one. It goes when the history no longer lists it, or when the Rollout does.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name="App",type=string,JSONPath=`.app`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.revision`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RolloutRevision struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// App is the id of the Rollout's app.
	App string `json:"app"`

	// Revision is the version's name.
	Revision string `json:"revision"`

	// Definition is the app definition as JSON.
	Definition string `json:"definition"`
}

// RolloutRevisionList is a list of RolloutRevision objects.
// +kubebuilder:object:root=true
type RolloutRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []RolloutRevision `json:"items"`
}
