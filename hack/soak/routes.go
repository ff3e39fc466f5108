package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const (
	// sharedPrefix begins the names of a shared listener's objects.
	sharedPrefix = "routes_"
	otherProfile = "Common/soak-other"
)

var (
	plainFront, otherFront = netip.MustParseAddrPort("203.0.113.80:80"), netip.MustParseAddrPort("203.0.113.81:8080")
	secureFront            = netip.MustParseAddrPort("203.0.113.80:443")
	fronts                 = []netip.AddrPort{plainFront, otherFront, secureFront}

	insider, outsider = netip.MustParseAddr("198.18.0.1"), netip.MustParseAddr("198.19.0.1")
)

// route is an app's place on a shared listener. No host and path is given out twice.
type route struct {
	front               netip.AddrPort
	host, path, profile string
	restricted          bool
	redirects           bool
}

var routeSteps = []step[*run]{{9, onApp((*run).route)}, {2, onApp((*run).unroute)}, {4, (*run).editListener}}

func (r *run) newRoute() *route {
	r.routesIssued++
	to := &route{front: pick(r.rng, fronts), host: fmt.Sprint("h", r.routesIssued, ".test"), restricted: r.chance(3)}
	if to.front == secureFront {
		to.profile, to.redirects = pick(r.rng, []string{sslProfile, otherProfile}), r.chance(2)
	}
	switch r.rng.IntN(3) {
	case 0:
		to.host = "*." + to.host
	case 1:
		to.host, to.path = "shop.test", fmt.Sprint("/p", r.routesIssued)
		if to.profile != "" {
			to.profile = sslProfile // A host has one certificate.
		}
	}
	return to
}

// route brings an app to a shared listener, or moves it to another host or listener.
func (r *run) route(a *app) error {
	a.route, a.iApp, a.poolOnly = r.newRoute(), false, false
	return r.deploy("route", a)
}

func (r *run) unroute(a *app) error {
	if a.route == nil {
		return r.route(a)
	}
	a.route = nil
	r.move(a, netip.AddrPortFrom(r.newAddress(), a.at.Port()))
	return r.deploy("give an address of its own to", a)
}

// label replaces the labels of an app's own listener.
func (to *route) label(labels map[string]string) {
	labels["F5_0_BIND_ADDR"], labels["F5_0_PORT"] = to.front.Addr().String(), strconv.Itoa(int(to.front.Port()))
	labels["F5_0_MODE"], labels["F5_0_VHOST"] = "http", to.host
	labels["F5_0_REDIRECT_TO_HTTPS"] = strconv.FormatBool(to.redirects)
	if delete(labels, "F5_0_SSL_PROFILE"); to.profile != "" {
		labels["F5_0_SSL_PROFILE"] = to.profile
	}
	if to.path != "" {
		labels["F5_0_PATH"] = to.path
	}
	if to.restricted {
		labels["F5_0_ALLOWED_SOURCES"] = "198.18.0.0/24, 198.18.1.0/24"
	}
}

func (to *route) question(from netip.Addr) bigipsim.Question {
	host := strings.Replace(to.host, "*", "any", 1)
	return bigipsim.Question{To: to.front, From: from, Host: host, URI: to.path + "/page", ServerName: host}
}

// leadsTo reports whether the route takes a client to a pool of an app.
func (to *route) leadsTo(id string, device *bigipsim.Device, from netip.Addr) bool {
	name, ok := strings.CutPrefix(device.Ask(to.question(from)).Pool, "/"+harness.Partition+"/")
	return ok && isOf(id, bigipsim.Meta{Partition: harness.Partition, Name: name})
}

// editListener changes a shared listener or its policy by hand, which pacer must repair.
func (r *run) editListener() error {
	front, kind := pick(r.rng, fronts), r.rng.IntN(6)
	virtuals := r.BigIP.Virtuals()
	i := slices.IndexFunc(virtuals, func(v bigipsim.Virtual) bool { return v.Addr == front && len(v.Policies) > 0 })
	if i < 0 {
		return nil
	}
	virtualURL, policy := "ltm/virtual/"+inURL(virtuals[i].FullPath), virtuals[i].Policies[0]
	edit := func() (bool, error) {
		switch kind {
		case 0:
			return r.byHand(http.MethodDelete, virtualURL, "")
		case 1:
			return r.byHand(http.MethodPatch, virtualURL, `{"policies":[]}`)
		case 2:
			return r.byHand(http.MethodPatch, virtualURL, `{"sourceAddressTranslation":{"type":"none"}}`)
		case 3:
			return r.editPolicy(policy, `{"strategy":"/Common/all-match"}`)
		}
		return r.editPolicy(policy, `{"rules":[]}`)
	}
	for _, id := range appIDs {
		inner := edit
		edit = func() (done bool, err error) {
			err = r.watch.excuse(id, func() (bool, error) {
				done, err = inner()
				return done, err
			})
			return done, err
		}
	}
	return dropDone(edit())
}

// editPolicy goes through a draft if the policy is a published one.
func (r *run) editPolicy(path, body string) (done bool, err error) {
	if done, err = r.byHand(http.MethodPatch, "ltm/policy/"+inURL(path), body); done || err != nil {
		return done, err
	}
	if done, err = r.byHand(http.MethodPatch, "ltm/policy/"+inURL(path), `{"createDraft":true}`); !done {
		return false, err
	}
	draft := strings.Replace(path, sharedPrefix, "Drafts/"+sharedPrefix, 1)
	done, err = r.byHand(http.MethodPatch, "ltm/policy/"+inURL(draft), body)
	return done, errors.Join(err, dropDone(r.byHand(http.MethodPost, "ltm/policy", `{"command":"publish","name":"`+draft+`"}`)))
}

// routesSettled holds the shared listeners to what the apps ask for, as clients would find them.
func (r *run) routesSettled() (err error) {
	wrong := func(format string, args ...any) { err = errors.Join(err, fmt.Errorf(format, args...)) }
	wanted := map[netip.AddrPort]bool{}
	for id, a := range r.apps {
		for _, old := range r.watch.routesOf(id) {
			if old != a.route && old.leadsTo(id, r.BigIP, insider) {
				wrong("%s still has the route %+v", id, *old)
			}
		}
		to := a.route
		if to == nil {
			continue
		}
		wanted[to.front] = true
		q := to.question(insider)
		got := r.BigIP.Ask(q)
		if !to.leadsTo(id, r.BigIP, insider) || to.leadsTo(id, r.BigIP, outsider) == to.restricted {
			wrong("the route %+v of %s gives %+v", *to, id, got)
		}
		if to.profile != "" && got.Certificate != "/"+to.profile+".crt" {
			wrong("%s has the certificate %s", to.host, got.Certificate)
		}
		if q.To = plainFront; to.redirects {
			wanted[plainFront] = true
			if got := r.BigIP.Ask(q); got.Location != "https://"+q.Host+q.URI {
				wrong("the redirect of %s gives %+v", id, got)
			}
		}
	}
	for _, v := range r.BigIP.Virtuals() {
		if strings.HasPrefix(v.Name, sharedPrefix) && (!wanted[v.Addr] || v.SNAT != "automap" || v.Pool != "") {
			wrong("the device has the shared listener %+v", v)
		}
	}
	if policies := r.BigIP.Policies(); len(policies) != len(wanted) {
		wrong("%d listeners have the policies %+v", len(wanted), policies)
	}
	for _, profile := range r.BigIP.Profiles() {
		if profile.Partition == harness.Partition && !wanted[secureFront] {
			wrong("the profile %s is left", profile.FullPath)
		}
	}
	return err
}
