package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonReader reads tokens, and counts lines. Those of encoding/json take several times as long.
type jsonReader struct {
	*jsontext.Decoder
	data         []byte
	offset, line int
}

func (r *jsonReader) next() (jsontext.Token, error) {
	token, err := r.ReadToken()
	if err != nil {
		return token, badJSON(r.data)
	}
	end := int(r.InputOffset())
	r.line += bytes.Count(r.data[r.offset:end], []byte("\n"))
	r.offset = end
	return token, nil
}

// badJSON takes its words from encoding/json, which quotes one character at most.
func badJSON(data []byte) (err error) {
	for dec := json.NewDecoder(bytes.NewReader(data)); err == nil; {
		err = dec.Decode(&json.RawMessage{})
	}
	read := data
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		read = data[:max(syntax.Offset-1, 0)]
	}
	line := 1 + bytes.Count(read, []byte("\n"))
	return FaultAt(line, "bad JSON: %v%s", err, advise(jsonSlips, data, line))
}

func (d *decoder) json(data []byte) (docs []*Value, err error) {
	data = bytes.TrimRight(data, " \t\r\n")
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for r := (&jsonReader{Decoder: tokens, data: data, line: 1}); r.offset < len(data); {
		doc, err := d.token(r, "", 0)
		if err != nil {
			return nil, err
		}
		if len(docs) > 0 && !d.ManyJSON {
			return nil, FaultAt(doc.Line, "bad JSON: a second value follows the first")
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

func (d *decoder) token(r *jsonReader, key string, depth int) (*Value, error) {
	token, err := r.next()
	if err = cmp.Or(err, d.count(r.line, depth, 0)); err != nil {
		return nil, err
	}
	v := &Value{File: d.file, Kind: Null, Key: key, Line: r.line, Text: token.String()}
	switch token.Kind() {
	case '"':
		v.Kind, v.Scalar = Text, v.Text
	case 't', 'f':
		v.Kind, v.Scalar = Boolean, token.Bool()
	case '0':
		f, err := strconv.ParseFloat(v.Text, 64)
		if err != nil && !d.Strict {
			return nil, FaultAt(v.Line, "the number is too large")
		}
		d.setNumber(v, f)
	case '[':
		v.Kind = List
		err = d.items(r, v, depth)
	case '{':
		v.Kind = Mapping
		err = d.members(r, v, depth)
	}
	return v, err
}

func (d *decoder) items(r *jsonReader, v *Value, depth int) error {
	offered := d.Take != nil && (depth == 0 || depth == 1 && v.Key == d.TakeFrom)
	for r.PeekKind() != ']' {
		item, err := d.token(r, "", depth+1)
		taken := false
		if err == nil && offered {
			taken, err = d.Take(item)
		}
		if err != nil {
			return err
		}
		if !taken {
			v.Items = append(v.Items, item)
		}
	}
	_, err := r.next()
	return err
}

func (d *decoder) members(r *jsonReader, v *Value, depth int) error {
	for seen := map[string]bool{}; ; {
		name, err := r.next()
		if err != nil || name.Kind() == '}' {
			return err
		}
		key, line := name.String(), r.line
		item, err := d.token(r, key, depth+1)
		if err == nil {
			err = d.put(v, seen, key, line, item)
		}
		if err != nil {
			return err
		}
	}
}
