package settings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/internal/document"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// fileRules leave room for a long list, and for an alias of one.
var fileRules = document.Rules{MaxValues: 1_000_000, MaxDepth: 32}

func (s *Set) loadFile(path string) error {
	text, err := textfile.Read(path, textfile.SmallLimit)
	if err != nil {
		return err
	}
	docs, err := fileRules.Decode("settings.yaml", text) // It is YAML whatever its name.
	if err != nil && !errors.Is(err, document.ErrEmpty) {
		return document.InFile(path, err)
	}
	// One file may serve several commands, so a key is checked against all of them.
	known := everySetting()
	seen := map[string]bool{}
	for _, doc := range docs {
		if doc.Kind != document.Mapping {
			return fmt.Errorf("%s: line %d: expected lines of the form \"flag-name: value\"", path, doc.Line)
		}
		for _, item := range doc.Items {
			switch st := s.lookup(item.Key); {
			case item.Key == "config" || known.lookup(item.Key) == nil:
				err = fmt.Errorf("unknown setting %q; keys are flag names without the dashes in front", keyName(item.Key))
			case seen[item.Key]:
				err = fmt.Errorf("%s is set twice", item.Key)
			case st != nil && st.origin == fromDefault:
				err = st.loadItem(item)
			}
			if err != nil {
				return fmt.Errorf("%s: line %d: %w", path, item.Line, err)
			}
			seen[item.Key] = true
		}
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

// loadItem takes a value such as 0123 or no as it was written.
func (st *setting) loadItem(item *document.Value) error {
	written := []*document.Value{item}
	if item.Kind == document.List && st.isList() {
		written = item.Items
	}
	var values []string
	for _, v := range written {
		if v.IsScalar() {
			values = append(values, v.Text)
		} else if v.Kind != document.Null {
			return fmt.Errorf("%s: expected a single value; put quotes round one that starts with [ or {", item.Key)
		}
	}
	if err := st.set(values, fromFile); err != nil {
		return fmt.Errorf("%s: %w", item.Key, err)
	}
	return nil
}
