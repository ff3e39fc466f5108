package main

import (
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestSeeds(t *testing.T) {
	t.Parallel()
	// Seeds mostly wait, so they run side by side however few cores there are.
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			counts, err := runEstate(t.Context(), seed+1)
			if err != nil {
				t.Error(err)
			} else if counts.changes == 0 || counts.kills == 0 || counts.checks == 0 {
				t.Errorf("seed %d tested too little: %s", seed+1, counts)
			}
		})
	}
	group.Wait()
}

func TestTrafficSeed(t *testing.T) {
	t.Parallel()
	harness.Need(t, "haproxy")
	if !harness.WideLoopback() {
		t.Skip("needs all of 127.0.0.0/8")
	}
	counts, err := runTraffic(t.Context(), 2)
	harness.Must(t, err)
	if counts.requests == 0 || counts.taskKills == 0 || counts.probes == 0 {
		t.Errorf("the seed tested too little: %s", counts)
	}
}

func watchedDevice(t *testing.T, failures *[]error) (*bigipsim.Device, *watch) {
	t.Helper()
	device, err := harness.StartBigIP(bigipsim.Options{NoTraffic: true})
	harness.Must(t, err)
	t.Cleanup(device.Close)
	w, err := startWatch(device, []marathonsim.Agent{{IP: "127.0.0.1"}}, func(err error) { *failures = append(*failures, err) })
	harness.Must(t, err)
	return device, w
}

func TestWatchSeesHarm(t *testing.T) {
	for want, path := range map[string]string{
		"the virtual server of /web disappeared": "ltm/virtual/~mesos~web_80",
		"a foreign object changed":               "ltm/pool/~mesos~hand_made/members/~mesos~spare:80",
	} {
		var failures []error
		device, w := watchedDevice(t, &failures)
		w.want("/web", netip.MustParseAddrPort("192.0.2.1:80"))
		_, err := device.Admin(http.MethodPost, "ltm/virtual", `{"name":"web_80","partition":"mesos","destination":"/mesos/192.0.2.1:80"}`)
		harness.Must(t, err)
		_, err = device.Admin(http.MethodDelete, path, "")
		harness.Must(t, err)
		if len(failures) != 1 || !strings.HasPrefix(failures[0].Error(), want) {
			t.Errorf("deleting %s gave %v, want %q", path, failures, want)
		}
	}
}

func TestWatchSeesHarmToARoute(t *testing.T) {
	const forward = `{"name":"r","actions":[{"name":"0","forward":true,"pool":"web_80"}]`
	const insiders = `,"conditions":[{"name":"0","tcp":true,"address":true,"matches":true,"values":["198.18.0.0/24"]}]`
	for want, rules := range map[string]string{"the virtual server of /web disappeared": "", "an outsider reaches /web": forward + "}"} {
		var failures []error
		device, w := watchedDevice(t, &failures)
		w.wantRoute("/web", &route{front: plainFront, host: "web.test", restricted: true})
		for _, call := range [][3]string{
			{http.MethodPost, "pool", `{"name":"/mesos/web_80"}`},
			{http.MethodPost, "policy", `{"name":"/mesos/routes_","legacy":true,"rules":[` + forward + insiders + `}]}`},
			{http.MethodPost, "virtual", `{"name":"/mesos/routes_","destination":"` + plainFront.String() + `","profiles":["http"],"policies":["routes_"]}`},
			{http.MethodPatch, "policy/~mesos~routes_", `{"rules":[` + rules + `]}`},
		} {
			_, err := device.Admin(call[0], "ltm/"+call[1], call[2])
			harness.Must(t, err)
		}
		if len(failures) != 1 || !strings.HasPrefix(failures[0].Error(), want) {
			t.Errorf("the rules %s gave %v, want %q", rules, failures, want)
		}
	}
}
