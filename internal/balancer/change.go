package balancer

import (
	"fmt"
	"slices"
	"strings"
)

// Action is what a change does to an object.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
)

// Change is one write to a device.
type Change struct {
	Action Action  `json:"action"`
	Kind   string  `json:"kind"`
	Name   string  `json:"name"`
	Fields []Field `json:"fields,omitempty"`
	// Member says that the object is a member, whatever the device calls one.
	Member bool `json:"-"`
	// Admits names the member, as a status does, if the change gives traffic to one that was kept from it while its checks ran.
	Admits string `json:"-"`
	// Correction says that the change replaces a monitor of an earlier form, or one whose successor was on trial.
	Correction bool `json:"-"`
	// Shared says that other services may need the very same change.
	Shared bool `json:"-"`
	// Trial says that the change only serves to prove a monitor, and is undone afterwards.
	Trial bool `json:"-"`
}

// Field is one value before and after a change.
type Field struct {
	Name   string `json:"name"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// AddField notes a field, unless its value stays the same.
func (c *Change) AddField(name, before, after string) {
	if before != after {
		c.Fields = append(c.Fields, Field{Name: name, Before: before, After: after})
	}
}

// RemovesMember reports whether the change takes a member out of its pool.
func (c Change) RemovesMember() bool { return c.Member && c.Action == Delete }

// Object is the kind and name of what changes.
func (c Change) Object() string { return c.Kind + " " + c.Name }

func (c Change) String() string { return c.describe(func(f Field) string { return f.Name }) }

func (f Field) withValues() string { return fmt.Sprintf("%s from %q to %q", f.Name, f.Before, f.After) }

func (c Change) describe(field func(Field) string) string {
	text := string(c.Action) + " " + c.Object()
	if c.Action != Update {
		return text
	}
	fields := make([]string, len(c.Fields))
	for i, f := range c.Fields {
		fields[i] = field(f)
	}
	return text + " (" + strings.Join(fields, ", ") + ")"
}

// Outstanding returns the changes that the service still needs, without those that only try a monitor.
func (r *Report) Outstanding() []Change {
	return slices.DeleteFunc(slices.Concat(r.Pending, r.Unproven), func(change Change) bool { return change.Trial })
}

// Differences returns the outstanding changes that are no corrections. Without any, the device has
// the service as F5's controller or an earlier release rightly left it.
func (r *Report) Differences() []Change {
	if len(r.Pending) == 0 {
		return nil
	}
	return slices.DeleteFunc(r.Outstanding(), func(change Change) bool { return change.Correction })
}

// SameObject reports whether two changes are made to one object.
func (c Change) SameObject(other Change) bool { return c.Kind == other.Kind && c.Name == other.Name }
