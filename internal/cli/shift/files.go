package shift

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// sideIsFromFile reports whether spec.kubernetes was applied from a file, which may be applied again.
// kubectl, Flux, Argo CD and Helm each leave one of these two records.
func sideIsFromFile(svc *service) bool {
	if hasField([]byte(svc.Annotations[lastApplied]), "spec", "kubernetes") {
		return true
	}
	return slices.ContainsFunc(svc.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		applies := entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == "helm"
		return applies && entry.FieldsV1 != nil && hasField(entry.FieldsV1.GetRawBytes(), "f:spec", "f:kubernetes")
	})
}

func hasField(document []byte, spec, field string) bool {
	var object, fields map[string]json.RawMessage
	return json.Unmarshal(document, &object) == nil && json.Unmarshal(object[spec], &fields) == nil && fields[field] != nil
}
