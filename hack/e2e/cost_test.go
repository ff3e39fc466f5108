package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// These tests count requests and check their order. Times belong to hack/bench.

// estateSite has apps that carry no traffic. pacer is not started.
func estateSite(t *testing.T, apps, tasks int, verifyEvery time.Duration) site {
	t.Helper()
	s := newSite(t, harness.StackOptions{
		Marathon: marathonsim.Options{NoTraffic: true, Agents: max(3, tasks/100)}, BigIP: bigipsim.Options{NoTraffic: true}, VerifyInterval: verifyEvery,
	})
	for i := range apps {
		harness.Must(t, s.Marathon.Deploy(harness.WebApp(estateApp(i), tasks, netip.AddrPortFrom(netip.MustParseAddr("127.200.0.1"), uint16(8000+i)))))
	}
	return s
}

func estateApp(i int) string { return fmt.Sprintf("/app-%03d", i) }

// allApplied waits until no request is due but a save.
func (s site) allApplied(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "every app to be applied", func() error {
		if err := s.InStep(s.Marathon.AppIDs()...); err != nil {
			return err
		}
		services, err := s.Pacer.Services()
		for i := range services {
			if err := readyReason(&services[i], v1alpha1.ReasonApplied); err != nil {
				return err
			}
			if device := services[i].Status.Devices[0]; device.Up != device.Total {
				return fmt.Errorf("%s has members that are not reported up", services[i].Name)
			}
		}
		return err
	})
}

func (s site) replaceOldest(t *testing.T, id string) marathonsim.Task {
	t.Helper()
	task, err := s.Marathon.ReplaceTask(s.Marathon.Tasks(id)[0].ID)
	harness.Must(t, err)
	return task
}

func (s site) readsByPath() map[string]int {
	reads := map[string]int{}
	for _, request := range s.Marathon.Requests() {
		reads[request.Path]++
	}
	return reads
}

// storeRevision changes with any write to the store.
func (s site) storeRevision(t *testing.T) string {
	t.Helper()
	var list v1alpha1.LoadBalancerList
	harness.Must(t, s.Pacer.Client().List(t.Context(), &list))
	return list.ResourceVersion
}

// The same counts must hold at both sizes.
func TestCostOfWork(t *testing.T) {
	t.Parallel()
	for _, apps := range []int{6, 60} {
		t.Run(fmt.Sprint(apps, " apps"), func(t *testing.T) {
			s := estateSite(t, apps, 5, time.Hour)
			harness.Must(t, s.Pacer.Start())
			s.allApplied(t)
			step(t, "one replaced task", s.costOfOneTask)
			step(t, "twenty at once", s.costOfABurst)
			step(t, "a verify at rest", s.costOfAVerify)
		})
	}
}

func (s site) costOfOneTask(t *testing.T) {
	id := estateApp(3)
	s.BigIP.ResetRequests()
	s.Marathon.ClearLogs()
	// As on a real device, the new member is still being checked when its write is answered.
	s.Marathon.PauseEvents()
	successor := netip.MustParseAddrPort(s.replaceOldest(t, id).Addrs[0])
	s.BigIP.SetHealth(successor, bigipsim.Checking)
	s.BigIP.OnRequest(func(r bigipsim.Request) {
		if r.Class == bigipsim.ClassWrite && r.Method == http.MethodPost {
			s.BigIP.SetHealth(successor, bigipsim.Up)
		}
	})
	defer s.BigIP.OnRequest(nil)
	s.Marathon.ReleaseEvents()
	s.allApplied(t)

	var methods []string
	for _, request := range s.BigIP.Requests() {
		if request.Class != bigipsim.ClassSave && request.Class != bigipsim.ClassSaveStatus {
			methods = append(methods, request.Method)
			harness.Must(t, contains(request.Path, strings.ReplaceAll(s.path(id), "/", "~")))
		}
	}
	harness.Must(t, same("the device's requests", methods, []string{http.MethodDelete, http.MethodPost, http.MethodGet}))
	if reads := s.readsByPath(); len(reads) != 1 || reads["/v2/apps"+id] == 0 {
		t.Errorf("Marathon got %v, want reads of %s only", reads, id)
	}
}

