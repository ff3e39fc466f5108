package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
	kubejson "sigs.k8s.io/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// List holds objects as kubectl's List does.
type List[T any] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Items      []T    `json:"items"`
}

// ListOf never has null for its items.
func ListOf[T any](items []T) List[T] { return List[T]{"v1", "List", append([]T{}, items...)} }

// WriteJSON prints a document as indented JSON.
func WriteJSON[T any](w io.Writer, document T) error {
	out, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	_, err = w.Write(append(terminal.EscapeJSON(out), '\n'))
	return err
}

// WriteYAML prints one document for each object.
func WriteYAML(w io.Writer, objects []v1alpha1.LoadBalancerService) error {
	for i := range objects {
		out, err := YAML(&objects[i])
		if err == nil {
			_, err = fmt.Fprintf(w, "---\n%s", out)
		}
		if err != nil {
			return fmt.Errorf("print %s: %w", objects[i].Name, err)
		}
	}
	return nil
}

// YAML returns one document, laid out as kubectl does. kubectl's converter will not do: it leaves
// the key << bare, and cannot read a key that is long in JSON.
func YAML[T any](document T) ([]byte, error) {
	var plain any
	asJSON, err := json.Marshal(document)
	if err == nil {
		err = kubejson.UnmarshalCaseSensitivePreserveInts(asJSON, &plain)
	}
	if err != nil {
		return nil, err
	}
	return EncodeYAML(withText(plain))
}

// EncodeYAML indents a value, or a *yaml.Node, as kubectl does.
func EncodeYAML(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return out.Bytes(), err
}

// needsQuotes matches what the encoder would not keep by itself: << reads back as a merge, a block
// may lose its leading space, and an editor may change a line break other than \n.
var needsQuotes = regexp.MustCompile(`^<<$|^\s|[\x{85}\x{2028}\x{2029}]`)

// text is a string that reads back as it is.
type text string

func (t text) MarshalYAML() (any, error) {
	if needsQuotes.MatchString(string(t)) {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(t)}, nil
	}
	return string(t), nil
}

// withText turns the strings of a JSON value into text.
func withText(value any) any {
	switch value := value.(type) {
	case string:
		return text(value)
	case []any:
		for i := range value {
			value[i] = withText(value[i])
		}
	case map[string]any:
		object := make(map[text]any, len(value))
		for key := range value {
			object[text(key)] = withText(value[key])
		}
		return object
	}
	return value
}
