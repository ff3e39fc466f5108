package render

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// unprintable matches what encoding/json leaves bare, though YAML refuses it and a terminal may obey it.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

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
	out, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	out = unprintable.ReplaceAllFunc(out, func(char []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0])
	})
	_, err = w.Write(append(out, '\n'))
	return err
}
