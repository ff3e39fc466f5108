// Package shift moves a service's traffic between Marathon and Kubernetes. It only edits
// spec.kubernetes or spec.shift, and judges by the status that the running pacer writes.
package shift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	pollInterval = 200 * time.Millisecond
	undoTimeout  = 10 * time.Second
)

// ErrTimeout is wrapped by the error of a shift that is stored but was not confirmed in time.
var ErrTimeout = errors.New("timed out")

// Shifter acts on one installation.
type Shifter struct {
	Store *objects.Client
	Notes *terminal.Printer
	// Timeout bounds all the waiting of one Run.
	Timeout time.Duration

	deadline  time.Time
	balancers []v1alpha1.LoadBalancer
}

type service = v1alpha1.LoadBalancerService

// Run carries out a request on the services that query fits. The report is nil if nothing was changed for an error.
func (s *Shifter) Run(ctx context.Context, query string, req Request) (*Report, error) {
	s.deadline = time.Now().Add(s.Timeout)
	estate, err := find.Read(ctx, s.Store)
	if err != nil {
		return nil, err
	}
	s.balancers = estate.Balancers
	services, err := find.OneApp(estate.Services, query)
	if err == nil {
		services, err = s.choose(query, services, req)
	}
	if err == nil {
		err = s.change(ctx, services, req)
	}
	if err != nil {
		return nil, err
	}
	report := &Report{}
	for _, svc := range services {
		if svc.Spec.Shifted() {
			s.Notes.Line("note: the file of %s says %d%%; this shift holds until the file has another percent, as after pacer export",
				svc.Name, svc.Spec.Kubernetes.Percent)
		}
		if req.Wait {
			err = errors.Join(err, s.awaitSplit(ctx, svc))
		}
		report.Services = append(report.Services, describe(svc, s.balancers))
	}
	return report, err
}

// choose narrows an app's ports to those that the request can apply to.
func (s *Shifter) choose(query string, services []*service, req Request) ([]*service, error) {
	var names []string
	var attached []*service
	for _, svc := range services {
		if names = append(names, svc.Name); svc.Spec.Side() != nil {
			attached = append(attached, svc)
		}
		if svc.Spec.State == v1alpha1.StateAbsent && (req.Side != nil || req.Percent != nil) {
			return nil, fmt.Errorf("%s is being retired", svc.Name)
		}
	}
	switch {
	case req.Side != nil && len(services) > 1:
		return nil, fmt.Errorf("%q has %d services, and --service is for one; name it: %s", query, len(services), strings.Join(names, ", "))
	case req.Side != nil || req.Percent == nil:
		return services, nil
	case len(attached) == 0:
		return nil, fmt.Errorf("%q has no Kubernetes side yet; name one with --service NAMESPACE/NAME:PORT", query)
	}
	for _, svc := range services {
		if svc.Spec.Side() == nil {
			s.Notes.Line("note: %s has no Kubernetes side, so it stays on Marathon, and goes if the app does", svc.Name)
		}
	}
	return attached, nil
}

// change checks every service before it moves the traffic of any.
func (s *Shifter) change(ctx context.Context, services []*service, req Request) error {
	if req.Side != nil {
		return s.attach(ctx, services[0], req)
	}
	for _, svc := range services {
		if err := s.check(ctx, svc, req); err != nil {
			return err
		}
	}
	for _, svc := range services {
		if err := s.move(ctx, svc, req); err != nil {
			return err
		}
	}
	return nil
}

