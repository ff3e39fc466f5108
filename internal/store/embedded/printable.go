package embedded

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"

	"github.com/pacer-lb/pacer/internal/store/objects"
)

// printable holds kubectl's writes to the rule that pacer's own follow: one object must not make a whole list unprintable.
type printable struct{}

var _ admission.ValidationInterface = printable{}

func (printable) Handles(op admission.Operation) bool {
	return op == admission.Create || op == admission.Update
}

func (printable) Validate(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetSubresource() != "" || managerOf(a) == objects.RestoreManager {
		return nil
	}
	err := objects.CheckText(a.GetObject())
	if err == nil || objects.CheckText(a.GetOldObject()) != nil { // An object that is stored already must stay editable.
		return nil
	}
	return admission.NewForbidden(a, err)
}

func managerOf(a admission.Attributes) string {
	switch options := a.GetOperationOptions().(type) {
	case *metav1.CreateOptions:
		return options.FieldManager
	case *metav1.UpdateOptions:
		return options.FieldManager
	}
	return ""
}
