package document

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a value, in the words of an error message.
type Kind string

// The kinds.
const (
	Null    Kind = "nothing"
	Text    Kind = "text"
	Number  Kind = "a number"
	Boolean Kind = "true or false"
	List    Kind = "a list"
	Mapping Kind = "a mapping"
)

// Value is a part of a YAML or JSON file that knows its line. Aliases and merges are resolved.
type Value struct {
	Kind Kind
	// Key is its name in the mapping that holds it.
	Key  string
	File string
	Line int
	// Text is a scalar as it was written, and Scalar is what it means.
	Text   string
	Scalar any
	Items  []*Value
}

// Fault is an error at a line. It names its file only if that is not the one being parsed.
type Fault struct {
	File    string
	Line    int
	Message string
}

func (f *Fault) Error() string { return f.Message }

// FaultAt returns a *Fault.
func FaultAt(line int, format string, args ...any) error {
	return &Fault{Line: line, Message: fmt.Sprintf(format, args...)}
}

// InFile puts the name of a file before an error, with the line if the error has one.
func InFile(name string, err error) error {
	if errors.Is(err, ErrEmpty) {
		return fmt.Errorf("%s: it is empty", name)
	}
	if fault, ok := errors.AsType[*Fault](err); ok && fault.Line > 0 {
		return fmt.Errorf("%s:%d: %w", name, fault.Line, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Errorf returns an error that begins with the value's file and line.
func (v *Value) Errorf(format string, args ...any) error {
	return InFile(v.File, FaultAt(v.Line, format, args...))
}

// Get follows keys down from v, which may be nil. A null counts as absent.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		if v == nil || v.Kind != Mapping {
			return nil
		}
		i := slices.IndexFunc(v.Items, func(item *Value) bool { return item.Key == key })
		if i < 0 || v.Items[i].Kind == Null {
			return nil
		}
		v = v.Items[i]
	}
	return v
}

// Nearest returns a field such as spec.canary.steps[0].weight, or the last one on the way to it that is there.
func (v *Value) Nearest(field string) *Value {
	for step := range strings.FieldsFuncSeq(field, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		i, err := strconv.Atoi(step)
		if err != nil || v.Kind != List {
			i = slices.IndexFunc(v.Items, func(item *Value) bool { return item.Key == step })
		}
		if i < 0 || i >= len(v.Items) {
			break
		}
		v = v.Items[i]
	}
	return v
}

// IsScalar is false for a null too.
func (v *Value) IsScalar() bool { return v.Kind == Text || v.Kind == Number || v.Kind == Boolean }

// Str is empty for a value that is absent or no scalar.
func (v *Value) Str() string {
	if v == nil || !v.IsScalar() {
		return ""
	}
	return v.Text
}

// Float is 0 for what is no number. It is not for values read under Strict.
func (v *Value) Float() float64 {
	if n, ok := v.Scalar.(int64); ok {
		return float64(n)
	}
	f, _ := v.Scalar.(float64)
	return f
}

// Is checks the kind. Any scalar will do for text.
func (v *Value) Is(want Kind) error {
	if v.Kind == want || (want == Text && v.IsScalar()) {
		return nil
	}
	return FaultAt(v.Line, "%s must be %s, not %s", v.Key, want, v.Kind)
}

// Whole returns a whole number within bounds.
func (v *Value) Whole(least, most int32) (int32, error) {
	if f := v.Float(); v.Kind == Number && f == math.Trunc(f) && f >= float64(least) && f <= float64(most) {
		return int32(f), nil
	}
	return 0, FaultAt(v.Line, "%s must be a whole number from %d to %d", v.Key, least, most)
}

// Blank reports whether a key was given nothing, not even null.
func (v *Value) Blank() bool { return v.Kind == Null && v.Text == "" }

// WithoutNulls returns a copy whose mappings lack them.
func (v *Value) WithoutNulls() *Value {
	out := *v
	out.Items = nil
	for _, item := range v.Items {
		if item.Kind != Null || v.Kind == List {
			out.Items = append(out.Items, item.WithoutNulls())
		}
	}
	return &out
}

// Plain returns the value for encoding/json. A null stays, as it leaves a shared default out. With quoted,
// or below one of textKeys, scalars are the text that was written, so that 1.10 and 010 reach a task's environment unchanged.
func (v *Value) Plain(quoted bool, textKeys ...string) any {
	switch {
	case v.Kind == List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.Plain(quoted, textKeys...)
		}
		return items
	case v.Kind == Mapping:
		fields := map[string]any{}
		for _, item := range v.Items {
			if !item.Blank() {
				fields[item.Key] = item.Plain(quoted || slices.Contains(textKeys, item.Key), textKeys...)
			}
		}
		return fields
	case quoted && v.IsScalar():
		return v.Text
	}
	return v.Scalar
}
