package deploy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/document/appdoc"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

const maxWarnings = 20

// App is a Marathon app file that can be rolled out.
type App struct {
	*strategy.Definition
	// JSON is the definition, whole.
	JSON []byte
	// Warnings name the fields that Marathon would ignore, each with its line.
	Warnings []error
}

// ReadApp reads one app from a file, or from stdin if path is "-".
func ReadApp(path string, stdin io.Reader) (*App, error) {
	if path != "-" {
		text, err := textfile.Read(path, textfile.SmallLimit)
		if err != nil {
			return nil, err
		}
		return appFile{path, text}.parse()
	}
	text, err := textfile.Decode(stdin, textfile.SmallLimit)
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	return appFile{"standard input", text}.parse()
}

type appFile struct {
	name string
	text []byte
}

// field is a key of an object, with the offset of its value in the file.
type field struct {
	key   string
	value json.RawMessage
	at    int
}

func (f appFile) errorAt(offset int, err error) error {
	return fmt.Errorf("%s:%d: %w", f.name, 1+bytes.Count(f.text[:offset], []byte("\n")), err)
}

func (f appFile) parse() (*App, error) {
	if len(bytes.TrimSpace(f.text)) == 0 {
		return nil, fmt.Errorf("%s: it is empty", f.name)
	}
	if line, err := textfile.CheckUTF8(f.text); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", f.name, line, err)
	}
	var whole json.RawMessage
	if err := json.Unmarshal(f.text, &whole); err != nil {
		offset := len(f.text)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = max(int(syntax.Offset)-1, 0)
		}
		return nil, f.errorAt(offset, fmt.Errorf("bad JSON: %w", err))
	}
	return f.app(field{value: whole, at: bytes.Index(f.text, whole)}, true)
}

func (f appFile) app(object field, outermost bool) (*App, error) {
	fields, err := f.fields(object)
	if err != nil {
		return nil, err
	}
	if outermost && len(fields) == 1 && fields[0].key == "app" {
		return f.app(fields[0], false) // As Marathon answers GET /v2/apps/ID.
	}
	if i := slices.IndexFunc(fields, func(each field) bool { return each.key == "apps" || each.key == "groups" }); i >= 0 {
		return nil, f.errorAt(fields[i].at, errors.New("this is a group or a list; deploy one app at a time"))
	}
	definition, err := strategy.Parse(object.value)
	if err == nil {
		return &App{definition, object.value, f.unknown(fields)}, nil
	}
	// The field at fault is the one that gives the same error by itself.
	for _, each := range fields {
		alone := map[string]json.RawMessage{"id": []byte(`"/app"`)}
		alone[each.key] = each.value
		text, _ := json.Marshal(alone) // The values were parsed above.
		if _, own := strategy.Parse(text); own != nil && own.Error() == err.Error() {
			return nil, f.errorAt(each.at, err)
		}
	}
	return nil, f.errorAt(object.at, err)
}

func (f appFile) unknown(fields []field) (warnings []error) {
	// What Marathon itself answers has many fields besides, and always a version.
	if slices.ContainsFunc(fields, func(each field) bool { return each.key == "version" }) {
		return nil
	}
	for _, each := range fields {
		if err := appdoc.CheckKnown(each.key); err != nil && len(warnings) < maxWarnings {
			warnings = append(warnings, f.errorAt(each.at, err))
		}
	}
	return warnings
}

func (f appFile) fields(object field) (fields []field, err error) {
	dec := json.NewDecoder(bytes.NewReader(object.value))
	if opening, _ := dec.Token(); opening != json.Delim('{') {
		return nil, f.errorAt(object.at, errors.New("expected one app, as a JSON object"))
	}
	seen := map[string]bool{}
	for dec.More() {
		key, err := dec.Token()
		next := field{key: fmt.Sprint(key)}
		if err := errors.Join(err, dec.Decode(&next.value)); err != nil {
			return nil, f.errorAt(object.at, err)
		}
		if next.at = object.at + int(dec.InputOffset()) - len(next.value); seen[next.key] {
			return nil, f.errorAt(next.at, fmt.Errorf("%q is there twice", next.key))
		}
		seen[next.key], fields = true, append(fields, next)
	}
	return fields, nil
}
