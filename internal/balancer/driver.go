package balancer

import (
	"context"
	"fmt"
	"slices"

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

// Alarmer is a Driver that watches its device, and so knows of a failure before any call meets it.
type Alarmer interface {
	Driver
	// Alarms gives the reason each time the device is found unusable. Probe tells when that is over.
	Alarms() <-chan error
}

// Vetter is a Driver that can judge settings without applying them.
type Vetter interface {
	// Vet returns a *Refusal if the device would not take the service's settings, and any other error if it
	// cannot tell. It writes nothing. The services of one group change together, so none is in another's way.
	Vet(context.Context, *Service) error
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
	// OrderByWeight is as in the status of a LoadBalancer.
	OrderByWeight bool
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
	// Sample answers the service's request for one, if the device has such counts. Each Apply reads them again.
	Sample *v1alpha1.SampleStatus
	// Batched says that the service waits for others, so that one write serves them all. Whichever makes it wakes the rest.
	Batched bool
	// Yielded says that the service gave up its Turn with work left. Blocked says that it waits for another's request, which hangs.
	Yielded, Blocked bool
	// Wake names services that were waiting for this one's name, address or write, and should be applied now.
	Wake []string
}

// Warn adds a warning. It leaves alone a list that the report shares.
func (r *Report) Warn(format string, args ...any) {
	r.Warnings = append(slices.Clip(r.Warnings), fmt.Sprintf(format, args...))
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
