package labels

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// The reasons why a task is left out.
const (
	ReasonNotRunning = "NotRunning"
	ReasonUnhealthy  = "Unhealthy"
	ReasonNoPort     = "NoPort"
	ReasonNoAddress  = "NoAddress"
	ReasonDuplicate  = "Duplicate"
	// ReasonHostUnknown also makes the task's set incomplete.
	ReasonHostUnknown = "HostUnknown"
	// A task with one of these two reasons is also an unconfirmed member.
	ReasonHealthUnknown = "HealthUnknown"
	ReasonNotReady      = "NotReady"
)

// MaxApps leaves half of an object's member sets to other writers.
const MaxApps = 16

const maxHostNameLength = 253

// candidate is a task with its verdict. One with no valid endpoint is not a member; one with a reason is left out.
type candidate struct {
	set             int
	taskID          string
	endpoint        netip.AddrPort
	reason, message string
	guards, host    string
	checkPort       int32
	// unhealthy says that the task fails a check in Marathon, which may not keep it out.
	unhealthy bool
	// fixed says that the endpoint is a target in place of the task.
	fixed bool
}

// Members returns one set for each app, in the order of their ids, and the tasks that take
// no traffic on that port. Of the labels it reads only the guards. Unless they fit the limit
// for one service, the sets are empty and incomplete, so that a device keeps the members it has.
func Members(apps []*workload.App, portIndex int, opts Options) (sets []v1alpha1.MemberSet, leftOut []v1alpha1.LeftOutTask, fits bool) {
	apps = slices.SortedFunc(slices.Values(apps), func(a, b *workload.App) int { return cmp.Compare(a.ID, b.ID) })
	var all []candidate
	for i, app := range apps {
		sets = append(sets, v1alpha1.MemberSet{Name: string(app.ID), Incomplete: app.Err != nil})
		if app.Err == nil {
			all = appendCandidates(all, i, &sets[i], app, portIndex, opts)
		}
	}
	// Of tasks with one endpoint, the confirmed one sorts first and is kept.
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(a.endpoint.Compare(b.endpoint), cmp.Compare(a.reason, b.reason),
			cmp.Compare(a.taskID, b.taskID), cmp.Compare(a.set, b.set))
	})
	count := 0
	for i := range all {
		if all[i].endpoint.IsValid() && (i == 0 || all[i].endpoint != all[i-1].endpoint) {
			count++
		}
	}
	fits = count <= v1alpha1.MaxMembers && len(apps) <= MaxApps

	for i, c := range all {
		set := &sets[c.set]
		switch {
		case !c.endpoint.IsValid():
			set.Incomplete = set.Incomplete || c.reason == ReasonHostUnknown
		case !fits:
			c.reason, c.message = ReasonTooManyMembers, "the service is over its limit, so its members are not updated"
		case i > 0 && c.endpoint == all[i-1].endpoint:
			c.reason, c.message = ReasonDuplicate, "another task has "+c.endpoint.String()
		default:
			shared := c.fixed && i+1 < len(all) && all[i+1].endpoint == c.endpoint && all[i+1].reason == ""
			set.Members = append(set.Members, v1alpha1.Member{
				Address: c.endpoint.Addr().String(), Port: int32(c.endpoint.Port()), TaskID: c.taskID, Unconfirmed: c.reason != "",
				Unhealthy: c.unhealthy, Guards: c.guards, Host: c.host, CheckPort: c.checkPort, Shared: shared,
			})
		}
		if c.reason != "" {
			leftOut = append(leftOut, v1alpha1.LeftOutTask{TaskID: c.taskID, Reason: c.reason, Message: c.message})
		}
	}
	for _, set := range sets {
		slices.SortFunc(set.Guards, func(a, b v1alpha1.GuardSet) int { return cmp.Compare(a.ID, b.ID) })
	}
	if !fits {
		sets = sets[:min(len(sets), MaxApps)]
		for i := range sets {
			sets[i].Incomplete = true
		}
	}
	slices.SortFunc(leftOut, func(a, b v1alpha1.LeftOutTask) int {
		return cmp.Or(cmp.Compare(a.TaskID, b.TaskID), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message))
	})
	return sets, leftOut, fits
}

func appendCandidates(all []candidate, index int, set *v1alpha1.MemberSet, app *workload.App, portIndex int, opts Options) []candidate {
	unready := app.Unready()
	ports := map[string]*taskPort{} // by version; nil where that version lacks the port
	guards := map[string]string{}
	all = slices.Grow(all, len(app.Tasks))
	for i := range app.Tasks {
		task := &app.Tasks[i]
		port, seen := ports[task.Version]
		if !seen {
			port = portOf(app, task.Version, portIndex, opts)
			if port != nil {
				guards[task.Version] = noteGuards(set, port.guards)
			}
			ports[task.Version] = port
		}
		endpoint, err := netip.AddrPort{}, workload.ErrNoPort
		if port != nil {
			endpoint, err = port.Endpoint(task, opts.PreferContainerAddress)
		}
		if err == nil && port.target != nil {
			endpoint, err = targetEndpoint(port.target, app, endpoint)
		}

		checked := healthDecides(app, task, opts)
		c := candidate{set: index, guards: guards[task.Version], taskID: task.ID, fixed: port.fixed()}
		if opts.onHAProxy && !port.fixed() && task.Host != endpoint.Addr().String() && len(task.Host) <= maxHostNameLength {
			c.host = task.Host
		}
		c.checkPort = port.checkPort(task, endpoint, opts)
		c.unhealthy = len(app.HealthChecks) > 0 && opts.Health(task) == workload.Unhealthy
		switch {
		case !task.Serving():
			c.reason, c.message = ReasonNotRunning, "its state is "+task.State
		case checked && opts.Health(task) == workload.Unhealthy:
			c.reason, c.message = ReasonUnhealthy, "it fails a health check in Marathon"
		case errors.Is(err, errNoTarget), errors.Is(err, errLocalTarget):
			c.reason, c.message = ReasonNoAddress, err.Error()
		case errors.Is(err, errTargetUnknown):
			c.reason, c.message = ReasonHostUnknown, err.Error()
		case errors.Is(err, workload.ErrNoPort):
			c.reason, c.message = ReasonNoPort, "it does not have this port"
		case errors.Is(err, workload.ErrHostUnknown):
			c.reason, c.message = ReasonHostUnknown, "the lookup of its host "+quote(task.Host)+" failed"
		case errors.Is(err, workload.ErrNoHost):
			c.reason, c.message = ReasonNoAddress, "its host "+quote(task.Host)+" has no address"
		case err != nil:
			c.reason, c.message = ReasonNoAddress, "its container has no address yet"
		case checked && opts.Health(task) == workload.HealthUnknown:
			c.endpoint, c.reason, c.message = endpoint, ReasonHealthUnknown, "Marathon has no health result for it"
		case unready[task.ID]:
			c.endpoint, c.reason, c.message = endpoint, ReasonNotReady, "it has not passed its readiness check"
		default:
			c.endpoint = endpoint
		}
		all = append(all, c)
	}
	return all
}

// healthDecides reports whether Marathon's verdict says if a task is a member. With no monitor,
// nothing else would keep traffic from a task that fails.
func healthDecides(app *workload.App, task *workload.Task, opts Options) bool {
	if app.IsPod() {
		return true // A monitor sees one container, and the instance stands or falls with all.
	}
	if len(app.HealthChecks) == 0 {
		return false
	}
	return opts.HealthCheck || (opts.unmonitored && len(task.HealthCheckResults) > 0)
}
