package elb

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/internal/document"
)

const (
	maxErrors = 20
	// maxSteps and maxDepth bound the work that functions and parameters can multiply.
	maxSteps = 250_000
	maxDepth = 32
)

// template collects what is wrong as it is read, so that one run names several faults.
type template struct {
	parameters map[string]value
	resources  map[string]value
	given      map[string]string

	errs  []error
	notes []string
	steps int
}

// value is one place in a template. Its node is nil if nothing is there, or if reading it has failed.
type value struct {
	t    *template
	node *document.Value
	path string
	// failed keeps one fault from being reported again as a missing value.
	failed bool
	// parameter lets text stand for a list, as a comma-delimited parameter does.
	parameter bool
	depth     int
}

var rules = document.Rules{MaxValues: 1_000_000, MaxDepth: 256, Tags: true}

// jsonStart says in whose terms to report a syntax error.
var jsonStart = regexp.MustCompile(`^\s*(\{|/[/*])`)

func parse(text []byte) (*document.Value, error) {
	// A template's name often says nothing. JSON comes first, as YAML lacks some of its escapes.
	docs, err := rules.Decode("template.json", text)
	if err != nil && !json.Valid(text) {
		asYAML, yamlErr := rules.Decode("template.yaml", text)
		if yamlErr == nil || !jsonStart.Match(text) {
			docs, err = asYAML, yamlErr
		}
	}
	switch {
	case errors.Is(err, document.ErrEmpty):
		return nil, errors.New("the template is empty")
	case err != nil:
		return nil, document.InFile("template", err)
	case len(docs) > 1:
		return nil, errors.New("something follows the template, and a file may hold only one")
	default:
		return docs[0], nil
	}
}

func (v value) fail(format string, args ...any) value {
	if !v.failed && len(v.t.errs) < maxErrors {
		v.t.errs = append(v.t.errs, errors.New(cmp.Or(v.path, "the template")+": "+fmt.Sprintf(format, args...)))
	}
	return v.asFailed()
}

func (v value) note(format string, args ...any) {
	v.t.notes = append(v.t.notes, v.path+": "+fmt.Sprintf(format, args...))
}

// with is another node at the same place.
func (v value) with(node *document.Value) value {
	if node != nil && node.Kind == document.Null {
		node = nil
	}
	v.node = node
	v.parameter = false
	v.depth++
	v.t.steps++
	if v.t.steps > maxSteps || v.depth > maxDepth {
		return v.fail("the template is too complex: it nests or repeats its parts too often")
	}
	return v
}

func (v value) withText(text string) value {
	return v.with(&document.Value{Kind: document.Text, Text: text})
}

func (v value) required() value {
	v = v.resolve()
	if v.node == nil {
		return v.fail("is required")
	}
	return v
}

func (v value) text() (string, bool) {
	v = v.required()
	if v.node == nil {
		return "", false
	}
	if !v.node.IsScalar() {
		v.fail("must be text or a number")
		return "", false
	}
	return v.node.Text, true
}

// number takes numbers written as strings too, as most templates have them. It returns 0 after a fault.
func (v value) number(lowest, highest int32) int32 {
	text, ok := v.text()
	if !ok {
		return 0
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || n != math.Trunc(n) || n < float64(lowest) || n > float64(highest) {
		v.fail("%s is not a whole number from %d to %d", quote(text), lowest, highest)
		return 0
	}
	return int32(n)
}

func (v value) list(limit int) []value {
	v = v.resolve()
	if v.node == nil {
		return nil
	}
	nodes := v.node.Items
	switch {
	case v.parameter && v.node.IsScalar():
		for part := range strings.SplitSeq(v.node.Text, ",") {
			if item := strings.TrimSpace(part); item != "" {
				nodes = append(nodes, v.withText(item).node)
			}
		}
	case v.node.Kind != document.List:
		v.fail("must be a list")
		return nil
	}
	if len(nodes) > limit {
		v.fail("has %d entries, and the limit is %d", len(nodes), limit)
		return nil
	}
	items := make([]value, len(nodes))
	for i, node := range nodes {
		items[i] = v.with(node)
		items[i].path = fmt.Sprintf("%s[%d]", v.path, i)
	}
	return items
}

// object is a map whose values are not resolved yet, so those that are never read may use any function.
type object struct {
	value
	fields map[string]value
}

func (v value) object() object {
	o := object{value: v.resolve(), fields: map[string]value{}}
	switch {
	case o.node == nil:
	case o.node.Kind != document.Mapping:
		o.value = o.fail("must be a map")
	default:
		for _, item := range o.node.Items {
			field := o.with(item)
			field.path = o.pathOf(item.Key)
			o.fields[item.Key] = field
		}
	}
	return o
}

func (o object) pathOf(key string) string {
	if quoted := quote(key); quoted != `"`+key+`"` {
		key = quoted
	}
	if o.path == "" {
		return key
	}
	return o.path + "." + key
}

func (o object) get(key string) value {
	if field, ok := o.fields[key]; ok {
		return field
	}
	return value{t: o.t, path: o.pathOf(key), failed: o.failed}
}

// section also finds the lower-case key of Heat's own format.
func (o object) section(key string) value {
	if field, ok := o.fields[strings.ToLower(key)]; ok {
		return field
	}
	return o.get(key)
}

func (o object) has(key string) bool { return o.fields[key].node != nil }

// expect refuses unknown keys, as Heat does, and notes those that mean nothing here, with the text that ignored gives them.
func (o object) expect(ignored map[string]string, known ...string) {
	for _, key := range slices.Sorted(maps.Keys(o.fields)) {
		if effect, ok := ignored[key]; ok {
			o.fields[key].note("ignored%s", effect)
		} else if !slices.Contains(known, key) {
			o.fields[key].fail("unknown property")
		}
	}
}

func quote(text string) string {
	const longest = 255
	if len(text) > longest {
		return strconv.Quote(text[:longest]) + "..."
	}
	return strconv.Quote(text)
}
