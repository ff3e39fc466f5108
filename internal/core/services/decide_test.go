package services

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

type (
	apps    = []*workload.App
	service = v1alpha1.LoadBalancerService
)

// outcome is a decision in brief. Blocking problems end in !.
type outcome struct {
	Members, Lost, Problems, LeftOut, Drains, TLS string
	Port                                          int32
	Absent, Disown                                bool
}

func brief(d Decision) outcome {
	o := outcome{Members: members(&d.Spec), Absent: d.Spec.State == v1alpha1.StateAbsent, Disown: d.Disown}
	add := func(to *string, word string) { *to = strings.TrimSpace(*to + " " + word) }
	for _, l := range d.Losses {
		add(&o.Lost, cmp.Or(l.Task, "service"))
	}
	for _, p := range d.Problems {
		if add(&o.Problems, p.Reason); p.Blocking {
			o.Problems += "!"
		}
	}
	for _, task := range d.leftOut {
		add(&o.LeftOut, task.TaskID+":"+task.Reason)
	}
	for _, drain := range d.Spec.Drain {
		add(&o.Drains, drain.Token)
	}
	if g := d.Spec.Generated; g != nil {
		if o.Port = g.Listener.Port; g.Listener.TLS != nil {
			o.TLS = string(g.Listener.TLS.Profile)
		}
	}
	return o
}

// step decides on svc as the reconciler would, and stores the result in it.
func step(svc *service, key string, opts Options, now apps, ended, approved []string) Decision {
	isApproved := func(it Item) bool { return slices.Contains(approved, cmp.Or(it.Task, "service")) }
	f := NewFacts(newCache(now, ended...), opts, isApproved, noLead)
	d := Decide(svc, f.Group(key).Service(svc.Name), f)
	svc.Spec, svc.Status.Source = d.Spec, d.Status(false)
	return d
}

func newService(key string) *service {
	svc := &service{}
	svc.Name = labels.ObjectName(key, 0)
	return svc
}

func declare(svc *service) { svc.Spec.Declared = svc.Spec.Generated.DeepCopy() }

func declareFrom(app string) func(*service) {
	return func(svc *service) { declare(svc); svc.Spec.Declared.MembersFrom = &v1alpha1.MembersFrom{App: app} }
}

func drain(tasks ...string) func(*service) {
	return func(svc *service) {
		for _, task := range tasks {
			svc.Spec.Drain = append(svc.Spec.Drain, v1alpha1.Drain{Token: task, TaskID: task})
		}
	}
}

