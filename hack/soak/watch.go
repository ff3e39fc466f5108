package main

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// foreignPaths are the objects that makeForeign makes.
var foreignPaths = []string{"/mesos/hand_made", "/mesos/hand_made_0_http", "/mesos/other_80", "/mesos/spare", "/Common/agent-one", "/mesos/agent-two"}

// makeForeign puts objects that are not pacer's among its own: on its address, on its agents, and named like its own.
func makeForeign(device *bigipsim.Device, agents []marathonsim.Agent) error {
	for _, call := range [][2]string{
		{"node", `{"name":"agent-one","partition":"Common","address":"` + agents[0].IP + `"}`},
		{"node", `{"name":"agent-two","partition":"mesos","address":"` + agents[len(agents)-1].IP + `"}`},
		{"node", `{"name":"spare","partition":"mesos","address":"203.0.113.1"}`},
		{"monitor/http", `{"name":"hand_made_0_http","partition":"mesos"}`},
		{"pool", `{"name":"hand_made","partition":"mesos","monitor":"/mesos/hand_made_0_http","members":[{"name":"spare:80","partition":"mesos"}]}`},
		{"virtual", `{"name":"hand_made","partition":"mesos","destination":"/mesos/` + firstAddress.String() + `:443","pool":"/mesos/hand_made"}`},
		{"pool", `{"name":"other_80","partition":"mesos","description":"pacer:1,owner=other,origin=elsewhere,service=other-0,group=/other"}`},
	} {
		if len(agents) == 1 && strings.Contains(call[1], "agent-two") {
			continue
		}
		if _, err := device.Admin(http.MethodPost, "ltm/"+call[0], call[1]); err != nil {
			return fmt.Errorf("make the foreign %s %s: %w", call[0], call[1], err)
		}
	}
	return nil
}

// promise is an app's claim to a listener. pacer may lag any distance behind Marathon, so the claim
// binds only once the device shows a listener that the app first asked for since it last went without.
type promise struct {
	current, earlier []netip.AddrPort
	// routes are all that the app ever had, of which the first lapsed are from before it last went without.
	routes  []*route
	lapsed  int
	binding bool
	// excused allows one loss, which a manual edit caused.
	excused bool
}

// watch checks the device after each change to it.
type watch struct {
	device  *bigipsim.Device
	foreign string
	fail    func(error)

	mu       sync.Mutex
	promises map[string]*promise
	checks   int
}

func startWatch(device *bigipsim.Device, agents []marathonsim.Agent, fail func(error)) (*watch, error) {
	if err := makeForeign(device, agents); err != nil {
		return nil, err
	}
	w := &watch{device: device, foreign: device.Dump(foreignPaths...), fail: fail, promises: map[string]*promise{}}
	for _, id := range appIDs {
		w.promises[id] = &promise{}
	}
	device.OnChange(w.check)
	return w, nil
}

// isOf reports whether a device object is named after an app.
func isOf(id string, object bigipsim.Meta) bool {
	return object.Partition == harness.Partition && strings.HasPrefix(object.Name, strings.ReplaceAll(id[1:], "/", "_")+"_")
}

func (w *watch) check() {
	virtuals, foreign := w.device.Virtuals(), w.device.Dump(foreignPaths...)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checks++
	if foreign != w.foreign {
		w.fail(fmt.Errorf("a foreign object changed (-before +after):\n%s", cmp.Diff(w.foreign, foreign)))
		w.foreign = foreign
	}
	for id, p := range w.promises {
		served := false
		for _, v := range virtuals {
			if isOf(id, v.Meta) {
				served, p.binding = true, p.binding || slices.Contains(p.current, v.Addr)
			}
		}
		for i, to := range p.routes {
			if to.leadsTo(id, w.device, insider) {
				served, p.binding = true, p.binding || i >= p.lapsed
			}
			if to.restricted && to.leadsTo(id, w.device, outsider) {
				w.fail(fmt.Errorf("an outsider reaches %s by %s%s", id, to.host, to.path))
			}
		}
		if served {
			continue
		}
		if p.binding && !p.excused {
			w.fail(fmt.Errorf("the virtual server of %s disappeared", id))
		}
		p.binding, p.excused = false, false
	}
}

// want is called before an app asks for a listener, and unwant before it stops asking for any.
func (w *watch) want(id string, at netip.AddrPort) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.promises[id]; !slices.Contains(p.earlier, at) {
		p.current = append(p.current, at)
	}
}

func (w *watch) wantRoute(id string, to *route) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.promises[id]; !slices.Contains(p.routes, to) {
		p.routes = append(p.routes, to)
	}
}

func (w *watch) routesOf(id string) []*route {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.promises[id].routes)
}

func (w *watch) unwant(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.promises[id]
	*p = promise{earlier: append(p.earlier, p.current...), routes: p.routes, lapsed: len(p.routes)}
}

// excuse covers the deletion of a virtual server by hand. If that was the new one of two, the loss comes when pacer removes the old.
func (w *watch) excuse(id string, remove func() (done bool, err error)) error {
	set := func(excused bool) (before bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		before, w.promises[id].excused = w.promises[id].excused, excused
		return before
	}
	before := set(true)
	done, err := remove()
	if !done {
		set(before)
	}
	return err
}

func (w *watch) allServed() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, p := range w.promises {
		if len(p.current)+len(p.routes) > 0 && !p.binding {
			return fmt.Errorf("%s has no virtual server", id)
		}
	}
	return nil
}

func (w *watch) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.checks
}
