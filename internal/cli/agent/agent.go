// Package agent drains and undrains Mesos agents through a running pacer, and reports on them.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/core/clearing"
)

var hostForm = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]{0,252}$`)

// ParseHost returns a host name or IP address in canonical form.
func ParseHost(text string) (string, error) {
	host := v1alpha1.CanonicalHost(text)
	if _, err := netip.ParseAddr(host); (err != nil || strings.Contains(host, "%")) && !hostForm.MatchString(host) {
		return "", fmt.Errorf("%.80q is not a host name or an IP address; give it as Marathon shows it, with no port", text)
	}
	return host, nil
}

// Client acts on the Evacuations of one installation.
type Client struct{ *session.Session }

// Drain asks for a host to be cleared. Asking again changes the spec, so that an old Clear, which a
// pacer that has stopped may have left, is never taken for the answer.
func (c *Client) Drain(ctx context.Context, host, reason string) (*Report, error) {
	known, err := c.evacuationsOf(ctx, host)
	if err != nil {
		return nil, err
	}
	if _, err := c.Devices(ctx); err != nil {
		return nil, err
	}
	now := new(metav1.NowMicro())
	if i := slices.IndexFunc(known, byHand); i >= 0 {
		e := &known[i]
		err = c.Store.Edit(ctx, e, func() error {
			e.Spec.NotBefore = nil
			e.Spec.RequestedAt = now
			e.Spec.Reason = cmp.Or(reason, e.Spec.Reason)
			return nil
		})
	} else {
		err = c.Store.Create(ctx, &v1alpha1.Evacuation{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.Store.Namespace, Name: clearing.ObjectName(host)},
			Spec:       v1alpha1.EvacuationSpec{Host: host, RequestedAt: now, Reason: reason},
		})
	}
	if client.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("ask for the drain of %s: %w", host, err)
	}
	report, err := c.Status(ctx, host)
	if err == nil && report.State == NotDraining {
		err = fmt.Errorf("the drain of %s was called off, or its name %s is that of another host's Evacuation",
			host, clearing.ObjectName(host))
	}
	return report, err
}

func byHand(e v1alpha1.Evacuation) bool { return e.Spec.Mesos == nil }

// Status reports on a host. After a timeout it returns the last report too.
func (c *Client) Status(ctx context.Context, host string) (report *Report, err error) {
	err = c.await(ctx, func() ([]string, error) {
		known, err := c.evacuationsOf(ctx, host)
		if err != nil && report == nil { // Only a store that has answered is waited for.
			return nil, session.Fail("%w", err)
		} else if err != nil {
			return nil, err
		}
		report = reportOn(host, known, time.Now())
		switch {
		case report.State == Pending:
			return []string{"pacer has not looked at " + host + " yet"}, nil
		case c.Wait && !report.Clear && report.State != NotDraining && report.State != v1alpha1.ReasonUnknownHost:
			return report.progress(), nil
		}
		return nil, nil
	})
	return report, err
}

// Reports reports on a host or, with none, on every host that has an Evacuation.
func (c *Client) Reports(ctx context.Context, host string) ([]*Report, error) {
	if host != "" {
		report, err := c.Status(ctx, host)
		return []*Report{report}, err
	}
	all, err := c.evacuationsOf(ctx, "")
	return Reports(all, time.Now()), err
}

// Undrain calls off the drains of a host that people asked for. One from Mesos stays, and shows in the report.
func (c *Client) Undrain(ctx context.Context, host string) (*Report, error) {
	known, err := c.evacuationsOf(ctx, host)
	if err != nil {
		return nil, err
	}
	var apps []v1alpha1.AppAtRisk
	for i := range known {
		if e := &known[i]; byHand(*e) {
			if err := c.Store.Delete(ctx, e); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("call off the drain of %s: %w", host, err)
			}
			apps = append(apps, e.Status.Apps...)
		}
	}
	before := len(known)
	known = slices.DeleteFunc(known, byHand)
	report := reportOn(host, known, time.Now())
	if len(known) == 0 && before > 0 {
		report.Message = "the drain is called off"
	}
	if !c.Wait || report.due {
		return report, nil
	}
	return report, c.await(ctx, func() ([]string, error) { return c.appsStillMoving(ctx, apps) })
}

// appsStillMoving names the apps that are not yet back at their own size.
func (c *Client) appsStillMoving(ctx context.Context, apps []v1alpha1.AppAtRisk) (lines []string, err error) {
	var relocations v1alpha1.RelocationList
	if err := c.Store.List(ctx, &relocations, client.InNamespace(c.Store.Namespace)); err != nil {
		return nil, fmt.Errorf("list Relocations: %w", err)
	}
	for _, r := range relocations.Items {
		if slices.ContainsFunc(apps, func(app v1alpha1.AppAtRisk) bool { return app.App == r.Spec.App }) {
			lines = append(lines, r.Spec.App+": "+r.Status.Message)
		}
	}
	rollouts, err := find.Rollouts(ctx, c.Store)
	for _, ro := range rollouts {
		busy := meta.FindStatusCondition(ro.Status.Conditions, v1alpha1.ConditionReady)
		if busy != nil && (ro.Status.Phase == v1alpha1.PhaseProgressing || ro.Status.AtRisk > 0) &&
			slices.ContainsFunc(apps, func(app v1alpha1.AppAtRisk) bool { return app.Rollout == ro.Name }) {
			lines = append(lines, ro.Status.App+": "+busy.Message)
		}
	}
	return lines, err
}

// evacuationsOf returns those that know the host by any name, or all of them for no host.
func (c *Client) evacuationsOf(ctx context.Context, host string) ([]v1alpha1.Evacuation, error) {
	var list v1alpha1.EvacuationList
	switch err := c.Store.List(ctx, &list, client.InNamespace(c.Store.Namespace)); {
	case meta.IsNoMatchError(err):
		return nil, errors.New("this cluster does not have the kind Evacuation; check --context, " +
			"or install it with `pacer crds | kubectl apply --server-side -f -`")
	case err != nil:
		return nil, fmt.Errorf("list Evacuations: %w", err)
	}
	isOther := func(e v1alpha1.Evacuation) bool { return host != "" && !slices.Contains(e.Names(), host) }
	return slices.DeleteFunc(list.Items, isOther), nil
}

// await calls look until it has no more lines to wait for, and notes those that are new.
func (c *Client) await(ctx context.Context, look func() (lines []string, err error)) error {
	var shown []string
	pending, err := c.Await(ctx, func() (string, error) {
		lines, err := look()
		if err != nil || len(lines) == 0 {
			return "", err
		}
		for _, line := range lines {
			if c.Wait && !slices.Contains(shown, line) {
				c.Notes.Line("%s", line)
			}
		}
		shown = lines
		return lines[0], nil
	})
	if errors.Is(err, session.ErrTimeout) {
		return fmt.Errorf("%w after %s: %s", err, c.Timeout, pending)
	}
	return err
}
