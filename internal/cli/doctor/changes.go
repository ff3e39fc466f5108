package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/plan"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Planner makes the plan of the settings that are being checked.
type Planner func(context.Context) (*plan.Plan, error)

// topicChecks says how each kind of notice shows.
var topicChecks = map[plan.Topic]finding.Finding{
	plan.TopicOtherCluster: {Check: "marathon", Level: finding.Failed},
	plan.TopicNotReady: {Check: "services", Level: finding.Warning,
		Fix: "correct their labels or settings first; until then they keep what they have"},
	plan.TopicTasksLeave: {Check: "members", Level: finding.Warning, Fix: "make sure that the others can carry the traffic"},
	plan.TopicKept:       {Check: "by hand", Level: finding.OK},
	plan.TopicRollout:    {Check: "rollouts", Level: finding.Warning},
	plan.TopicUpgrade:    {Check: "upgrade", Level: finding.Warning, Fix: "follow the upgrade steps in CHANGELOG.md"},
}

// checkChanges sums up the plan. After a failure it makes none, as that would try a refused password again.
func checkChanges(ctx context.Context, planner Planner, checked []Subject) Subject {
	subject := Subject{Kind: "changes", Name: "that a start would bring"}
	if slices.ContainsFunc(checked, blocksPlan) {
		subject.add(finding.New("plan", finding.Unknown, "not made, since a check has failed"))
		return subject
	}
	result, err := planner(ctx)
	if err != nil {
		subject.add(finding.New("plan", finding.Unknown, "%v", err).WithFix("run pacer plan with the same settings"))
		return subject
	}
	for i := range result.Devices {
		subject.add(deviceChanges(&result.Devices[i])...)
	}
	for _, topic := range plan.Topics {
		if lines := result.On(topic); len(lines) > 0 {
			f := topicChecks[topic]
			f.Detail = topic.Heading() + ":"
			subject.add(f.WithNotes(lines...))
		}
	}
	if !result.StoreRead {
		subject.add(finding.Pass("store", "none was read, so this is from the labels alone; before an upgrade, run this while pacer runs"))
	}
	return subject
}

func blocksPlan(s Subject) bool {
	return slices.Contains([]string{"marathon", "bigip", "haproxy"}, s.Kind) && finding.Worst(s.Checks) == finding.Failed
}

func deviceChanges(device *plan.Device) []finding.Finding {
	writes := finding.Pass("writes", "%s: %s", device.Name, device.Verdict())
	var corrected []string
	for _, service := range device.Services {
		if len(service.Changes) > 0 {
			writes = writes.WithNotes(fmt.Sprintf("%s: %s", service.Name, describe(service)))
		}
		if len(service.Corrections) > 0 {
			corrected = append(corrected, service.Name)
		}
	}
	findings := []finding.Finding{writes}
	if len(corrected) > 0 {
		f := finding.Warn("monitors", "%s: those of %s change, and members that fail the new ones get no traffic",
			device.Name, terminal.Count(len(corrected), "service"))
		f.Fix = "read them in pacer plan; a pool that would lose every member keeps its old ones"
		findings = append(findings, f.WithNotes(corrected...))
	}
	if len(device.Problems) > 0 {
		f := finding.Warn("problems", "%s would report %s", device.Name, terminal.Count(len(device.Problems), "problem"))
		for _, problem := range device.Problems {
			f = f.WithNotes(problem.Service + ": " + problem.Message)
		}
		findings = append(findings, f)
	}
	return findings
}

func describe(service plan.Service) string {
	if more := len(service.Changes) - 1; more > 0 {
		return fmt.Sprintf("%s, and %d more", service.Changes[0], more)
	}
	return service.Changes[0].String()
}
