package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
)

// jsonReader reads tokens from valid JSON, and counts lines.
type jsonReader struct {
	*json.Decoder
	data         []byte
	offset, line int
}

func (r *jsonReader) next() json.Token {
	token, _ := r.Token() // The text is known to be valid.
	end := int(r.InputOffset())
	r.line += bytes.Count(r.data[r.offset:end], []byte("\n"))
	r.offset = end
	return token
}

func (d *decoder) json(data []byte) (docs []*Value, err error) {
	data = bytes.TrimRight(data, " \t\r\n")
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	r.UseNumber()
	// Only a decoder of whole values says where an error is, so one goes ahead of the tokens.
	for ahead := json.NewDecoder(bytes.NewReader(data)); ; {
		if err := ahead.Decode(&json.RawMessage{}); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				data = data[:max(syntax.Offset-1, 0)]
			}
			return nil, FaultAt(1+bytes.Count(data, []byte("\n")), "bad JSON: %v", err)
		}
		doc, err := d.token(r, 0)
		if err != nil {
			return nil, err
		}
		if len(docs) > 0 && !d.ManyJSON {
			return nil, FaultAt(doc.Line, "bad JSON: a second value follows the first")
		}
		docs = append(docs, doc)
	}
}

func (d *decoder) token(r *jsonReader, depth int) (*Value, error) {
	token := r.next()
	v := &Value{File: d.file, Kind: Null, Line: r.line, Text: "null", Scalar: token}
	if err := d.count(v.Line, depth, 0); err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		v.Kind, v.Text = Text, token
	case bool:
		v.Kind, v.Text = Boolean, strconv.FormatBool(token)
	case json.Number:
		f, err := token.Float64()
		if err != nil && !d.Strict {
			return nil, FaultAt(v.Line, "the number is too large")
		}
		v.Text = token.String()
		d.setNumber(v, f)
	case json.Delim:
		v.Kind = List
		if token == '{' {
			v.Kind = Mapping
		}
		return v, d.members(r, v, depth)
	}
	return v, nil
}

func (d *decoder) members(r *jsonReader, v *Value, depth int) error {
	for seen := map[string]bool{}; r.More(); {
		var key string
		if v.Kind == Mapping {
			key, _ = r.next().(string)
		}
		line := r.line
		item, err := d.token(r, depth+1)
		if err != nil {
			return err
		}
		if v.Kind == List {
			v.Items = append(v.Items, item)
		} else if err := d.put(v, seen, key, line, item); err != nil {
			return err
		}
	}
	r.next()
	return nil
}
