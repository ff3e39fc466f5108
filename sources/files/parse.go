package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/pacer-lb/pacer/sources/marathon"
)

const maxDepth = 64

// document is one top-level value of a file.
type document struct {
	found *[]*marathon.App
	// place returns FILE:LINE for a part of the value.
	place func(part []byte) string
}

// parseJSON takes several values in a row too, which is what jq prints.
func parseJSON(name string, text []byte, found *[]*marathon.App) error {
	var newlines []int
	for i, c := range text {
		if c == '\n' {
			newlines = append(newlines, i)
		}
	}
	at := func(offset int) string {
		line, _ := slices.BinarySearch(newlines, offset)
		return fmt.Sprintf("%s:%d", name, line+1)
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	for values := 0; ; values++ {
		start := int(dec.InputOffset())
		var value json.RawMessage
		err := dec.Decode(&value)
		switch {
		case errors.Is(err, io.EOF) && values == 0:
			return fmt.Errorf("%s: it is empty", name)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			offset := len(bytes.TrimRight(text, "\n"))
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				offset = int(syntax.Offset) - 1
			}
			return fmt.Errorf("%s: bad JSON: %w", at(offset), err)
		}
		place := func(part []byte) string { return at(start + bytes.Index(text[start:], part)) }
		if err := (document{found, place}).walk(value, "/", 0); err != nil {
			return err
		}
	}
}

func parseYAML(name string, text []byte, found *[]*marathon.App) error {
	dec := yaml.NewDecoder(bytes.NewReader(text))
	for values := 0; ; {
		var node yaml.Node
		var value any
		err := dec.Decode(&node)
		if err == nil {
			err = node.Decode(&value)
		}
		switch {
		case errors.Is(err, io.EOF) && values == 0:
			return fmt.Errorf("%s: it is empty", name)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case value == nil:
			continue
		}
		values++
		place := fmt.Sprintf("%s:%d", name, node.Content[0].Line)
		asJSON, err := json.Marshal(value)
		if err != nil {
			return fmt.Errorf("%s: the document has no JSON form, in which keys are strings: %w", place, err)
		}
		if err := (document{found, func([]byte) string { return place }}).walk(asJSON, "/", 0); err != nil {
			return err
		}
	}
}

// walk collects the apps in a list, a group or an app. Relative ids are taken from parent.
func (d document) walk(value json.RawMessage, parent string, depth int) error {
	fail := func(problem string) error { return fmt.Errorf("%s: %s", d.place(value), problem) }
	var node struct {
		ID     string            `json:"id"`
		App    *json.RawMessage  `json:"app"`
		Apps   []json.RawMessage `json:"apps"`
		Groups []json.RawMessage `json:"groups"`
	}
	var err error
	switch {
	case depth > maxDepth:
		return fail(fmt.Sprintf("groups are nested deeper than the limit of %d", maxDepth))
	case value[0] == '[':
		err = json.Unmarshal(value, &node.Apps)
	case value[0] == '{':
		err = json.Unmarshal(value, &node)
	default:
		return fail("expected an app, a group or a list of them")
	}
	if err != nil {
		return fail(`"id" must be a string, and "apps" and "groups" must be lists`)
	}
	id := node.ID
	if !path.IsAbs(id) {
		id = path.Join(parent, id)
	}

	switch {
	case node.Apps != nil || node.Groups != nil:
		for _, child := range slices.Concat(node.Apps, node.Groups) {
			if string(child) == "null" {
				continue
			}
			if err := d.walk(child, id, depth+1); err != nil {
				return err
			}
		}
		return nil
	case node.ID == "" && node.App != nil:
		return d.walk(*node.App, parent, depth+1)
	case node.ID == "":
		return fail(`expected an app with an "id", or an object with "apps", "groups" or "app"`)
	}
	app, err := marathon.DecodeApp(value)
	if err != nil {
		return fail(err.Error())
	}
	app.ID = marathon.ParseAppID(id)
	if app.Err != nil {
		app.Err = fmt.Errorf("%s: %w", d.place(value), app.Err)
	}
	*d.found = append(*d.found, app)
	return nil
}
