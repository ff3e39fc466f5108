package evacuation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/clearing"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/sources/mesos"
)

// Schedule is where maintenance is read from.
type Schedule struct {
	Machines func(context.Context) ([]mesos.Machine, error)
	Interval time.Duration
	// Lead is how long before a window its tasks begin to move.
	Lead time.Duration
	// Report takes the outcome of each read. A machine that cannot be stored is a failure too, as nothing clears it.
	Report func(error)
}

// followSchedule keeps an Evacuation for each machine. Those are the last good knowledge, so a failed
// read changes nothing, even after a restart. With no Mesos it removes what an earlier run left.
func (s *shared) followSchedule(ctx context.Context) error {
	logger := log.FromContext(ctx).WithName("evacuation")
	interval := 10 * time.Second
	if s.Schedule != nil {
		interval = s.Schedule.Interval
	}
	_ = wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (done bool, _ error) {
		ctx, end := progress.Begin(ctx, "maintenance")
		defer end()
		var machines []mesos.Machine
		var err error
		if s.Schedule != nil {
			machines, err = s.Schedule.Machines(ctx)
		}
		if err == nil {
			if err = s.storeSchedule(log.IntoContext(ctx, logger), machines); err != nil {
				err = fmt.Errorf("store the maintenance schedule: %w", err)
			}
		}
		switch {
		case ctx.Err() != nil:
		case s.Schedule != nil:
			s.Schedule.Report(err)
		case err != nil:
			logger.Error(err, "Cannot call off the maintenance that an earlier run read")
		}
		return s.Schedule == nil && err == nil, nil
	})
	return nil
}

func (s *shared) storeSchedule(ctx context.Context, machines []mesos.Machine) error {
	var stored v1alpha1.EvacuationList
	if err := s.store.ListShared(ctx, &stored); err != nil {
		return err
	}
	var errs []error
	wanted := map[string]bool{}
	for _, machine := range machines {
		spec := s.specOf(machine)
		name := clearing.ObjectName("mesos." + spec.Host)
		if wanted[name] {
			name = clearing.ObjectName("mesos." + spec.Host + "/" + machine.IP)
		}
		wanted[name] = true
		if err := s.storeMachine(ctx, name, spec); err != nil {
			errs = append(errs, fmt.Errorf("machine %q: %w", spec.Host, err))
		}
	}
	for i := range stored.Items {
		if e := &stored.Items[i]; e.Spec.Mesos != nil && !wanted[e.Name] {
			log.FromContext(ctx).Info("A host is no longer under maintenance", "host", e.Spec.Host)
			errs = append(errs, client.IgnoreNotFound(s.store.Delete(ctx, e.DeepCopy())))
			s.store.Forget(e)
		}
	}
	return errors.Join(errs...)
}

func (s *shared) specOf(machine mesos.Machine) v1alpha1.EvacuationSpec {
	stamp := func(t time.Time) *metav1.Time {
		if t.IsZero() {
			return nil
		}
		return &metav1.Time{Time: t.Truncate(time.Second)} // As the store does.
	}
	spec := v1alpha1.EvacuationSpec{
		Host:  v1alpha1.CanonicalHost(cmp.Or(machine.Hostname, machine.IP)),
		Mesos: &v1alpha1.MesosMaintenance{IP: machine.IP, Start: stamp(machine.Start), End: stamp(machine.End), Down: machine.Down},
	}
	if !machine.Start.IsZero() && !machine.Down {
		spec.NotBefore = stamp(machine.Start.Add(-s.Schedule.Lead))
	}
	return spec
}

func (s *shared) storeMachine(ctx context.Context, name string, spec v1alpha1.EvacuationSpec) error {
	e := &v1alpha1.Evacuation{}
	switch err := s.store.Fetch(ctx, name, e); {
	case client.IgnoreNotFound(err) != nil:
		return err
	case err != nil:
		log.FromContext(ctx).Info("A host is scheduled for maintenance", "host", spec.Host, "start", spec.Mesos.Start)
		e = &v1alpha1.Evacuation{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}, Spec: spec}
		return client.IgnoreAlreadyExists(s.store.Create(ctx, e))
	case e.Spec.Mesos == nil:
		return fmt.Errorf("the Evacuation %s is someone else's; rename it", name)
	}
	return s.store.Edit(ctx, e, func() error {
		e.Spec.NotBefore, e.Spec.Mesos = spec.NotBefore, spec.Mesos
		return nil
	})
}
