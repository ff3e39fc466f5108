package render

import (
	"encoding/json"
	"io"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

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
	_, err = w.Write(append(terminal.EscapeJSON(out), '\n'))
	return err
}
