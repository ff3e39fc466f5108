package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pacer-lb/pacer/internal/document/textfile"
)

func (s *Set) loadFile(path string) error {
	text, err := textfile.Read(path, textfile.SmallLimit)
	if err != nil {
		return err
	}
	pairs, err := parseMapping(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// One file may serve several commands, so a key is checked against all of them.
	known := everySetting()
	seen := map[string]bool{}
	for i := 0; i < len(pairs); i += 2 {
		key, value := pairs[i], pairs[i+1]
		switch st := s.lookup(key.Value); {
		case key.Value == "config" || known.lookup(key.Value) == nil:
			err = fmt.Errorf("unknown setting %q; keys are flag names without the dashes in front", keyName(key.Value))
		case seen[key.Value]:
			err = fmt.Errorf("%s is set twice", key.Value)
		case st != nil && st.origin == fromDefault:
			if err = st.loadNode(value); err != nil {
				err = fmt.Errorf("%s: %w", key.Value, err)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: line %d: %w", path, key.Line, err)
		}
		seen[key.Value] = true
	}
	return nil
}

// keyName drops what may be a secret that a missing space has joined to its key.
func keyName(key string) string {
	if i := strings.IndexAny(key, ":= "); i > 0 {
		return key[:i]
	}
	return key
}

// parseMapping returns keys and values in turn. Nodes keep a value such as 0123 or "no" as it was written.
func parseMapping(text []byte) ([]*yaml.Node, error) {
	var pairs []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return pairs, nil
		case err != nil && strings.Contains(err.Error(), "unknown anchor"):
			// The library's message would quote the value, which may be a password.
			return nil, errors.New("a value that starts with * must be in quotes")
		case err != nil:
			return nil, err
		}
		switch root := doc.Content[0]; {
		case root.Kind == yaml.MappingNode:
			pairs = append(pairs, root.Content...)
		case root.Tag != "!!null":
			return nil, fmt.Errorf("line %d: expected lines of the form \"flag-name: value\"", root.Line)
		}
	}
}

func (st *setting) loadNode(node *yaml.Node) error {
	nodes := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && st.isList() {
		nodes = node.Content
	}
	var values []string
	for _, n := range nodes {
		if n.Kind == yaml.AliasNode {
			n = n.Alias
		}
		switch {
		case n.Kind != yaml.ScalarNode:
			return errors.New("expected a single value; put quotes round one that starts with [ or {")
		case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
			return errors.New("a value that starts with ! must be in quotes")
		case n.Tag != "!!null":
			values = append(values, n.Value)
		}
	}
	return st.set(values, fromFile)
}
