package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// InPlaceUpdate describes the update of an app that cannot be copied, whose tasks Marathon replaces itself.
type InPlaceUpdate struct {
	// Revision is the version that the app is updated to.
	Revision string `json:"revision"`

	// Cause says why no copy can run.
	Cause string `json:"cause"`

	// LeastServing is how many tasks the app's upgradeStrategy keeps serving. 0 means an outage.
	LeastServing int32 `json:"leastServing"`

	// Undrained is how many tasks Marathon kills at moments of its own choice, with no drain.
	Undrained int32 `json:"undrained"`

	// Message says all that in a sentence.
	Message string `json:"message"`

	// Instances is the app's size before the update, which it gets back if the update is called off.
	// +optional
	Instances int32 `json:"instances,omitempty"`

	// MostTasks is how many tasks Marathon's restart may run or wait for, while it lasts.
	// +optional
	MostTasks int32 `json:"mostTasks,omitempty"`

	// ReadyAt is since when the drains are done and only the write to Marathon is missing.
	// +optional
	ReadyAt *metav1.MicroTime `json:"readyAt,omitempty"`

	// Failure says why the update was called off before Marathon took it. A Retry or another version ends it.
	// +optional
	Failure string `json:"failure,omitempty"`
}
