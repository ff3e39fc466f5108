package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// restartAlways starts a pod again whenever it exits, as a kubelet would, and counts the times.
func restartAlways(t *testing.T, pod *cluster.Pod, restarts *atomic.Int32) {
	ctx, stop := context.WithCancel(t.Context())
	var kubelet sync.WaitGroup
	t.Cleanup(func() { stop(); kubelet.Wait() })
	kubelet.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(10 * time.Second):
			}
			if !pod.Running() {
				restarts.Add(1)
				if err := pod.Launch(); err != nil {
					t.Error(err)
				}
			}
		}
	})
}

func TestAPIServerAwayForAMinute(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t)
	r.helm(t, "install", chart)
	proxy := s.Proxy(t)
	pods := []*cluster.Pod{s.Pod(t, r.namespace, proxy.URL), s.Pod(t, r.namespace, proxy.URL)}
	var restarts atomic.Int32
	for _, pod := range pods {
		harness.Must(t, pod.Start())
		restartAlways(t, pod, &restarts)
	}
	checkTraffic := steady(t, s.deploy(t, "/web", harness.Partition))
	s.deploy(t, "/grows", harness.Partition)
	r.handWritten(t)

	s.BigIP.ResetRequests()
	proxy.Cut()
	harness.Must(t, s.Marathon.Scale("/grows", 3))
	harness.Consistently(t, "no write while the API server is away", time.Minute, func() error {
		if writes := s.BigIP.Requests(bigipsim.ClassWrite); len(writes) > 0 {
			return fmt.Errorf("got %v", writes)
		}
		return nil
	})
	harness.Eventually(t, "the leader to give up without its lease", func() error {
		if restarts.Load() == 0 || leads(pods[0]) == nil || leads(pods[1]) == nil {
			return fmt.Errorf("there were %d restarts", restarts.Load())
		}
		return nil
	})

	proxy.Restore(t)
	s.follows(t, "/web", "/grows")
	s.wroteOnly(t, "grows")
	harness.Eventually(t, "both replicas to be ready", func() error { return errors.Join(pods[0].Probe("/readyz"), pods[1].Probe("/readyz")) })
	harness.Eventually(t, "exactly one leader", func() error {
		first, second := leads(pods[0]), leads(pods[1])
		switch {
		case first == nil && second == nil:
			return harness.Final(errors.New("both lead"))
		case first != nil && second != nil:
			return errors.Join(first, second)
		}
		return nil
	})
	checkTraffic()
}

// wroteOnly fails unless each write since ResetRequests was to a node or to an object named like this, and deleted nothing.
func (s *site) wroteOnly(t *testing.T, name string) {
	t.Helper()
	for _, write := range s.BigIP.Requests(bigipsim.ClassWrite) {
		expected := strings.Contains(write.Path+write.Body, name) || strings.Contains(write.Path, "/ltm/node")
		if !expected || write.Method == http.MethodDelete {
			t.Errorf("unexpected write %v %s", write, write.Body)
		}
	}
}