func TestDecide(t *testing.T) {
	unhealthy := func(a *workload.App) { a.Tasks[1].HealthCheckResults[0].Alive = new(false) }
	unlabelled := func(a *workload.App) { a.Labels = map[string]string{} }
	wantsOne := func(a *workload.App) { a.Instances = 1 }
	noSuchHost := func(a *workload.App) {
		for i := range a.Tasks {
			a.Tasks[i].HostAddr = netip.Addr{}
		}
	}
	lookupFails := func(a *workload.App) {
		for i := range a.Tasks {
			a.Tasks[i].HostAddr, a.Tasks[i].HostUnknown = netip.Addr{}, true
		}
	}
	grouped := func(a *workload.App, port string) *workload.App {
		return labelled(a, "HAPROXY_GROUP", "external", "HAPROXY_DEPLOYMENT_GROUP", "shop", "F5_0_PORT", port)
	}
	unreadable := &workload.App{ID: "/a", Err: errors.New("tasks is a string")}
	pair := apps{grouped(web("/blue", 1), "80"), grouped(web("/green", 2), "81")}

	for name, c := range map[string]struct {
		key             string // by default /a
		before          apps   // by default /a with t1 and t2
		edit            func(*service)
		now             apps
		ended, approved []string
		prefixes        []string
		want            outcome
	}{
		"a new task joins":                 {now: apps{web("/a", 1, 2, 3)}, want: outcome{Members: "t1 t2 t3", Port: 80}},
		"an announced task leaves":         {now: apps{web("/a", 1)}, ended: []string{"t2"}, want: outcome{Members: "t1", Port: 80}},
		"an announced task that is listed": {now: apps{web("/a", 1, 2)}, ended: []string{"t2"}, want: outcome{Members: "t1 t2", Port: 80}},
		"an unhealthy task leaves":         {now: apps{with(web("/a", 1, 2), unhealthy)}, ended: []string{"failing t2"}, want: outcome{Members: "t1", Port: 80, LeftOut: "t2:Unhealthy"}},
		"a missing task stays":             {now: apps{web("/a", 1, 3)}, want: outcome{Members: "t1 t2 t3", Port: 80, Lost: "t2"}},
		"an approved task leaves":          {now: apps{web("/a", 1)}, approved: []string{"t2"}, want: outcome{Members: "t1", Port: 80}},
		"a successor takes the address": {
			now: apps{with(web("/a", 1, 2), func(a *workload.App) { a.Tasks[1].ID = "new" })}, want: outcome{Members: "t1 new", Port: 80}},

		"a missing app stays":         {want: outcome{Members: "t1 t2", Port: 80, Lost: "service t1 t2"}},
		"an announced app is retired": {ended: []string{"/a"}, want: outcome{Members: "t1 t2", Port: 80, Absent: true}},
		"an approved app is retired":  {approved: []string{"service"}, want: outcome{Members: "t1 t2", Port: 80, Absent: true}},
		"an unlabelled app is retired": {
			now: apps{with(web("/a", 1, 2), unlabelled)}, ended: []string{"changed /a"}, want: outcome{Members: "t1 t2", Port: 80, Absent: true}},
		"labels that vanish unannounced wait for the guard": {
			now: apps{with(web("/a", 1, 2), unlabelled)}, want: outcome{Members: "t1 t2", Port: 80, Lost: "service"}},
		"a declared service outlives its labels": {
			edit: declare, now: apps{with(web("/a", 1, 2, 3), unlabelled)}, ended: []string{"changed /a"}, want: outcome{Members: "t1 t2 t3", Problems: "Unlabelled"}},
		"a host that no longer resolves keeps its address": {now: apps{with(web("/a", 1, 2), noSuchHost)}, want: outcome{Members: "t1 t2", Port: 80}},
		"an empty store and no address sweep no device": {
			before: apps{with(web("/a", 1), noSuchHost)}, now: apps{with(web("/a", 1), noSuchHost)}, want: outcome{Members: "...", Port: 80, LeftOut: "t1:NoAddress"}},
		"an empty store and no tasks sweep no device": {
			before: apps{with(web("/a"), wantsOne)}, now: apps{with(web("/a"), wantsOne)}, want: outcome{Members: "...", Port: 80}},
		"the last task of a known app leaves": {now: apps{with(web("/a"), wantsOne)}, ended: []string{"t1", "t2"}, want: outcome{Port: 80}},
		"another Marathon's word counts for nothing": {
			edit: func(s *service) { s.Spec.Source.Marathon = "other" }, ended: []string{"/a"},
			want: outcome{Members: "t1 t2", Port: 80, Lost: "service t1 t2"}},
		"a returning app revives, without its old tasks": {
			edit: func(s *service) { s.Spec.State = v1alpha1.StateAbsent }, now: apps{web("/a", 3)}, want: outcome{Members: "t3", Port: 80}},
		"someone else's retirement stands": {
			edit: func(s *service) { declare(s); s.Spec.State = v1alpha1.StateAbsent }, now: apps{web("/a", 1, 2)},
			want: outcome{Members: "t1 t2", Port: 80, Absent: true}},
		"a declared service outlives its app": {edit: declare, ended: []string{"/a"}, want: outcome{Problems: "AppNotFound"}},
		"an unreadable app changes nothing":   {now: apps{unreadable}, want: outcome{Members: "t1 t2", Port: 80, Problems: "InvalidApp!"}},
		"an unreadable app sweeps no device":  {before: apps{unreadable}, now: apps{unreadable}, want: outcome{Members: "...", Problems: "InvalidApp!"}},
		"an unreadable app has not left its group": {
			key: "shop", before: apps{grouped(web("/a", 1), "80")}, now: apps{unreadable}, ended: []string{"shop"},
			want: outcome{Members: "t1", Port: 80, Problems: "InvalidApp"}},
		"a missing stable version keeps its settings": {
			key: "shop", before: pair, now: pair[1:], want: outcome{Members: "t1 t2", Port: 80, Lost: "t1"}},
		"an announced stable version hands over": {
			key: "shop", before: pair, now: pair[1:], ended: []string{"/blue"}, want: outcome{Members: "t2", Port: 81}},
		"out of scope is disowned": {
			prefixes: []string{"/b"}, now: apps{web("/a", 1, 2)}, want: outcome{Members: "t1 t2", Port: 80, Disown: true}},
		"out of scope but declared is followed": {
			prefixes: []string{"/b"}, edit: declare, now: apps{web("/a", 1, 2, 3)}, want: outcome{Members: "t1 t2 t3", Port: 80, Problems: "OutOfScope"}},

		"F06 a bad label keeps the settings": {
			now: apps{labelled(web("/a", 1, 2, 3), "F5_0_PORT", "eighty")}, want: outcome{Members: "t1 t2 t3", Port: 80, Problems: "InvalidLabel!"}},
		"a bad label does not block declared settings": {
			edit: declare, now: apps{labelled(web("/a", 1, 2), "F5_0_PORT", "eighty")}, want: outcome{Members: "t1 t2", Port: 80, Problems: "InvalidLabel"}},
		"an unusable profile keeps TLS": {
			before: apps{labelled(web("/a", 1), "F5_0_SSL_PROFILE", "Common/site")},
			now:    apps{labelled(web("/a", 1), "F5_0_SSL_PROFILE", "site", "F5_0_PORT", "443")},
			want:   outcome{Members: "t1", Port: 80, TLS: "/Common/site", Problems: "InvalidLabel!"}},
		"a removed profile ends TLS": {
			before: apps{labelled(web("/a", 1), "F5_0_SSL_PROFILE", "Common/site")}, now: apps{web("/a", 1)}, want: outcome{Members: "t1", Port: 80}},

		"F02 tasks keep their verdict": {
			now: apps{with(web("/a", 1, 2, 3), forgetHealth)}, want: outcome{Members: "t1 t2 t3?", Port: 80, LeftOut: "t3:HealthUnknown"}},
		"F02 so does an unhealthy one": {
			before: apps{with(web("/a", 1, 2), unhealthy)}, now: apps{with(web("/a", 1, 2), forgetHealth)},
			want: outcome{Members: "t1", Port: 80, LeftOut: "t2:Unhealthy"}},
		"a failed lookup keeps the address": {now: apps{with(web("/a", 1, 2), lookupFails)}, want: outcome{Members: "t1 t2", Port: 80}},
		"a failed lookup of a new task": {
			now: apps{with(web("/a", 1, 2, 3), lookupFails)}, want: outcome{Members: "t1 t2 ...", Port: 80, LeftOut: "t3:HostUnknown"}},

		"membersFrom needs no labels": {
			edit: declareFrom("/b"), now: apps{web("/a", 1, 2), with(web("/b", 7), unlabelled)}, want: outcome{Members: "t7", Port: 80}},
		"a slip in membersFrom keeps the pool": {
			edit: declareFrom("/typo"), now: apps{web("/a", 1, 2)}, want: outcome{Members: "t1 t2", Port: 80, Problems: "AppNotFound"}},
		"membersFrom outlives the labelled app": {
			edit: declareFrom("/b"), now: apps{web("/b", 7)}, ended: []string{"/a"}, want: outcome{Members: "t7"}},

		"a drain ends with its task": {
			edit: drain("t1", "t2"), now: apps{web("/a", 1)}, ended: []string{"t2"}, want: outcome{Members: "t1", Port: 80, Drains: "t1"}},
		"a drain outlasts ill health": {
			edit: drain("t2"), now: apps{with(web("/a", 1, 2), unhealthy)}, ended: []string{"failing t2"},
			want: outcome{Members: "t1", Port: 80, Drains: "t2", LeftOut: "t2:Unhealthy"}},
		"a drain of a missing task waits for the guard": {
			edit: drain("t2", "t9"), now: apps{web("/a", 1)}, want: outcome{Members: "t1 t2", Port: 80, Drains: "t2 t9", Lost: "t2 t9"}},
		"a drain goes with the guard's approval": {
			edit: drain("t2", "t9"), now: apps{web("/a", 1)}, approved: []string{"t2", "t9"}, want: outcome{Members: "t1", Port: 80}},
	} {
		t.Run(name, func(t *testing.T) {
			key, opts := cmp.Or(c.key, "/a"), testOptions
			svc := newService(key)
			if c.before == nil {
				c.before = apps{web("/a", 1, 2)}
			}
			step(svc, key, opts, c.before, nil, nil)
			if c.edit != nil {
				c.edit(svc)
			}
			opts.Labels.Prefixes = c.prefixes
			if diff := gocmp.Diff(c.want, brief(step(svc, key, opts, c.now, c.ended, c.approved))); diff != "" {
				t.Errorf("decision (-want +got):\n%s", diff)
			}
			settled := svc.DeepCopy()
			step(svc, key, opts, c.now, c.ended, nil)
			if diff := gocmp.Diff(settled, svc, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("a second pass changed the object:\n%s", diff)
			}
		})
	}
}

