// Package shift moves a service's traffic between Marathon and Kubernetes. It only edits
// spec.kubernetes or spec.shift, and judges by the status that the running pacer writes.
package shift

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const undoTimeout = 10 * time.Second

// Client acts on one installation.
type Client struct {
	*session.Session

	balancers []v1alpha1.LoadBalancer
}

type service = v1alpha1.LoadBalancerService

// Run carries out a request on the services that query fits. The report is nil if nothing was changed for an error.
func (c *Client) Run(ctx context.Context, query string, req Request) (*Report, error) {
	estate, err := find.Read(ctx, c.Store)
	if err != nil {
		return nil, err
	}
	c.balancers = estate.Balancers
	services, err := find.OneApp(estate.Services, query)
	if err == nil {
		services, err = c.choose(query, services, req)
	}
	if err == nil {
		err = c.change(ctx, services, req)
	}
	if err != nil {
		return nil, err
	}
	report := &Report{}
	for _, svc := range services {
		if svc.Spec.Shifted() {
			c.Notes.Line("note: the file of %s says %d%%; this shift holds until the file has another percent, as after pacer export",
				svc.Name, svc.Spec.Kubernetes.Percent)
		}
		if c.Wait {
			err = errors.Join(err, c.awaitSplit(ctx, svc))
		}
		report.Services = append(report.Services, describe(svc, c.balancers))
	}
	return report, err
}

// choose narrows an app's ports to those that the request can apply to.
func (c *Client) choose(query string, services []*service, req Request) ([]*service, error) {
	var names []string
	var attached []*service
	for _, svc := range services {
		names = append(names, svc.Name)
		if svc.Spec.Side() != nil {
			attached = append(attached, svc)
		}
		if svc.Spec.State == v1alpha1.StateAbsent && (req.Side != nil || req.Percent != nil) {
			return nil, fmt.Errorf("%s is being retired", svc.Name)
		}
	}
	switch {
	case req.Side != nil && len(services) > 1:
		return nil, fmt.Errorf("%q has %d services, and --service is for one; name it: %s",
			query, len(services), strings.Join(names, ", "))
	case req.Side != nil || req.Percent == nil:
		return services, nil
	case len(attached) == 0:
		return nil, fmt.Errorf("%q has no Kubernetes side yet; name one with --service NAMESPACE/NAME:PORT", query)
	}
	for _, svc := range services {
		if svc.Spec.Side() == nil {
			c.Notes.Line("note: %s has no Kubernetes side, so it stays on Marathon, and goes if the app does", svc.Name)
		}
	}
	return attached, nil
}

// change checks every service before it moves the traffic of any.
func (c *Client) change(ctx context.Context, services []*service, req Request) error {
	if req.Side != nil {
		return c.attach(ctx, services[0], req)
	}
	for _, svc := range services {
		if err := c.check(ctx, svc, req); err != nil {
			return err
		}
	}
	for _, svc := range services {
		if err := c.move(ctx, svc, req); err != nil {
			return err
		}
	}
	return nil
}

