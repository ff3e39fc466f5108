package balancer

import (
	"context"
	"fmt"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Driver keeps one device in step with the services it is told about. It is safe for
// concurrent use. Methods without a context do no I/O and never wait for any.
type Driver interface {
	// Facts describes the device as last seen.
	Facts() Facts
	// Want records what a service asks for. An older generation of the same object is ignored.
	Want(*Service)
	// Forget drops a service and leaves its objects on the device.
	Forget(name string)

	// Probe cheaply checks that the device answers.
	Probe(context.Context) error
	// Verify reads the whole device. Check, Apply and Survey need one success first.
	Verify(context.Context) error
	// Check reports what Apply would change, judged by what is known of the device.
	Check(name string) Report
	// Apply makes those changes. why goes to the audit log.
	Apply(ctx context.Context, name, why string) Report
	// Survey lists what is on the device beyond the wanted services.
	Survey() Survey
	// Holdings lists the services that have this installation's mark. It is not complete if part of the device cannot be read.
	Holdings() (holdings []Holding, complete bool)
	// Compare reports how the device's settings differ from a service's, without wanting it.
	Compare(*Service) ([]Change, *Refusal)

	// CleanUp does the deferred work that is due, such as clean-up and saving. It is called often.
	CleanUp(context.Context) error
	// MarkUnsaved says that an earlier run left changes that CleanUp should save.
	MarkUnsaved()
	// Close releases what the driver holds on the device, after saving if save is set.
	Close(ctx context.Context, save bool) error
}

// Resumer is a Driver whose device needs this process to keep it running.
type Resumer interface {
	Driver
	// Resume keeps the device serving what was last applied, before any service is known. It reports whether there was anything.
	Resume(context.Context) (resumed bool, err error)
}

// Facts describes a device.
type Facts struct {
	// Name is the name of its LoadBalancer object.
	Name       string
	Driver     v1alpha1.Driver
	Endpoint   string
	Version    string
	Partitions []string
	Groups     []string
	Role       v1alpha1.Role
	Unsaved    bool
	// Workers is how many calls of Apply are worth making at once. Zero means two.
	Workers int
	// Problems need a person, but stop only part of the work.
	Problems []string
}

// Survey is what a device holds beyond the wanted services. Both lists are sorted.
type Survey struct {
	Orphans   []v1alpha1.Orphan
	Unclaimed []string
}

// Report is the state of one service on one device.
type Report struct {
	// Service is the request that the report answers; nil if the driver knows none of that name.
	Service *Service
	// Pending are the changes still to make, and Made those that Apply made.
	Pending, Made []Change
	// Unproven are changes of monitors that wait until they are known not to take the service down.
	Unproven []Change
	// Err is a *Refusal if it concerns this service alone. Any other error concerns the device.
	Err error

	Placement *v1alpha1.Placement
	Addresses []string
	Total, Up int32
	// Disabled says that the listener turns new connections away.
	Disabled bool
	// Kept names what the listener has beyond its settings.
	Kept []string
	// Members lists those that are draining or not up.
	Members  []v1alpha1.MemberStatus
	Warnings []string
	// Unsettled says that members are being checked, and Draining that connections are
	// being counted. Another Apply reads them again.
	Unsettled, Draining bool
	// Split is set for a service that has one. Watching says that a monitor's next verdict may call for other weights.
	Split    *v1alpha1.SplitStatus
	Watching bool
	// Wake names services that were waiting for this one's name or address, and should be applied now.
	Wake []string
}

// Refusal is an error with a reason that is fit for a condition.
type Refusal struct {
	Reason  string
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a Refusal with a formatted message.
func Refuse(reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Fault is an error of a whole device whose cause is known, such as a refused login.
type Fault struct {
	Reason string
	Err    error
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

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
	// Trial says that the change only serves to prove a monitor, and is undone afterwards.
	Trial bool `json:"-"`
}

// Field is one value before and after a change.
type Field struct {
	Name   string `json:"name"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// RemovesMember reports whether the change takes a member out of its pool.
func (c Change) RemovesMember() bool { return c.Member && c.Action == Delete }

// Object is the kind and name of what changes.
func (c Change) Object() string { return c.Kind + " " + c.Name }

func (c Change) String() string {
	text := string(c.Action) + " " + c.Object()
	if c.Action != Update {
		return text
	}
	names := make([]string, len(c.Fields))
	for i, field := range c.Fields {
		names[i] = field.Name
	}
	return text + " (" + strings.Join(names, ", ") + ")"
}
