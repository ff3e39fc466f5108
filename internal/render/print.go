package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// unprintable matches what encoding/json leaves bare, though YAML refuses it and a terminal may obey it.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// WriteYAML prints one document for each object.
func WriteYAML(w io.Writer, objects []v1alpha1.LoadBalancerService) error {
	for i := range objects {
		text, err := YAML(&objects[i])
		if err == nil {
			_, err = fmt.Fprintf(w, "---\n%s", text)
		}
		if err != nil {
			return fmt.Errorf("print %s: %w", objects[i].Name, err)
		}
	}
	return nil
}

// YAML returns one document.
func YAML[T any](document T) ([]byte, error) {
	text, err := marshal(document)
	if err != nil {
		return nil, err
	}
	// The converter leaves the key << bare, which reads back as a merge. JSON is YAML too.
	if bytes.Contains(text, []byte(`"\u003c\u003c":`)) {
		return append(text, '\n'), nil
	}
	return yaml.JSONToYAML(text)
}

// WriteList prints the objects as a JSON List, as kubectl does.
func WriteList(w io.Writer, objects []v1alpha1.LoadBalancerService) error {
	return WriteJSON(w, struct {
		APIVersion string                         `json:"apiVersion"`
		Kind       string                         `json:"kind"`
		Items      []v1alpha1.LoadBalancerService `json:"items"`
	}{"v1", "List", append([]v1alpha1.LoadBalancerService{}, objects...)})
}

// WriteJSON prints a document as indented JSON.
func WriteJSON[T any](w io.Writer, document T) error {
	text, err := marshal(document)
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

func marshal[T any](document T) ([]byte, error) {
	text, err := json.MarshalIndent(document, "", "  ")
	return unprintable.ReplaceAllFunc(text, func(char []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0])
	}), err
}
