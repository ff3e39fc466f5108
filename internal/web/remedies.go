package web

import (
	"cmp"
	"net"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/explain"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/summary"
)

// maxCommands bounds the commands of a problem that has one for each thing that it names.
const maxCommands = 3

// checkRemedy is for a check of pacer status.
func (v *sight) checkRemedy(f finding.Finding) remedy {
	details := v.pacer("See all of it", "status", "--all")
	var commands []command
	switch f.Check {
	case "marathon":
		return v.marathonRemedy(f.Level)
	case "operator":
		return v.remedy("PacerDown", details)
	case "loops":
		return v.remedy("PacerLoopStuck", details)
	case "hosts":
		return v.remedy("PacerAgentBlocked", v.pacer("See what keeps each task there", "agent", "status"))
	case "holds":
		return v.releaseRemedy()
	case "store":
		return v.remedy("", v.acceptCommands()...)
	case "orphans":
		return v.remedy("", v.pacer("See what would be removed", "release", "--orphans", "--dry-run"))
	case "shifts", "approvals":
		return v.remedy("", v.exportCommand())
	case "pauses":
		for _, name := range first(f.Notes, maxCommands).Items {
			commands = append(commands, v.pacer("End the pause", "resume", name))
		}
	case "drains":
		for i := 0; i < len(v.Services) && len(commands) < maxCommands; i++ {
			commands = append(commands, v.enableCommands(&v.Services[i])...)
		}
	}
	if len(commands) == 0 {
		return v.remedy("", details)
	}
	return v.remedy("", commands...)
}

func (v *sight) marathonRemedy(level finding.Level) remedy {
	alert := "PacerMarathonDataStale"
	if level != finding.Failed {
		alert = "PacerMarathonStreamDown"
	}
	for i := range v.Balancers {
		if other := v.Balancers[i].Status.OtherFrameworkID; other != "" {
			return v.remedy(alert, v.pacer("Follow the other Marathon, if the move is meant", "follow", other))
		}
	}
	ping := knock("See whether Marathon answers", v.marathonURL, "/ping")
	return v.remedy(alert, cmp.Or(ping, v.pacer("See all of it", "status", "--all")))
}

func (v *sight) releaseRemedy() remedy {
	return v.remedy("PacerRemovalsHeld",
		v.pacer("See what would be removed", "release", "--dry-run"), v.pacer("Remove it, if it is meant to go", "release"))
}

func (v *sight) acceptCommands(names ...string) []command {
	accept := append([]string{"accept"}, names...)
	return []command{
		v.pacer("See what is withheld", append(slices.Clone(accept), "--dry-run")...),
		v.pacer("Let it go ahead, if you have no backup to restore", accept...),
	}
}

func (v *sight) exportCommand() command {
	return v.pacer("Write the files to review and apply", "export", "--dir", "services")
}

// enableCommands bring back the members that people took out of service.
func (v *sight) enableCommands(svc *service) (commands []command) {
	var members []string
	for _, drain := range svc.Spec.Drain {
		if !strategy.PrecedesKill(drain) {
			members = append(members, cmp.Or(drain.Member, drain.TaskID))
		}
	}
	for _, report := range svc.Status.Devices {
		for _, m := range report.Members {
			if m.ByHand && !slices.Contains(members, m.Member) {
				members = append(members, m.Member)
			}
		}
	}
	for _, member := range first(members, maxCommands).Items {
		commands = append(commands, v.pacer("Put the member back in service", "member", "enable", svc.Name, member))
	}
	return commands
}

func (v *sight) deviceRemedy(lb *v1alpha1.LoadBalancer) remedy {
	history := v.pacer("See what happened to it", "history", lb.Name)
	ready := meta.FindStatusCondition(lb.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil, ready.Reason == v1alpha1.ReasonDryRun:
		return v.remedy("", v.pacer("See all of it", "status", "--all"))
	case ready.Reason == v1alpha1.ReasonSilent:
		return v.remedy("PacerFleetMemberSilent", v.pacer("Stop waiting for it, once its HAProxy takes no traffic", "forget", lb.Name))
	case lb.Spec.Paused && lb.Status.Reachable:
		return v.remedy("", v.pacer("End the pause", "resume", lb.Name))
	case ready.Reason == v1alpha1.ReasonVerified:
		return v.remedy("PacerRepeatedDrift", history)
	case ready.Reason == v1alpha1.ReasonUnreachable:
		const purpose = "Mend this first, as drains wait for it. Any answer, even 401, means that it is back; pacer then needs no command"
		return v.remedy("PacerDeviceDown", cmp.Or(knock(purpose, lb.Status.Endpoint, "/mgmt/tm/sys/version"), history))
	}
	return v.remedy("PacerDeviceDown", history)
}

