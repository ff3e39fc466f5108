package shift

import (
	"bytes"
	"fmt"
	"io"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/manifests"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Each of these hides the status, which is the cluster's to write.
type (
	bareDeployment struct {
		appsv1.Deployment
		Status *struct{} `json:"status,omitempty"`
	}
	bareService struct {
		*corev1.Service
		Status *struct{} `json:"status,omitempty"`
	}
)

// PrintManifests writes the Deployment and Service that match an app's definition, below the notes on what they lack.
func PrintManifests(out io.Writer, notes *terminal.Printer, definition []byte, req Request) error {
	var opts manifests.Options
	if side := req.Side; side != nil {
		opts = manifests.Options{Namespace: side.Namespace, Name: side.Service, NodePorts: side.Target == v1alpha1.TargetNodePorts}
	}
	result, err := manifests.Translate(definition, opts)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	for _, note := range result.Notes {
		fmt.Fprintf(&file, "# To do: %s\n", terminal.Escape(note))
	}
	text, err := render.YAML(bareDeployment{Deployment: result.Deployment})
	if err != nil {
		return err
	}
	file.Write(text)
	if result.Service != nil {
		if text, err = render.YAML(bareService{Service: result.Service}); err != nil {
			return err
		}
		fmt.Fprintf(&file, "---\n%s", text)
	}
	if len(result.Notes) > 0 {
		notes.Line("This is a start: the comments at its top name %s to do.", terminal.Count(len(result.Notes), "thing"))
	}
	_, err = file.WriteTo(out)
	return err
}