func TestStandbyFinishesWhatAKilledLeaderBegan(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t)
	r.failsOver = true
	leader := r.run(t)
	standby := r.start(t)
	checkTraffic := steady(t, s.deploy(t, "/web", harness.Partition))
	// With a task on every agent, the kill leaves no unused node for the standby to delete.
	harness.Must(t, s.Marathon.Scale("/web", 3))
	s.follows(t, "/web")
	r.ready(t, "lbs", "--all")
	if audited := `"audit":`; !strings.Contains(leader.Output(), audited) || strings.Contains(standby.Output(), audited) {
		t.Fatal("want writes in the audit log of the leader alone")
	}

	// The leader dies between a write and its reply. Writes that are under way beside it wait for that.
	s.BigIP.ResetRequests()
	var writes atomic.Int32
	s.BigIP.OnRequest(func(request bigipsim.Request) {
		if request.Class == bigipsim.ClassWrite && writes.Add(1) >= 5 {
			leader.Kill()
		}
	})
	var ids []string
	for i := range 6 {
		ids = append(ids, fmt.Sprint("/fresh/app", i))
		harness.Must(t, s.Marathon.Deploy(harness.WebApp(ids[i], 2, harness.Address(t))))
	}
	harness.Eventually(t, "the leader to be killed", func() error {
		if leader.Running() {
			return fmt.Errorf("it has made %d writes", writes.Load())
		}
		return nil
	})
	if got := len(s.BigIP.Virtuals()); got > len(ids) {
		t.Fatalf("the leader left nothing to finish: there are %d virtual servers", got)
	}

	leading(t, standby)
	s.follows(t, ids...)
	r.ready(t, "lbs", "--all")
	if got := len(s.BigIP.Virtuals()); got != len(ids)+1 {
		t.Errorf("got %d virtual servers, want %d", got, len(ids)+1)
	}
	s.wroteOnly(t, "fresh")
	s.BigIP.ResetRequests()
	s.unwritten(t, standby)
	checkTraffic()
}

// untouched watches the device for longer than a deletion takes to reach it.
func (s *site) untouched(t *testing.T, before string) {
	t.Helper()
	harness.Consistently(t, "the device to stay as it is", 8*time.Second, func() error {
		if now := s.BigIP.Dump(); now != before {
			return fmt.Errorf("it was written: %v", s.BigIP.Requests(bigipsim.ClassWrite))
		}
		return nil
	})
}

func TestTerminatingNamespaceLeavesTheDeviceServing(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t, "crds.manage=never", "rbac.clusterRole=false")
	pod := r.run(t)
	s.deploy(t, "/web", harness.Partition)

	// In a living namespace the same deletion does remove the service.
	r.handWritten(t)
	r.kubectl(t, "delete", "lbs", "by-hand")
	harness.Eventually(t, "the deleted service to leave the device", func() error {
		if _, ok := s.BigIP.Pool("/" + harness.Partition + "/by-hand"); ok {
			return errors.New("its pool is there")
		}
		return nil
	})

	checkTraffic := steady(t, r.handWritten(t))
	before := s.BigIP.Dump()
	s.BigIP.ResetRequests()
	// The worst order that the namespace controller could take: the objects go while pacer runs with its Role.
	s.Kubectl(t, "delete", "namespace", r.namespace, "--wait=false")
	r.kubectl(t, "delete", "lbs", "--all", "--wait=false")
	s.untouched(t, before)
	r.kubectl(t, "delete", "lb", "--all", "--wait=false")
	s.untouched(t, before)
	if !pod.Running() {
		t.Error("pacer ended early, so this proves nothing")
	}
	checkTraffic()
}

func TestRotatedSecretsNeedNoRestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t)
	pod := r.run(t)
	s.deploy(t, "/web", harness.Partition)

	r.kubectl(t, "patch", "secret", "bigip", "-p", `{"stringData": {"password": "second"}}`)
	r.kubectl(t, "patch", "secret", "marathon", "-p", `{"stringData": {"credentials": "pacer:second"}}`)
	pod.SyncVolumes(t)
	harness.Must(t, s.BigIP.SetPassword("admin", "second"))
	s.BigIP.ExpireTokens()
	s.Marathon.SetBasicAuth("pacer:second")
	s.Marathon.CloseStreams()

	harness.Must(t, s.Marathon.Scale("/web", 3))
	s.follows(t, "/web")
}

func TestTwoLeadersNeverOverlap(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t)
	r.helm(t, "install", chart)
	proxy := s.Proxy(t)
	first, second := s.Pod(t, r.namespace, proxy.URL), s.Pod(t, r.namespace, "")
	harness.Must(t, first.Start())
	leading(t, first)
	harness.Must(t, second.Start())

	proxy.Hang()
	leading(t, second)
	if first.Running() {
		t.Error("the standby leads while the old leader still runs")
	}
}
