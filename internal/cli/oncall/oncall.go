// Package oncall is what the person on call does to a running pacer. Each action edits a spec,
// so that it survives a restart, and then waits for the status that answers it.
package oncall

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const pollInterval = 200 * time.Millisecond

// ErrTimeout is wrapped by the error of a request that is stored but was not confirmed in time.
var ErrTimeout = errors.New("timed out")

// Desk acts on one installation.
type Desk struct {
	Store *objects.Client
	// Out gets what happened, and Notes what else is worth knowing.
	Out, Notes *terminal.Printer
	// Timeout bounds all the waiting of one Desk. Zero does not wait.
	Timeout time.Duration

	deadline time.Time
}

// await calls look until it names nothing more to wait for.
func (d *Desk) await(ctx context.Context, look func() (waitingFor string, err error)) error {
	if d.Timeout <= 0 {
		return nil
	}
	if d.deadline.IsZero() {
		d.deadline = time.Now().Add(d.Timeout)
	}
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		waitingFor, err := look()
		if err == nil && waitingFor != "" && time.Now().After(d.deadline) {
			err = fmt.Errorf("%w after %s waiting for %s; the request is stored, and still stands", ErrTimeout, d.Timeout, terminal.Escape(waitingFor))
		}
		return waitingFor == "", err
	})
}

// service reads a service and the devices afresh.
func (d *Desk) service(ctx context.Context, name string) (*v1alpha1.LoadBalancerService, []v1alpha1.LoadBalancer, error) {
	svc := &v1alpha1.LoadBalancerService{}
	if err := d.Store.Get(ctx, client.ObjectKey{Namespace: d.Store.Namespace, Name: name}, svc); err != nil {
		return nil, nil, err
	}
	balancers, err := d.Store.Balancers(ctx)
	return svc, balancers, err
}

func (d *Desk) errNoDevice() error {
	return fmt.Errorf("the namespace %s has no LoadBalancer, so pacer has not run there; check --namespace", d.Store.Namespace)
}
