package appfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/config/crd"
	"github.com/pacer-lb/pacer/internal/document"
)

// TransientAnnotations are those that a Rollout has only while they apply, and that no file can set.
var TransientAnnotations = []string{
	v1alpha1.FileProblemAnnotation, v1alpha1.FileCutAnnotation, v1alpha1.PruningAnnotation,
	v1alpha1.DeployGroupAnnotation, v1alpha1.FileLabelsAnnotation, v1alpha1.FileAnnotationsAnnotation,
}

func (p *parser) manifest(doc *document.Value) {
	app := doc.Get("spec", "app")
	if app == nil || app.Kind != document.Mapping {
		p.leaveOut("", Error, doc.Line, errors.New("the Rollout has no spec.app"))
		return
	}
	ro := &v1alpha1.Rollout{}
	errs := decodeRollout(doc, ro)
	for _, key := range []string{"paused", "request"} {
		if v := doc.Get("spec", key); v != nil && v.Scalar != false {
			errs = append(errs, document.FaultAt(v.Line, "spec.%s is set by pacer rollout, not by a file", key))
		}
	}
	p.add(ro, app, errs)
}

func decodeRollout(doc *document.Value, ro *v1alpha1.Rollout) (errs []error) {
	if doc.Get("apiVersion").Str() != v1alpha1.GroupVersion.String() {
		return []error{document.FaultAt(cmp.Or(doc.Get("apiVersion"), doc).Line, "apiVersion must be %s", v1alpha1.GroupVersion)}
	}
	whole := plain(doc.WithoutNulls()).(object)
	delete(whole, "status")
	if errs := checkSchema(whole["spec"], doc); len(errs) > 0 {
		return errs
	}
	data, _ := json.Marshal(whole) // A document holds nothing that JSON cannot.
	errs, err := strictjson.UnmarshalStrict(data, ro)
	if err != nil {
		return []error{document.FaultAt(doc.Line, "%v", err)}
	}
	for i, err := range errs {
		if unknown, ok := errors.AsType[strictjson.FieldError](err); ok {
			errs[i] = document.FaultAt(doc.Nearest(unknown.FieldPath()).Line, "%v", err)
		}
	}
	// The rest of the metadata belongs to the store.
	ro.ObjectMeta = metav1.ObjectMeta{Name: ro.Name, Labels: ro.Labels, Annotations: ro.Annotations}
	for _, key := range slices.Concat(TransientAnnotations, v1alpha1.RecordAnnotations) {
		delete(ro.Annotations, key)
	}
	for _, err := range validation.ValidateObjectMeta(&ro.ObjectMeta, false, validation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		errs = append(errs, document.FaultAt(doc.Nearest(err.Field).Line, "%v", err))
	}
	for mark, keys := range map[string][]string{
		v1alpha1.FileLabelsAnnotation:      slices.Sorted(maps.Keys(ro.Labels)),
		v1alpha1.FileAnnotationsAnnotation: slices.Sorted(maps.Keys(ro.Annotations)),
	} {
		if len(keys) > 0 {
			metav1.SetMetaDataAnnotation(&ro.ObjectMeta, mark, strings.Join(keys, ","))
		}
	}
	return errs
}

// checkSpec refuses what the store would.
func checkSpec(ro *v1alpha1.Rollout, from *document.Value) []error {
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&ro.Spec)
	if err != nil {
		return []error{err}
	}
	spec["app"] = object{}
	return checkSchema(spec, from)
}

func checkSchema(spec any, doc *document.Value) (errs []error) {
	validate, err := specValidator()
	if err != nil {
		return []error{err}
	}
	for _, err := range validate(spec) {
		errs = append(errs, document.FaultAt(doc.Nearest(err.Field).Line, "%v", err))
	}
	return errs
}

// specValidator applies the CRD's own rules, so that a check with no store agrees with one.
var specValidator = sync.OnceValues(func() (func(spec any) field.ErrorList, error) {
	var definition apiextensionsv1.CustomResourceDefinition
	data, err := crd.Files.ReadFile("pacer.dev_rollouts.yaml")
	if err = errors.Join(err, yaml.Unmarshal(data, &definition)); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	written := definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&written, &props, nil); err != nil {
		return nil, err
	}
	shape, _, shapeErr := crdvalidation.NewSchemaValidator(&props)
	structure, err := schema.NewStructural(&props)
	if err = errors.Join(shapeErr, err); err != nil {
		return nil, err
	}
	rules := cel.NewValidator(structure, false, celconfig.PerCallLimit)
	return func(spec any) field.ErrorList {
		errs := crdvalidation.ValidateCustomResource(field.NewPath("spec"), spec, shape)
		if len(errs) == 0 {
			errs, _ = rules.Validate(context.Background(), field.NewPath("spec"), structure, spec, nil, celconfig.RuntimeCELCostBudget)
		}
		slices.SortFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
		return errs
	}, nil
})