// linkRemedy is for a link of pacer explain.
func (v *sight) linkRemedy(svc *service, link finding.Finding) remedy {
	r := v.ownRemedy(svc, link)
	if len(r.Commands) == 0 {
		r.Commands = []command{v.pacer("Check it again after the fix", "explain", svc.Name)}
	}
	switch {
	case r.Alert != "" || link.Level != finding.Failed:
		return r
	case summary.Outage(svc, v.Balancers) != "" && (link.Check == explain.LinkTasks || link.Check == explain.LinkMonitor):
		return v.remedy("PacerServiceNoMemberUp", r.Commands...)
	}
	return v.remedy("PacerServiceNotReady", r.Commands...)
}

func (v *sight) ownRemedy(svc *service, link finding.Finding) remedy {
	source := cmp.Or(svc.Status.Source, &v1alpha1.SourceStatus{})
	switch link.Check {
	case explain.LinkLabels:
		i := slices.IndexFunc(source.Problems, func(p v1alpha1.Problem) bool { return p.Message == link.Detail })
		if ro := v.rolloutOf(svc); ro != nil {
			// An edit in Marathon would be lost at the next deploy.
			const purpose = "Find the deploy that set it; then correct the app's file, and deploy that"
			return v.remedy("", v.pacer(purpose, "rollout", "history", ro.Name))
		} else if i >= 0 {
			return v.remedy("", v.relabel(v.appOf(svc), source.Problems[i]))
		}
	case explain.LinkTasks:
		if source.Held {
			return v.releaseRemedy()
		}
		if level := finding.OfMarathon(v.Balancers).Level; level == finding.Failed {
			return v.marathonRemedy(level)
		}
		if ro := v.rolloutOf(svc); ro != nil && isTrouble(rolloutLevel(ro)) {
			return v.rolloutProblem(ro).remedy
		}
		return v.remedy("", v.askMarathon(v.appOf(svc)))
	case explain.LinkSpec:
		if svc.Spec.Paused {
			return v.remedy("", v.pacer("End the pause", "resume", svc.Name))
		}
		overridden := meta.IsStatusConditionTrue(svc.Status.Conditions, v1alpha1.ConditionOverridden)
		if overridden || svc.Status.Reason == v1alpha1.ReasonAwaitingApproval {
			return v.remedy("", v.exportCommand())
		}
	case explain.LinkDevice:
		return v.reportRemedy(svc, link.Device)
	case explain.LinkMonitor:
		return v.remedy("", append(v.enableCommands(svc), v.dialCommand(svc))...)
	case explain.LinkEndpoints, explain.LinkSplit:
		if side := svc.Spec.Side(); side != nil {
			describe := shell("kubectl", "-n", side.Namespace, "describe", "service", side.Service)
			return v.remedy("", command{"See the Service's pods", describe})
		}
	}
	return remedy{}
}

// reportRemedy is for what one device says of a service.
func (v *sight) reportRemedy(svc *service, device string) remedy {
	lb := v.balancer(device)
	report := cmp.Or(svc.Status.Device(device), &v1alpha1.DeviceStatus{})
	switch {
	case lb != nil && (!lb.Status.Reachable || lb.Spec.Paused):
		return v.deviceRemedy(lb)
	case report.Disabled:
		return v.remedy("", v.pacer("Let it take traffic again", "service", "enable", svc.Name))
	case svc.Spec.Paused:
		return v.remedy("", v.pacer("End the pause", "resume", svc.Name))
	case report.Reason == v1alpha1.ReasonNewStore:
		return v.remedy("", v.acceptCommands(svc.Name)...)
	}
	return remedy{}
}

// dialCommand tries the first member that is down.
func (v *sight) dialCommand(svc *service) command {
	for _, m := range cmp.Or(svc.ServingReport(v.Balancers), &v1alpha1.DeviceStatus{}).Members {
		if host, port, err := net.SplitHostPort(m.Member); err == nil && m.State == v1alpha1.MemberDown && net.ParseIP(host) != nil {
			return command{"See whether the member takes connections", shell("nc", "-vz", "-w", "5", host, port)}
		}
	}
	return command{}
}
