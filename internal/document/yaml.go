package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pacer-lb/pacer/internal/document/bounded"
)

// maxSearched bounds the files that are parsed many times over to place an error.
const maxSearched = 128 << 10

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func (d *decoder) yaml(data []byte) (docs []*Value, err error) {
	if err := bounded.YAML(data); err != nil {
		return nil, err
	}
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
	return FaultAt(line+1, "bad YAML: %s%s", parts[2], advise(yamlSlips, data, line+1))
}

func (d *decoder) node(n *yaml.Node, depth int) (*Value, error) {
	if err := d.count(n.Line, depth, len(n.Value)); err != nil {
		return nil, err
	}
	if d.Tags && strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!") {
		bare := *n
		bare.Tag = ""
		key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: n.Tag, Line: n.Line}
		return d.mapping(&yaml.Node{Line: n.Line, Content: []*yaml.Node{key, &bare}}, depth)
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
	return d.scalar(n)
}

func (d *decoder) scalar(n *yaml.Node) (*Value, error) {
	v := &Value{File: d.file, Kind: Text, Line: n.Line, Text: n.Value, Scalar: n.Value}
	tag := n.ShortTag()
	if d.Strict && (tag == "!!null" || tag == "!!bool") && n.Decode(new(any)) != nil {
		return nil, FaultAt(n.Line, "the value does not fit the tag %s", tag)
	}
	switch tag {
	case "!!str", "!!timestamp":
		var yes bool
		if d.YesAndNo && n.Style == 0 && n.Decode(&yes) == nil {
			v.Kind, v.Scalar = Boolean, yes
		}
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

func (d *decoder) mapping(n *yaml.Node, depth int) (*Value, error) {
	v := &Value{File: d.file, Kind: Mapping, Line: n.Line}
	seen := map[string]bool{}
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
				seen[item.Key] = true
				v.Items = append(v.Items, item)
			}
		}
	}
	return v, nil
}
