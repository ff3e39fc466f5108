package strategy

import (
	"encoding/json"
	"fmt"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Inputs are the shared defaults and the autoscaler's size.
type Inputs struct {
	Defaults Defaults
	Size     Size
}

// SpecOf returns the version that a Rollout asks for: spec.app over the defaults it has taken, named
// with its restart token. defaults may be nil.
func SpecOf(rollout *v1alpha1.Rollout, defaults *v1alpha1.DefaultsStatus) (*Definition, error) {
	if defaults == nil {
		return specOver(rollout, nil)
	}
	return specOver(rollout, rawOf(defaults.Taken))
}

func specOver(rollout *v1alpha1.Rollout, defaults []byte) (*Definition, error) {
	app := rollout.Spec.App.Raw
	var own, under object
	if kjson.Unmarshal(defaults, &under) == nil && kjson.Unmarshal(app, &own) == nil {
		for field, other := range otherSpelling {
			if items, isList := own[field].([]any); own[field] != nil && (!isList || len(items) > 0) {
				delete(under, other)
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

// otherSpelling pairs the fields that set the same thing. An app that has one takes neither from the defaults.
var otherSpelling = map[string]string{
	"cmd": "args", "args": "cmd", "uris": "fetch", "fetch": "uris", "ports": "portDefinitions", "portDefinitions": "ports",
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

// reportInputs needs the phase, so it follows conclude.
func (p *pass) reportInputs() { p.reportDefaults() }
