package haproxy_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// BenchmarkMemberChange times Want and Apply of a member that replaces another, among 1,000 services with checks.
func BenchmarkMemberChange(b *testing.B) {
	r := startRig(b)
	tasks := []*task{newTask(b, "a"), newTask(b, "b")}
	var services []*balancer.Service
	for i := range 1000 {
		services = append(services, checked(web(b, fmt.Sprint("s", i), tasks[0])))
	}
	began := time.Now()
	r.apply(services...)
	firstSync := time.Since(began)

	var delays []time.Duration
	for i := 0; b.Loop(); i++ {
		svc, next := services[i%len(services)], tasks[(i/len(services)+1)%2]
		svc.Members = members(next)
		began := time.Now()
		r.want(svc)
		harness.Must(b, r.settle(svc.Name).Err)
		delays = append(delays, time.Since(began))
		expect(b, "the answer", get(b, urlOf(svc)), next.id)
	}
	slices.Sort(delays)
	b.ReportMetric(float64(delays[len(delays)/2].Microseconds())/1000, "median-ms")
	b.ReportMetric(firstSync.Seconds(), "first-sync-s")
}
