package e2e

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// staticService is a hand-written pool with one member, which is only data.
func staticService(name string) *v1alpha1.LoadBalancerService {
	svc := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{
		Declared:   &v1alpha1.Settings{Name: name, BigIP: &v1alpha1.BigIPSettings{Partition: harness.Partition}},
		MemberSets: []v1alpha1.MemberSet{{Name: "static", Members: []v1alpha1.Member{{Address: "127.0.0.1", Port: 9}}}},
	}}
	svc.Name = name
	return svc
}

func (s site) createStatic(t *testing.T, name string) {
	t.Helper()
	harness.Must(t, s.Pacer.Client().Create(t.Context(), staticService(name)))
	harness.Eventually(t, "the pool "+name, func() error { return contains(s.BigIP.Dump("/mesos/"+name), "127.0.0.1") })
}

func (s site) editService(t *testing.T, id string, change func(*v1alpha1.LoadBalancerServiceSpec)) {
	t.Helper()
	harness.Eventually(t, "an edit of "+id, func() error {
		svc := s.service(t, id)
		change(&svc.Spec)
		return s.Pacer.Client().Update(t.Context(), svc)
	})
}

// takesTraffic reports whether a task's member is enabled on the device.
func (s site) takesTraffic(task marathonsim.Task) bool {
	pool, _ := s.BigIP.Pool(s.path(task.AppID))
	return slices.ContainsFunc(pool.Members, func(m bigipsim.Member) bool {
		return m.Addr.String() == task.Addrs[0] && m.Session != "user-disabled"
	})
}

func TestOnCallCommands(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	s.publish(t, webApps(t, 4, 2)...)
	s.rest(t) // A pause does not call back a save that is on its way.
	words := strings.Fields

	step(t, "a paused device is not written", func(t *testing.T) {
		s.exits(t, 0, words("pause"), "paused", "pacer resume")
		s.BigIP.ResetRequests()
		harness.Must(t, s.Marathon.Scale("/app-0", 3))
		harness.Eventually(t, "the pause to show", func() error { return s.reason("/app-0", v1alpha1.ReasonPaused) })
		task := s.Marathon.Tasks("/app-1")[0]
		s.exits(t, 1, words("member disable /app-1 "+task.ID), "stored, but not carried out: Paused")
		s.exits(t, 0, words("member enable /app-1 "+task.ID), "enabled")
		harness.Must(t, noWrites(s.BigIP))
		s.exits(t, 0, words("resume 127.0.0.1"), "resumed")
		s.follows(t, "/app-0")
	})

	step(t, "a paused service stops no other", func(t *testing.T) {
		before := s.Marathon.Tasks("/app-0")
		s.exits(t, 0, words("pause "+s.address("/app-0")), "service app-0-0-")
		harness.Must(t, s.Marathon.Scale("/app-0", 2))
		s.scale(t, "/app-1", 3)
		harness.Must(t, harness.HasMembers(s.BigIP, s.path("/app-0"), before))
		s.exits(t, 0, words("resume"), "was not paused", "still paused: app-0-0-")
		s.exits(t, 0, words("resume "+s.path("/app-0")))
		s.follows(t, "/app-0")
	})

	step(t, "a disabled member gets no traffic until it is enabled", func(t *testing.T) {
		tasks := s.Marathon.Tasks("/app-2")
		s.exits(t, 0, words("member disable /app-2 "+tasks[0].Addrs[0]+" --reason heap-dump"), tasks[0].ID, ": disabled")
		answers(t, s.address("/app-2"), tasks[1:])
		drain := s.service(t, "/app-2").Spec.Drain[0]
		harness.Must(t, same("the drain", []string{drain.TaskID, string(drain.Mode), drain.RequestedBy, drain.Reason}, []string{tasks[0].ID, "Disable", "operator", "heap-dump"}))

		s.BigIP.SetConnections(netip.MustParseAddrPort(tasks[0].Addrs[0]), 2)
		s.exits(t, 0, words("member disable /app-2 "+tasks[0].ID+" --offline"), "offline, with 2 open connections")
		if now := s.service(t, "/app-2").Spec.Drain; len(now) != 1 || now[0].Token == drain.Token {
			t.Fatalf("want one drain with a fresh token, got %v", now)
		}
		s.exits(t, 0, words("member enable /app-2 "+tasks[0].Addrs[0]), "enabled")
		s.serves(t, "/app-2")
	})

	step(t, "enable leaves another's drain", func(t *testing.T) {
		tasks := s.Marathon.Tasks("/app-2")
		s.editService(t, "/app-2", func(spec *v1alpha1.LoadBalancerServiceSpec) {
			spec.Drain = []v1alpha1.Drain{{Token: "t", TaskID: tasks[0].ID, RequestedBy: "rollout"}}
		})
		s.exits(t, 0, words("member disable /app-2 "+tasks[1].ID), "no other member")
		s.exits(t, 1, words("member enable /app-2 "+tasks[0].ID), `by "rollout"`)
		s.exits(t, 0, words("member enable /app-2 "+tasks[1].ID))
		harness.Must(t, same("who takes traffic", []bool{s.takesTraffic(tasks[0]), s.takesTraffic(tasks[1])}, []bool{false, true}))
	})

	step(t, "mistakes change nothing", func(t *testing.T) {
		before := s.stored(t, revision)
		s.exits(t, 1, []string{"pause", ""}, "empty")
		s.exits(t, 1, words("pause /app"), "no service has", "bigip-127-0-0-1")
		s.exits(t, 1, words("member disable /app-3 127.0.0.1:1"), s.Marathon.Tasks("/app-3")[0].ID)
		s.exits(t, 1, words("member disabel /app-3 x"), "did you mean disable")
		s.exits(t, 1, words("release app-3"), "no device lists an orphan")
		s.exits(t, 0, words("release"), "Nothing is held")
		harness.Must(t, same("the objects", s.stored(t, revision), before))
	})

	step(t, "a device that is away times out, and the request stands", func(t *testing.T) {
		task := s.Marathon.Tasks("/app-3")[0]
		harness.Must(t, s.BigIP.SetDown(bigipsim.Refusing))
		s.exits(t, 3, words("member disable /app-3 "+task.ID+" --timeout 300ms"), "timed out", "still stands")
		harness.Must(t, s.BigIP.SetDown(bigipsim.Reachable))
		harness.Eventually(t, "the member to be disabled", func() error { return same("takes traffic", s.takesTraffic(task), false) })
	})

	step(t, "release removes what it printed", func(t *testing.T) {
		paths := []string{s.path("/app-1"), s.path("/app-2"), s.path("/app-3")}
		s.Marathon.Hide("/app-1", "/app-2", "/app-3")
		s.balancerShows(t, "a hold", func(status v1alpha1.LoadBalancerStatus) error { return same("holds", len(status.Holds), 1) })
		s.exits(t, 0, words("release --dry-run"), "3 services and 7 members, vanished from Marathon", "app-3-0-", "dry run")
		s.exits(t, 2, s.planLine(), "held: ")
		harness.Must(t, same("virtual servers", len(s.BigIP.Virtuals()), 4))
		s.exits(t, 0, words("release"), "Released.")
		s.gone(t, paths...)
		s.serves(t, "/app-0")
	})
}
