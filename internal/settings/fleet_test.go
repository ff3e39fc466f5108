package settings

import (
	"strings"
	"testing"
)

func TestAFleetNeedsNoCentralDevice(t *testing.T) {
	r := mustRead(t, "--haproxy-fleet-group external --store-listen 127.0.0.1:6443", nil, "")
	drivers, err := r.Drivers(nil)
	if err != nil || len(drivers) > 0 {
		t.Errorf("drivers: %v, %v", drivers, err)
	}
	equal(t, r.Labels.Options().HAProxyGroups, []string{"external"})
	equal(t, r.Store.Names, []string{"127.0.0.1"})
}

func TestWrongFleetSettings(t *testing.T) {
	for line, want := range map[string]string{
		"":                    "needs --store-listen",
		"--store-listen 6443": "HOST:PORT",
		"--store-listen :0":   "fixed port",
		"--store-listen :6443 --store kubernetes": "the fleet uses the cluster",
		"--store-tls-name a":                      "--store-tls-name needs",
		"--store-listen :1 --store-tls-name a:1":  "with no port",
	} {
		if err := read(t, &Run{}, "--haproxy-fleet-group external "+line, nil, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestAMemberIsNamedAfterItsHost(t *testing.T) {
	var m FleetMember
	if err := read(t, &m, "--haproxy-group external", nil, ""); err != nil || !strings.HasPrefix(m.HAProxy.Name, "haproxy-") {
		t.Errorf("got %q, %v", m.HAProxy.Name, err)
	}
	if err := read(t, &FleetMember{}, "", nil, ""); err == nil || !strings.Contains(err.Error(), "--haproxy-group is required") {
		t.Errorf("with no group: %v", err)
	}
}
