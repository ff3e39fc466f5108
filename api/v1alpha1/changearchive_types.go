package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ChangesAnnotation holds the latest changes of an object's spec, for pacer history. Those of its status are in status.changes.
const ChangesAnnotation = "pacer.dev/changes"

// ChangeArchive is one part of what pacer history shows: the changes that no longer fit on their objects,
// and those of objects that are gone. Only pacer makes one.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
type ChangeArchive struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Records has one item for each object.
	// +optional
	// +listType=atomic
	Records []ChangeRecord `json:"records,omitempty"`

	// CutAt is the time of the newest change in the records that were dropped whole for lack of room.
	// +optional
	CutAt *metav1.MicroTime `json:"cutAt,omitempty"`
}

// ChangeArchiveList is a list of ChangeArchive objects.
// +kubebuilder:object:root=true
type ChangeArchiveList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ChangeArchive `json:"items"`
}

// ChangeSubject names the object that changed.
type ChangeSubject struct {
	// Object is service, rollout, device or agent.
	Object string `json:"object"`

	// Name is the object's name, or the agent's host.
	Name string `json:"name"`

	// App is the app id or deployment group that the object belonged to.
	// +optional
	App string `json:"app,omitempty"`
}

// ChangeRecord is the archived changes of one object.
type ChangeRecord struct {
	// ChangeSubject names the object.
	ChangeSubject `json:",inline"`

	// Apps are the latest apps of a deployment group. They decide which tokens may read the record.
	// +optional
	// +listType=atomic
	Apps []string `json:"apps,omitempty"`

	// Changes has a line for each change, oldest first, with tabs between its time, kind, who, what and why.
	// +optional
	Changes string `json:"changes,omitempty"`

	// CutAt is the time of the newest change that was dropped for lack of room.
	// +optional
	CutAt *metav1.MicroTime `json:"cutAt,omitempty"`
}

// StatusChanges returns where the status keeps its latest changes.
func (s *LoadBalancerService) StatusChanges() *string { return &s.Status.Changes }

// StatusChanges returns where the status keeps its latest changes.
func (lb *LoadBalancer) StatusChanges() *string { return &lb.Status.Changes }

// StatusChanges returns where the status keeps its latest changes.
func (r *Rollout) StatusChanges() *string { return &r.Status.Changes }
