// Package plan works out what the operator would write to its devices, with their own drivers, and writes nothing.
package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const logoutTimeout = 10 * time.Second

// Input is everything besides the devices that the operator would act on.
type Input struct {
	// Apps have their hosts resolved. One with nil Tasks is a definition, whose members are unknown.
	Apps []*workload.App
	// Pods says whether Apps has all of Marathon's pods.
	Pods workload.PodSight
	// Framework is Marathon's framework id. Empty matches any Marathon.
	Framework string
	// guess is what the Marathon that was read would go by if it gave no id.
	guess string
	// NoMarathon says that the operator follows none, so it leaves every object as it is stored.
	NoMarathon bool
	// Stored is empty when no store was read.
	Stored          find.Estate
	Labels          labels.Options
	RequireApproval bool
	Polled          bool
	Threshold       holds.Threshold
	ReuseDelay      time.Duration
}

// Plan is what would change. It is the JSON form too.
type Plan struct {
	// Changes is true if any device differs from what is wanted.
	Changes bool `json:"changes"`
	// StoreRead says whether declared settings, drains and pauses were taken into account.
	StoreRead bool      `json:"storeRead"`
	Problems  []Problem `json:"problems,omitempty"`
	Devices   []Device  `json:"devices"`
	Notices   []Notice  `json:"notices,omitempty"`
}

// Device is the plan for one unit.
type Device struct {
	Name     string        `json:"name"`
	Endpoint string        `json:"endpoint"`
	Role     v1alpha1.Role `json:"role,omitempty"`
	Paused   bool          `json:"paused,omitempty"`
	// Errors say why the plan for this device is missing or incomplete.
	Errors   []string  `json:"errors,omitempty"`
	Services []Service `json:"services"`
	Problems []Problem `json:"problems,omitempty"`
	// Orphans have pacer's mark and no service, and the operator would not retire them.
	Orphans   []v1alpha1.Orphan `json:"orphans,omitempty"`
	Unclaimed []string          `json:"unclaimed,omitempty"`
}

// Service is one service that differs on one device.
type Service struct {
	Name    string            `json:"name"`
	App     string            `json:"app,omitempty"`
	Changes []balancer.Change `json:"changes"`
	// Corrections change what the monitors probe. A pool that is serving gets them only once a healthy member has passed.
	Corrections []balancer.Change `json:"corrections,omitempty"`
	Paused      bool              `json:"paused,omitempty"`
	// Held says that the removals among the changes would wait for pacer release.
	Held bool `json:"held,omitempty"`
	// Waiting says what must happen first. The changes that come after it may not be listed.
	Waiting string `json:"waiting,omitempty"`
}

