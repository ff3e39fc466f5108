package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// calm stops the faults, and checks that pacer brings the device to what render prints and then leaves it alone.
func (r *run) calm(ctx context.Context) error {
	if err := errors.Join(r.stopFaults(), r.repairLabels(), r.healOneTaskEach()); err != nil {
		return err
	}
	if err := r.acceptNewStore(ctx); err != nil {
		return err
	}
	result, err := harness.Exec(nil, append([]string{"render", "--from", r.Marathon.URL(), "--partition", harness.Partition, "-o", "bigip", "--strict"}, r.scope...)...)
	if err != nil {
		return err
	}
	var doc bigip.Document
	if err := json.Unmarshal([]byte(result.Stdout), &doc); err != nil || result.Code != 0 {
		return errors.Join(fmt.Errorf("pacer render: %s", result), err)
	}
	want := r.rendered(doc)
	settled := func() error {
		if !r.Pacer.Running() {
			return harness.Final(errors.New("pacer ended by itself"))
		}
		return errors.Join(differences(want, r.configured()), r.routesSettled(), r.objectsSettled(ctx))
	}
	// The status trails the device, so only the second wait is sure to cover the last save.
	for range 2 {
		if err := harness.Poll(ctx, "the device to equal pacer render", settled); err != nil {
			return err
		}
		if err := r.Pacer.WaitVerifies(1); err != nil {
			return err
		}
	}
	r.log("settled")
	before := len(r.BigIP.Writes())
	if err := r.Pacer.WaitVerifies(1); err != nil {
		return err
	}
	if writes := r.BigIP.Writes()[before:]; len(writes) > 0 {
		return fmt.Errorf("pacer wrote to a device that was already right: %v", writes)
	}
	return differences(want, r.configured())
}

// healOneTaskEach lets pacer prove a changed monitor, which it takes up only once a healthy task has passed it.
func (r *run) healOneTaskEach() (err error) {
	for id, a := range r.apps {
		if tasks := r.Marathon.Tasks(id); len(tasks) > 0 && a.healthPath != "" {
			err = errors.Join(err, r.Marathon.SetHealth(tasks[0].ID, marathonsim.Healthy))
		}
	}
	return err
}

func (r *run) objectsSettled(ctx context.Context) error {
	balancers, err := r.Pacer.Balancers()
	if err != nil || len(balancers) != 1 {
		return errors.Join(fmt.Errorf("there are %d LoadBalancers", len(balancers)), err)
	}
	lb := &balancers[0]
	if err := r.nothingHeld(ctx, lb); err != nil {
		return err
	}
	services, err := r.Pacer.Services()
	for _, svc := range services {
		if svc.Status.Ready != metav1.ConditionTrue || svc.Status.ObservedGeneration != svc.Generation {
			err = errors.Join(err, fmt.Errorf("%s is not ready: %s %+v", svc.Name, svc.Status.Reason, svc.Status.Devices))
		}
	}
	if lb.Status.Unsaved || len(lb.Status.Orphans) > 0 {
		err = errors.Join(err, fmt.Errorf("unsaved: %t, orphans: %v", lb.Status.Unsaved, lb.Status.Orphans))
	}
	return err
}
