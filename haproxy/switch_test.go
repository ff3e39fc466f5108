package haproxy_test

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy"
)

func TestADisabledServiceStaysOffUntilItIsEnabled(t *testing.T) {
	shared := freeAddress(t)
	r := newRig(t, func(c *haproxy.Config) { c.HTTPAddress = shared.String() })
	svc, other := web(t, "web", newTask(t, "first")), web(t, "other", newTask(t, "other"))
	svc.Settings.Routes = []v1alpha1.Route{{Host: "web.test"}}
	answers := func() []string {
		return []string{get(t, urlOf(svc)), get(t, "http://"+shared.String(), "Host", "web.test"), get(t, urlOf(other))}
	}
	off := []string{"no answer", "503", "other"}
	r.apply(svc, other)

	svc.Switch = &v1alpha1.Switch{State: v1alpha1.SwitchDisabled}
	svc.Settings.Listener.TLS = &v1alpha1.TLS{CertificateFile: "/missing.pem"}
	r.want(svc)
	r.expectRefusal("web", v1alpha1.ReasonRefused, "certificate")
	expect(t, "while its settings are refused", answers(), off)

	r.stopHAProxy()
	r.restart()
	svc.Switch, svc.Settings.Listener.TLS = nil, nil
	svc.Settings.Listener.ConnectionLimit, svc.Members = 50, members(newTask(t, "second"))
	expect(t, "the report with a new store", r.apply(other, svc).Disabled, true)
	expect(t, "with a new store and new settings", answers(), off)

	svc.Switch = &v1alpha1.Switch{State: v1alpha1.SwitchEnabled}
	expect(t, "the report once enabled", r.apply(svc).Disabled, false)
	expect(t, "once enabled", answers(), []string{"second", "second", "other"})
}
