package workload

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1" // As encoding/json, in half the time.

	"github.com/pacer-lb/pacer/internal/terminal"
)

// TimeLayout is the one form that versions and times are decoded into.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// wireApp shadows the fields in which a null entry must count as absent, not as a zero value.
type wireApp struct {
	App
	Labels          map[string]any    `json:"labels"`
	HealthChecks    []*HealthCheck    `json:"healthChecks"`
	PortDefinitions []*PortDefinition `json:"portDefinitions"`
}

// DecodeApp reads one app, bare or as {"app": ...}. An app that has an id but
// is otherwise of the wrong shape is returned with Err set, and no error.
func DecodeApp(data []byte) (*App, error) {
	var reply struct {
		wireApp
		Wrapped *wireApp `json:"app"`
	}
	err := json.Unmarshal(data, &reply)
	if err != nil && !wrongShape(err) {
		return nil, fmt.Errorf("decode app: %w", err)
	}
	wire := &reply.wireApp
	if wire.ID == "" && reply.Wrapped != nil {
		wire = reply.Wrapped
	}
	if wire.ID == "" {
		return nil, errors.New("decode app: it has no id")
	}
	return wire.app(err), nil
}

// DecodeApps reads a reply to GET /v2/apps, holding one app's JSON in memory at a time.
// A reply that is cut short or has no list of apps is an error, never an empty cluster.
// An app of the wrong shape is kept with Err set, and an entry with no id is dropped.
func DecodeApps(r io.Reader) ([]*App, error) {
	apps, err := decodeListing(json.NewDecoder(r))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("decode apps: %w", err)
	}
	return apps, nil
}

func decodeListing(dec *json.Decoder) ([]*App, error) {
	if err := expect(dec, '{', "the reply is not a JSON object"); err != nil {
		return nil, err
	}
	var apps []*App
	for dec.More() {
		key, err := dec.Token()
		if err != nil {
			return nil, err
		}
		if key == "apps" {
			apps, err = decodeList(dec)
		} else {
			err = dec.Decode(new(json.RawMessage))
		}
		if err != nil {
			return nil, err
		}
	}
	if err := expect(dec, '}', "the reply does not end"); err != nil {
		return nil, err
	}
	if apps == nil {
		return nil, errors.New(`the reply has no "apps" key`)
	}
	return apps, nil
}

func decodeList(dec *json.Decoder) ([]*App, error) {
	if err := expect(dec, '[', `"apps" is not a list`); err != nil {
		return nil, err
	}
	apps := []*App{}
	var tasks TaskCount
	for dec.More() {
		var wire wireApp
		err := dec.Decode(&wire)
		if err != nil && !wrongShape(err) {
			return nil, err
		}
		if err := tasks.Add(&wire.App); err != nil {
			return nil, err
		}
		if wire.ID != "" {
			apps = append(apps, wire.app(err))
		}
	}
	return apps, expect(dec, ']', `"apps" does not end`)
}

func expect(dec *json.Decoder, want json.Delim, otherwise string) error {
	token, err := dec.Token()
	if err == nil && token != want {
		return errors.New(otherwise)
	}
	return err
}

// wrongShape reports an error after which encoding/json has still read the whole value.
func wrongShape(err error) bool {
	_, ok := errors.AsType[*json.UnmarshalTypeError](err)
	return ok
}

// listIndex is left out of errors: Marathon lists tasks in any order, and a status must not change with it.
var listIndex = regexp.MustCompile(`\.\d+\b`)

func (w *wireApp) app(shapeErr error) *App {
	app := w.App
	app.ID = ParseAppID(string(app.ID))
	if w.Labels != nil {
		app.Labels = make(map[string]string, len(w.Labels))
	}
	var notText []string
	for name, value := range w.Labels {
		if text, ok := value.(string); ok {
			app.Labels[name] = text
		} else if value != nil {
			app.Labels[name] = fmt.Sprint(value)
			notText = append(notText, name)
		}
	}
	if len(notText) > 0 {
		app.Err = fmt.Errorf("the value of the label %.255q is not a string: put it in quotes", slices.Min(notText))
	}
	app.normalizeTimes()
	app.compact()
	app.HealthChecks = present(w.HealthChecks)
	app.PortDefinitions = present(w.PortDefinitions)
	if err := app.checkWork(); err != nil {
		app.Err = err
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](shapeErr); ok {
		field := listIndex.ReplaceAllString(strings.TrimPrefix(e.Field, "app."), "")
		app.Err = fmt.Errorf("%.255s: found a JSON %.40s where %s belongs", terminal.Escape(field), e.Value, jsonKind(e.Type))
	}
	return &app
}

// normalizeTimes restores the trailing zeros that Marathon 1.5.0 to 1.5.5 drop, and voids
// the health results that a relaunched task inherits from 1.8 on.
func (a *App) normalizeTimes() {
	for _, text := range []*string{&a.Version, &a.VersionInfo.LastScalingAt, &a.VersionInfo.LastConfigChangeAt} {
		*text = fixedWidth(*text)
	}
	for i := range a.Tasks {
		task := &a.Tasks[i]
		task.Version, task.StagedAt, task.StartedAt = fixedWidth(task.Version), fixedWidth(task.StagedAt), fixedWidth(task.StartedAt)
		for j, result := range task.HealthCheckResults {
			task.HealthCheckResults[j] = HealthResult{Alive: result.Alive}
			checkedAt := max(fixedWidth(result.LastSuccess), fixedWidth(result.LastFailure))
			if checkedAt != "" && checkedAt < task.StartedAt {
				task.HealthCheckResults[j] = HealthResult{Inherited: true}
			}
		}
	}
}

// compact frees the decoder's spare room and the text that tasks repeat, as every app stays in memory.
func (a *App) compact() {
	if len(a.Tasks) < cap(a.Tasks) {
		a.Tasks = slices.Clone(a.Tasks)
	}
	for i := range a.Tasks {
		task := &a.Tasks[i]
		if task.Version == a.Version {
			task.Version = a.Version
		}
		if task.State == "TASK_RUNNING" {
			task.State = "TASK_RUNNING"
		}
	}
}

// fixedWidth leaves alone what is not a time.
func fixedWidth(text string) string {
	if text == "" || len(text) >= len(TimeLayout) {
		return text
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC().Format(TimeLayout)
		}
	}
	return text
}

func present[T any](entries []*T) []T {
	var kept []T
	for _, entry := range entries {
		if entry != nil {
			kept = append(kept, *entry)
		}
	}
	return kept
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Int:
		return "an integer"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
