package deploy

import (
	"io"

	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// ReadApp reads one app from a file, or as JSON from stdin if path is "-".
func ReadApp(path string, stdin io.Reader) (*appfile.Definition, error) {
	name, text, err := textfile.ReadArgument(path, stdin, textfile.SmallLimit)
	if err != nil {
		return nil, err
	}
	return appfile.ReadDefinition(name, text)
}
