package history

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// CLIManager is the field manager of pacer's commands.
const CLIManager = "pacer-cli"

const maxRequester = 100

// requester names who last wrote one of some fields of the spec. It is empty if nothing tells.
func requester(ro *v1alpha1.Rollout, fields ...string) string {
	named := ro.Annotations[v1alpha1.RequestedByAnnotation]
	signer := ro.Annotations[v1alpha1.DefinitionByAnnotation]
	if slices.Contains(fields, "request") {
		signer = ro.Annotations[v1alpha1.RequestByAnnotation]
	}
	switch manager := managerOf(ro, fields); {
	case ro.Labels[v1alpha1.AppFilesLabel] == "true" && !slices.Contains(fields, "request"):
		named = "file " + ro.Annotations[v1alpha1.FileAnnotation]
	case signer != "":
		named = signer
	case strings.HasPrefix(named, v1alpha1.TokenRequester):
	case manager != CLIManager || named == "":
		named = manager // Other clients leave the annotation as the last command set it.
	}
	return terminal.Clip(named, maxRequester)
}

// managerOf passes over a writer from before the latest entry, as one that only removes a field leaves no trace.
func managerOf(ro *v1alpha1.Rollout, fields []string) (manager string) {
	var newest metav1.Time
	if last := latest(ro.Status.History); last != nil && last.StartedAt != nil {
		newest = *last.StartedAt
	}
	for _, entry := range ro.ManagedFields {
		if entry.Time != nil && !entry.Time.Before(&newest) && ownsAny(entry, fields) {
			manager, newest = entry.Manager, *entry.Time
		}
	}
	return manager
}

func ownsAny(entry metav1.ManagedFieldsEntry, fields []string) bool {
	var owned struct {
		Spec map[string]json.RawMessage `json:"f:spec"`
	}
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
		return false
	}
	return slices.ContainsFunc(fields, func(field string) bool { return owned.Spec["f:"+field] != nil })
}
