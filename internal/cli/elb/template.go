package elb

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxErrors = 20
	// maxSteps and maxDepth bound the work that YAML aliases can multiply.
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
	node *yaml.Node
	path string
	// failed keeps one fault from being reported again as a missing value.
	failed bool
	// parameter lets text stand for a list, as a comma-delimited parameter does.
	parameter bool
	depth     int
}

func parse(text []byte) (*yaml.Node, error) {
	var root yaml.Node
	// YAML lacks some of JSON's escapes.
	if json.Valid(text) {
		var document any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&document); err != nil {
			return nil, err
		}
		return &root, root.Encode(document)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, errors.New("the template is empty")
	} else if err != nil {
		return nil, fmt.Errorf("not JSON or YAML: %w", err)
	}
	for {
		var more yaml.Node
		err := decoder.Decode(&more)
		if errors.Is(err, io.EOF) {
			return root.Content[0], nil
		} else if err != nil || more.Content[0].Tag != "!!null" {
			return nil, errors.New("something follows the template, and a file may hold only one")
		}
	}
}

func (v value) fail(format string, args ...any) value {
	if !v.failed && len(v.t.errs) < maxErrors {
		v.t.errs = append(v.t.errs, errors.New(cmp.Or(v.path, "the template")+": "+fmt.Sprintf(format, args...)))
	}
	v.node, v.failed = nil, true
	return v
}

func (v value) note(format string, args ...any) {
	v.t.notes = append(v.t.notes, v.path+": "+fmt.Sprintf(format, args...))
}

// with is another node at the same place.
func (v value) with(node *yaml.Node) value {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node != nil && node.Tag == "!!null" {
		node = nil
	}
	v.node, v.parameter = node, false
	v.depth++
	if v.t.steps++; v.t.steps > maxSteps || v.depth > maxDepth {
		return v.fail("the template is too complex: it nests or repeats its parts too often")
	}
	return v
}

func (v value) withText(text string) value {
	return v.with(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text})
}

func (v value) required() value {
	if v = v.resolve(); v.node == nil {
		return v.fail("is required")
	}
	return v
}

func (v value) text() (string, bool) {
	if v = v.required(); v.node == nil {
		return "", false
	}
	if v.node.Kind != yaml.ScalarNode {
		v.fail("must be text or a number")
		return "", false
	}
	return v.node.Value, true
}

// number takes numbers written as strings too, as most templates have them. It returns 0 after a fault.
func (v value) number(lowest, highest int32) int32 {
	text, ok := v.text()
	if !ok {
		return 0
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), ".0"), 10, 32)
	if err != nil || int32(n) < lowest || int32(n) > highest {
		v.fail("%s is not a whole number from %d to %d", quote(text), lowest, highest)
		return 0
	}
	return int32(n)
}

func (v value) list(limit int) []value {
	if v = v.resolve(); v.node == nil {
		return nil
	}
	nodes := v.node.Content
	switch {
	case v.parameter && v.node.Kind == yaml.ScalarNode:
		for item := range strings.SplitSeq(v.node.Value, ",") {
			if item = strings.TrimSpace(item); item != "" {
				nodes = append(nodes, v.withText(item).node)
			}
		}
	case v.node.Kind != yaml.SequenceNode:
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

func (v value) emptyList() bool { return v.node.Tag == "!!seq" && len(v.node.Content) == 0 }

// object is a map whose values are not resolved yet, so those that are never read may use any function.
type object struct {
	value
	fields map[string]value
}

func (v value) object() object {
	o := object{value: v.resolve(), fields: map[string]value{}}
	switch {
	case o.node == nil:
	case o.node.Kind != yaml.MappingNode:
		o.value = o.fail("must be a map")
	default:
		o.fill()
	}
	return o
}

func (o object) fill() {
	var bases []value
	for pair := range slices.Chunk(o.node.Content, 2) {
		key, field := pair[0].Value, o.with(pair[1])
		_, repeated := o.fields[key]
		switch {
		case o.t.steps > maxSteps:
			return
		case pair[0].Tag == "!!merge" && field.node != nil && field.node.Kind == yaml.SequenceNode:
			bases = field.list(maxDepth)
		case pair[0].Tag == "!!merge":
			bases = []value{field}
		case repeated:
			o.fail("has %s twice", quote(key))
		default:
			field.path = o.pathOf(key)
			o.fields[key] = field
		}
	}
	for _, base := range bases {
		for key, field := range base.object().fields {
			if _, own := o.fields[key]; !own {
				field.path = o.pathOf(key)
				o.fields[key] = field
			}
		}
	}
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
