package bigip

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// shortTurn allows that many writes, and notes which of those asked about were urgent.
type shortTurn struct {
	writes  int
	overdue bool
	urgent  []bool
}

func (t *shortTurn) Overdue() bool { return t.overdue }

func (t *shortTurn) Yield(removing bool) bool {
	t.urgent = append(t.urgent, removing)
	return len(t.urgent) > t.writes
}

// withNodes has another service keep nodes 1 to 9, so that a member is one write.
func withNodes(t *testing.T) *rig {
	r := newRig(t, bigipsim.Quirks{})
	r.apply(service("nodes", "10.9.0.9", 80, 1, 2, 3, 4, 5, 6, 7, 8, 9))
	return r
}

func (r *rig) methods() string {
	var methods []string
	for _, write := range r.device.Writes() {
		methods = append(methods, write.Method)
	}
	return strings.Join(methods, " ")
}

func TestTurnsKeepTheOrderOfMembers(t *testing.T) {
	for name, c := range map[string]struct {
		hosts   []int
		methods string
		urgent  []bool
	}{
		"one stays":  {[]int{1, 4, 5}, "DELETE DELETE POST POST", []bool{true, true, false, false}},
		"none stays": {[]int{4, 5, 6}, "POST POST POST DELETE DELETE DELETE", []bool{true, true, true, true, true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			r := withNodes(t)
			r.apply(service("a", "10.9.0.1", 80, 1, 2, 3))
			r.device.ResetRequests()
			r.want(service("a", "10.9.0.1", 80, c.hosts...))
			r.equal("a turn of no writes yields", true, r.driver.ApplyTurn(t.Context(), "a", "test", &shortTurn{}).Yielded)
			var urgent []bool
			for i := range c.urgent {
				turn := &shortTurn{writes: 1}
				report := r.driver.ApplyTurn(t.Context(), "a", "test", turn)
				r.equal("writes in a turn", 1, len(report.Made))
				r.equal("yielded", i < len(c.urgent)-1, report.Yielded)
				urgent = append(urgent, turn.urgent[0])
			}
			r.equal("writes", c.methods, r.methods())
			r.equal("urgent", c.urgent, urgent)
			r.atRest()
		})
	}
}

func TestAnOverdueTurnSeesToSettingsAndDrains(t *testing.T) {
	r := withNodes(t)
	draining := func(s *v1alpha1.LoadBalancerServiceSpec) { s.Drain = []v1alpha1.Drain{{TaskID: "a.1", Token: "t"}} }
	r.apply(service("a", "10.9.0.1", 80, 1, 2, 3, 4, 5))
	r.apply(with(service("a", "10.9.0.1", 80, 1, 2, 3, 4, 5), draining))
	r.want(with(service("a", "10.9.0.2", 80, 1, 2), draining))
	report := r.driver.ApplyTurn(t.Context(), "a", "test", &shortTurn{writes: 1})
	r.equal("addresses", []string{"10.9.0.1:80"}, report.Addresses)
	r.equal("connections", (*int64)(nil), report.Members[0].Connections)
	report = r.driver.ApplyTurn(t.Context(), "a", "test", &shortTurn{writes: 1, overdue: true})
	r.equal("yielded", true, report.Yielded)
	r.equal("addresses when overdue", []string{"10.9.0.2:80"}, report.Addresses)
	r.equal("connections when overdue", new(int64), report.Members[0].Connections)
}

func TestAnEmptyPoolIsFilledInOneWrite(t *testing.T) {
	for name, quirks := range quirkSets() {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, quirks)
			r.apply(service("a", "10.9.0.1", 80))
			r.device.ResetRequests()
			r.apply(service("a", "10.9.0.1", 80, 1, 2, 3, 4, 5))
			r.equal("five nodes and the pool", "POST POST POST POST POST PATCH", r.methods())
			r.equal("served", []int{1, 2, 3, 4, 5}, r.served()["10.9.0.1:80"])
			r.atRest()
		})
	}
}

func TestFillingAPoolKeepsAMemberThatAPersonJustDisabled(t *testing.T) {
	r := withNodes(t)
	r.apply(service("a", "10.9.0.1", 80))
	r.admin(http.MethodPost, "ltm/pool/~mesos~a_80/members", `{"name":"10.1.0.1%0:31000","partition":"mesos","session":"user-disabled"}`)
	r.apply(service("a", "10.9.0.1", 80, 1, 2, 3, 4, 5))
	r.equal("served", []int{2, 3, 4, 5}, r.served()["10.9.0.1:80"])
}

func TestARefusedFillAddsMembersOneByOne(t *testing.T) {
	r := withNodes(t)
	r.apply(service("a", "10.9.0.1", 80))
	r.device.SetFault(func(q bigipsim.Request) bigipsim.Fault {
		if q.Method == http.MethodPatch {
			return bigipsim.FaultFalseNotFound
		}
		return bigipsim.NoFault
	})
	r.apply(service("a", "10.9.0.1", 80, 1, 2, 3, 4, 5))
	r.equal("served", []int{1, 2, 3, 4, 5}, r.served()["10.9.0.1:80"])
}

