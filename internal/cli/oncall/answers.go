package oncall

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// answer is what one device has made of a request. With neither field set it has yet to answer.
type answer struct{ done, failed string }

// request is an edit of a service that the devices must answer.
type request struct {
	service *service
	// read takes the answer from a device's report on the edited generation, or on a later one.
	read func(report *v1alpha1.DeviceStatus, now *service) answer
}

func (r request) answerOf(now *service, lb *v1alpha1.LoadBalancer) answer {
	report := now.Status.Device(lb.Name)
	if report == nil || report.ObservedGeneration < r.service.Generation || report.Reason == v1alpha1.ReasonUnreachable {
		return answer{}
	}
	return r.read(report, now)
}

// awaitMembers prints each device's answer to the drain with this token, or with no token to the end of a drain.
func (c *Client) awaitMembers(ctx context.Context, targets []target, token string) error {
	var requests []request
	for _, t := range targets {
		requests = append(requests, request{t.service, func(report *v1alpha1.DeviceStatus, now *service) answer {
			return t.answerOf(now, report, token)
		}})
	}
	return c.awaitAnswers(ctx, requests)
}

func (c *Client) awaitAnswers(ctx context.Context, requests []request) error {
	var failures []error
	for _, r := range requests {
		answered := map[string]bool{}
		err := c.await(ctx, func() (string, error) {
			svc := &v1alpha1.LoadBalancerService{}
			if err := c.Store.Fetch(ctx, r.service.Name, svc); err != nil {
				return "", err
			}
			balancers, err := c.Store.Balancers(ctx)
			if err != nil {
				return "", err
			}
			devices := summary.Expected(svc, balancers)
			if len(devices) == 0 {
				c.Out.Line("%s is on no device", svc.Name)
			}
			var waiting []string
			for _, lb := range devices {
				if answered[lb.Name] {
					continue
				}
				a := r.answerOf(svc, lb)
				answered[lb.Name] = a != (answer{})
				switch {
				case a.done != "":
					c.Out.Line("%s on %s: %s", svc.Name, lb.Name, a.done)
				case a.failed != "":
					failures = append(failures, session.NotCarriedOut(svc.Name, lb.Name, a.failed))
				case lb.Covered(devices):
					answered[lb.Name] = true
					c.Out.Line("%s on %s: the unit is away, and will catch up when it returns", svc.Name, lb.Name)
				case !lb.Status.Reachable:
					waiting = append(waiting, lb.Name+", which cannot be reached")
				default:
					waiting = append(waiting, lb.Name)
				}
			}
			return strings.Join(waiting, " and "), nil
		})
		if err != nil {
			return errors.Join(append(failures, err)...)
		}
	}
	return errors.Join(failures...)
}

// answerOf reads a device's report in svc, which is a later state of t.service.
func (t target) answerOf(svc *service, report *v1alpha1.DeviceStatus, token string) answer {
	isTarget := func(m balancer.Member) bool { return t.is(m.Address.String(), m.TaskID) }
	if !slices.ContainsFunc(balancer.ServiceOf(svc, "").Members, isTarget) {
		return answer{done: "not a member now"}
	}
	status := v1alpha1.MemberStatus{State: v1alpha1.MemberUp}
	if i := slices.IndexFunc(report.Members, func(m v1alpha1.MemberStatus) bool { return t.is(m.Member, m.TaskID) }); i >= 0 {
		status = report.Members[i]
	}
	out := status.State == v1alpha1.MemberDisabled || status.State == v1alpha1.MemberOffline
	switch {
	case token == "" && status.ByHand:
		return answer{failed: "it is turned off on the device itself; enable it there"}
	case slices.Contains(status.DrainTokens, token):
		return answer{done: describe(status)}
	case token == "" && (report.Reason == v1alpha1.ReasonApplied || (!out && status.State != v1alpha1.MemberMissing)):
		return answer{done: describe(status)}
	case report.Reason == v1alpha1.ReasonApplied || report.Reason == v1alpha1.ReasonProgressing:
		return answer{}
	}
	return answer{failed: report.Reason + ": " + report.Message}
}

func (t target) is(address, task string) bool {
	return t.selectedBy(v1alpha1.Drain{TaskID: task, Member: address}) || (t.task == "" && address == t.address)
}

func describe(status v1alpha1.MemberStatus) string {
	switch status.State {
	case v1alpha1.MemberDisabled:
		return "disabled; open connections and sticky clients stay"
	case v1alpha1.MemberOffline:
		if status.Connections == nil {
			return "offline"
		}
		return "offline, with " + terminal.Count(*status.Connections, "open connection")
	case v1alpha1.MemberMissing:
		return "not on the device"
	}
	return "enabled, and " + strings.ToLower(string(status.State))
}
