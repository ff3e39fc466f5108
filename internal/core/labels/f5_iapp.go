package labels

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

var (
	labelTemplate        = define("F5_n_IAPP_TEMPLATE")
	labelVariable        = define("F5_n_IAPP_VARIABLE_key")
	labelOption          = define("F5_n_IAPP_OPTION_key")
	labelTable           = define("F5_n_IAPP_TABLE_key")
	labelMemberTable     = define("F5_n_IAPP_POOL_MEMBER_TABLE")
	labelMemberTableName = define("F5_n_IAPP_POOL_MEMBER_TABLE_NAME")
)

// addressVariable holds the address of the virtual server in F5's templates.
const addressVariable = "pool__addr"

// readIApp returns nil for a service that is not an iApp. Bad member table labels make even that one invalid.
func readIApp(r *reader) *v1alpha1.IApp {
	memberTable := readMemberTable(r)
	template, _ := r.word(labelTemplate)
	if template == "" {
		return nil
	}
	if len(template) > maxNameLength {
		r.refuse(labelTemplate, "is longer than %d characters", maxNameLength)
	}
	iapp := &v1alpha1.IApp{Template: template, MemberTable: memberTable}
	r.keyed(labelVariable, func(l label, key, value string) {
		if key == addressVariable {
			r.refuseWildcard(l, value)
		}
		put(&iapp.Variables, key, value)
	})
	r.keyed(labelOption, func(_ label, key, value string) { put(&iapp.Options, key, value) })
	r.keyed(labelTable, func(l label, key, value string) {
		table, err := parseTable(value)
		if err != nil {
			r.refuse(l, "is not a table: %v", err)
		}
		put(&iapp.Tables, key, table)
	})
	return iapp
}

// put leaves an unused map nil, as it is when it comes back from the store.
func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func readMemberTable(r *reader) *v1alpha1.IAppMemberTable {
	value, full := r.text(labelMemberTable)
	tableName, short := r.text(labelMemberTableName)
	switch {
	case full && short:
		r.refuse(labelMemberTableName, "cannot be used together with %s", r.name(labelMemberTable))
	case short:
		return &v1alpha1.IAppMemberTable{Name: tableName, Columns: []v1alpha1.IAppColumn{
			{Name: "addr", Kind: v1alpha1.ColumnIPAddress},
			{Name: "port", Kind: v1alpha1.ColumnPort},
			{Name: "connection_limit", Value: "0"},
		}}
	case full:
		table, err := parseMemberTable(value)
		if err != nil {
			r.refuse(labelMemberTable, "is not a member table: %v", err)
		}
		return table
	}
	return nil
}

// object is a JSON object whose keys, unlike a struct's, match only in their exact letter case.
type object map[string]json.RawMessage

func parseObject(text string) (object, error) {
	var o object
	err := json.Unmarshal([]byte(text), &o)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("bad JSON: %w", err)
	}
	if o == nil {
		return nil, errors.New("it must be a JSON object")
	}
	for dec := json.NewDecoder(strings.NewReader(text)); ; {
		token, err := dec.Token()
		if err != nil { // The text is valid, so that is its end.
			return o, nil
		}
		if word, _ := token.(string); strings.ContainsFunc(word, terminal.IsControl) {
			return nil, errors.New("an escape in it stands for a control character")
		}
	}
}

func (o object) has(key string) bool { return o[key] != nil && string(o[key]) != "null" }

// get reports whether the key is present and has the type of into.
func get[T any](o object, key string, into *T) bool {
	return o.has(key) && json.Unmarshal(o[key], into) == nil
}

func parseMemberTable(text string) (*v1alpha1.IAppMemberTable, error) {
	o, err := parseObject(text)
	if err != nil {
		return nil, err
	}
	var table v1alpha1.IAppMemberTable
	var columns []object
	if !get(o, "name", &table.Name) || !get(o, "columns", &columns) {
		return nil, errors.New(`it needs a string "name" and a list of objects "columns"`)
	}
	for i, c := range columns {
		var column v1alpha1.IAppColumn
		switch {
		case !get(c, "name", &column.Name):
			return nil, fmt.Errorf(`columns[%d] needs a string "name"`, i)
		case c.has("kind") == c.has("value"):
			return nil, fmt.Errorf(`columns[%d] needs either "kind" or "value"`, i)
		case c.has("value"):
			if !get(c, "value", &column.Value) {
				return nil, fmt.Errorf(`the "value" of columns[%d] must be a string`, i)
			}
		case !get(c, "kind", &column.Kind) || (column.Kind != v1alpha1.ColumnIPAddress && column.Kind != v1alpha1.ColumnPort):
			return nil, fmt.Errorf(`the "kind" of columns[%d] must be IPAddress or Port`, i)
		}
		table.Columns = append(table.Columns, column)
	}
	return &table, nil
}

func parseTable(text string) (v1alpha1.IAppTable, error) {
	var table v1alpha1.IAppTable
	o, err := parseObject(text)
	if err != nil {
		return table, err
	}
	var columns []json.RawMessage
	var rows [][]json.RawMessage
	if !get(o, "columns", &columns) || !get(o, "rows", &rows) {
		return table, errors.New(`it needs a list "columns" and a list of lists "rows"`)
	}
	names, ok := cells(columns)
	if !ok {
		return table, errors.New(`"columns" may hold only strings and numbers`)
	}
	table.Columns = names
	for i, raw := range rows {
		row, ok := cells(raw)
		if !ok || raw == nil {
			return table, fmt.Errorf("rows[%d] must be a list of strings and numbers", i)
		}
		table.Rows = append(table.Rows, append([]string{}, row...)) // The store refuses a null row.
	}
	return table, nil
}

// cells takes numbers as text too, because the manual of F5's controller shows them.
func cells(raw []json.RawMessage) ([]string, bool) {
	var texts []string
	for _, cell := range raw {
		text := string(cell)
		isNumber := cell[0] == '-' || (cell[0] >= '0' && cell[0] <= '9')
		if !isNumber && (cell[0] != '"' || json.Unmarshal(cell, &text) != nil) {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}
