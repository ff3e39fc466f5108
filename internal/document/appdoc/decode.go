// Package appdoc decodes YAML and JSON files of Marathon app fields into values that know their lines.
// Its errors quote no value: they reach statuses and logs, and a value may be a secret in an env.
package appdoc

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

	"go.yaml.in/yaml/v3"

	"github.com/pacer-lb/pacer/internal/document/textfile"
)

const (
	// maxExpanded bounds the text that aliases expand to.
	maxExpanded = 16 << 20
	// maxSearched bounds the files that are parsed many times over to place an error.
	maxSearched = 128 << 10
)

// Rules say what one kind of file may hold.
type Rules struct {
	// MaxValues counts what aliases expand to.
	MaxValues, MaxDepth int
	// Strict refuses a key whose value is null, and a number that JSON lacks. Other numbers stay as written.
	Strict bool
}

// ErrEmpty is the fault of a file with no document.
var ErrEmpty = FaultAt(1, "the file is empty")

// Decode returns the documents in a file, of which there is at least one. The name says whether it is JSON.
func (r Rules) Decode(name string, data []byte) (docs []*Value, err error) {
	if line, err := textfile.CheckUTF8(data); err != nil {
		return nil, FaultAt(line, "%v", err)
	}
	d := decoder{Rules: r, file: name}
	if strings.EqualFold(path.Ext(name), ".json") {
		docs, err = d.json(data)
	} else {
		docs, err = d.yaml(data)
	}
	if err == nil && len(docs) == 0 {
		err = ErrEmpty
	}
	return docs, err
}

type decoder struct {
	Rules
	file         string
	values, size int
}

