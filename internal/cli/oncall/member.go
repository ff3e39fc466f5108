package oncall

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// requester marks the drains that people asked for. Enable leaves those of rollouts and evacuations.
const requester = v1alpha1.RequestedByOperator

// target is one member of one service. It lacks an address while its task is left out, and a task if it is static.
type target struct {
	service *service
	address string
	task    string
}

func (t target) String() string {
	switch {
	case t.address == "":
		return "task " + t.task
	case t.task == "":
		return t.address
	}
	return t.address + " (task " + t.task + ")"
}

// selectedBy follows the drivers: a drain's task id wins over its address.
func (t target) selectedBy(drain v1alpha1.Drain) bool {
	if drain.TaskID != "" {
		return drain.TaskID == t.task
	}
	return canonical(drain.Member) == t.address
}

func (t target) dropOwnDrains() {
	t.service.Spec.Drain = slices.DeleteFunc(t.service.Spec.Drain, func(drain v1alpha1.Drain) bool {
		return drain.RequestedBy == requester && t.selectedBy(drain)
	})
}

// Disable takes a member, given as ADDRESS:PORT or a task id, out of a service or out of every port of an app.
func (c *Client) Disable(ctx context.Context, query, member string, mode v1alpha1.DrainMode, reason string) error {
	targets, err := c.targets(ctx, query, member)
	if err != nil {
		return err
	}
	token := string(uuid.NewUUID())
	for _, t := range targets {
		if err := c.drain(ctx, t, v1alpha1.Drain{Token: token, Mode: mode, Reason: reason}); err != nil {
			return err
		}
		c.Out.Line("%s: asked to disable %s", t.service.Name, t)
		serves := func(m balancer.Member) bool { return m.Drain == "" && m.Weight > 0 }
		if !slices.ContainsFunc(balancer.ServiceOf(t.service, "").Members, serves) {
			c.Notes.Styled(terminal.Yellow, "warning: %s has no other member to take its traffic", t.service.Name)
		}
	}
	return c.awaitMembers(ctx, targets, token)
}

// takeOver disables the members that people turned off on a device. That makes their state pacer's, for Enable to undo.
func (c *Client) takeOver(ctx context.Context, targets []target) error {
	byHand := slices.DeleteFunc(slices.Clone(targets), func(t target) bool { return !t.offByHand() })
	if len(byHand) == 0 {
		return nil
	}
	if c.Timeout <= 0 {
		return errors.New("the member was turned off on the device, and enabling it takes two steps; give a --timeout above 0")
	}
	token := string(uuid.NewUUID())
	for _, t := range byHand {
		if err := c.drain(ctx, t, v1alpha1.Drain{Token: token, Mode: v1alpha1.DrainOffline, Reason: "about to be enabled"}); err != nil {
			return err
		}
		c.Out.Line("%s: taking over %s, which was turned off on the device", t.service.Name, t)
	}
	return c.awaitMembers(ctx, byHand, token)
}

func (t target) offByHand() bool {
	return slices.ContainsFunc(t.service.Status.Devices, func(report v1alpha1.DeviceStatus) bool {
		return slices.ContainsFunc(report.Members, func(m v1alpha1.MemberStatus) bool { return m.ByHand && t.is(m.Member, m.TaskID) })
	})
}

// drain stores an operator's drain of the member in place of any earlier one.
func (c *Client) drain(ctx context.Context, t target, drain v1alpha1.Drain) error {
	drain.TaskID, drain.Member = t.task, t.address
	drain.RequestedBy = requester
	drain.Since = new(metav1.Now())
	return c.Store.Edit(ctx, t.service, func() error {
		t.dropOwnDrains()
		t.service.Spec.Drain = append(t.service.Spec.Drain, drain)
		return nil
	})
}

// Enable calls off what Disable asked for, or what a person did on a device.
func (c *Client) Enable(ctx context.Context, query, member string) error {
	targets, err := c.targets(ctx, query, member)
	if err != nil {
		return err
	}
	for _, t := range targets {
		if err := checkNotWithheld(t); err != nil {
			return err
		}
	}
	if err := c.takeOver(ctx, targets); err != nil {
		return err
	}
	var others []string
	for _, t := range targets {
		before := t.service.Generation
		if err := c.Store.Edit(ctx, t.service, func() error { t.dropOwnDrains(); return nil }); err != nil {
			return err
		}
		if t.service.Generation == before {
			c.Out.Line("%s: %s was not disabled by an operator", t.service.Name, t)
		} else {
			c.Out.Line("%s: asked to enable %s", t.service.Name, t)
		}
		for _, drain := range t.service.Spec.Drain {
			if t.selectedBy(drain) {
				others = append(others, fmt.Sprintf("in %s by %q", t.service.Name, drain.RequestedBy))
			}
		}
	}
	if len(others) > 0 {
		return fmt.Errorf("the member takes no traffic yet, as it is also drained %s", strings.Join(others, ", "))
	}
	return c.awaitMembers(ctx, targets, "")
}

func (c *Client) targets(ctx context.Context, query, member string) ([]target, error) {
	services, err := c.servicesOf(ctx, query)
	if err != nil {
		return nil, err
	}
	isAsked := func(t target) bool { return member != "" && (t.task == member || t.address == canonical(member)) }
	var found []target
	var known []string
	for _, svc := range services {
		all := candidates(svc)
		if i := slices.IndexFunc(all, isAsked); i >= 0 {
			found = append(found, all[i])
		}
		for _, t := range all {
			known = append(known, "\n  "+terminal.Escape(t.String()))
		}
	}
	if len(found) == 0 {
		known = slices.Compact(slices.Sorted(slices.Values(known)))
		return nil, fmt.Errorf("%q has no member or task %q; give ADDRESS:PORT or a task id. It has %s%s",
			query, member, terminal.Count(len(known), "member"), strings.Join(known[:min(len(known), 20)], ""))
	}
	return found, nil
}

// candidates lists the members first. A task that is left out may be flapping, and a drain may outlive its member.
func candidates(svc *service) []target {
	var all []target
	for _, m := range balancer.ServiceOf(svc, "").Members {
		all = append(all, target{svc, m.Address.String(), m.TaskID})
	}
	for _, drain := range svc.Spec.Drain {
		all = append(all, target{svc, canonical(drain.Member), drain.TaskID})
	}
	if source := svc.Status.Source; source != nil {
		for _, task := range source.LeftOut {
			all = append(all, target{service: svc, task: task.TaskID})
		}
	}
	return all
}

// canonical gives an ADDRESS:PORT its one spelling, and leaves other text as it is.
func canonical(member string) string {
	if at, err := netip.ParseAddrPort(member); err == nil {
		return at.String()
	}
	return member
}
