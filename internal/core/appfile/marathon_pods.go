package appfile

import (
	"cmp"

	"github.com/pacer-lb/pacer/internal/document"
)

// isPod reports a pod's definition or status. An app with a stray "containers" still says what it runs.
func isPod(doc *document.Value) bool {
	containers := cmp.Or(doc.Get("containers"), doc.Get("spec", "containers"))
	return containers != nil && containers.Kind == document.List && cmp.Or(doc.Get("cmd"), doc.Get("args"), doc.Get("container")) == nil
}
