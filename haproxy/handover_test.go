package haproxy_test

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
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