func TestMembersPassAWriteThatHangs(t *testing.T) {
	r := withNodes(t)
	r.apply(service("a", "10.9.0.1", 80, 1, 2))
	r.apply(service("b", "10.9.0.2", 80, 1, 2))
	r.driver.writer.hangsAfter = 10 * time.Millisecond
	hanging, release := context.WithCancel(t.Context())
	defer release()
	reached, done := make(chan struct{}), make(chan balancer.Report)
	r.device.SetFault(func(q bigipsim.Request) bigipsim.Fault {
		if q.Method == http.MethodDelete && strings.Contains(q.Path, "~a_80") {
			close(reached)
			<-hanging.Done()
		}
		return bigipsim.NoFault
	})
	r.want(service("a", "10.9.0.1", 80, 1, 3), service("b", "10.9.0.2", 80, 1, 4), service("c", "10.9.0.3", 80, 1))
	go func() { done <- r.driver.Apply(t.Context(), "a", "test") }()
	<-reached

	const why = "waiting for the device, which has not answered a request for the service a"
	r.equal("the first report", why, r.try("b").Err.Error())
	r.must(r.try("b").Err)
	for range 2 {
		report := r.try("c")
		r.equal("a new service", why, report.Err.Error())
		r.equal("blocked", true, report.Blocked)
	}
	r.equal("served meanwhile", []int{1, 4}, r.served()["10.9.0.2:80"])
	r.must(r.driver.CleanUp(t.Context()))

	release()
	r.must((<-done).Err)
	r.driver.writer.hangsAfter = hangsAfter
	r.applyAll()
	r.equal("served", []int{1, 3}, r.served()["10.9.0.1:80"])
	r.atRest()
}

func TestAWriteThatPassesAHangAtAStopIsSaved(t *testing.T) {
	r := withNodes(t)
	r.apply(service("a", "10.9.0.1", 80, 1, 2))
	r.restart(func(c *Config) { c.Save = true })
	r.driver.writer.hangsAfter = 0
	r.must(r.driver.writer.Acquire(t.Context(), 1))
	r.driver.writer.holder.Store(&holder{name: "another"})
	r.want(service("a", "10.9.0.1", 80, 1))
	r.equal("blocked", true, r.try("a").Blocked)

	closed := make(chan error, 1)
	r.device.SetFault(func(q bigipsim.Request) bigipsim.Fault {
		if q.Method == http.MethodDelete && strings.Contains(q.Path, "/members/") {
			r.driver.writer.release()
			go func() { closed <- r.driver.Close(t.Context(), true) }()
			time.Sleep(50 * time.Millisecond) // Enough for a Close that does not wait to get ahead.
		}
		return bigipsim.NoFault
	})
	r.equal("changes made", 1, len(r.try("a").Made))
	r.must(<-closed)
	r.equal("unsaved", false, r.device.Unsaved())
}

func TestAFillWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	r := withNodes(t)
	r.apply(service("a", "10.9.0.1", 80))
	r.device.ResetRequests()
	r.device.SetFault(func(q bigipsim.Request) bigipsim.Fault {
		if q.Method == http.MethodPatch {
			return bigipsim.FaultTimeoutApplied
		}
		return bigipsim.NoFault
	})
	r.want(service("a", "10.9.0.1", 80, 1, 2, 3, 4, 5))
	r.equal("the first try fails", true, r.try("a").Err != nil)
	r.must(r.try("a").Err)
	r.equal("writes", "PATCH", r.methods())
}

func TestAnOverdueTurnLeavesNoNodeForTheDeviceToMake(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{}, func(c *Config) { c.SharedNodes = true })
	r.want(service("a", "10.9.0.1", 80, 1, 2, 3, 4, 5))
	for range 5 {
		r.driver.ApplyTurn(t.Context(), "a", "test", &shortTurn{writes: 1, overdue: true})
	}
	r.equal("served", []int{1, 2, 3, 4, 5}, r.served()["10.9.0.1:80"])
	r.retire("a")
	r.applyAll()
	r.equal("nodes left behind", 0, len(r.device.Nodes()))
}

func TestAnOverdueTurnBeginsADrainIfAnotherMemberServes(t *testing.T) {
	for name, c := range map[string]struct {
		before, served []int
	}{
		"another serves": {[]int{1, 2}, []int{2}},
		"none does yet":  {[]int{1}, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, bigipsim.Quirks{}) // The one write makes a node, so no member joins.
			r.apply(service("a", "10.9.0.1", 80, c.before...))
			r.must(r.driver.Verify(t.Context()))
			r.want(with(service("a", "10.9.0.1", 80, 1, 2, 3, 4, 5), func(s *v1alpha1.LoadBalancerServiceSpec) {
				s.Drain = []v1alpha1.Drain{{TaskID: "a.1", Token: "t"}}
			}))
			r.equal("yielded", true, r.driver.ApplyTurn(t.Context(), "a", "test", &shortTurn{writes: 1, overdue: true}).Yielded)
			r.equal("served", c.served, r.served()["10.9.0.1:80"])
		})
	}
}