func (d *decoder) spend(line, depth, size int) error {
	d.values, d.size = d.values+1, d.size+size
	switch {
	case depth > d.MaxDepth:
		return FaultAt(line, "values are nested deeper than the limit of %d", d.MaxDepth)
	case d.values > d.MaxValues || d.size > maxExpanded:
		return FaultAt(line, "with its aliases expanded, the file is past the limit of %d values or %d MiB", d.MaxValues, maxExpanded>>20)
	}
	return nil
}

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func (d *decoder) yaml(data []byte) (docs []*Value, err error) {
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
		if doc.Kind != Null {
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
	if strings.HasPrefix(parts[2], "unknown anchor") {
		parts[2] = "unknown anchor; put a value that starts with * in quotes"
	}
	if len(data) > maxSearched {
		near, _ := strconv.Atoi(parts[1]) // 0, for no line, if it gives none.
		return FaultAt(near, "bad YAML, here or further on: %s", parts[2])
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
	return FaultAt(line+1, "bad YAML: %s", parts[2])
}

func (d *decoder) node(n *yaml.Node, depth int) (*Value, error) {
	if err := d.spend(n.Line, depth, len(n.Value)); err != nil {
		return nil, err
	}
	switch n.Kind {
	case yaml.AliasNode:
		return d.node(n.Alias, depth+1)
	case yaml.MappingNode:
		return d.mapping(n, depth)
	case yaml.SequenceNode:
		v := &Value{File: d.file, Kind: List, Line: n.Line}
		for _, each := range n.Content {
			item, err := d.node(each, depth+1)
			if err != nil {
				return nil, err
			}
			v.Items = append(v.Items, item)
		}
		return v, nil
	}
	v := &Value{File: d.file, Kind: Text, Line: n.Line, Text: n.Value, Scalar: n.Value}
	tag := n.ShortTag()
	if d.Strict && (tag == "!!null" || tag == "!!bool") && n.Decode(new(any)) != nil {
		return nil, FaultAt(n.Line, "the value does not fit the tag %s", tag)
	}
	switch tag {
	case "!!str", "!!timestamp":
	case "!!null":
		v.Kind, v.Scalar = Null, nil
	case "!!bool":
		v.Kind, v.Scalar = Boolean, strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		var f float64
		switch {
		case d.Strict && !json.Valid([]byte(n.Value)): // YAML reads 010 as 8.
			return nil, FaultAt(n.Line, "write the value as a plain number, such as 10 or 0.5, or put it in quotes")
		case d.Strict, n.Decode(&f) == nil && !math.IsInf(f, 0) && !math.IsNaN(f):
			d.setNumber(v, f)
		}
	default:
		return nil, FaultAt(n.Line, "the tag is not supported; put a value that starts with ! in quotes")
	}
	return v, nil
}

func (d *decoder) setNumber(v *Value, f float64) {
	if v.Kind, v.Scalar = Number, f; d.Strict {
		v.Scalar = json.Number(v.Text)
	} else if f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		v.Scalar = int64(f)
	}
}

func (d *decoder) mapping(n *yaml.Node, depth int) (*Value, error) {
	v, seen := &Value{File: d.file, Kind: Mapping, Line: n.Line}, map[string]bool{}
	var merged []*Value
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		d.size += len(key.Value)
		item, err := d.node(pair[1], depth+1)
		switch {
		case err != nil:
		case key.Kind != yaml.ScalarNode:
			err = FaultAt(key.Line, "a key must be text")
		case key.ShortTag() != "!!merge":
			err = d.put(v, seen, key.Value, key.Line, item)
		case item.Kind == List:
			merged = append(merged, item.Items...)
		default:
			merged = append(merged, item)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, from := range merged {
		if from.Kind != Mapping {
			return nil, FaultAt(from.Line, "<< merges only mappings")
		}
		for _, item := range from.Items {
			if !seen[item.Key] {
				seen[item.Key], v.Items = true, append(v.Items, item)
			}
		}
	}
	return v, nil
}

func (d *decoder) put(v *Value, seen map[string]bool, key string, line int, item *Value) error {
	if seen[key] {
		return FaultAt(line, "%.80q is there twice", key)
	}
	if d.Strict && item.Kind == Null {
		return FaultAt(line, "%.80q has no value; give it one, or leave it out", key)
	}
	item.Key, item.Line = key, line
	seen[key], v.Items = true, append(v.Items, item)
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

func (d *decoder) json(data []byte) ([]*Value, error) {
	if data = bytes.TrimRight(data, " \t\r\n"); len(data) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(data, &json.RawMessage{}); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			data = data[:max(syntax.Offset-1, 0)]
		}
		return nil, FaultAt(1+bytes.Count(data, []byte("\n")), "bad JSON: %v", err)
	}
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	r.UseNumber()
	doc, err := d.token(r, 0)
	return []*Value{doc}, err
}

func (d *decoder) token(r *jsonReader, depth int) (*Value, error) {
	token := r.next()
	v := &Value{File: d.file, Kind: Null, Line: r.line, Text: "null", Scalar: token}
	if err := d.spend(v.Line, depth, 0); err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		v.Kind, v.Text = Text, token
	case bool:
		v.Kind, v.Text = Boolean, strconv.FormatBool(token)
	case json.Number:
		f, err := token.Float64()
		if err != nil && !d.Strict {
			return nil, FaultAt(v.Line, "the number is too large")
		}
		v.Text = token.String()
		d.setNumber(v, f)
	case json.Delim:
		if v.Kind = List; token == '{' {
			v.Kind = Mapping
		}
		return v, d.members(r, v, depth)
	}
	return v, nil
}

func (d *decoder) members(r *jsonReader, v *Value, depth int) error {
	for seen := map[string]bool{}; r.More(); {
		var key string
		if v.Kind == Mapping {
			key, _ = r.next().(string)
		}
		line := r.line
		item, err := d.token(r, depth+1)
		if err != nil {
			return err
		}
		if v.Kind == List {
			v.Items = append(v.Items, item)
		} else if err := d.put(v, seen, key, line, item); err != nil {
			return err
		}
	}
	r.next()
	return nil
}
