package direct

import (
	"math"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/config/crd"
)

// probes returns values on both sides of each of a node's limits, and objects and lists that hold those of its children.
func probes(s *apiextensions.JSONSchemaProps) []any {
	values := []any{
		"", "a", "a b", "/a", "10.0.0.1", "2026-01-02T03:04:05Z", true, int64(0), int64(1), int64(-1), int64(math.MaxInt32 + 1),
		[]any{}, map[string]any{},
	}
	for _, choice := range s.Enum {
		values = append(values, choice)
	}
	for step := int64(-1); step <= 1; step++ {
		for _, limit := range []*float64{s.Minimum, s.Maximum} {
			if limit != nil {
				values = append(values, int64(*limit)+step)
			}
		}
		for _, limit := range []*int64{s.MinLength, s.MaxLength} {
			if limit != nil && *limit < 5000 {
				values = append(values, strings.Repeat("a", int(max(*limit+step, 0))), strings.Repeat("é", int(max(*limit+step, 0))))
			}
		}
		for _, limit := range []*int64{s.MinItems, s.MaxItems} {
			if limit != nil && *limit < 300 {
				items := make([]any, max(*limit+step, 0))
				for i := range items {
					items[i] = least(s.Items.Schema)
				}
				values = append(values, items)
			}
		}
	}
	if s.Items != nil {
		values = append(values, []any{least(s.Items.Schema)}, []any{least(s.Items.Schema), 1.5})
	}
	for name, property := range s.Properties {
		good, bad, missing := least(s).(map[string]any), least(s).(map[string]any), least(s).(map[string]any)
		good[name], bad[name] = least(&property), 1.5
		delete(missing, name)
		values = append(values, good, bad, missing)
	}
	return values
}

// least returns a small value that is valid for most nodes.
func least(s *apiextensions.JSONSchemaProps) any {
	if len(s.Enum) > 0 {
		return s.Enum[0]
	}
	object := map[string]any{}
	for _, name := range s.Required {
		property := s.Properties[name]
		object[name] = least(&property)
	}
	return map[string]any{"object": object, "array": []any{}, "string": "a", "integer": int64(1), "boolean": true, "": int64(1)}[s.Type]
}

func TestTheQuickCheckAgreesWithTheLibrary(t *testing.T) {
	text, err := crd.Files.ReadFile("pacer.dev_loadbalancerservices.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &definition); err != nil {
		t.Fatal(err)
	}
	verdicts := map[bool]int{}
	var walk func(path string, s *apiextensions.JSONSchemaProps)
	walk = func(path string, s *apiextensions.JSONSchemaProps) {
		quick, err := compile(s)
		library, _, libraryErr := validation.NewSchemaValidator(s)
		if err != nil || libraryErr != nil {
			t.Fatal(path, err, libraryErr)
		}
		for _, value := range probes(s) {
			want := library.Validate(value).IsValid()
			verdicts[want]++
			if quick(value) != want {
				t.Errorf("%s: %.80v is valid for the library: %t", path, value, want)
			}
		}
		for name, property := range s.Properties {
			walk(path+"."+name, &property)
		}
		if s.Items != nil {
			walk(path+"[]", s.Items.Schema)
		}
	}
	for _, part := range []string{"spec", "status"} {
		published := definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part]
		var s apiextensions.JSONSchemaProps
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&published, &s, nil); err != nil {
			t.Fatal(err)
		}
		walk(part, &s)
	}
	if verdicts[true] < 1000 || verdicts[false] < 1000 {
		t.Errorf("too few probes: %v", verdicts)
	}
}
