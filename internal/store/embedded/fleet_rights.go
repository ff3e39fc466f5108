package embedded

import (
	"context"
	"errors"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// fleetVerbs is what the fleet's token may do, by resource and subresource. fleetLimits narrows it.
var fleetVerbs = map[[2]string][]string{
	{"loadbalancerservices", ""}:       {"get", "list", "watch"},
	{"loadbalancerservices", "status"}: {"update"},
	{"loadbalancers", ""}:              {"get", "list", "watch", "create", "delete"},
	{"loadbalancers", "status"}:        {"update"},
}

func (r *remote) fleet() builtInUser {
	allows := func(request authorizer.Attributes) bool { return fleetMay(request, r.namespace) }
	return builtInUser{name: fleetUser, token: r.access.Token, allows: allows}
}

func fleetMay(r authorizer.Attributes, namespace string) bool {
	switch {
	case !r.IsResourceRequest():
		return isDiscovery(r)
	case r.GetAPIGroup() == apiextensionsv1.GroupName: // A member must tell the CRD's deletion from a service's.
		return r.GetVerb() == "get" && r.GetName() == "loadbalancerservices."+v1alpha1.GroupVersion.Group
	}
	return r.GetAPIGroup() == v1alpha1.GroupVersion.Group && r.GetNamespace() == namespace &&
		slices.Contains(fleetVerbs[[2]string{r.GetResource(), r.GetSubresource()}], r.GetVerb())
}

// fleetLimits holds the rules that depend on the object, which an authorizer does not see.
type fleetLimits struct{}

var _ admission.ValidationInterface = fleetLimits{}

func (fleetLimits) Handles(admission.Operation) bool { return true }

func (fleetLimits) Validate(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetUserInfo().GetName() != fleetUser || a.GetResource().Resource != "loadbalancers" {
		return nil
	}
	subject := a.GetOldObject()
	if a.GetOperation() == admission.Create {
		subject = a.GetObject()
	}
	var lb v1alpha1.LoadBalancer
	if object, ok := subject.(*unstructured.Unstructured); ok {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &lb); err != nil {
			return admission.NewForbidden(a, err)
		}
	}
	var refusal string
	switch {
	case !lb.InFleet():
		refusal = "covers only LoadBalancers labelled " + v1alpha1.FleetLabel
	case a.GetOperation() == admission.Create && len(lb.Spec.Release) > 0:
		refusal = "cannot release held removals"
	case a.GetOperation() == admission.Create && len(lb.Finalizers) > 0:
		refusal = "cannot set finalizers, which would hold up pacer forget"
	case a.GetOperation() == admission.Delete && lb.Spec.Paused:
		refusal = "cannot delete a paused LoadBalancer, which would end the pause"
	default:
		return nil
	}
	return admission.NewForbidden(a, errors.New("the fleet's token "+refusal))
}
