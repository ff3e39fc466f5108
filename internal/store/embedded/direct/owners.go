package direct

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
)

// owners keeps managedFields, by which a server-side apply leaves pacer's part of a service alone.
type owners struct {
	bySubresource map[string]*managedfields.FieldManager
}

func newOwners(crd *apiextensionsv1.CustomResourceDefinition) (*owners, error) {
	published, err := builder.BuildOpenAPIV3(crd, kind.Version, builder.Options{})
	if err != nil {
		return nil, err
	}
	types, err := managedfields.NewTypeConverter(published.Components.Schemas, false)
	if err != nil {
		return nil, err
	}
	o := &owners{bySubresource: map[string]*managedfields.FieldManager{}}
	for _, subresource := range []string{"", "status"} {
		var one oneVersion
		o.bySubresource[subresource], err = managedfields.NewDefaultCRDFieldManager(
			types, one, one, one, kind, kind.GroupVersion(), subresource, nil)
		if err != nil {
			return nil, err
		}
	}
	return o, nil
}

// track returns the entries as they are after the change.
func (o *owners) track(entries []metav1.ManagedFieldsEntry, c change) ([]metav1.ManagedFieldsEntry, error) {
	if c.before != nil && len(entries) == 0 {
		return nil, nil // Someone has turned tracking off, which lasts until the next apply.
	}
	// Writers of the spec and of the status share no field, so the other side's entries need not be read.
	var involved, others []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if entry.Subresource == c.subresource {
			involved = append(involved, entry)
		} else {
			others = append(others, entry)
		}
	}
	var before runtime.Object = &unstructured.Unstructured{}
	if c.before != nil {
		c.before.ManagedFields = involved
		before = c.before
	}
	before.GetObjectKind().SetGroupVersionKind(kind)
	c.after.SetGroupVersionKind(kind)
	tracked, err := o.bySubresource[c.subresource].Update(before, c.after, c.manager)
	if err != nil {
		return nil, err
	}
	return slices.Concat(others, tracked.(*service).ManagedFields), nil
}

// oneVersion is the scheme of a kind that has nothing to convert.
type oneVersion struct{ runtime.ObjectConvertor }

func (oneVersion) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

func (oneVersion) Default(runtime.Object) {}

func (oneVersion) New(schema.GroupVersionKind) (runtime.Object, error) { return &service{}, nil }