func (s site) costOfABurst(t *testing.T) {
	const apps, tasks = 5, 4
	s.BigIP.ResetRequests()
	s.Marathon.ClearLogs()
	s.Marathon.PauseEvents()
	for i := range apps * tasks {
		s.replaceOldest(t, estateApp(i%apps))
	}
	// Reads wait for that of one more app, whose events come last.
	s.replaceOldest(t, estateApp(apps))
	allHeard, heard := context.WithCancel(t.Context())
	defer heard()
	s.Marathon.SetFault(func(r marathonsim.Request) marathonsim.Fault {
		if r.Path == "/v2/apps"+estateApp(apps) {
			heard()
		}
		<-allHeard.Done()
		return marathonsim.Fault{}
	})
	s.Marathon.ReleaseEvents()
	s.allApplied(t)

	reads := s.readsByPath()
	for i := range apps {
		if n := reads["/v2/apps"+estateApp(i)]; n < 1 || n > 2 {
			t.Errorf("%s was read %d times, want once, and at most once more for the events that came meanwhile", estateApp(i), n)
		}
	}
	harness.Must(t, same("the paths read from Marathon", len(reads), apps+1))
	harness.Must(t, same("the device's requests", len(s.BigIP.Requests(bigipsim.ClassRead, bigipsim.ClassWrite)), 2*(apps*tasks+1)))
}

func (s site) costOfAVerify(t *testing.T) {
	s.setFlag("--verify-interval", "--verify-interval", "1s")
	harness.Must(t, s.Pacer.Restart())
	harness.Must(t, s.Pacer.WaitVerifies(0))
	s.rest(t)
	s.Marathon.ClearLogs()
	before := s.storeRevision(t)
	s.staysQuiet(t, 2)
	harness.Must(t, same("the store's revision", s.storeRevision(t), before))

	// One round runs from a request to its next repeat. Marathon's listings of apps and pods come besides.
	requests := s.BigIP.Requests()
	beginsRound := func(r bigipsim.Request) bool { return strings.Contains(r.Path, "/partition/") }
	requests = requests[slices.IndexFunc(requests, beginsRound)+1:]
	harness.Must(t, same("the device's requests in one verify", slices.IndexFunc(requests, beginsRound)+1, 9))
	if reads := s.readsByPath(); len(reads) != 2 || reads["/v2/apps"] == 0 || reads["/v2/pods/::status"] == 0 {
		t.Errorf("Marathon got %v, want listings only", reads)
	}
}

// holdDevice keeps the requests that match waiting until release. held is closed by the first.
func (s site) holdDevice(t *testing.T, match func(bigipsim.Request) bool) (held <-chan struct{}, release func()) {
	released, release := context.WithCancel(t.Context())
	reached, reach := context.WithTimeout(t.Context(), harness.Patience)
	s.BigIP.SetFault(func(r bigipsim.Request) bigipsim.Fault {
		if match(r) {
			reach()
			<-released.Done()
		}
		return bigipsim.NoFault
	})
	return reached.Done(), release
}

// specHas waits until an app's object names exactly its tasks, whatever the device is doing.
func (s site) specHas(t *testing.T, id string) {
	t.Helper()
	harness.Eventually(t, "the object of "+id+" to follow", func() error {
		service, err := s.Pacer.Service(id)
		if err != nil {
			return err
		}
		got, want := map[string]bool{}, map[string]bool{}
		for _, member := range service.Spec.MemberSets[0].Members {
			got[member.TaskID] = true
		}
		for _, task := range s.Marathon.Tasks(id) {
			want[task.ID] = true
		}
		return same("the tasks", got, want)
	})
}

// overtook fails unless the one removal of a member came in the first half of the device's writes.
func (s site) overtook(t *testing.T) {
	t.Helper()
	writes := s.BigIP.Requests(bigipsim.ClassWrite)
	if at := slices.IndexFunc(writes, func(r bigipsim.Request) bool { return r.Method == http.MethodDelete }); at < 0 || at > len(writes)/2 {
		t.Errorf("the dead member left with write %d of %d", at+1, len(writes))
	}
}

