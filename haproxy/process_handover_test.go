package haproxy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestAMistypedGroupRemovesNothing(t *testing.T) {
	r := newRig(t)
	svc, stranger := web(t, "shop", newTask(t, "a")), web(t, "stranger")
	r.apply(svc)
	svc.Settings.HAProxy.Groups, svc.Members = []string{"extrenal"}, members(newTask(t, "b"))
	stranger.Settings.HAProxy.Groups = []string{"internal"}
	r.want(svc)
	r.expectRefusal("shop", v1alpha1.ReasonMisconfigured, "extrenal")
	expect(t, "the placement of another group's service", r.apply(stranger).Placement, nil)
	r.apply(web(t, "other"))
	expect(t, "the answer", get(t, urlOf(svc)), "b")

	// Another HAProxy's report changes no generation.
	moved := *r.Check("shop").Service
	moved.OnOtherHAProxy = true
	r.Want(&moved)
	harness.Must(t, r.settle("shop").Err)
	expect(t, "the answer once it has moved", get(t, urlOf(svc)), "no answer")
}

func TestAnAppDoesNotTakeOverAHandWrittenOrphan(t *testing.T) {
	r := newRig(t)
	written, app := web(t, "billing", newTask(t, "a")), web(t, "app", newTask(t, "b"))
	written.Origin, app.Settings.Name = v1alpha1.OriginDeclared, "billing"
	r.apply(written)
	r.Forget("billing")
	r.want(app)
	r.expectRefusal("app", v1alpha1.ReasonConflict, "pacer release")
	expect(t, "the answer", get(t, urlOf(written)), "a")
}

func TestAnHeirKeepsUnknownMembers(t *testing.T) {
	r := newRig(t)
	a := newTask(t, "a")
	svc := web(t, "old", a)
	svc.Origin = v1alpha1.OriginDeclared
	r.apply(svc)
	r.Forget("old")
	svc.Name, svc.Members, svc.KeepMembers = "renamed", nil, true
	r.apply(svc)
	expect(t, "the answer with no member set", get(t, urlOf(svc)), "a")

	// One that waits for a name and a port gets them in the reload that frees them.
	heir := web(t, "heir", a, newTask(t, "b"))
	heir.Settings, heir.Members[0].Unconfirmed, heir.Members[1].Unconfirmed = svc.Settings, true, true
	r.want(heir)
	r.expectRefusal("heir", v1alpha1.ReasonConflict, "service renamed holds")
	r.apply(&balancer.Service{Name: "renamed", Origin: svc.Origin, Absent: true})
	expect(t, "the answers with unconfirmed members", spread(t, 2, urlOf(svc)), map[string]int{"a": 2})
}

func TestAnUndoneDrainIsCountedAgain(t *testing.T) {
	r := newRig(t)
	a := newTask(t, "a")
	svc := web(t, "shop", a)
	r.apply(svc)
	member(svc, a).Drain, member(svc, a).DrainTokens = v1alpha1.DrainOffline, []string{"one"}
	expect(t, "connections", r.apply(svc).Members[0].Connections, new(int64(0)))
	harness.Must(t, r.client.Run(t.Context(), "set server shop/"+conf.ServerName(a.at)+" state ready"))
	defer a.hold(t, urlOf(svc))()
	expect(t, "connections after the repair", r.settle("shop").Members[0].Connections, new(int64(1)))
}

func TestAFailedReloadIsNotRepeated(t *testing.T) {
	// This binary passes every file, as validation does one whose port HAProxy may not bind.
	dir := t.TempDir()
	lenient := writeFile(t, filepath.Join(dir, "haproxy"), fmt.Sprintf("#!/bin/sh\n[ \"$1\" = -c ] || exec '%s' \"$@\"\n", harness.Need(t, "haproxy")))
	harness.Must(t, os.Chmod(lenient, 0o700))
	r := newRig(t, func(c *haproxy.Config) { c.Binary = lenient })
	svc := web(t, "shop", newTask(t, "a"))
	r.apply(svc)
	before := r.procs().Reloads
	svc.Settings.HAProxy.Algorithm = "random(0)"
	for _, id := range []string{"b", "c", "d"} {
		svc.Members = members(newTask(t, id))
		r.want(svc)
		r.expectRefusal("shop", v1alpha1.ReasonRefused, "kept the old one")
		expect(t, "the answer", get(t, urlOf(svc)), id)
	}
	expect(t, "reloads", r.procs().Reloads-before, 1)
	svc.Settings.HAProxy.Algorithm = "random(2)"
	r.apply(svc)
}

func TestAServiceIsWokenWhenItsPortIsFreed(t *testing.T) {
	r := newRig(t)
	holder, next, third := web(t, "holder"), web(t, "next", newTask(t, "a")), web(t, "third")
	next.Settings.Listener, third.Settings.Listener = holder.Settings.Listener, holder.Settings.Listener
	r.apply(holder)
	r.want(next, third)
	r.expectRefusal("next", v1alpha1.ReasonConflict, "service holder holds")
	r.expectRefusal("third", v1alpha1.ReasonConflict, "service holder holds")
	woken := func() []string { return r.Apply(t.Context(), "holder", "test").Wake }
	expect(t, "woken while the port is held", woken(), nil)

	r.want(&balancer.Service{Name: "holder", Origin: holder.Origin, Absent: true})
	expect(t, "woken by the retirement", woken(), []string{"next"})
	expect(t, "woken again", woken(), nil)
	harness.Must(t, r.settle("next").Err)
}
