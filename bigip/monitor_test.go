package bigip

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const (
	webPool    = "/mesos/web_80"
	formerSend = "GET /up HTTP/1.0\\r\\n\\r\\n"
)

// backend is a task on loopback. Like any HTTP/1.1 server, it refuses a request with no Host.
type backend struct {
	at      netip.AddrPort
	status  atomic.Int32
	request atomic.Value
}

func newBackend(t *testing.T, status int32, start func(http.Handler) *httptest.Server) *backend {
	b := &backend{}
	b.status.Store(status)
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.request.Store(r.Proto + " " + r.Host + " " + r.RequestURI)
		w.WriteHeader(int(b.status.Load()))
	}))
	t.Cleanup(server.Close)
	b.at = netip.MustParseAddrPort(server.Listener.Addr().String())
	return b
}

// newProbingRig has a device whose monitors really probe: every 80 ms, giving up after two seconds.
func newProbingRig(t *testing.T) *rig {
	t.Parallel()
	return newRigOn(t, bigipsim.Options{MonitorSecond: 80 * time.Millisecond})
}

// probed returns a service with no listener, whose monitor asks the backends for /up.
func probed(backends ...*backend) *v1alpha1.LoadBalancerService {
	obj := service("web", "", 80)
	obj.Spec.Generated.Listener = nil
	obj.Spec.Generated.Monitors = []v1alpha1.Monitor{{Type: v1alpha1.MonitorHTTP, Path: "/up", IntervalSeconds: 1, TimeoutSeconds: 22}}
	for _, b := range backends {
		set := &obj.Spec.MemberSets[0]
		set.Members = append(set.Members, v1alpha1.Member{Address: b.at.Addr().String(), Port: int32(b.at.Port()), TaskID: b.at.String()})
	}
	return obj
}

