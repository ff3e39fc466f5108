package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/document/appdoc"
	"github.com/pacer-lb/pacer/internal/document/bounded"
)

const maxDepth = 64

// A group takes two levels, and an app some more.
var yamlRules = appdoc.Rules{MaxValues: 1_000_000, MaxDepth: 4 * maxDepth}

// collection holds the apps that have been read, and counts their text against the limits.
type collection struct {
	apps  []*workload.App
	size  bounded.JSON
	tasks workload.TaskCount
}

func newCollection() *collection { return &collection{size: bounded.JSON{Whole: workload.ListingSize}} }

// document is one top-level value of a file.
type document struct {
	found *collection
	// place returns FILE:LINE for a part of the value.
	place func(part []byte) string
}

// parseJSON takes several values in a row too, which is what jq prints.
func parseJSON(name string, text []byte, found *collection) error {
	if err := found.size.Count(text); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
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
		// Parts mostly come in order, and a search from the start for each of many would take too long.
		last := start
		place := func(part []byte) string {
			if i := bytes.Index(text[last:], part); i >= 0 {
				last += i
			} else {
				last = start + bytes.Index(text[start:], part)
			}
			return at(last)
		}
		if err := (document{found, place}).walk(value, "/", 0); err != nil {
			return err
		}
	}
}

func parseYAML(name string, text []byte, found *collection) error {
	if err := bounded.YAML(text); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	docs, err := yamlRules.Decode(name, text)
	if errors.Is(err, appdoc.ErrEmpty) {
		return fmt.Errorf("%s: it is empty", name)
	} else if fault, ok := errors.AsType[*appdoc.Fault](err); ok && fault.Line > 0 {
		return fmt.Errorf("%s:%d: %w", name, fault.Line, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, doc := range docs {
		place := fmt.Sprintf("%s:%d", name, doc.Line)
		asJSON, err := json.Marshal(doc.Plain(false))
		if err == nil {
			err = found.size.Count(asJSON)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		if err := (document{found, func([]byte) string { return place }}).walk(asJSON, "/", 0); err != nil {
			return err
		}
	}
	return nil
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
	if err := (&bounded.JSON{Whole: workload.AppSize}).Count(value); err != nil {
		return fail(err.Error())
	}
	app, err := workload.DecodeApp(value)
	if err == nil {
		err = d.found.tasks.Add(app)
	}
	if err != nil {
		return fail(err.Error())
	}
	app.ID = workload.ParseAppID(id)
	if app.Err != nil {
		app.Err = fmt.Errorf("%s: %w", d.place(value), app.Err)
	}
	d.found.apps = append(d.found.apps, app)
	return nil
}
