package strategy

import (
	"encoding/json"
	"fmt"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/analysis"
)

// Inputs are the shared defaults, the autoscaler's size, and the latest answers from Prometheus.
type Inputs struct {
	Defaults Defaults
	Size     Size
	Readings map[analysis.Question]*analysis.Reading
}

// SpecOf returns the version that a Rollout asks for: spec.app over the defaults it has taken, named
// with its restart token. defaults may be nil.
func SpecOf(rollout *v1alpha1.Rollout, defaults *v1alpha1.DefaultsStatus) (*Definition, error) {
	if defaults == nil {
		return specOver(rollout, nil)
	}
	d, err := specOver(rollout, rawOf(defaults.Taken))
	if err == nil && d.Hash == defaults.FoundSpec {
		d.Hash = defaults.FoundRevision
	}
	return d, err
}

func specOver(rollout *v1alpha1.Rollout, defaults []byte) (*Definition, error) {
	app := rollout.Spec.App.Raw
	var own object
	under := underlay(defaults, rollout.Spec.Fallback)
	if under != nil && kjson.Unmarshal(app, &own) == nil {
		for _, pair := range alternativeFields {
			for i, field := range pair {
				holder, key := locate(own, field)
				if items, isList := holder[key].([]any); holder[key] != nil && (!isList || len(items) > 0) {
					other, otherKey := locate(under, pair[1-i])
					delete(other, otherKey)
				}
			}
		}
		var err error
		if app, err = json.Marshal(overlay(under, own)); err != nil {
			return nil, fmt.Errorf("the shared defaults cannot be merged: %w", err)
		}
	}
	d, err := Parse(app)
	if token := rollout.Spec.RestartToken; err == nil && token != "" {
		d.Hash = digest(string(d.canonical), token)[:hashLength]
	}
	return d, err
}

// underlay returns the shared defaults over the fallback, or nil if there is neither.
func underlay(defaults []byte, fallback *v1alpha1.AppFallback) (under object) {
	if fallback != nil {
		fields, _ := json.Marshal(fallback) // It has only numbers.
		_ = kjson.Unmarshal(fields, &under)
	}
	var shared object
	if kjson.Unmarshal(defaults, &shared) == nil && shared != nil {
		return overlay(under, shared)
	}
	return under
}

// alternativeFields are the fields that set the same thing. An app that has one of a pair does not take the other from the defaults.
var alternativeFields = [][2]string{
	{"cmd", "args"}, {"uris", "fetch"}, {"ports", "portDefinitions"}, {"networks", "ipAddress"},
	{"networks", "container.docker.network"}, {"container.portMappings", "container.docker.portMappings"},
}

// locate returns the object that would hold a dotted path, or nil, and the key within it.
func locate(doc object, path string) (holder object, key string) {
	keys := strings.Split(path, ".")
	for _, key := range keys[:len(keys)-1] {
		doc, _ = doc[key].(object)
	}
	return doc, keys[len(keys)-1]
}

// overlay merges objects key by key into own, where any other value wins whole. Parse drops a null.
func overlay(under, own object) object {
	for key, value := range under {
		mine, set := own[key]
		inner, ok := mine.(object)
		if theirs, both := value.(object); ok && both {
			overlay(theirs, inner)
		} else if !set && own != nil {
			own[key] = value
		}
	}
	return own
}
