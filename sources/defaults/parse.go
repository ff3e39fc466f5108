package defaults

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// These stop a file that is small only thanks to aliases, or that is all brackets.
const (
	maxValues = maxBytes
	maxDepth  = 32
)

// parser reads one file.
type parser struct {
	name   string
	text   []byte
	values int
}

func parse(name string, text []byte, isJSON bool) (documents []*value, err error) {
	p, number := &parser{name: name, text: text}, 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return nil, p.at(number).errorf("the text is not UTF-8; save the file as UTF-8")
		}
	}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
	case isJSON:
		documents, err = p.jsonDocuments()
	default:
		documents, err = p.yamlDocuments()
	}
	if err == nil && len(documents) == 0 { // As a file is while it is being written.
		err = fmt.Errorf("%s is empty; delete it, or write {} in it", name)
	}
	return documents, err
}

func (p *parser) at(line int) *value { return &value{place: fmt.Sprintf("%s:%d", p.name, line)} }

func (p *parser) atOffset(offset int64) *value {
	return p.at(1 + bytes.Count(p.text[:max(offset-1, 0)], []byte("\n")))
}

func (p *parser) admit(v *value, depth int) error {
	switch p.values++; {
	case p.values > maxValues:
		return v.errorf("the defaults are larger than the limit of %d KiB", maxBytes>>10)
	case depth > maxDepth:
		return v.errorf("values are nested deeper than the limit of %d", maxDepth)
	}
	return nil
}

func (v *value) set(key string, field *value) error {
	switch {
	case v.fields[key] != nil:
		return field.errorf("%q is already set at %s", key, v.fields[key].place)
	case field.fields == nil && field.items == nil && field.scalar == nil:
		return field.errorf("%q has no value; give it one, or leave it out", key)
	}
	v.fields[key] = field
	return nil
}

func (p *parser) jsonDocuments() ([]*value, error) {
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(p.text, new(json.RawMessage))); bad {
		return nil, p.atOffset(syntax.Offset).errorf("bad JSON: %w", syntax)
	}
	dec := json.NewDecoder(bytes.NewReader(p.text))
	dec.UseNumber()
	document, err := p.jsonValue(dec, 0)
	return []*value{document}, err
}

func (p *parser) jsonValue(dec *json.Decoder, depth int) (*value, error) {
	token, err := dec.Token()
	v := p.atOffset(dec.InputOffset())
	if err = errors.Join(err, p.admit(v, depth)); err != nil {
		return nil, err
	}
	switch token {
	case json.Delim('{'):
		v.fields = map[string]*value{}
	case json.Delim('['):
		v.items = []*value{}
	default:
		v.scalar = token
		return v, nil
	}
	for dec.More() {
		var key json.Token
		if v.fields != nil {
			key, _ = dec.Token() // The syntax has been checked.
		}
		inner, err := p.jsonValue(dec, depth+1)
		if name, isField := key.(string); err == nil && isField {
			err = v.set(name, inner)
		} else if err == nil {
			v.items = append(v.items, inner)
		}
		if err != nil {
			return nil, err
		}
	}
	_, err = dec.Token()
	return v, err
}

func (p *parser) yamlDocuments() (documents []*value, _ error) {
	for dec := yaml.NewDecoder(bytes.NewReader(p.text)); ; {
		var node yaml.Node
		if err := dec.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		if node.Content[0].ShortTag() == "!!null" {
			continue
		}
		document, err := p.yamlValue(node.Content[0], 0)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func (p *parser) yamlValue(node *yaml.Node, depth int) (*value, error) {
	v := p.at(node.Line)
	if err := p.admit(v, depth); err != nil {
		return nil, err
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return p.yamlValue(node.Alias, depth+1)
	case node.Kind == yaml.MappingNode:
		return v, p.yamlFields(v, node, depth)
	case node.Kind == yaml.SequenceNode:
		v.items = []*value{}
		for _, item := range node.Content {
			inner, err := p.yamlValue(item, depth+1)
			if err != nil {
				return nil, err
			}
			v.items = append(v.items, inner)
		}
	case tag == "!!str", tag == "!!timestamp": // JSON has no dates, so one stays as it was typed.
		v.scalar = node.Value
	case tag == "!!int", tag == "!!float":
		// YAML reads 010 as 8, and has numbers that JSON lacks.
		if v.scalar = json.Number(node.Value); !json.Valid([]byte(node.Value)) {
			return nil, v.errorf("write %.40s as a plain number, such as 10 or 0.5, or put it in quotes", node.Value)
		}
	case tag == "!!bool", tag == "!!null":
		if err := node.Decode(&v.scalar); err != nil {
			return nil, v.errorf("%w", err)
		}
	default:
		return nil, v.errorf("the tag %q is not supported", tag)
	}
	return v, nil
}

func (p *parser) yamlFields(v *value, node *yaml.Node, depth int) error {
	v.fields = map[string]*value{}
	var inherited []*value
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		inner, err := p.yamlValue(node.Content[i+1], depth+1)
		switch {
		case err != nil:
		case key.Kind != yaml.ScalarNode:
			err = p.at(key.Line).errorf("a key must be text")
		case key.ShortTag() == "!!merge" && inner.items != nil:
			inherited = append(inherited, inner.items...)
		case key.ShortTag() == "!!merge":
			inherited = append(inherited, inner)
		default:
			inner.place = p.at(key.Line).place
			err = v.set(key.Value, inner)
		}
		if err != nil {
			return err
		}
	}
	for _, from := range inherited {
		if from.fields == nil {
			return from.errorf("<< takes a mapping, or a list of them")
		}
		for key, field := range from.fields {
			if v.fields[key] == nil {
				v.fields[key] = field
			}
		}
	}
	return nil
}
