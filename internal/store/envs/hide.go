package envs

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// shortestHidden spares values such as "1" and "on", which are part of many words.
const shortestHidden = 4

// Hide returns err without any value from the definition's env in its text. Marathon and its plugins may quote what they refuse.
func Hide(err error, definition []byte) error {
	var app struct{ Env map[string]json.RawMessage }
	if err == nil || json.Unmarshal(definition, &app) != nil {
		return err
	}
	var values []string
	for _, written := range app.Env {
		var value string
		if json.Unmarshal(written, &value) == nil && len(value) >= shortestHidden {
			quoted := strconv.Quote(value)
			values = append(values, value, quoted[1:len(quoted)-1])
		}
	}
	// One value may hold another.
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	text := err.Error()
	for _, value := range values {
		text = strings.ReplaceAll(text, value, "[env]")
	}
	return hidden{text, err}
}

type hidden struct {
	text  string
	cause error
}

func (h hidden) Error() string { return h.text }
func (h hidden) Unwrap() error { return h.cause }
