package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// maxNamed bounds the tasks or members that one notice names.
const maxNamed = 5

// Topic is the kind of a notice.
type Topic string

// The topics, in the order in which they are shown.
const (
	TopicOtherCluster Topic = "OtherCluster"
	TopicNotReady     Topic = "NotReady"
	TopicTasksLeave   Topic = "TasksLeave"
	TopicKept         Topic = "Kept"
	TopicRollout      Topic = "Rollout"
	TopicUpgrade      Topic = "Upgrade"
)

// Topics lists them all.
var Topics = []Topic{TopicOtherCluster, TopicNotReady, TopicTasksLeave, TopicKept, TopicRollout, TopicUpgrade}

// Heading says what the notices of a topic have in common.
func (t Topic) Heading() string {
	return map[Topic]string{
		TopicOtherCluster: "None of these changes would be made, as this is another Marathon",
		TopicNotReady:     "Ready now, and would not be",
		TopicTasksLeave:   "Running tasks that would leave their pools",
		TopicKept:         "Set or turned off by hand, and left so",
		TopicRollout:      "Rollouts whose next version would be refused or limited",
		TopicUpgrade:      "The store is an earlier release's, and this one behaves differently",
	}[t]
}

// Notice is something that people would notice, and that the writes alone do not tell.
type Notice struct {
	Topic Topic `json:"topic"`
	// Subject is a service, a Rollout, a Marathon or a feature.
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// On returns the notices of one topic, a line each.
func (p *Plan) On(topic Topic) (lines []string) {
	for _, notice := range p.Notices {
		if notice.Topic == topic {
			lines = append(lines, notice.Subject+": "+notice.Message)
		}
	}
	return lines
}

// notices needs the drivers to have been verified and told of the services.
func (w *wanted) notices(drivers []balancer.Driver) []Notice {
	all := w.clusterNotices()
	running := w.runningTasks()
	blocking := w.blockingProblems()
	for _, name := range slices.Sorted(maps.Keys(w.objects)) {
		obj := w.objects[name]
		if obj.Spec.State == v1alpha1.StateAbsent {
			continue
		}
		note := func(topic Topic, message string) {
			if message != "" {
				all = append(all, Notice{topic, title(name, objects.GroupOf(obj)), message})
			}
		}
		unready := blocking[name]
		for _, driver := range drivers {
			report := driver.Check(name)
			if report.Service == nil {
				continue
			}
			unready = cmp.Or(unready, lastingRefusal(report))
			if kept := byHand(obj, report); len(kept) > 0 {
				note(TopicKept, strings.Join(terminal.Shorten(kept, maxNamed), "; ")+" (on "+driver.Facts().Name+")")
			}
		}
		if before := w.before[name]; before != nil {
			if before.Status.Ready == metav1.ConditionTrue {
				note(TopicNotReady, unready)
			}
			note(TopicTasksLeave, leavingTasks(before, obj, running))
		}
	}
	return slices.Concat(all, w.rolloutNotices(), w.upgradeNotices())
}

func (w *wanted) clusterNotices() []Notice {
	followed := w.snapshot.FollowedInstead()
	if followed == "" {
		return nil
	}
	message := "pacer follows " + followed + "; correct --marathon, or confirm the move with pacer follow " + w.Framework
	return []Notice{{TopicOtherCluster, w.Framework, message}}
}

func (w *wanted) blockingProblems() map[string]string {
	first := map[string]string{}
	for _, problem := range w.problems {
		if problem.Blocking {
			first[problem.Service] = cmp.Or(first[problem.Service], problem.Message)
		}
	}
	return first
}

func lastingRefusal(report balancer.Report) string {
	refusal, ok := errors.AsType[*balancer.Refusal](report.Err)
	if !ok || refusal.Reason == v1alpha1.ReasonProgressing {
		return ""
	}
	return refusal.Message
}

func byHand(obj *v1alpha1.LoadBalancerService, report balancer.Report) []string {
	items := slices.Clone(report.Kept)
	if report.Disabled && !obj.Spec.Switch.Disables() {
		items = append(items, "the listener is disabled")
	}
	for _, m := range report.Members {
		if m.ByHand {
			items = append(items, "member "+m.Member+" is turned off")
		}
	}
	return items
}

func (w *wanted) runningTasks() map[string]*workload.Task {
	running := map[string]*workload.Task{}
	for _, app := range w.Apps {
		for i := range app.Tasks {
			if app.Tasks[i].Serving() {
				running[app.Tasks[i].ID] = &app.Tasks[i]
			}
		}
	}
	return running
}

func leavingTasks(before, after *v1alpha1.LoadBalancerService, running map[string]*workload.Task) string {
	stays := map[string]bool{}
	for _, set := range after.Spec.MemberSets {
		for _, m := range set.Members {
			stays[m.TaskID] = true
		}
	}
	var leaving []string
	for _, set := range before.Spec.MemberSets {
		for _, m := range set.Members {
			switch task := running[m.TaskID]; {
			case task == nil || stays[m.TaskID]:
			case task.Health() == workload.Unhealthy:
				leaving = append(leaving, m.TaskID+" fails a health check in Marathon")
			default:
				leaving = append(leaving, m.TaskID+" is no longer this service's")
			}
		}
	}
	return strings.Join(terminal.Shorten(leaving, maxNamed), "; ")
}

// rolloutNotices judges each Rollout as if its spec were deployed anew. What runs already carries on.
func (w *wanted) rolloutNotices() (notices []Notice) {
	groups := map[string][]*workload.App{}
	for _, app := range workload.WithoutPods(w.Apps) {
		groups[labels.Group(app)] = append(groups[labels.Group(app)], app)
	}
	upgrading := w.fromFirstRelease()
	for i := range w.Stored.Rollouts {
		rollout := &w.Stored.Rollouts[i]
		method := cmp.Or(rollout.Spec.Method, v1alpha1.MethodCrossover)
		next, err := strategy.SpecOf(rollout, rollout.Status.Defaults)
		if err != nil || method == v1alpha1.MethodDown {
			continue // Its own status says what is wrong with a spec.
		}
		change := strategy.Change{Next: next, Running: groups[rollout.Status.Group], Method: method, Wanted: int(rollout.Status.Wanted)}
		change.KeepsID = cmp.Or(rollout.Spec.IDPolicy, rollout.Status.IDPolicy) == v1alpha1.IDKeep
		for _, message := range verdictsOn(change, upgrading) {
			notices = append(notices, Notice{TopicRollout, rollout.Name, message})
		}
	}
	return notices
}

// verdictsOn tells of limits only before an upgrade, since afterwards they are nothing new.
func verdictsOn(change strategy.Change, upgrading bool) []string {
	if refusal := strategy.Refusal(change); refusal != "" {
		return []string{refusal}
	}
	if !upgrading {
		return nil
	}
	messages := strategy.Cautions(change.Next, change.Method)
	if most := change.MostTasks(); most < 2*change.Wanted {
		messages = append(messages, "its own rules allow "+terminal.Count(most, "task")+" at once, of both versions together")
	}
	return messages
}
