package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestATaskThatDiesUnannouncedFailsNoRequest(t *testing.T) {
	s := newProxySite(t, harness.StackOptions{})
	harness.Must(t, s.Pacer.Start())
	at, err := harness.LocalAddress()
	harness.Must(t, err)
	// With no health check, only a retry keeps requests from the dead task.
	app := webApp(t, "/shop/web", 3)
	app.HealthPath = ""
	app.Labels["HAPROXY_GROUP"] = harness.Group
	app.Labels["HAPROXY_0_MODE"] = "http"
	app.Labels["HAPROXY_0_PORT"] = strconv.Itoa(int(at.Port()))
	harness.Must(t, s.Marathon.Deploy(app))
	s.follows(t, app.ID)
	tasks := s.Marathon.Tasks(app.ID)
	answers(t, at.String(), tasks)
	answers(t, s.address(app.ID), tasks)

	step(t, "HAProxy repeats the GETs that it held", func(t *testing.T) {
		load, err := harness.StartLoad(harness.LoadOptions{Address: at, Fresh: 1, Slow: 9, SlowMethod: http.MethodGet})
		harness.Must(t, err)
		defer load.Stop()
		answeredBy := func(task marathonsim.Task, more int) {
			least := load.Report().ByTask[task.ID] + more
			harness.Eventually(t, "answers of "+task.ID, func() error {
				return same("enough", load.Report().ByTask[task.ID] >= least, true)
			})
		}
		answeredBy(tasks[0], 5)
		harness.Must(t, s.Marathon.SetServing(tasks[0].ID, false))
		answeredBy(tasks[1], 20)
		harness.Must(t, load.Stop().Err())
	})
	step(t, "a BIG-IP connects to another member", func(t *testing.T) {
		for range 9 {
			_, err := harness.Get("http://" + s.address(app.ID))
			harness.Must(t, err)
		}
	})
	step(t, "a pool without retries gets them only when asked", func(t *testing.T) {
		s.byHand(t, http.MethodPatch, "ltm/pool", s.path(app.ID), `{"reselectTries":0}`)
		tries := func(want int) error {
			pool, _ := s.BigIP.Pool(s.path(app.ID))
			return same("reselectTries", pool.ReselectTries, want)
		}
		harness.Must(t, s.Pacer.WaitVerifies(4))
		harness.Must(t, tries(0))
		harness.Must(t, s.Pacer.Stop())
		s.Pacer.Args = append(s.Pacer.Args, "--bigip-retry-existing-pools")
		s.exits(t, 2, s.planLine(), "reselectTries: 0 -> 3")
		harness.Must(t, s.Pacer.Start())
		harness.Eventually(t, "the pool to retry", func() error { return tries(3) })
	})
}
