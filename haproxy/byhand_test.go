package haproxy_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy/conf"
)

// byHand is a person's "set server" in the service "shop".
func (r *rig) byHand(of *task, words string) {
	r.t.Helper()
	harness.Must(r.t, r.client.Run(r.t.Context(), "set server shop/"+conf.ServerName(of.at)+" "+words))
}

func TestAServerThatAPersonTurnedOffStaysOff(t *testing.T) {
	for _, way := range []struct {
		off, on string
		state   v1alpha1.MemberState
	}{
		{"state maint", "state ready", v1alpha1.MemberOffline},
		{"state drain", "state ready", v1alpha1.MemberDisabled},
		{"weight 0", "weight 1", v1alpha1.MemberDisabled},
	} {
		t.Run(way.off, func(t *testing.T) {
			r := newRig(t)
			a, b := newTask(t, "a"), newTask(t, "b")
			svc := checked(web(t, "shop", b))
			r.apply(svc)
			svc.Members = members(a, b)
			r.apply(svc)
			staysOff := func(when string) {
				t.Helper()
				expect(t, "members "+when, r.apply(svc).Members, []v1alpha1.MemberStatus{{Member: a.at.String(), TaskID: "a", State: way.state, ByHand: true}})
				expect(t, "answers "+when, spread(t, 4, urlOf(svc)), map[string]int{"b": 4})
			}

			r.byHand(a, way.off)
			r.apply(web(t, "other"))
			staysOff("after a reload that came before any verify")
			harness.Must(t, r.Verify(t.Context()))
			expect(t, "pending", r.Check("shop").Pending, nil)

			member(svc, a).Drain, member(svc, a).DrainTokens = v1alpha1.DrainOffline, []string{"one"}
			expect(t, "the echo of a rollout's drain", r.apply(svc).Members[0].DrainTokens, []string{"one"})
			svc.Members = members(a, b)
			staysOff("after a drain that was called off")

			svc.Members = members(b)
			r.apply(svc)
			r.restart()
			r.stopHAProxy()
			r.restart()
			svc.Members = members(a, b)
			staysOff("after it left and returned, and everything was restarted")
			r.apply(web(t, "another"))

			r.byHand(a, way.on)
			expect(t, "changes once it is turned on", r.Apply(t.Context(), "shop", "test").Made, nil)
			expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"a": 2, "b": 2})
		})
	}
}

func TestMemberEnableTurnsOnWhatAPersonTurnedOff(t *testing.T) {
	r := newRig(t)
	a := newTask(t, "a")
	svc := checked(web(t, "shop", a))
	r.apply(svc)
	r.restart()
	r.byHand(a, "state maint")
	r.restart()
	expect(t, "by hand while pacer was away", r.apply(svc).Members[0].ByHand, true)

	m := member(svc, a)
	m.Drain, m.DrainTokens, m.ByOperator = v1alpha1.DrainDisable, []string{"one"}, true
	expect(t, "the echo", r.apply(svc).Members[0].DrainTokens, []string{"one"})
	svc.Members = members(a)
	expect(t, "members", r.apply(svc).Members, nil)
	expect(t, "the answer", get(t, urlOf(svc)), "a")
}

func TestARemovalThatTheFileMissedIsNotTakenForAPersons(t *testing.T) {
	r := newRig(t)
	a, b := newTask(t, "a"), newTask(t, "b")
	svc := web(t, "shop", a, b)
	r.apply(svc)
	r.restart()
	behind := readText(t, r.path)
	expect(t, "members in transit in the file", strings.Contains(behind, `"was"`), false)
	svc.Members = members(b)
	r.apply(svc)
	r.restart()
	writeFile(t, r.path, behind)

	r.restart()
	harness.Must(t, errors.Join(r.Verify(t.Context()), r.Verify(t.Context())))
	svc.Members = members(a, b)
	expect(t, "members", r.apply(svc).Members, nil)
}