func TestF17OneChangeAmongMany(t *testing.T) {
	const apps = 40
	s := estateSite(t, apps, 3, time.Second)
	// The device is the slowest part, as a real one is, so that work queues up before it.
	s.BigIP.SetLatency(5 * time.Millisecond)

	step(t, "a change overtakes the first sync", func(t *testing.T) {
		var writes atomic.Int32
		held, release := s.holdDevice(t, func(r bigipsim.Request) bool { return r.Class == bigipsim.ClassWrite && writes.Add(1) > 15 })
		harness.Must(t, s.Pacer.Start())
		<-held
		s.servicesLeft(t, apps)
		ids := s.Marathon.AppIDs()
		id := ids[slices.IndexFunc(ids, func(id string) bool { return s.InStep(id) == nil })]
		s.replaceOldest(t, id)
		s.specHas(t, id)
		release()
		s.allApplied(t)
		s.overtook(t)
	})

	step(t, "a dead member leaves before new ones join", func(t *testing.T) {
		s.BigIP.ResetRequests()
		_, release := s.holdDevice(t, bigipsim.Request.IsWrite)
		for i := range apps - 1 {
			harness.Must(t, s.Marathon.Scale(estateApp(i), 4))
		}
		s.specHas(t, estateApp(apps-2))
		harness.Must(t, s.Marathon.KillAndScale(s.Marathon.Tasks(estateApp(apps - 1))[0].ID))
		s.specHas(t, estateApp(apps-1))
		release()
		s.allApplied(t)
		s.overtook(t)
	})

	step(t, "a change overtakes a verify", func(t *testing.T) {
		listed, release := context.WithCancel(t.Context())
		defer release()
		listing := make(chan struct{})
		began := sync.OnceFunc(func() { close(listing) })
		s.Marathon.SetFault(func(r marathonsim.Request) marathonsim.Fault {
			if r.Path == "/v2/apps" {
				began()
				<-listed.Done()
			}
			return marathonsim.Fault{}
		})
		held, _ := s.holdDevice(t, func(r bigipsim.Request) bool { return strings.Contains(r.Path, "/ltm/pool?") })
		<-held
		<-listing
		before, err := s.Pacer.Metric("pacer_device_verifies_total")
		harness.Must(t, err)
		s.replaceOldest(t, estateApp(0))
		s.follows(t, estateApp(0))
		s.metricIs(t, before, "pacer_device_verifies_total")
	})

	step(t, "steady churn does not starve the verify", func(t *testing.T) {
		// Each write for the churning apps brings another dead task, so their queue is never empty.
		const churning = 12
		var next atomic.Int32
		churn := func() {
			id := estateApp(int(next.Add(1)) % churning)
			_, _ = s.Marathon.ReplaceTask(s.Marathon.Tasks(id)[0].ID) // Two calls may pick one task.
		}
		s.BigIP.SetLatency(25 * time.Millisecond)
		s.BigIP.OnRequest(func(r bigipsim.Request) {
			if r.Class == bigipsim.ClassWrite {
				churn()
			}
		})
		defer s.BigIP.OnRequest(nil)
		for range churning {
			churn()
		}
		drifted := estateApp(apps - 1)
		s.byHand(t, http.MethodDelete, "ltm/virtual", s.path(drifted), "")
		harness.Eventually(t, "the virtual server to come back", func() error {
			_, found := s.BigIP.Virtual(s.path(drifted))
			return same("found", found, true)
		})
	})
}

func TestThousandsOfTasksInOneApp(t *testing.T) {
	s, id := estateSite(t, 1, 5000, time.Hour), estateApp(0)
	harness.Must(t, s.Pacer.Start())
	s.allApplied(t)
	s.BigIP.ResetRequests()
	s.replaceOldest(t, id)
	s.follows(t, id)
	harness.Must(t, same("the device's requests", len(s.BigIP.Requests(bigipsim.ClassRead, bigipsim.ClassWrite)), 2))

	s.Marathon.PauseEvents()
	harness.Must(t, s.Marathon.Scale(id, v1alpha1.MaxMembers+1))
	s.Marathon.ReleaseEvents()
	harness.Eventually(t, "the limit to be named", func() error { return s.reason(id, labels.ReasonTooManyMembers, fmt.Sprint(v1alpha1.MaxMembers)) })
	pool, _ := s.BigIP.Pool(s.path(id))
	harness.Must(t, same("the members that keep serving", len(pool.Members), 5000))
}