// attach names the Service before it gives it traffic, and takes that back if the traffic is refused.
func (s *Shifter) attach(ctx context.Context, svc *service, req Request) error {
	before, side := svc.Spec.Side().DeepCopy(), req.Side.DeepCopy()
	if before != nil && before.SetName() == side.SetName() {
		req.Side = nil
		return s.change(ctx, []*service{svc}, req)
	}
	lost := svc.LostSplit()
	switch {
	case req.Force && req.Percent != nil:
		side.Percent = *req.Percent
	case req.Force && before != nil:
		side.Percent = before.Percent
	case lost != nil: // Naming the Service again must move no traffic.
		side.Percent = lost.Percent
	case before != nil && before.Percent > 0:
		return fmt.Errorf("%s sends %d%% to %s, which another Service or target would get unchecked; shift to 0 first, or give --force",
			svc.Name, before.Percent, before.Reference())
	}
	if err := s.set(ctx, svc, side); err != nil || req.Force {
		return err
	}
	err := s.check(ctx, svc, req)
	if err == nil {
		return s.move(ctx, svc, req)
	}
	if lost != nil { // Taking it back would drain the pods that serve.
		return fmt.Errorf("%w; %s stays attached at %d%%", err, side.Reference(), side.Percent)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	if undoErr := s.set(ctx, svc, before); undoErr != nil {
		return errors.Join(err, fmt.Errorf("%s stays attached at 0%%: %w", side.Reference(), undoErr))
	}
	return err
}

// check refuses to move traffic to a side with nothing up. It gives new members time for their first probe.
func (s *Shifter) check(ctx context.Context, svc *service, req Request) error {
	side := svc.Spec.Side()
	if side == nil || req.Force {
		return nil
	}
	var why string
	var look func() (passing bool)
	switch {
	case req.Detach && side.Percent > 0:
		return fmt.Errorf("%s still sends %d%% to %s; shift to 0 first", svc.Name, side.Percent, side.Reference())
	case req.Detach || (req.Percent != nil && *req.Percent != side.Percent):
		toKubernetes := !req.Detach && *req.Percent > side.Percent
		look = func() (passing bool) {
			why, passing = objection(svc, s.balancers, toKubernetes)
			return passing
		}
	case req.Side != nil: // With no traffic at stake, a Service may be named before it exists.
		look = func() bool {
			read := svc.KubernetesStatus()
			if read != nil && read.Problem != nil && read.Problem.Blocking {
				why = read.Problem.Message
			}
			return read == nil
		}
	default:
		return nil
	}
	if _, err := s.poll(ctx, svc, look); err != nil || why == "" {
		return err
	}
	return fmt.Errorf("%s: no traffic was moved: %s", svc.Name, terminal.Escape(why))
}

func (s *Shifter) move(ctx context.Context, svc *service, req Request) error {
	side := svc.Spec.Side().DeepCopy()
	switch {
	case req.Detach:
		side = nil
	case req.Percent != nil && side != nil:
		side.Percent = *req.Percent
	}
	return s.set(ctx, svc, side)
}

// set fails if someone else has changed the side since svc was read, as the checks were made on that.
func (s *Shifter) set(ctx context.Context, svc *service, side *v1alpha1.KubernetesSide) error {
	read := svc.Spec.Side().DeepCopy()
	return s.Store.Edit(ctx, svc, func() error {
		if !read.Equal(svc.Spec.Side()) {
			return errOvertaken(svc)
		}
		svc.Spec.SetSide(side, sideIsFromFile(svc))
		svc.AskForShare()
		return nil
	})
}

func (s *Shifter) awaitSplit(ctx context.Context, svc *service) error {
	var now Service
	stuck := func(d Device) bool { return d.stuck }
	late, err := s.poll(ctx, svc, func() bool {
		now = describe(svc, s.balancers)
		return !now.Settled && !slices.ContainsFunc(now.Devices, stuck)
	})
	switch {
	case err != nil || now.Settled:
		return err
	case late:
		return fmt.Errorf("%w after %s waiting for the split of %s; the request is stored, and still stands", ErrTimeout, s.Timeout, svc.Name)
	}
	d := now.Devices[slices.IndexFunc(now.Devices, stuck)]
	return fmt.Errorf("%s on %s: the request is stored, but not carried out: %s", svc.Name, d.Name, terminal.Escape(d.Note))
}

// poll reads svc and the devices afresh for as long as again says so, or until the deadline.
func (s *Shifter) poll(ctx context.Context, svc *service, again func() bool) (late bool, err error) {
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var fresh service
		if err := s.Store.Fetch(ctx, svc.Name, &fresh); err != nil {
			return false, err
		}
		balancers, err := s.Store.Balancers(ctx)
		if err != nil {
			return false, err
		}
		if !fresh.Spec.Side().Equal(svc.Spec.Side()) {
			return false, errOvertaken(svc)
		}
		*svc, s.balancers = fresh, balancers
		waiting := again()
		late = waiting && time.Now().After(s.deadline)
		return !waiting || late, nil
	})
	return late, err
}

func errOvertaken(svc *service) error {
	return fmt.Errorf("someone else has just changed the Kubernetes side of %s; look again", svc.Name)
}
