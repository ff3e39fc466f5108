package e2e

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestAHungHAProxyShowsAndIsReplacedEvenInAPause(t *testing.T) {
	s := newProxySite(t, harness.StackOptions{NoBigIP: true})
	s.setFlag("--marathon")
	s.Pacer.Args = append(s.Pacer.Args, "--verify-interval", "10m")
	harness.Must(t, s.Marathon.Deploy(marathonsim.App{ID: "/backends", Instances: 1}))
	harness.Must(t, s.Pacer.Start())
	tasks, at := s.Marathon.Tasks("/backends"), harness.Address(t)
	shop := staticOnHAProxy("shop", at, tasks)
	harness.Must(t, s.Pacer.Client().Create(t.Context(), shop))
	s.readyAs(t, shop, v1alpha1.ReasonApplied)
	paused, err := s.Pacer.Exec("pause")
	harness.Must(t, errors.Join(err, same("the exit code of pause", paused.Code, 0)))

	hung, began := s.processes(t).Worker, time.Now()
	harness.Must(t, syscall.Kill(hung, syscall.SIGSTOP))
	s.metricIs(t, 0, "pacer_device_up")
	harness.Eventually(t, "the status", func() error {
		balancers, err := s.Pacer.Balancers()
		if err != nil {
			return err
		}
		return hasCondition(balancers[0].Status.Conditions, v1alpha1.ConditionReady, v1alpha1.ReasonUnreachable, "does not answer")
	})
	t.Logf("shown after %v", time.Since(began))
	s.metricIs(t, 1, "pacer_device_up")
	answers(t, at.String(), tasks)
	t.Logf("serving after %v", time.Since(began))
	s.metricIs(t, 1, "pacer_haproxy_interventions_total", "cause", "hung-worker")
}
