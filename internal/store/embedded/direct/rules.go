package direct

import (
	"context"
	"errors"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/pacer-lb/pacer/internal/store/objects"
)

// rules hold a write to the schema that the API server has.
type rules struct {
	spec, status part
	*owners
}

// part validates the spec or the status.
type part struct {
	schema  *structuralschema.Structural
	openAPI check
	cel     *cel.Validator
}

func newRules(crd *apiextensionsv1.CustomResourceDefinition) (*rules, error) {
	properties := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties
	spec, specErr := newPart(properties["spec"])
	status, statusErr := newPart(properties["status"])
	owners, ownersErr := newOwners(crd)
	return &rules{spec, status, owners}, errors.Join(specErr, statusErr, ownersErr)
}

func newPart(published apiextensionsv1.JSONSchemaProps) (p part, err error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&published, &props, nil); err != nil {
		return p, err
	}
	if p.schema, err = structuralschema.NewStructural(&props); err != nil {
		return p, err
	}
	p.cel = cel.NewValidator(p.schema, false, celconfig.PerCallLimit)
	p.openAPI, err = compile(&props)
	return p, err
}

func (r *rules) allow(ctx context.Context, c change) bool {
	if c.subresource != "" {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.after.Status)
		return err == nil && r.status.allows(ctx, content)
	}
	if len(metavalidation.ValidateObjectMeta(&c.after.ObjectMeta, true, metavalidation.NameIsDNSSubdomain, nil)) > 0 {
		return false
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.after.Spec)
	return err == nil && objects.CheckText(c.after) == nil && r.spec.allows(ctx, content)
}

func (p part) allows(ctx context.Context, content map[string]any) bool {
	if !p.openAPI(content) || len(listtype.ValidateListSetsAndMaps(nil, p.schema, content)) > 0 {
		return false
	}
	broken, _ := p.cel.Validate(ctx, nil, p.schema, content, nil, celconfig.RuntimeCELCostBudget)
	return len(broken) == 0
}