// attach names the Service before it gives it traffic, and takes that back if the traffic is refused.
func (c *Client) attach(ctx context.Context, svc *service, req Request) error {
	before, side := svc.Spec.Side().DeepCopy(), req.Side.DeepCopy()
	if before != nil && before.SetName() == side.SetName() {
		req.Side = nil
		return c.change(ctx, []*service{svc}, req)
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
	if err := c.set(ctx, svc, side); err != nil || req.Force {
		return err
	}
	err := c.check(ctx, svc, req)
	if err == nil {
		return c.move(ctx, svc, req)
	}
	if lost != nil { // Taking it back would drain the pods that serve.
		return fmt.Errorf("%w; %s stays attached at %d%%", err, side.Reference(), side.Percent)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	if undoErr := c.set(ctx, svc, before); undoErr != nil {
		return errors.Join(err, fmt.Errorf("%s stays attached at 0%%: %w", side.Reference(), undoErr))
	}
	return err
}

// check refuses to move traffic to a side with nothing up. It gives new members time for their first probe.
func (c *Client) check(ctx context.Context, svc *service, req Request) error {
	side := svc.Spec.Side()
	if side == nil || req.Force {
		return nil
	}
	var why string
	var again func() bool
	switch {
	case req.Detach && side.Percent > 0:
		return fmt.Errorf("%s still sends %d%% to %s; shift to 0 first", svc.Name, side.Percent, side.Reference())
	case req.Detach || (req.Percent != nil && *req.Percent != side.Percent):
		toKubernetes := !req.Detach && *req.Percent > side.Percent
		again = func() (mayPass bool) {
			why, mayPass = objection(svc, c.balancers, toKubernetes)
			return mayPass
		}
	case req.Side != nil: // With no traffic at stake, a Service may be named before it exists.
		again = func() bool {
			read := svc.KubernetesStatus()
			if read != nil && read.Problem != nil && read.Problem.Blocking {
				why = read.Problem.Message
			}
			return read == nil
		}
	default:
		return nil
	}
	var readErr error
	_, err := c.Await(ctx, func() (string, error) {
		readErr = c.reread(ctx, svc)
		if readErr != nil || !again() {
			return "", readErr
		}
		return "the check", nil
	})
	if errors.Is(err, session.ErrTimeout) {
		err = readErr // The last objection stands, but a store that did not answer has vouched for nothing.
	}
	if err != nil || why == "" {
		return err
	}
	return fmt.Errorf("%s: no traffic was moved: %s", svc.Name, terminal.Escape(why))
}

func (c *Client) move(ctx context.Context, svc *service, req Request) error {
	side := svc.Spec.Side().DeepCopy()
	switch {
	case req.Detach:
		side = nil
	case req.Percent != nil && side != nil:
		side.Percent = *req.Percent
	}
	return c.set(ctx, svc, side)
}

// set fails if someone else has changed the side since svc was read, as the checks were made on that.
func (c *Client) set(ctx context.Context, svc *service, side *v1alpha1.KubernetesSide) error {
	read := svc.Spec.Side().DeepCopy()
	return c.Store.Edit(ctx, svc, func() error {
		if !read.Equal(svc.Spec.Side()) {
			return errOvertaken(svc)
		}
		svc.Spec.SetSide(side, sideIsFromFile(svc))
		svc.AskForShare()
		return nil
	})
}

func (c *Client) awaitSplit(ctx context.Context, svc *service) error {
	return c.Confirm(ctx, func() (string, error) {
		if err := c.reread(ctx, svc); err != nil {
			return "", err
		}
		now := describe(svc, c.balancers)
		if now.Settled {
			return "", nil
		}
		for _, d := range now.Devices {
			if d.stuck {
				return "", session.NotCarriedOut(svc.Name, d.Name, d.Note)
			}
		}
		return "the split of " + svc.Name, nil
	})
}

// reread brings svc and the devices up to date.
func (c *Client) reread(ctx context.Context, svc *service) error {
	var fresh service
	if err := c.Store.Fetch(ctx, svc.Name, &fresh); err != nil {
		return err
	}
	if !fresh.Spec.Side().Equal(svc.Spec.Side()) {
		return errOvertaken(svc)
	}
	balancers, err := c.Store.Balancers(ctx)
	if err == nil {
		*svc, c.balancers = fresh, balancers
	}
	return err
}

func errOvertaken(svc *service) error {
	return session.Fail("someone else has just changed the Kubernetes side of %s; look again", svc.Name)
}

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// sideIsFromFile reports whether spec.kubernetes was applied from a file, which may be applied again.
// kubectl, Flux, Argo CD and Helm each leave one of these two records.
func sideIsFromFile(svc *service) bool {
	if hasField([]byte(svc.Annotations[lastApplied]), "spec", "kubernetes") {
		return true
	}
	return slices.ContainsFunc(svc.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		applies := entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == "helm"
		return applies && entry.FieldsV1 != nil && hasField(entry.FieldsV1.GetRawBytes(), "f:spec", "f:kubernetes")
	})
}

func hasField(document []byte, spec, field string) bool {
	var object, fields map[string]json.RawMessage
	return json.Unmarshal(document, &object) == nil && json.Unmarshal(object[spec], &fields) == nil && fields[field] != nil
}