func TestDecideLeavesOtherWritersParts(t *testing.T) {
	static := v1alpha1.MemberSet{Name: "static", Members: []v1alpha1.Member{{Address: "10.9.9.9", Port: 80}}}
	svc := newService("/a")
	svc.Spec = v1alpha1.LoadBalancerServiceSpec{
		Declared: &v1alpha1.Settings{Name: "from_git"}, Paused: true,
		MemberSets: []v1alpha1.MemberSet{static, {Name: "/a", Weight: new(int32(30))}},
		Drain:      []v1alpha1.Drain{{Token: "x", Member: "10.9.9.9:80"}},
	}
	want, opts := svc.Spec.DeepCopy(), testOptions
	opts.RequireApproval = true

	step(svc, "/a", opts, apps{web("/a", 1)}, nil, nil)
	if svc.Spec.Generated == nil || members(&svc.Spec) != " t1" {
		t.Errorf("the object did not gain its generated part: %+v", svc.Spec)
	}
	step(svc, "/a", opts, nil, []string{"/a"}, nil)
	want.Source = &v1alpha1.Source{Marathon: framework, Group: "/a", RequireApproval: true, ApprovedPort: &v1alpha1.AppPort{ServicePort: 10000, Only: true}}
	if diff := gocmp.Diff(want, &svc.Spec); diff != "" {
		t.Errorf("after the app came and went (-want +got):\n%s", diff)
	}
}