// formerPool makes the pool of probed as the old controller would, and waits until its members are up.
func (r *rig) formerPool(backends ...*backend) {
	var members []string
	for _, b := range backends {
		members = append(members, fmt.Sprintf(`{"name":"%s%%0:%d","partition":"mesos"}`, b.at.Addr(), b.at.Port()))
	}
	r.admin("POST", "ltm/monitor/http", fmt.Sprintf(`{"name":"web_80_0_http","partition":"mesos","interval":1,"timeout":25,"send":%q}`, formerSend))
	r.admin("POST", "ltm/pool", `{"name":"web_80","partition":"mesos","monitor":"web_80_0_http","members":[`+strings.Join(members, ",")+`],`+oldMark+`]}`)
	r.await("the old pool serves", func() bool { return r.membersIn("up") == len(backends) })
	r.restart()
	r.device.ResetRequests()
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// applyUntil verifies and applies the service web, as the reconciler would, until its report is as wanted.
func (r *rig) applyUntil(what string, holds func(balancer.Report) bool) {
	r.t.Helper()
	r.await(what, func() bool {
		r.must(r.driver.Verify(r.t.Context()))
		report := r.try("web")
		r.must(report.Err)
		return holds(report)
	})
}

func (r *rig) applyUntilCorrected() {
	r.t.Helper()
	r.applyUntil("the monitors are corrected", func(report balancer.Report) bool {
		return len(report.Unproven) == 0 && !report.Unsettled && len(report.Made) == 0
	})
	r.equal("pools", 1, len(r.device.Pools()))
}

func (r *rig) applyUntilWarned(text string) {
	r.t.Helper()
	r.applyUntil("a warning says "+text, func(report balancer.Report) bool {
		return !report.Unsettled && strings.Contains(strings.Join(report.Warnings, "\n"), text)
	})
}

func (r *rig) membersIn(state string) (count int) {
	pool, _ := r.device.Pool(webPool)
	for _, m := range pool.Members {
		if m.State == state {
			count++
		}
	}
	return count
}

// neverDown fails the test if any write leaves the pool with no member up.
func (r *rig) neverDown(t *testing.T) {
	r.device.OnChange(func() {
		if r.membersIn("up") == 0 {
			t.Error("the pool had no member up")
		}
	})
}

// monitorsInForce describes the pool's monitors as "NAME SEND".
func (r *rig) monitorsInForce() (texts []string) {
	pool, _ := r.device.Pool(webPool)
	for _, m := range r.device.Monitors() {
		if slices.Contains(pool.Monitors, m.FullPath) {
			request, _, _ := strings.Cut(m.Send, `\r`)
			texts = append(texts, m.Name+" "+request)
		}
	}
	return texts
}

func (r *rig) writesBesidesTrials() (lines []string) {
	for _, req := range r.device.Writes() {
		if !strings.Contains(req.Path+req.Body, "_trial-") {
			lines = append(lines, req.Method+" "+strings.TrimPrefix(req.Path, "/mgmt/tm/"))
		}
	}
	return lines
}

func TestAMonitorJudgesByTheStatus(t *testing.T) {
	r := newProbingRig(t)
	var backends []*backend
	for _, status := range []int32{200, 302, 401, 404, 429, 500, 503} {
		backends = append(backends, newBackend(t, status, httptest.NewServer))
	}
	r.apply(probed(backends...))
	r.await("all are judged", func() bool { return r.membersIn("checking") == 0 })
	pool, _ := r.device.Pool(webPool)
	for _, m := range pool.Members {
		status := backends[slices.IndexFunc(backends, func(b *backend) bool { return b.at == m.Addr })].status.Load()
		r.equal(fmt.Sprint("up with ", status), status <= 401, m.State == "up")
	}
	r.equal("the request", "HTTP/1.1 web-80 /up", backends[0].request.Load())
}

func TestAMonitorsPathStaysText(t *testing.T) {
	r := newProbingRig(t)
	b := newBackend(t, 200, httptest.NewServer)
	r.apply(with(probed(b), func(s *spec) {
		s.Generated.Monitors[0].Path, s.Generated.Monitors[0].Host = "a b\"\\r\\x41\x1b\té?q=%20", "shop.example"
	}))
	r.await("the member is up", func() bool { return r.membersIn("up") == 1 })
	r.equal("the request", "HTTP/1.1 shop.example /a%20b%22%5Cr%5Cx41%1B%09%C3%A9?q=%20", b.request.Load())
	r.atRest()
}

func TestACorrectionIsProvenAndThenTakesOutWhatFails(t *testing.T) {
	r := newProbingRig(t)
	good, bad := newBackend(t, 200, httptest.NewServer), newBackend(t, 503, httptest.NewServer)
	r.formerPool(good, bad)
	r.neverDown(t)
	r.want(probed(good, bad))

	planned := r.driver.Check("web")
	r.equal("the correction", "update monitor /mesos/web_80_0_http (send, recv)", fmt.Sprint(planned.Unproven[0]))
	r.equal("it is no drift", true, planned.Unproven[0].Correction)
	r.equal("other changes", false, slices.ContainsFunc(planned.Pending, func(c balancer.Change) bool { return !c.Trial }))

	r.applyUntilCorrected()
	r.equal("writes", []string{"PATCH ltm/monitor/http/~mesos~web_80_0_http"}, r.writesBesidesTrials())
	r.await("the failing member is down", func() bool { return r.membersIn("down") == 1 })
	r.equal("monitors", 1, len(r.device.Monitors()))
	r.atRest()
}

func TestACorrectionThatWouldTakeThePoolDownWaitsAndSaysWhy(t *testing.T) {
	r := newProbingRig(t)
	a, b := newBackend(t, 404, httptest.NewServer), newBackend(t, 404, httptest.NewServer)
	r.formerPool(a, b)
	r.neverDown(t)
	r.want(probed(a, b))
	r.applyUntilWarned(`http GET "/up" with Host web-80, which could take it down: every healthy member of /web fails it`)
	r.equal("writes", []string(nil), r.writesBesidesTrials())
	r.atRest()

	r.want(probed(b))
	r.applyUntilWarned("such as " + b.at.String())
	for _, pool := range r.device.Pools() {
		r.equal("members of "+pool.Name, 1, len(pool.Members))
	}

	b.status.Store(200)
	r.applyUntilCorrected()
	r.equal("monitors", []string{"web_80_0_http GET /up HTTP/1.1"}, r.monitorsInForce())
}

func TestOnlyAHealthyMemberOfEachServingSetProvesACorrection(t *testing.T) {
	r := newProbingRig(t)
	passing, failing := newBackend(t, 200, httptest.NewServer), newBackend(t, 404, httptest.NewServer)
	r.formerPool(passing, failing)

	r.want(with(probed(passing, failing), func(s *spec) { s.MemberSets[0].Members[0].Unhealthy = true }))
	r.applyUntilWarned("every healthy member of /web fails it")

	r.want(with(probed(passing), func(s *spec) {
		s.MemberSets = append(s.MemberSets, v1alpha1.MemberSet{Name: "/canary", Members: probed(failing).Spec.MemberSets[0].Members})
	}))
	r.applyUntilWarned("every healthy member of /canary fails it")

	r.want(with(probed(passing), func(s *spec) { s.MemberSets[0].Members[0].Unhealthy = true }))
	r.applyUntilWarned("Marathon calls none of its members healthy")
	r.equal("monitors", []string{"web_80_0_http GET /up HTTP/1.0"}, r.monitorsInForce())
}

func TestARetiredServiceTakesItsTrialAlong(t *testing.T) {
	r := newProbingRig(t)
	empty, b := r.device.Dump(), newBackend(t, 404, httptest.NewServer)
	r.formerPool(b)
	r.apply(probed(b))
	r.equal("pools", 2, len(r.device.Pools()))
	r.restart()
	r.equal("unclaimed", []string(nil), r.driver.Survey().Unclaimed)
	r.retire("web")
	r.applyAll()
	r.equal("the device", empty, r.device.Dump())
}

// The device checks every member afresh under a monitor of another name, and gives it no traffic meanwhile.
func TestAMonitorIsReplacedWithNoGapAcrossRestarts(t *testing.T) {
	for name, change := range map[string]func(m *v1alpha1.Monitor, admin *backend) string{
		"by an https one": func(m *v1alpha1.Monitor, _ *backend) string {
			m.Type = v1alpha1.MonitorHTTPS
			return "web_80_0_https"
		},
		"by one on an admin port": func(m *v1alpha1.Monitor, admin *backend) string {
			m.Port = int32(admin.at.Port())
			return fmt.Sprint("web_80_0_http_", m.Port)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newProbingRig(t)
			// Asked in plain text, these answer 400, which the old monitor takes for health.
			a, b := newBackend(t, 200, httptest.NewTLSServer), newBackend(t, 200, httptest.NewTLSServer)
			r.formerPool(a, b)
			r.neverDown(t)
			obj := probed(a, b)
			monitor := change(&obj.Spec.Generated.Monitors[0], newBackend(t, 200, httptest.NewServer))
			r.want(obj)
			r.applyUntil("the pool has the new monitor", func(report balancer.Report) bool {
				r.restart()
				return len(report.Unproven) == 0
			})
			r.applyUntilCorrected()
			r.equal("monitors", []string{monitor + " GET /up HTTP/1.1"}, r.monitorsInForce())
			r.equal("monitors left", 1, len(r.device.Monitors()))
			r.equal("up", 2, r.membersIn("up"))
			for _, m := range r.driver.model.members[webPool] {
				r.equal("a member's own rule", "", m.rule)
			}
			r.atRest()
		})
	}
}

