package main

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// usualPage is where the page is, unless that port is taken.
const usualPage = "127.0.0.1:8700"

type demo struct {
	*harness.Stack
	*screen
	standby       *bigipsim.Device
	standbyIsDown bool
	// haproxy is nil if none is installed.
	haproxy *harness.HAProxy
	// page is the page's URL.
	page string

	// webURL and webPool are the virtual server and the pool of web.
	webURL, webPool string
	webAddress      netip.AddrPort
	// shown is how many lines of the audit log have been printed.
	shown int

	// apps are those that orders have deployed, by id, and addresses their listeners.
	apps      map[string]marathonsim.App
	addresses map[string]netip.AddrPort
	load      *harness.Load
}

// newDemo starts the simulators and prepares pacer. The caller must close it.
func newDemo(out *screen) (*demo, error) {
	page, err := pageAddress()
	if err != nil {
		return nil, err
	}
	stack, err := harness.NewStack(harness.StackOptions{
		VerifyInterval: verifyInterval, Args: []string{"--health-check", "--enable-rollouts", "--audit-log", auditFile, "--ui-address", page},
	})
	if err != nil {
		return nil, err
	}
	d := &demo{Stack: stack, screen: out, page: "http://" + page, apps: map[string]marathonsim.App{}, addresses: map[string]netip.AddrPort{}}
	if d.standby, err = harness.StartBigIP(bigipsim.Options{}); err == nil {
		err = bigipsim.Pair(d.BigIP, d.standby, "pair", false)
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	d.Pacer.Args[slices.Index(d.Pacer.Args, "--bigip-cert-fingerprint")+1] += "," + d.standby.Fingerprint()
	d.Pacer.Args = append(d.Pacer.Args, "--hostname", d.standby.URL())
	d.haproxy, _ = d.Pacer.UseHAProxy() // The demo needs only Go.
	return d, nil
}

func pageAddress() (string, error) {
	if listener, err := net.Listen("tcp", usualPage); err == nil {
		return usualPage, listener.Close()
	}
	at, err := harness.LocalAddress()
	return at.String(), err
}

func (d *demo) close() (err error) {
	d.stopLoad()
	d.Pacer.Kill()
	if d.haproxy != nil {
		if _, missing := os.Stat(d.haproxy.Socket); missing == nil { // An early Ctrl-C comes before its start.
			err = d.haproxy.Stop()
		}
	}
	if d.standby != nil {
		d.standby.Close()
	}
	return errors.Join(err, d.Close())
}
