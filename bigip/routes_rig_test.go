package bigip

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const (
	front      = "10.0.0.9"
	frontURL   = "ltm/virtual/~mesos~routes_10.0.0.9_80"
	policyURL  = "ltm/policy/~mesos~routes_10.0.0.9_80"
	turnedAway = "reset"
)

func onEachDevice(t *testing.T, test func(r *rig)) {
	t.Parallel()
	for name, quirks := range quirkSets() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, quirks, func(c *Config) { c.Partitions = []string{"mesos", "other"} }))
		})
	}
}

// routed returns a service on the shared port 80, whose pool has its name. Routes are HOST[/PATH], in whole segments.
func routed(name string, routes ...string) *v1alpha1.LoadBalancerService {
	obj := service(name, front, 80, 1)
	s := obj.Spec.Generated
	s.Name, s.Monitors = name, nil
	for _, route := range routes {
		host, _, _ := strings.Cut(route, "/")
		s.Routes = append(s.Routes, v1alpha1.Route{Host: host, Path: route[len(host):], PathType: v1alpha1.PathSegments})
	}
	return obj
}

func changed(obj *v1alpha1.LoadBalancerService, change func(*v1alpha1.Settings)) *v1alpha1.LoadBalancerService {
	change(obj.Spec.Generated)
	return obj
}

func secure(obj *v1alpha1.LoadBalancerService, profile v1alpha1.Path) *v1alpha1.LoadBalancerService {
	return changed(obj, func(s *v1alpha1.Settings) { s.Listener.Port, s.Listener.TLS = 443, &v1alpha1.TLS{Profile: profile} })
}

func redirecting(obj *v1alpha1.LoadBalancerService) *v1alpha1.LoadBalancerService {
	for i := range obj.Spec.Generated.Routes {
		obj.Spec.Generated.Routes[i].RedirectToHTTPS = true
	}
	return obj
}

func from(obj *v1alpha1.LoadBalancerService, networks ...string) *v1alpha1.LoadBalancerService {
	return changed(obj, func(s *v1alpha1.Settings) { s.Listener.AllowedSources = networks })
}

// ask takes "[https://]HOST/PATH [from CLIENT] [at ADDRESS:PORT]". It returns the pool's name and the certificate's, or a location.
func (r *rig) ask(request string) string {
	words := strings.Fields(request)
	target, tls := strings.CutPrefix(words[0], "https://")
	host, path, _ := strings.Cut(target, "/")
	q := bigipsim.Question{To: netip.MustParseAddrPort(front + ":80"), Host: host, URI: "/" + path}
	if tls {
		q.To, q.ServerName = netip.MustParseAddrPort(front+":443"), host
	}
	if i := slices.Index(words, "from"); i > 0 {
		q.From = netip.MustParseAddr(words[i+1])
	}
	if i := slices.Index(words, "at"); i > 0 {
		q.To = netip.MustParseAddrPort(words[i+1])
	}
	a := r.device.Ask(q)
	return strings.TrimSpace(cmp.Or(a.Location, nameOf(a.Pool), turnedAway) + " " + nameOf(a.Certificate))
}

func (r *rig) answers(want map[string]string) {
	r.t.Helper()
	got := map[string]string{}
	for request := range want {
		got[request] = r.ask(request)
	}
	r.equal("answers", want, got)
}

// always checks after each write of a change that one of some requests gets an answer.
func (r *rig) always(requests []string, want []string, change func()) {
	r.t.Helper()
	var gaps []string
	r.device.OnRequest(func(req bigipsim.Request) {
		if req.IsWrite() && !slices.ContainsFunc(requests, func(q string) bool { return slices.Contains(want, r.ask(q)) }) {
			gaps = append(gaps, fmt.Sprintf("%s after %s %s", r.ask(requests[0]), req.Method, req.Path))
		}
	})
	change()
	r.device.OnRequest(nil)
	r.equal("wrong answers meanwhile", []string(nil), gaps)
}

// policyWrites counts the times that a policy was put in force.
func (r *rig) policyWrites() (n int) {
	for _, req := range r.device.Writes() {
		direct := strings.Contains(req.Body, `"rules"`) && !strings.Contains(req.Body, "Drafts")
		if strings.Contains(req.Path, "ltm/policy") && req.Status == 200 && (direct || strings.Contains(req.Body, `"publish"`)) {
			n++
		}
	}
	return n
}

func (r *rig) retireAll() {
	r.t.Helper()
	for _, name := range r.names() {
		r.retire(name)
	}
	r.applyAll()
	ours := slices.DeleteFunc(r.device.Profiles(), func(m bigipsim.Meta) bool { return !strings.Contains(m.FullPath, "/pacer_") })
	r.equal("virtuals, policies, pools and profiles left", []int{0, 0, 0, 0},
		[]int{len(r.device.Virtuals()), len(r.device.Policies()), len(r.device.Pools()), len(ours)})
}

// loseStore restarts with no objects.
func (r *rig) loseStore() {
	r.objects = map[string]*v1alpha1.LoadBalancerService{}
	r.restart()
}