func TestAPoolThatIsDownIsCorrectedAtOnce(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.device.SetHealth(netip.MustParseAddrPort("10.1.0.1:31000"), bigipsim.Down)
	r.likeTheOldController("")
	r.apply(with(service("web", "10.0.0.1", 80, 1), func(s *spec) { s.Generated.Monitors[0].Type = v1alpha1.MonitorHTTPS }))
	r.equal("writes", []string{"POST ltm/monitor/https", "PATCH ltm/pool/~mesos~web_80", "DELETE ltm/monitor/http/~mesos~web_80_0_http"}, r.writes()[:3])
}

func TestAnUnmarkedPoolWithTheFormerMonitorsIsStillAdopted(t *testing.T) {
	r := newRig(t, bigipsim.Quirks{})
	r.likeTheOldController("")
	r.admin("PATCH", "ltm/pool/~mesos~web_80", `{"metadata":[]}`)
	r.restart()
	r.apply(with(service("web", "10.0.0.1", 80, 1), func(s *spec) { s.Generated.Monitors[0].Port = 9000 }))
	r.equal("monitors", []string{`web_80_0_http_9000 GET /up\?deep=1 HTTP/1.1`}, r.monitorsInForce())
}

func TestAMonitorsPortChangesThoughItIsInUse(t *testing.T) {
	onEveryDevice(t, func(_ *testing.T, r *rig) {
		for _, port := range []int32{0, 9000, 9001, 0} {
			r.apply(with(service("web", "10.0.0.1", 80, 1, 2), func(s *spec) { s.Generated.Monitors[0].Port = port }))
			monitors := r.device.Monitors()
			r.equal("monitors", 1, len(monitors))
			r.equal("its port", probe{port: port}.destination()[2:], monitors[0].Destination[2:])
			r.atRest()
		}

		r.admin("PATCH", "ltm/pool/~mesos~web_80", `{"monitor":"default"}`)
		r.admin("PATCH", "ltm/monitor/http/~mesos~web_80_0_http", `{"destination":"*:9"}`)
		r.admin("PATCH", "ltm/pool/~mesos~web_80", `{"monitor":"web_80_0_http"}`)
		r.restart()
		r.applyAll()
		monitors := r.device.Monitors()
		r.equal("after a change by hand", "1 web_80_0_http *", fmt.Sprint(len(monitors), " ", monitors[0].Name, " ", monitors[0].Destination[2:]))
		r.atRest()
	})
}
