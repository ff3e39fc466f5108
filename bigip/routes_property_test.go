package bigip

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/balancer"
)

var someRoutes = []string{"a.test", "a.test/x", "b.test", "*.test/x"}

// drawService gives the services private, secret and filtered their guard whatever else they ask for.
func drawService(t *rapid.T, name string) *v1alpha1.LoadBalancerService {
	sometimes := func(what string) bool { return rapid.IntRange(0, 3).Draw(t, what) == 3 }
	obj := routed(name, rapid.SliceOfNDistinct(rapid.SampledFrom(someRoutes), 0, 2, rapid.ID).Draw(t, "routes")...)
	s := obj.Spec.Generated
	if name == "private" {
		from(obj, []string{"192.0.2.0/24", "203.0.113.0/24"}[:rapid.IntRange(1, 2).Draw(t, "networks")]...)
	}
	if name == "secret" || sometimes("TLS") {
		secure(obj, rapid.SampledFrom([]v1alpha1.Path{"/Common/one", "/Common/two"}).Draw(t, "profile"))
		if sometimes("redirect") {
			redirecting(obj)
		}
	}
	if name == "filtered" || sometimes("iRule") {
		s.BigIP.IRules = []v1alpha1.Path{"/Common/waf"}
	}
	if sometimes("renamed") {
		s.Name += "2"
	}
	s.BigIP.ForwardedFor = sometimes("X-Forwarded-For")
	if rapid.IntRange(0, 7).Draw(t, "missing SNAT pool") == 7 {
		s.Listener.SNATPool = "/Common/missing"
	}
	if sometimes("absent") {
		obj.Spec.State = v1alpha1.StateAbsent
	}
	return obj
}

// leak describes a request that reaches a service without its guard, if there is one.
func (r *rig) leak() string {
	for _, v := range r.device.Virtuals() {
		for _, host := range []string{"a.test", "b.test"} {
			for _, uri := range []string{"/", "/x"} {
				a := r.device.Ask(bigipsim.Question{To: v.Addr, Host: host, URI: uri})
				answering, _ := r.device.Virtual(a.Virtual)
				guarded := map[string]bool{"private": false, "secret": a.Certificate != "", "filtered": len(answering.Rules) > 0}
				if is, asks := guarded[strings.TrimSuffix(nameOf(a.Pool), "2")]; asks && !is {
					return fmt.Sprintf("%s%s gets %+v", host, uri, a)
				}
			}
		}
	}
	return ""
}

// Whatever the order of changes, restarts and lost replies, no guard is ever missing, the device comes
// to rest, every service that is not refused is served, and nothing is left at the end.
func TestSharingIsSafeInAnyOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, quirkSets()[rapid.SampledFrom([]string{"default", "flipped"}).Draw(t, "device")], func(c *Config) { c.Partitions = []string{"mesos"} })
		r.must(errors.Join(r.device.AddRule("/Common/waf", "when HTTP_REQUEST {}"),
			r.device.AddTLSProfile(bigipsim.TLSProfile{Path: "/Common/one"}), r.device.AddTLSProfile(bigipsim.TLSProfile{Path: "/Common/two"})))
		var leaks []string
		r.device.OnRequest(func(req bigipsim.Request) {
			if !req.IsWrite() {
				return
			}
			if leak := r.leak(); leak != "" {
				leaks = append(leaks, leak+" after "+req.Method+" "+req.Path)
			}
		})
		for range rapid.IntRange(1, 10).Draw(t, "steps") {
			name := rapid.SampledFrom([]string{"filtered", "plain", "private", "secret"}).Draw(t, "service")
			r.want(drawService(t, name))
			switch rapid.IntRange(0, 5).Draw(t, "then") {
			case 4:
				r.restart()
			case 5:
				writes := rapid.IntRange(1, 5).Draw(t, "lost reply")
				r.device.SetFault(func(req bigipsim.Request) bigipsim.Fault {
					if req.IsWrite() {
						if writes--; writes == 0 {
							return bigipsim.FaultTimeoutApplied
						}
					}
					return bigipsim.NoFault
				})
				fallthrough
			default:
				r.try(name)
				r.device.SetFault(nil)
			}
		}
		r.must(r.driver.Verify(t.Context()))
		reports := map[string]balancer.Report{}
		for range 5 {
			r.device.ResetRequests()
			for _, name := range r.names() {
				reports[name] = r.try(name)
			}
		}
		for _, req := range r.device.Writes() {
			if req.Status == 200 && !strings.Contains(req.Path, "transaction") && !strings.Contains(req.Body, "missing") && req.Method != http.MethodDelete {
				t.Fatalf("not at rest: %v\n%v", r.writes(), reports)
			}
		}
		for _, name := range r.names() {
			r.servedOrRefusedForAReason(r.objects[name].Spec.Generated, reports[name].Err)
		}
		r.retireAll()
		r.equal("leaks", []string(nil), leaks)
	})
}

func (r *rig) servedOrRefusedForAReason(s *v1alpha1.Settings, err error) {
	r.t.Helper()
	if refusal, ok := errors.AsType[*balancer.Refusal](err); ok {
		if refusal.Reason != v1alpha1.ReasonConflict && s.Listener.SNATPool == "" {
			r.t.Fatalf("%s: %s: %s", s.Name, refusal.Reason, refusal.Message)
		}
		return
	}
	r.must(err)
	for _, route := range s.Routes {
		request := strings.Replace(route.String(), "*", "c", 1)
		if len(s.Listener.AllowedSources) > 0 {
			request += " from 192.0.2.1"
		}
		want := []string{s.Name}
		if s.Listener.TLS != nil {
			request, want = "https://"+request, append(want, nameOf(string(s.Listener.TLS.Profile))+".crt")
		}
		if got := r.ask(request); !slices.Equal(strings.Fields(got), want) {
			r.t.Fatalf("%s gets %s, not %s", request, got, want)
		}
	}
}
