package oncall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/summary"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// answer is what one device has made of a request. With neither field set it has yet to answer.
type answer struct{ done, failed string }

// request is an edit of a service that the devices must answer.
type request struct {
	service *v1alpha1.LoadBalancerService
	// read takes the answer from a device's report on the edited generation, or on a later one.
	read func(report *v1alpha1.DeviceStatus, now *v1alpha1.LoadBalancerService) answer
}

func (r request) answerOf(now *v1alpha1.LoadBalancerService, lb *v1alpha1.LoadBalancer) answer {
	report := now.Status.Device(lb.Name)
	if report == nil || report.ObservedGeneration < r.service.Generation || report.Reason == v1alpha1.ReasonUnreachable {
		return answer{}
	}
	return r.read(report, now)
}

// awaitDevices prints each device's answer to the drain with this token, or with no token to the end of a drain.
func (d *Desk) awaitDevices(ctx context.Context, targets []target, token string) error {
	var requests []request
	for _, t := range targets {
		requests = append(requests, request{t.service, func(report *v1alpha1.DeviceStatus, now *v1alpha1.LoadBalancerService) answer {
			return t.answerOf(now, report, token)
		}})
	}
	return d.awaitAnswers(ctx, requests)
}

func (d *Desk) awaitAnswers(ctx context.Context, requests []request) error {
	var failures []error
	for _, r := range requests {
		answered := map[string]bool{}
		err := d.await(ctx, func() (string, error) {
			svc, balancers, err := d.service(ctx, r.service.Name)
			if err != nil {
				return "", err
			}
			devices := summary.Expected(svc, balancers)
			if len(devices) == 0 {
				d.Out.Line("%s is on no device", svc.Name)
			}
			var waiting []string
			for _, lb := range devices {
				if answered[lb.Name] {
					continue
				}
				a := r.answerOf(svc, lb)
				switch answered[lb.Name] = a != (answer{}); {
				case a.done != "":
					d.Out.Line("%s on %s: %s", svc.Name, lb.Name, a.done)
				case a.failed != "":
					failures = append(failures, fmt.Errorf("%s on %s: the request is stored, but not carried out: %s", svc.Name, lb.Name, terminal.Escape(a.failed)))
				case lb.Covered(devices):
					answered[lb.Name] = true
					d.Out.Line("%s on %s: the unit is away, and will catch up when it returns", svc.Name, lb.Name)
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
func (t target) answerOf(svc *v1alpha1.LoadBalancerService, report *v1alpha1.DeviceStatus, token string) answer {
	if !slices.ContainsFunc(balancer.ServiceOf(svc, "").Members, func(m balancer.Member) bool { return t.is(m.Address.String(), m.TaskID) }) {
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
