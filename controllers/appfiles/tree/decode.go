package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// maxValues counts what aliases expand to.
	maxValues = 200_000
	// maxExpanded bounds the text that aliases expand to.
	maxExpanded = 16 << 20
	maxNesting  = 64
	// maxSearched bounds the files that are parsed many times over to place an error.
	maxSearched = 128 << 10
)

var errEmpty = faultAt(1, "the file is empty")

// decode returns the documents in a file, of which there is at least one.
func decode(name string, data []byte) (docs []*value, err error) {
	line := 0
	for each := range bytes.Lines(data) {
		if line++; !utf8.Valid(each) || bytes.IndexByte(each, 0) >= 0 {
			return nil, faultAt(line, "the text is not UTF-8")
		}
	}
	var d decoder
	if strings.EqualFold(path.Ext(name), ".json") {
		docs, err = d.json(data)
	} else {
		docs, err = d.yaml(data)
	}
	if err == nil && len(docs) == 0 {
		err = errEmpty
	}
	return docs, err
}

type decoder struct{ values, size int }

func (d *decoder) spend(line, depth, size int) error {
	d.values, d.size = d.values+1, d.size+size
	switch {
	case depth > maxNesting:
		return faultAt(line, "values are nested deeper than the limit of %d", maxNesting)
	case d.values > maxValues || d.size > maxExpanded:
		return faultAt(line, "with its aliases expanded, the file is past the limit of %d values or %d MiB", maxValues, maxExpanded>>20)
	}
	return nil
}

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func (d *decoder) yaml(data []byte) (docs []*value, err error) {
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var node yaml.Node
		if err := dec.Decode(&node); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, badYAML(data, err)
		}
		doc, err := d.node(node.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if doc.kind != null {
			docs = append(docs, doc)
		}
	}
}

// badYAML finds the line at fault. The library gives none for some errors, and for others the line
// before the block that holds the error, so this looks for the shortest start of the file that has it.
func badYAML(data []byte, err error) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	if len(data) > maxSearched {
		near, _ := strconv.Atoi(parts[1]) // 0, for no line, if it gives none.
		return faultAt(near, "bad YAML, here or further on: %s", parts[2])
	}
	var ends []int
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		ends = append(ends, end)
	}
	line, _ := slices.BinarySearchFunc(ends, err.Error(), func(end int, whole string) int {
		var err error
		for dec := yaml.NewDecoder(bytes.NewReader(data[:end])); err == nil; {
			err = dec.Decode(&yaml.Node{})
		}
		if err.Error() == whole {
			return 1
		}
		return -1
	})
	return faultAt(line+1, "bad YAML: %s", parts[2])
}

func (d *decoder) node(n *yaml.Node, depth int) (*value, error) {
	if err := d.spend(n.Line, depth, len(n.Value)); err != nil {
		return nil, err
	}
	switch n.Kind {
	case yaml.AliasNode:
		return d.node(n.Alias, depth+1)
	case yaml.MappingNode:
		return d.mapping(n, depth)
	case yaml.SequenceNode:
		v := &value{kind: list, line: n.Line}
		for _, each := range n.Content {
			item, err := d.node(each, depth+1)
			if err != nil {
				return nil, err
			}
			v.items = append(v.items, item)
		}
		return v, nil
	}
	v := &value{kind: text, line: n.Line, text: n.Value, scalar: n.Value}
	switch tag := n.ShortTag(); tag {
	case "!!str", "!!timestamp":
	case "!!null":
		v.kind, v.scalar = null, nil
	case "!!bool":
		v.kind, v.scalar = boolean, strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		var f float64
		if n.Decode(&f) == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
			v.setNumber(f)
		}
	default:
		return nil, faultAt(n.Line, "the tag %s is not supported", tag)
	}
	return v, nil
}

func (v *value) setNumber(f float64) {
	if v.kind, v.scalar = number, f; f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		v.scalar = int64(f)
	}
}

func (d *decoder) mapping(n *yaml.Node, depth int) (*value, error) {
	v, seen := &value{kind: mapping, line: n.Line}, map[string]bool{}
	var merged []*value
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		d.size += len(key.Value)
		item, err := d.node(pair[1], depth+1)
		switch {
		case err != nil:
		case key.Kind != yaml.ScalarNode:
			err = faultAt(key.Line, "a key must be text")
		case key.ShortTag() != "!!merge":
			err = v.put(seen, key.Value, key.Line, item)
		case item.kind == list:
			merged = append(merged, item.items...)
		default:
			merged = append(merged, item)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, from := range merged {
		if from.kind != mapping {
			return nil, faultAt(from.line, "<< merges only mappings")
		}
		for _, item := range from.items {
			if !seen[item.key] {
				seen[item.key], v.items = true, append(v.items, item)
			}
		}
	}
	return v, nil
}

func (v *value) put(seen map[string]bool, key string, line int, item *value) error {
	if seen[key] {
		return faultAt(line, "%.80q is there twice", key)
	}
	item.key, item.line = key, line
	seen[key], v.items = true, append(v.items, item)
	return nil
}

// jsonReader reads tokens from valid JSON, and counts lines.
type jsonReader struct {
	*json.Decoder
	data         []byte
	offset, line int
}

func (r *jsonReader) next() json.Token {
	token, _ := r.Token() // The text is known to be valid.
	end := int(r.InputOffset())
	r.line, r.offset = r.line+bytes.Count(r.data[r.offset:end], []byte("\n")), end
	return token
}

func (d *decoder) json(data []byte) ([]*value, error) {
	if data = bytes.TrimRight(data, " \t\r\n"); len(data) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(data, &json.RawMessage{}); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			data = data[:max(syntax.Offset-1, 0)]
		}
		return nil, faultAt(1+bytes.Count(data, []byte("\n")), "bad JSON: %v", err)
	}
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	r.UseNumber()
	doc, err := d.token(r, 0)
	return []*value{doc}, err
}

func (d *decoder) token(r *jsonReader, depth int) (*value, error) {
	token := r.next()
	v := &value{kind: null, line: r.line, text: "null", scalar: token}
	if err := d.spend(v.line, depth, 0); err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		v.kind, v.text = text, token
	case bool:
		v.kind, v.text = boolean, strconv.FormatBool(token)
	case json.Number:
		f, err := token.Float64()
		if err != nil {
			return nil, faultAt(v.line, "the number is too large")
		}
		v.text = token.String()
		v.setNumber(f)
	case json.Delim:
		if v.kind = list; token == '{' {
			v.kind = mapping
		}
		return v, d.members(r, v, depth)
	}
	return v, nil
}

func (d *decoder) members(r *jsonReader, v *value, depth int) error {
	for seen := map[string]bool{}; r.More(); {
		var key string
		if v.kind == mapping {
			key, _ = r.next().(string)
		}
		line := r.line
		item, err := d.token(r, depth+1)
		if err != nil {
			return err
		}
		if v.kind == list {
			v.items = append(v.items, item)
		} else if err := v.put(seen, key, line, item); err != nil {
			return err
		}
	}
	r.next()
	return nil
}