// Problem is something that keeps one service from being what its labels or settings ask.
type Problem struct {
	Service string `json:"service"`
	App     string `json:"app,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Blocking says that a problem of the app keeps the service from being Ready.
	Blocking bool `json:"blocking,omitempty"`
}

// Make reads the devices and closes their drivers. The error names each device whose plan is
// missing or incomplete; the plan of the others is still good.
func Make(ctx context.Context, drivers []balancer.Driver, in *Input) (*Plan, error) {
	pools := readPools(ctx, drivers, in)
	failures := verify(ctx, drivers)
	w := want(in)
	w.tell(drivers)
	for _, driver := range drivers {
		w.noteOrphans(driver.Facts().Name, driver.Survey().Orphans)
	}
	w.retireOrphans()
	w.allocate(pools, drivers)
	w.tell(drivers)

	plan := &Plan{Problems: w.problems, Notices: w.notices(drivers)}
	var errs []error
	for i, driver := range drivers {
		device := w.device(driver, failures[i])
		for _, text := range device.Errors {
			errs = append(errs, fmt.Errorf("%s: %s", device.Endpoint, text))
		}
		plan.Changes = plan.Changes || len(device.Services) > 0
		plan.Devices = append(plan.Devices, device)
	}
	return plan, errors.Join(errs...)
}

// verify releases each token as soon as its device is read, even after an interrupt. Planning needs no more I/O.
func verify(ctx context.Context, drivers []balancer.Driver) []error {
	failures := make([]error, len(drivers))
	var reading sync.WaitGroup
	for i, driver := range drivers {
		reading.Go(func() {
			failures[i] = driver.Verify(ctx)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutTimeout)
			defer cancel()
			_ = driver.Close(ctx, false) // The token expires by itself, and the plan is sound without this.
		})
	}
	reading.Wait()
	return failures
}

func (w *wanted) tell(drivers []balancer.Driver) {
	for _, driver := range drivers {
		name := driver.Facts().Name
		lb := find.Device(w.Stored.Balancers, name)
		for _, obj := range w.objects {
			var had *v1alpha1.InheritedService
			if lb != nil {
				had = lb.Inherited(obj.Name)
			}
			driver.Want(balancer.Inheriting(obj, name, had))
		}
	}
}

func (w *wanted) device(driver balancer.Driver, failure error) Device {
	facts := driver.Facts()
	device := Device{Name: facts.Name, Endpoint: facts.Endpoint, Role: facts.Role, Errors: facts.Problems, Services: []Service{}}
	if lb := find.Device(w.Stored.Balancers, facts.Name); lb != nil {
		device.Paused = lb.Spec.Paused
	}
	if failure != nil {
		device.Errors = []string{failure.Error()}
		return device
	}
	held := w.held()
	listed := sharedChanges{}
	for _, name := range slices.Sorted(maps.Keys(w.objects)) {
		obj := w.objects[name]
		report := driver.Check(name)
		service := Service{Name: name, App: objects.GroupOf(obj), Paused: obj.Spec.Paused, Changes: []balancer.Change{}}
		for _, change := range report.Outstanding() {
			if change.Correction || slices.ContainsFunc(report.Unproven, change.SameObject) {
				service.Corrections = append(service.Corrections, change)
				continue
			}
			if !listed.add(&change) {
				continue
			}
			service.Held = service.Held || (held[name] && change.Action != balancer.Create)
			service.Changes = append(service.Changes, change)
		}
		switch refusal, _ := errors.AsType[*balancer.Refusal](report.Err); {
		case refusal == nil:
		case refusal.Reason == v1alpha1.ReasonProgressing:
			service.Waiting = refusal.Message
		default:
			device.note(obj, refusal.Reason, refusal.Message)
		}
		for _, change := range report.Service.Withheld(driver) {
			device.note(obj, v1alpha1.ReasonNewStore, "the store is new, so this waits for pacer accept: "+change)
		}
		for _, warning := range report.Warnings {
			device.note(obj, v1alpha1.ReasonDeviceWarning, warning)
		}
		if len(service.Changes) > 0 || len(service.Corrections) > 0 || service.Waiting != "" {
			device.Services = append(device.Services, service)
		}
	}
	survey := driver.Survey()
	device.Orphans, device.Unclaimed = survey.Orphans, survey.Unclaimed
	return device
}

// sharedChanges has the changes that are listed already. Each service plans the nodes, listeners and profiles that
// it shares, and the first to be applied makes them.
type sharedChanges map[string]bool

// add reports whether a change is worth listing. A later service adds its routes to the policy that the first creates.
func (s sharedChanges) add(change *balancer.Change) bool {
	id := change.String()
	again := s[id]
	s[id] = true
	if again && change.Kind == "policy" && change.Action == balancer.Create {
		change.Action = balancer.Update
	}
	isShared := change.Shared || (change.Kind == "node" && change.Action == balancer.Create)
	return !again || !isShared
}

func (d *Device) note(obj *v1alpha1.LoadBalancerService, reason, message string) {
	d.Problems = append(d.Problems, problemOf(obj, reason, message))
}

func problemOf(obj *v1alpha1.LoadBalancerService, reason, message string) Problem {
	return Problem{Service: obj.Name, App: objects.GroupOf(obj), Reason: reason, Message: message}
}

// ReadApps fills in the framework id, and the apps that are labelled or that the store names. Set Stored and Labels first.
// Apps from files count as those of the Marathon that the store's services came from, if that is one.
func (in *Input) ReadApps(ctx context.Context, source find.AppSource) (err error) {
	named, frameworks := map[string]bool{}, map[string]bool{}
	for i := range in.Stored.Services {
		spec := &in.Stored.Services[i].Spec
		named[objects.GroupOf(&in.Stored.Services[i])] = true
		if spec.Source != nil {
			named[spec.Source.Group] = true
		}
		if spec.Source != nil && spec.Generated != nil {
			in.Framework = spec.Source.Marathon
			frameworks[in.Framework] = true
		}
	}
	for i := range in.Stored.Balancers {
		for _, orphan := range in.Stored.Balancers[i].Status.Orphans {
			named[orphan.Group] = true
		}
	}
	if len(frameworks) > 1 {
		in.Framework = ""
	}
	if client := source.Marathon; client != nil {
		in.guess = marathon.GuessID(client.Endpoints())
		// The client names Marathon as it does for the operator: by its URLs, if it withholds its id.
		client.AdmitOnly(func(_ context.Context, id string) error {
			in.Framework = id
			return nil
		})
	}
	if in.Apps, in.Pods, err = source.List(ctx); err != nil {
		return err
	}
	in.Labels.AssignedPorts = in.Labels.HashedPorts.Assign(in.Apps)
	wanted := func(app *workload.App) bool { return labels.Labelled(app, in.Labels) || named[labels.Group(app)] }
	in.Apps, err = source.Choose(ctx, in.Apps, wanted)
	return err
}
