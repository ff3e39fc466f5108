package haproxy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/balancer"
)

type counts = v1alpha1.RequestCounts

func onTrial(t *testing.T, stable, canary *task) *balancer.Service {
	svc := web(t, "web", stable, canary)
	member(svc, stable).Set = "/stable"
	member(svc, canary).Set = "/canary"
	svc.Sample = &v1alpha1.Sample{Token: "first"}
	return svc
}

// send makes requests that may fail, each on a connection of its own.
func send(svc *balancer.Service, requests int) {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Patience}
	for range requests {
		if reply, err := client.Get(urlOf(svc)); err == nil {
			_, _ = io.Copy(io.Discard, reply.Body)
			_ = reply.Body.Close()
		}
	}
}

func (r *rig) counted(check func(stable, canary counts) bool) (sample *v1alpha1.SampleStatus) {
	r.t.Helper()
	harness.Eventually(r.t, "the counts", func() error {
		sample = r.settle("web").Sample
		if sample == nil || sample.Error != "" || !check(sample.Sets["/stable"], sample.Sets["/canary"]) {
			return fmt.Errorf("they are %+v", sample)
		}
		return nil
	})
	return sample
}

func TestCountsOutliveReloadsRestartsAndMembers(t *testing.T) {
	r := newRig(t)
	stable, canary := newTask(t, "stable"), newTask(t, "canary")
	canary.sick.Store(true)
	svc := onTrial(t, stable, canary)
	sample := svc.Sample
	each := func(n int64) func(stable, canary counts) bool {
		return func(stable, canary counts) bool {
			return stable == counts{Requests: n} && canary == counts{Requests: n, ServerErrors: n}
		}
	}

	svc.Sample = nil
	expect(t, "the sample that nobody asked for", r.apply(svc).Sample, nil)
	send(svc, 6)
	svc.Sample = sample
	r.apply(svc)
	r.counted(each(0))
	send(svc, 10)
	r.counted(each(5))

	worker := r.procs().Worker
	r.apply(web(t, "other", stable))
	if r.procs().Worker == worker {
		t.Fatal("there was no reload")
	}
	send(svc, 20) // More than before, so that no counter is seen to fall.
	svc.Sampled = r.counted(each(15))

	r.restart()
	r.apply(svc)
	send(svc, 10)
	if since := r.counted(each(20)).Since; !svc.Sampled.Since.Before(since) {
		t.Errorf("it counts since %v, and before the restart since %v", since, svc.Sampled.Since)
	}

	svc.Members = []balancer.Member{*member(svc, stable)}
	r.apply(svc)
	r.counted(each(20))

	svc.Sample = &v1alpha1.Sample{Token: "second"}
	r.apply(svc)
	r.counted(each(0))
}

func TestEachFailedConnectionCountsOnce(t *testing.T) {
	faults := map[string]http.HandlerFunc{
		"refused":   nil,
		"no answer": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "10")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			server := httptest.NewServer(fault)
			t.Cleanup(server.Close)
			svc := onTrial(t, newTask(t, "stable"), &task{id: "canary", at: netip.MustParseAddrPort(server.Listener.Addr().String())})
			r.apply(svc)
			if fault == nil {
				server.Close()
			}
			send(svc, 10)
			r.counted(func(stable, canary counts) bool {
				return stable.Failures == 0 && canary.Requests >= 5 && canary == counts{Requests: canary.Requests, Failures: canary.Requests}
			})
		})
	}
}

func TestATCPServiceCountsConnections(t *testing.T) {
	r := newRig(t)
	svc := onTrial(t, newTask(t, "stable"), &task{id: "canary", at: freeAddress(t)})
	svc.Settings.Mode = v1alpha1.ModeTCP
	r.apply(svc)
	send(svc, 10)
	sample := r.counted(func(stable, canary counts) bool {
		return stable.Requests == 10 && canary.Requests >= 5 && canary.Failures == canary.Requests
	})
	expect(t, "whether answers are read", sample.HTTP, false)
}
