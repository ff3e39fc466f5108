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

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/evacuation"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const pollInterval = 250 * time.Millisecond

// ErrTimeout is wrapped by the error of a wait that ran out.
var ErrTimeout = errors.New("timed out")

var hostForm = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]{0,252}$`)

// ParseHost returns a host name or IP address in canonical form.
func ParseHost(text string) (string, error) {
	host := v1alpha1.CanonicalHost(text)
	if _, err := netip.ParseAddr(host); (err != nil || strings.Contains(host, "%")) && !hostForm.MatchString(host) {
		return "", fmt.Errorf("%.80q is not a host name or an IP address; give it as Marathon shows it, with no port", text)
	}
	return host, nil
}

// Desk acts on one installation.
type Desk struct {
	Store *objects.Client
	// Reconnect finds the store again, which may have moved when pacer restarted.
	Reconnect func() (*objects.Client, error)
	// Notes gets each change while a command waits.
	Notes *terminal.Printer
	// Wait goes on until the work is done, and not only until pacer has seen the request.
	Wait bool
	// Timeout bounds the wait. Zero does not wait.
	Timeout time.Duration
}

// Drain asks for a host to be cleared. Asking again changes the spec, so that an old Clear, which a
// pacer that has stopped may have left, is never taken for the answer.
func (d *Desk) Drain(ctx context.Context, host, reason string) (*Report, error) {
	balancers, err := d.Store.Balancers(ctx)
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	known, err := d.evacuationsOf(ctx, host)
	if err != nil {
		return nil, err
	}
	if len(balancers) == 0 {
		return nil, fmt.Errorf("the namespace %s has no LoadBalancer, so pacer has not run there; check --namespace", d.Store.Namespace)
	}
	now := new(metav1.NowMicro())
	if i := slices.IndexFunc(known, byHand); i >= 0 {
		e := &known[i]
		err = d.Store.Edit(ctx, e, func() error {
			e.Spec.NotBefore, e.Spec.RequestedAt, e.Spec.Reason = nil, now, cmp.Or(reason, e.Spec.Reason)
			return nil
		})
	} else {
		err = d.Store.Create(ctx, &v1alpha1.Evacuation{
			ObjectMeta: metav1.ObjectMeta{Namespace: d.Store.Namespace, Name: evacuation.ObjectName(host)},
			Spec:       v1alpha1.EvacuationSpec{Host: host, RequestedAt: now, Reason: reason},
		})
	}
	if client.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("ask for the drain of %s: %w", host, err)
	}
	report, err := d.Status(ctx, host)
	if err == nil && report.State == NotDraining {
		err = fmt.Errorf("the drain of %s was called off, or its name %s is that of another host's Evacuation", host, evacuation.ObjectName(host))
	}
	return report, err
}

func byHand(e v1alpha1.Evacuation) bool { return e.Spec.Mesos == nil }

// Status reports on a host. After a timeout it returns the last report too.
func (d *Desk) Status(ctx context.Context, host string) (report *Report, err error) {
	err = d.await(ctx, func() ([]string, error) {
		known, err := d.evacuationsOf(ctx, host)
		if err != nil {
			return nil, err
		}
		switch report = reportOn(host, known, time.Now()); {
		case report.State == Pending:
			return []string{"pacer has not looked at " + host + " yet"}, nil
		case d.Wait && !report.Clear && report.State != NotDraining && report.State != v1alpha1.ReasonUnknownHost:
			return report.progress(), nil
		}
		return nil, nil
	})
	return report, err
}

// All reports on every host that has an Evacuation.
func (d *Desk) All(ctx context.Context) ([]*Report, error) {
	all, err := d.evacuationsOf(ctx, "")
	return Reports(all, time.Now()), err
}

// Undrain calls off the drains of a host that people asked for. One from Mesos stays, and shows in the report.
func (d *Desk) Undrain(ctx context.Context, host string) (*Report, error) {
	known, err := d.evacuationsOf(ctx, host)
	if err != nil {
		return nil, err
	}
	var apps []v1alpha1.AppAtRisk
	for i := range known {
		if e := &known[i]; byHand(*e) {
			if err := d.Store.Delete(ctx, e); client.IgnoreNotFound(err) != nil {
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
	if !d.Wait || report.due {
		return report, nil
	}
	return report, d.await(ctx, func() ([]string, error) { return d.unsettled(ctx, apps) })
}

// unsettled names the apps that are not yet back at their own size.
func (d *Desk) unsettled(ctx context.Context, apps []v1alpha1.AppAtRisk) (lines []string, err error) {
	var relocations v1alpha1.RelocationList
	if err := d.Store.List(ctx, &relocations, client.InNamespace(d.Store.Namespace)); err != nil {
		return nil, fmt.Errorf("list Relocations: %w", err)
	}
	for _, r := range relocations.Items {
		if slices.ContainsFunc(apps, func(app v1alpha1.AppAtRisk) bool { return app.App == r.Spec.App }) {
			lines = append(lines, r.Spec.App+": "+r.Status.Message)
		}
	}
	rollouts, err := find.Rollouts(ctx, d.Store)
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
func (d *Desk) evacuationsOf(ctx context.Context, host string) ([]v1alpha1.Evacuation, error) {
	var list v1alpha1.EvacuationList
	switch err := d.Store.List(ctx, &list, client.InNamespace(d.Store.Namespace)); {
	case meta.IsNoMatchError(err):
		return nil, errors.New("this cluster does not have the kind Evacuation; check --context, or install it with `pacer crds | kubectl apply --server-side -f -`")
	case err != nil:
		return nil, fmt.Errorf("list Evacuations: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(e v1alpha1.Evacuation) bool { return host != "" && !slices.Contains(e.Names(), host) }), nil
}

// await calls look until it has nothing more to wait for, and notes the lines that are new. Once it
// has had an answer, it sits out a store that is away, as the embedded one is while pacer restarts.
func (d *Desk) await(ctx context.Context, look func() (lines []string, err error)) error {
	deadline, answered := time.Now().Add(d.Timeout), false
	var shown []string
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		lines, err := look()
		switch {
		case err != nil && (!answered || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)):
			return false, err
		case err != nil:
			lines = []string{"waiting for the store, which does not answer"}
			if store, err := d.Reconnect(); err == nil {
				d.Store = store
			}
		case len(lines) == 0 || d.Timeout <= 0:
			return true, nil
		}
		if answered = true; time.Now().After(deadline) {
			return false, fmt.Errorf("%w after %s: %s", ErrTimeout, d.Timeout, terminal.Escape(lines[0]))
		}
		for _, line := range lines {
			if d.Wait && !slices.Contains(shown, line) {
				d.Notes.Line("%s", line)
			}
		}
		shown = lines
		return false, nil
	})
}
