package direct

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"unicode/utf8"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
)

// check reports whether a JSON value is sure to be valid.
type check func(value any) bool

// compile turns an OpenAPI schema into a check. The library's validator copies the schema of every field that an object
// could have, each time, and so makes much garbage. It still judges each node with a rarer keyword.
func compile(schema *apiextensions.JSONSchemaProps) (check, error) {
	if hasOnlyCommonKeywords(*schema) {
		switch {
		case schema.Type == "object" && schema.Format == "":
			return compileObject(schema)
		case schema.Type == "array" && schema.Format == "" && schema.Items != nil && schema.Items.Schema != nil:
			return compileArray(schema)
		case schema.Type == "string" && schema.Format == "":
			return compileString(schema)
		case schema.Type == "integer" && (schema.Format == "int32" || schema.Format == "int64"):
			return compileInteger(schema), nil
		case schema.Type == "boolean" && schema.Format == "":
			return func(value any) bool { _, ok := value.(bool); return ok }, nil
		}
	}
	library, _, err := validation.NewSchemaValidator(schema)
	return func(value any) bool { return value != nil && library.Validate(value).IsValid() }, err
}

func hasOnlyCommonKeywords(s apiextensions.JSONSchemaProps) bool {
	if s.Type == "string" {
		s.Enum = nil
	}
	s.Type, s.Format, s.Description, s.Default = "", "", "", nil
	s.Properties, s.Required, s.Items, s.MinItems, s.MaxItems = nil, nil, nil, nil, nil
	s.MinLength, s.MaxLength, s.Pattern, s.Minimum, s.Maximum = nil, nil, "", nil, nil
	s.XListType, s.XListMapKeys, s.XMapType, s.XValidations = nil, nil, nil, nil // Other validators read these.
	return reflect.ValueOf(s).IsZero()
}

func compileObject(schema *apiextensions.JSONSchemaProps) (_ check, err error) {
	fields := map[string]check{}
	for name, property := range schema.Properties {
		if fields[name], err = compile(&property); err != nil {
			return nil, err
		}
	}
	required := schema.Required
	return func(value any) bool {
		object, ok := value.(map[string]any)
		for name, field := range object {
			if valid := fields[name]; valid == nil || !valid(field) {
				return false
			}
		}
		return ok && !slices.ContainsFunc(required, func(name string) bool { return object[name] == nil })
	}, nil
}

func compileArray(schema *apiextensions.JSONSchemaProps) (check, error) {
	valid, err := compile(schema.Items.Schema)
	least, most := schema.MinItems, schema.MaxItems
	return func(value any) bool {
		items, ok := value.([]any)
		return ok && within(int64(len(items)), least, most) && !slices.ContainsFunc(items, func(item any) bool { return !valid(item) })
	}, err
}

func compileString(schema *apiextensions.JSONSchemaProps) (check, error) {
	pattern, err := regexp.Compile(schema.Pattern)
	least, most, choices, free := schema.MinLength, schema.MaxLength, schema.Enum, schema.Pattern == ""
	return func(value any) bool {
		text, ok := value.(string)
		return ok && within(int64(utf8.RuneCountInString(text)), least, most) &&
			(len(choices) == 0 || slices.Contains(choices, apiextensions.JSON(value))) && (free || pattern.MatchString(text))
	}, err
}

func compileInteger(schema *apiextensions.JSONSchemaProps) check {
	least, most, wide := schema.Minimum, schema.Maximum, schema.Format == "int64"
	return func(value any) bool {
		number, ok := value.(int64)
		return ok && within(float64(number), least, most) && (wide || number >= math.MinInt32 && number <= math.MaxInt32)
	}
}

func within[N int64 | float64](n N, least, most *N) bool {
	return (least == nil || n >= *least) && (most == nil || n <= *most)
}
