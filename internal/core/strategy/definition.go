package strategy

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	// maxDefinitionBytes lets an object hold four definitions and its drains.
	maxDefinitionBytes = 200 << 10
	// maxInstances lets two versions fit in one service.
	maxInstances = 3000
	maxIDLength  = 200
	hashLength   = 8
	// restartLength is the length of the suffix that a restart adds to a hash.
	restartLength = 4
)

// object is Marathon's JSON, which must pass through whole.
type object = map[string]any

var (
	validID = regexp.MustCompile(`^(/[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*)+$`)
	// Marathon routes these as parts of its API, so a write to /a/tasks/b would reach the tasks of /a.
	routedID = regexp.MustCompile(`./(tasks|versions|restart)/`)

	readOnlyFields = []string{
		"version", "versionInfo", "tasks", "tasksStaged", "tasksRunning", "tasksHealthy", "tasksUnhealthy",
		"deployments", "lastTaskFailure", "readinessCheckResults", "taskStats", "tasksStats",
	}
)

// Definition is a Marathon app definition that can be rolled out.
type Definition struct {
	ID workload.AppID
	// Instances is nil if the definition gives none.
	Instances *int32
	// Hash names the version. The size, the order of keys and what Marathon adds to a reply do not count.
	Hash string

	app *workload.App
	// canonical is the JSON that was hashed.
	canonical []byte
}

// Parse checks an app definition, as written by hand or read from Marathon.
func Parse(data []byte) (*Definition, error) {
	var doc object
	if err := kjson.Unmarshal(data, &doc); err != nil {
		return nil, fmt.Errorf("the app definition is not a JSON object: %w", err)
	}
	id, _ := doc["id"].(string)
	d := &Definition{ID: workload.ParseAppID(id)}
	switch {
	case isPod(doc):
		return nil, ErrPod
	case id == "":
		return nil, errors.New("the app definition has no id")
	case len(d.ID) > maxIDLength:
		return nil, fmt.Errorf("the app id is longer than %d characters", maxIDLength)
	case !validID.MatchString(string(d.ID)):
		return nil, fmt.Errorf("the app id %q may have only lower-case letters, digits, and dots, dashes and slashes between them", id)
	case routedID.MatchString(string(d.ID)):
		return nil, fmt.Errorf("the app id %q has a folder named tasks, versions or restart, which Marathon's API cannot address", id)
	}

	dropIgnored(doc)
	if _, isObject := doc["env"].(object); !isObject && doc["env"] != nil {
		return nil, errors.New("env in the app definition must be an object of variables; a Rollout's status has only a reference to it")
	}
	if given, ok := doc["instances"]; ok {
		n, whole := given.(int64)
		if f, ok := given.(float64); ok {
			n, whole = int64(f), f == math.Trunc(f)
		}
		if !whole || n < 0 || n > maxInstances {
			return nil, fmt.Errorf("instances in the app definition must be a whole number from 0 to %d", maxInstances)
		}
		d.Instances = new(int32(n))
	}
	delete(doc, "instances")
	doc["id"] = string(d.ID)

	var err error
	if d.canonical, err = json.Marshal(doc); err != nil {
		return nil, err
	}
	if len(d.canonical) > maxDefinitionBytes {
		return nil, fmt.Errorf("the app definition is larger than %d KiB", maxDefinitionBytes>>10)
	}
	if d.app, err = workload.DecodeApp(d.canonical); err == nil {
		err = d.app.Err
	}
	if err != nil {
		return nil, fmt.Errorf("the app definition cannot be read: %w", err)
	}
	d.Hash = digest(string(d.canonical))[:hashLength]
	return d, nil
}

// dropIgnored drops what Marathon ignores, or writes in a reply and then refuses.
func dropIgnored(doc object) {
	dropNulls(doc)
	for _, field := range readOnlyFields {
		delete(doc, field)
	}
	if len(list(doc, "fetch")) > 0 {
		delete(doc, "uris")
	}
	if _, ok := doc["portDefinitions"]; ok {
		delete(doc, "ports")
	}
}

func dropNulls(value any) {
	switch value := value.(type) {
	case object:
		for key, inner := range value {
			if inner == nil {
				delete(value, key)
			}
			dropNulls(inner)
		}
	case []any:
		for _, inner := range value {
			dropNulls(inner)
		}
	}
}

// list returns the array at a dotted path, or nil.
func list(doc object, path string) []any {
	holder, key := locate(doc, path)
	items, _ := holder[key].([]any)
	return items
}

// servicePorts edits the service ports of a definition, in whichever layout it has.
type servicePorts struct {
	doc   object
	items []any
	// key is the field of an item that holds the number, or empty if the item is the number.
	key string
}

func servicePortsOf(doc object) servicePorts {
	layouts := []servicePorts{
		{doc, list(doc, "container.portMappings"), "servicePort"},
		{doc, list(doc, "container.docker.portMappings"), "servicePort"},
		{doc, list(doc, "portDefinitions"), "port"},
		{doc, list(doc, "ports"), ""},
	}
	return layouts[max(slices.IndexFunc(layouts, func(l servicePorts) bool { return len(l.items) > 0 }), 0)]
}

func (s servicePorts) get(i int) int {
	value := s.items[i]
	if item, ok := value.(object); ok {
		value = item[s.key]
	}
	port, _ := value.(int64)
	return int(port)
}

func (s servicePorts) set(i, port int) {
	if s.get(i) == port {
		return
	}
	if item, ok := s.items[i].(object); ok {
		item[s.key] = int64(port)
	} else {
		s.items[i] = int64(port)
	}
	if s.key == "servicePort" {
		// Up to Marathon 1.4 these mirror the mappings.
		delete(s.doc, "ports")
		delete(s.doc, "portDefinitions")
	}
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
