package objects

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/internal/terminal"
)

// RestoreManager is the writer whose text is not checked. An earlier release stored such text,
// and to change it in a Rollout would deploy a new version.
const RestoreManager = "pacer-restore"

// Restoring returns a client that writes as RestoreManager.
func (c *Client) Restoring() client.Client { return client.WithFieldOwner(c.Client, RestoreManager) }

// cleanStatus replaces control characters, as a status quotes labels, files and devices, and kubectl prints it as it is.
// One character stands for one, so that no field outgrows its limit.
func cleanStatus(obj client.Object) {
	rewrite(statusOf(obj), func(text string) string {
		return strings.Map(func(r rune) rune {
			if terminal.IsControl(r) || r == '\r' {
				return unicode.ReplacementChar
			}
			return r
		}, text)
	})
}

// CheckText refuses an object with which kubectl could print no list as YAML. It quotes nothing, as the text may be a secret.
func CheckText(obj runtime.Object) (err error) {
	rewrite(reflect.ValueOf(obj), func(text string) string {
		if i := strings.IndexFunc(text, terminal.BreaksYAML); i >= 0 {
			char, _ := utf8.DecodeRuneInString(text[i:])
			err = fmt.Errorf("it holds the control character %U, with which kubectl could not print it; take that out", char)
		}
		return text
	})
	return err
}

// rewrite passes every string in a value through change. Those in maps and raw JSON are only shown to it.
func rewrite(v reflect.Value, change func(string) string) {
	switch v.Kind() {
	case reflect.String:
		if text := change(v.String()); text != v.String() && v.CanSet() {
			v.SetString(text)
		}
	case reflect.Pointer, reflect.Interface:
		rewrite(v.Elem(), change)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			return
		}
		for i := range v.NumField() {
			rewrite(v.Field(i), change)
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			rewrite(entry.Key(), change)
			rewrite(entry.Value(), change)
		}
	case reflect.Slice:
		var decoded any
		if v.Type().Elem().Kind() != reflect.Uint8 {
			for i := range v.Len() {
				rewrite(v.Index(i), change)
			}
		} else if json.Unmarshal(v.Bytes(), &decoded) == nil {
			rewrite(reflect.ValueOf(decoded), change)
		}
	}
}
