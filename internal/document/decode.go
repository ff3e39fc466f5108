// Package document decodes the YAML and JSON that users write into values that know their lines.
// Its errors quote no value: they reach statuses and logs, and a value may be a secret in an env.
package document

import (
	"bytes"
	"encoding/json"
	"math"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxExpanded bounds the text that aliases add to a file.
const maxExpanded = 16 << 20

// Rules say what one kind of file may hold.
type Rules struct {
	// MaxValues counts what aliases expand to.
	MaxValues, MaxDepth int
	// Strict refuses a key whose value is null, and a number that JSON lacks. Other numbers stay as written.
	Strict bool
	// ManyJSON takes several JSON values in a row, which is what jq prints.
	ManyJSON bool
	// YesAndNo reads bare words such as no and on as kubectl does, as false and true.
	YesAndNo bool
	// Tags reads a YAML value with a tag of its own, !Ref x, as the mapping {"!Ref": x}.
	Tags bool
	// Take is offered each item of a JSON list that is the whole document, or is under its key TakeFrom.
	// What it takes is left out of the list, so that a long one is never held whole.
	Take     func(item *Value) (taken bool, err error)
	TakeFrom string
}

// ErrEmpty is the fault of a file with no document.
var ErrEmpty = FaultAt(1, "the file is empty")

// IsYAML goes by the file's name.
func IsYAML(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".yaml" || ext == ".yml"
}

// IsJSONOrYAML picks the files of a folder that are read.
func IsJSONOrYAML(name string) bool {
	return IsYAML(name) || strings.EqualFold(path.Ext(name), ".json")
}

// Decode returns the documents in a file, of which there is at least one. It is JSON unless its name says YAML.
func (r Rules) Decode(name string, data []byte) (docs []*Value, err error) {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 { // A NUL is the sign of UTF-16 with no BOM.
			return nil, FaultAt(number, "the text is not UTF-8; save the file as UTF-8")
		}
	}
	d := decoder{Rules: r, file: name, maxSize: len(data) + maxExpanded}
	if IsYAML(name) {
		docs, err = d.yaml(data)
	} else {
		docs, err = d.json(data)
	}
	if err == nil && len(docs) == 0 {
		err = ErrEmpty
	}
	return docs, err
}

type decoder struct {
	Rules
	file                  string
	values, size, maxSize int
}

// count checks one more value against the limits.
func (d *decoder) count(line, depth, size int) error {
	d.values++
	d.size += size
	switch {
	case depth > d.MaxDepth:
		return FaultAt(line, "values are nested deeper than the limit of %d", d.MaxDepth)
	case d.values > d.MaxValues || d.size > d.maxSize:
		return FaultAt(line, "with its aliases expanded, the file is past the limit of %d values or %d MiB",
			d.MaxValues, d.maxSize>>20)
	}
	return nil
}

func (d *decoder) setNumber(v *Value, f float64) {
	v.Kind, v.Scalar = Number, f
	switch {
	case d.Strict:
		v.Scalar = json.Number(v.Text)
	case math.Abs(f) >= 1<<53: // A float would round it.
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			v.Scalar = n
		}
	case f == math.Trunc(f):
		v.Scalar = int64(f)
	}
}

func (d *decoder) put(v *Value, seen map[string]bool, key string, line int, item *Value) error {
	if seen[key] {
		return FaultAt(line, "%.80q is there twice", key)
	}
	if d.Strict && item.Kind == Null {
		return FaultAt(line, "%.80q has no value; give it one, or leave it out", key)
	}
	item.Key, item.Line = key, line
	seen[key] = true
	v.Items = append(v.Items, item)
	return nil
}
