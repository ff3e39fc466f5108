package marathon

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// planGrace is how long a group change waits for the plan that names its apps.
const planGrace = 500 * time.Millisecond

// plans remembers the apps of recent deployments. A read prompted by a deployment can
// still see the old definition. Only after the group change is it sure to see the new
// one, and that event names no app, but it has the version of the plan.
type plans struct {
	byID, byVersion recent[string, []workload.AppID]
	// unexplained holds the versions of group changes whose plan has not come yet.
	unexplained map[string]bool
}

func newPlans() plans {
	const remember = 1000
	return plans{newRecent[string, []workload.AppID](remember), newRecent[string, []workload.AppID](remember), map[string]bool{}}
}

// handleEvent never waits on the network: Marathon drops the events of a slow reader.
func (s *Source) handleEvent(raw sse.Event) {
	received := time.Now()
	if !slices.Contains(eventTypes, raw.Type) { // Old servers ignore the filter.
		eventsTotal.WithLabelValues("other").Inc()
		return
	}
	eventsTotal.WithLabelValues(raw.Type).Inc()
	e, err := parseEvent(raw.Data)
	if err == nil {
		err = s.dispatch(raw.Type, e, readRequest{received: received})
	}
	if err != nil {
		s.log.V(1).Info("Listing in place of an event", "type", raw.Type, "cause", err.Error())
		signal(s.listNow)
	}
}

// dispatch fails when it cannot tell which apps an event is about.
func (s *Source) dispatch(kind string, e *event, w readRequest) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch kind {
	case eventAttached:
		return nil
	case eventGroupChanged:
		s.groupChanged(e.Version, w)
		return nil
	case eventDeploymentStep, eventDeploymentDone, eventDeploymentFailed:
		return s.deploymentMoved(kind, e, w)
	}

	id := e.app()
	if id == "" {
		return errors.New("it names no app")
	}
	if kind == eventStatusUpdate && finalState(e.TaskStatus) {
		s.api.NoteEnd(e.TaskID, e.Timestamp)
	}
	switch {
	case kind == eventAppPosted:
		s.isPod.set(id, false)
		s.ended.apps.remove(id)
		s.ended.redefined.set(id, struct{}{})
	case kind == eventAppTerminated:
		s.ended.announceApp(id)
		s.api.NoteEnd(string(id), e.Timestamp)
		w.announced = true
	// Marathon may drop a lost task at once, with no further word. While it is listed, it stays a member.
	case kind == eventStatusUpdate && (endedState(e.TaskStatus) || e.TaskStatus == "TASK_LOST" || e.TaskStatus == "TASK_UNREACHABLE"):
		s.ended.tasks.add(e.TaskID)
		w.announced, w.priority = true, priorityDeath
	case kind == eventStatusUpdate && e.TaskStatus == "TASK_RUNNING":
		s.ended.tasks.remove(e.TaskID)
	case kind == eventInstanceChanged && endedState("TASK_"+strings.ToUpper(e.Condition)):
		w.maybeEnded = tasksOfInstance(s.cache.apps[id].app, e.InstanceID)
		w.announced, w.priority = true, priorityDeath
	case kind == eventHealthChanged, kind == eventInstanceHealth:
		w.announced = s.ended.noteHealth(e, s.cache.apps[id].app)
	}
	s.request(id, w, 0)
	return nil
}

func (s *Source) groupChanged(version string, w readRequest) {
	if apps, ok := s.plans.byVersion.get(version); ok {
		s.requestAll(apps, w)
		return
	}
	s.plans.unexplained[version] = true
	time.AfterFunc(planGrace, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.plans.unexplained[version] {
			delete(s.plans.unexplained, version)
			signal(s.listNow)
		}
	})
}

func (s *Source) deploymentMoved(kind string, e *event, w readRequest) error {
	id := e.DeploymentID
	if e.Plan != nil {
		id = cmp.Or(e.Plan.ID, id)
	}
	apps, known := s.plans.byID.get(id)
	switch {
	case known && kind == eventDeploymentStep:
		for _, a := range appActions(e.CurrentStep) {
			s.request(a.target(), w, 0)
		}
	case known:
		s.requestAll(apps, w)
	case e.Plan != nil:
		s.learnPlan(id, e.Plan.Version, appActions(append(e.Plan.Steps, e.CurrentStep)...), w)
	default:
		return errors.New("its plan is unknown")
	}
	return nil
}

// learnPlan takes a plan's word on starts and stops only once, since a later event of the
// same plan may come after another deployment has reused an id.
func (s *Source) learnPlan(id, version string, actions []action, w readRequest) {
	var apps []workload.AppID
	for _, a := range actions {
		app, w := a.target(), w
		s.isPod.set(app, a.Pod != "")
		switch cmp.Or(a.Action, a.Type) {
		case "StopApplication", "StopPod":
			s.ended.announceApp(app)
			w.announced = true
		case "StartApplication", "StartPod":
			s.ended.apps.remove(app)
		case "RestartApplication", "RestartPod":
			s.ended.redefined.set(app, struct{}{})
		}
		s.request(app, w, 0)
		apps = append(apps, app)
	}
	if id != "" {
		s.plans.byID.set(id, apps)
	}
	if version != "" {
		// Two changes in one millisecond share a version.
		others, _ := s.plans.byVersion.get(version)
		s.plans.byVersion.set(version, slices.Compact(slices.Sorted(slices.Values(slices.Concat(others, apps)))))
		delete(s.plans.unexplained, version)
	}
}

func (s *Source) requestAll(apps []workload.AppID, w readRequest) {
	for _, id := range apps {
		s.request(id, w, 0)
	}
}
