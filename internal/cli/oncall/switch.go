package oncall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Switch turns a service, or every port of an app, off or on.
func (c *Client) Switch(ctx context.Context, query string, state v1alpha1.SwitchState, reason string) error {
	services, err := c.servicesOf(ctx, query)
	if err != nil {
		return err
	}
	decision := &v1alpha1.Switch{State: state, Token: string(uuid.NewUUID()), Reason: reason, Since: new(metav1.Now())}
	var requests []request
	for _, svc := range services {
		if err := c.Store.Edit(ctx, svc, func() error { svc.Spec.Switch = decision.DeepCopy(); return nil }); err != nil {
			return err
		}
		c.Out.Line("%s: asked to be %s", svc.Name, strings.ToLower(string(state)))
		requests = append(requests, request{svc, func(report *v1alpha1.DeviceStatus, _ *service) answer {
			return switchAnswer(report, decision)
		}})
	}
	if decision.Disables() {
		c.Notes.Line("note: it takes no new connections until you run: pacer service enable %s", query)
	}
	return c.awaitAnswers(ctx, requests)
}

func switchAnswer(report *v1alpha1.DeviceStatus, decision *v1alpha1.Switch) answer {
	applied := report.Reason == v1alpha1.ReasonApplied
	switch {
	case report.Disabled && decision.Disables():
		return answer{done: "disabled; open connections stay"}
	case !report.Disabled && decision.Enables():
		return answer{done: fmt.Sprintf("enabled, with %d of %d members up", report.Up, report.Total)}
	case report.Reason == v1alpha1.ReasonProgressing:
		return answer{}
	case report.Placement == nil:
		return answer{done: "not on the device, and will start disabled"}
	case applied && len(report.Addresses) == 0:
		return answer{failed: "it has no listener of its own; use pacer member disable"}
	case applied:
		return answer{failed: strings.Join(slices.Concat([]string{"it is still disabled"}, report.Warnings), ": ")}
	}
	return answer{failed: report.Reason + ": " + report.Message}
}