func TestDecideAtTheLimit(t *testing.T) {
	large := func(count, idLength int) *workload.App {
		app := web("/a", 2)
		for i := 1; i < count; i++ {
			task := app.Tasks[0]
			task.ID, task.Ports = fmt.Sprintf("%0*d", idLength, i), []int{100 + i}
			app.Tasks = append(app.Tasks, task)
		}
		return app
	}
	for name, app := range map[string]*workload.App{"count": large(v1alpha1.MaxMembers+1, 8), "bytes": large(4000, 300)} {
		t.Run(name, func(t *testing.T) {
			svc := newService("/a")
			if got := brief(step(svc.DeepCopy(), "/a", testOptions, apps{app}, nil, nil)); got.Members != "..." {
				t.Errorf("on an empty store, members = %.80q; want an incomplete set", got.Members)
			}
			step(svc, "/a", testOptions, apps{web("/a", 1, 2)}, nil, nil)
			d := step(svc, "/a", testOptions, apps{app}, []string{"t1"}, nil)
			if got := brief(d); got.Members != "t2" || got.Problems != "TooManyMembers!" || !strings.Contains(d.Problems[0].Message, "6000") {
				t.Errorf("members = %.80q, problems = %v; want t2 alone and the limit", got.Members, d.Problems)
			}
			if status := svc.Status.Source; len(status.LeftOut) != maxLeftOut || int(status.LeftOutCount) != len(app.Tasks)-1 {
				t.Errorf("%d tasks listed of %d left out", len(status.LeftOut), status.LeftOutCount)
			}
		})
	}
}

func TestTakingLabelsOffNeedsApprovalToo(t *testing.T) {
	svc, opts := newService("/a"), testOptions
	opts.RequireApproval = true
	step(svc, "/a", opts, apps{web("/a", 1)}, nil, nil)
	svc.Status.Devices = []v1alpha1.DeviceStatus{{Placement: &v1alpha1.Placement{}}}
	got := brief(step(svc, "/a", opts, apps{labelled(web("/a", 1, 2), "F5_PARTITION", "typo")}, []string{"changed /a"}, nil))
	if want := (outcome{Members: "t1 t2", Port: 80, Problems: "Unlabelled"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAnInvalidServiceWithNoGoodSettingsIsLookedUp(t *testing.T) {
	firstRelease := newService("/a")
	step(firstRelease, "/a", testOptions, apps{web("/a", 1)}, nil, nil)
	firstRelease.Spec.Source.KeepTLS = true
	for name, svc := range map[string]*service{"an empty store": newService("/a"), "keepTLS": firstRelease} {
		step(svc, "/a", testOptions, apps{labelled(web("/a", 1), "F5_0_SSL_PROFILE", "site")}, nil, nil)
		want := &v1alpha1.Source{Marathon: framework, Group: "/a", Lookup: &v1alpha1.Lookup{Partition: "mesos", Name: "a_80"}}
		if diff := gocmp.Diff(want, svc.Spec.Source); diff != "" || svc.Spec.Generated != nil {
			t.Errorf("%s: generated = %+v\n%s", name, svc.Spec.Generated, diff)
		}
		step(svc, "/a", testOptions, apps{labelled(web("/a", 1), "F5_0_SSL_PROFILE", "Common/site")}, nil, nil)
		if svc.Spec.Source.Lookup != nil || svc.Spec.Settings() == nil {
			t.Errorf("%s: once mended, got %+v", name, svc.Spec)
		}
	}
}
