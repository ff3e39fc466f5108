package icontrol

import (
	"encoding/json"
	"maps"
	"slices"
)

// Policy is an LTM policy. Its rules are written in one field and read from another, and so are their clauses.
type Policy struct {
	Meta
	Legacy         bool                      `json:"legacy,omitzero"`
	Status         string                    `json:"status,omitzero"`
	Strategy       string                    `json:"strategy,omitzero"`
	Requires       []string                  `json:"requires,omitzero"`
	Controls       []string                  `json:"controls,omitzero"`
	Rules          []PolicyRule              `json:"rules,omitzero"`
	RulesReference Subcollection[PolicyRule] `json:"rulesReference,omitzero"`
}

// PolicyRule runs its actions for a request that meets all its conditions.
type PolicyRule struct {
	Name                string                `json:"name"`
	Description         string                `json:"description,omitzero"`
	Ordinal             int                   `json:"ordinal"`
	Conditions          []Clause              `json:"conditions,omitzero"`
	Actions             []Clause              `json:"actions,omitzero"`
	ConditionsReference Subcollection[Clause] `json:"conditionsReference,omitzero"`
	ActionsReference    Subcollection[Clause] `json:"actionsReference,omitzero"`
}

// Clause is a condition or an action. The device spells what it is as a few out of hundreds of flags.
type Clause struct {
	Name     string   `json:"name"`
	Values   []string `json:"values,omitzero"`
	Index    int      `json:"index,omitzero"`
	Pool     string   `json:"pool,omitzero"`
	Location string   `json:"location,omitzero"`
	Code     int      `json:"code,omitzero"`
	// Flags are those that are true.
	Flags []string `json:"-"`
	// Rest has the other fields that are set, so that a person's clause can be written back as it was.
	Rest Rest `json:"-"`
}

// namedFields is a Clause without its methods.
type namedFields Clause

var clauseFields = []string{"name", "values", "index", "pool", "location", "code", "fullPath"}

// UnmarshalJSON sorts the flags.
func (c *Clause) UnmarshalJSON(data []byte) error {
	var fields Rest
	if err := json.Unmarshal(data, (*namedFields)(c)); err != nil {
		return err
	}
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	for name, value := range fields {
		switch text := string(value); {
		case text == "true":
			c.Flags = append(c.Flags, name)
		case text == "false" || text == "0" || isDerived(name) || slices.Contains(clauseFields, name):
		case c.Rest == nil:
			c.Rest = Rest{name: value}
		default:
			c.Rest[name] = value
		}
	}
	slices.Sort(c.Flags)
	return nil
}

// MarshalJSON writes each flag as a field.
func (c Clause) MarshalJSON() ([]byte, error) {
	named, err := json.Marshal(namedFields(c))
	if err != nil {
		return nil, err
	}
	fields := Rest{}
	maps.Copy(fields, c.Rest)
	for _, flag := range c.Flags {
		fields[flag] = json.RawMessage("true")
	}
	if err := json.Unmarshal(named, &fields); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// Profile is an HTTP or client SSL profile. The device gives its flags as text, and unset text as "none".
type Profile struct {
	Meta
	DefaultsFrom string `json:"defaultsFrom,omitzero"`
	ForwardedFor string `json:"insertXforwardedFor,omitzero"`
	ServerName   string `json:"serverName,omitzero"`
	SNIDefault   string `json:"sniDefault,omitzero"`
	SNIRequire   string `json:"sniRequire,omitzero"`
	PeerCertMode string `json:"peerCertMode,omitzero"`
	CAFile       string `json:"caFile,omitzero"`
}
