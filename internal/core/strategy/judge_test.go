package strategy

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/analysis"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// judgedWorld has a canary of version 2 on its way, and a device that counts.
type judgedWorld struct {
	*world
	// canary and stable are what each round adds to the counts, and values what each query gives.
	canary, stable v1alpha1.RequestCounts
	values         []float64
	sample         *v1alpha1.SampleStatus
}

func newJudgedWorld(t *testing.T, policy v1alpha1.IDPolicy) *judgedWorld {
	w := &judgedWorld{world: newWorld(t, v1alpha1.MethodCanary, 4)}
	w.canary.Requests = 5
	w.stable.Requests = 45
	w.ro.Spec.IDPolicy = policy
	if policy == v1alpha1.IDKeep {
		w.stored = map[workload.AppID][]byte{}
	}
	w.opts = Options{Labels: labels.Options{HAProxyGroups: []string{"external"}}, Prometheus: true}
	w.balancers[0].Status = v1alpha1.LoadBalancerStatus{Driver: v1alpha1.DriverHAProxy, Groups: []string{"external"}, Reachable: true}
	w.define(1)
	w.finish()
	w.ro.Spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 10, Pause: duration(10 * time.Second)}, {Weight: 50, Pause: duration(10 * time.Second)}}
	w.define(2)
	return w
}

func (w *judgedWorld) define(version int) {
	const onBigIP = `"F5_PARTITION":"mesos","F5_0_BIND_ADDR":"192.0.2.1"`
	w.ro.Spec.App.Raw = []byte(strings.Replace(definition(version), onBigIP, `"HAPROXY_GROUP":"external"`, 1))
}

func (w *judgedWorld) run(rounds int) {
	for range rounds {
		w.now = w.now.Add(time.Second)
		w.runMarathon()
		w.runAppReconciler()
		w.runDevices()
		w.count()
		w.inputs.Readings = map[analysis.Question]*analysis.Reading{}
		for _, question := range analysis.Questions(&w.ro) {
			w.inputs.Readings[question] = &analysis.Reading{At: w.now, Values: w.values}
		}
		w.step(allEffects)
	}
}

func (w *judgedWorld) count() {
	asked := w.service.Spec.Sample
	if asked == nil {
		return
	}
	if w.sample == nil || w.sample.Token != asked.Token {
		w.sample = &v1alpha1.SampleStatus{Token: asked.Token, HTTP: true, Sets: map[string]v1alpha1.RequestCounts{}}
	}
	for _, set := range w.service.Spec.MemberSets {
		gain := w.stable
		if set.Weight != nil {
			gain = w.canary
		}
		w.sample.Sets[set.Name] = w.sample.Sets[set.Name].Plus(gain)
	}
	w.service.Status.Device("a").Sample = w.sample.DeepCopy()
}

func (w *judgedWorld) expectVerdict(verdict v1alpha1.CanaryVerdict, over bool) {
	w.t.Helper()
	canary := w.ro.Status.Canary
	if canary == nil || canary.Verdict != verdict || over != (canary.Sample == nil) || over != (w.service.Spec.Sample == nil) {
		w.t.Fatalf("got %+v and the sample %+v, want %s, and the trial over: %t", canary, w.service.Spec.Sample, verdict, over)
	}
}

func TestABadCanaryGoesBackAndCanBeTriedAgain(t *testing.T) {
	for _, policy := range []v1alpha1.IDPolicy{v1alpha1.IDKeep, v1alpha1.IDVersioned} {
		t.Run(string(policy), func(t *testing.T) { failThenPass(t, newJudgedWorld(t, policy)) })
	}
}

func failThenPass(t *testing.T, w *judgedWorld) {
	w.canary.ServerErrors = 5
	w.run(60)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonCanaryFailed, "at step 1 of 2 the canary failed: 20 of 20 requests")
	w.expectVerdict(v1alpha1.CanaryFailed, true)
	w.expectCounts(0, 1)

	w.canary.ServerErrors = 0
	w.request(v1alpha1.ActionRetry)
	w.run(90)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "")
	w.expectVerdict(v1alpha1.CanaryPassing, true)

	w.ro.Spec.Method = v1alpha1.MethodCrossover
	w.define(3)
	w.run(1)
	if w.ro.Status.Canary != nil {
		t.Errorf("another version has the verdict %+v", w.ro.Status.Canary)
	}
}

func TestAShortStepWaitsForTheCountsThatCoverIt(t *testing.T) {
	w := newJudgedWorld(t, v1alpha1.IDKeep)
	w.ro.Spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 10, Pause: duration(0)}}
	w.canary = v1alpha1.RequestCounts{Requests: 1, Failures: 1}
	w.run(60)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonCanaryFailed, "at step 1 of 1")
}

func TestACanaryThatAwaitsPromotionIsStillJudged(t *testing.T) {
	w := newJudgedWorld(t, v1alpha1.IDKeep)
	w.ro.Spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 10}}
	w.run(1000)
	w.expect(v1alpha1.PhasePaused, v1alpha1.ReasonAwaitingPromotion, "the canary is passing")

	w.ro.Spec.Paused = true
	w.canary.ServerErrors = 5
	w.run(30)
	w.expect(v1alpha1.PhasePaused, v1alpha1.ReasonPaused, "")
	w.expectVerdict(v1alpha1.CanaryFailed, false)

	w.ro.Spec.Paused = false
	w.run(30)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonCanaryFailed, "")
}

func TestACanaryThatIsNotFailedIsPromoted(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*judgedWorld)
		verdict v1alpha1.CanaryVerdict
	}{
		"both are bad": {func(w *judgedWorld) { w.canary.ServerErrors, w.stable.ServerErrors = 5, 45 }, v1alpha1.CanaryPassing},
		"no traffic":   {func(w *judgedWorld) { w.canary.Requests, w.stable.Requests = 0, 0 }, v1alpha1.CanaryNotJudged},
		"turned off": {func(w *judgedWorld) {
			w.canary.ServerErrors = 5
			w.ro.Spec.Canary.Errors.MarginPercent = new(int32(100))
		}, v1alpha1.CanaryNotJudged},
	} {
		t.Run(name, func(t *testing.T) {
			w := newJudgedWorld(t, v1alpha1.IDKeep)
			test.change(w)
			w.run(90)
			w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "")
			w.expectVerdict(test.verdict, true)
		})
	}
}

func TestNoDataHoldsAStepUntilItsDeadline(t *testing.T) {
	held := func() *judgedWorld {
		w := newJudgedWorld(t, v1alpha1.IDKeep)
		w.ro.Spec.ProgressDeadline = duration(time.Minute)
		w.ro.Spec.Canary.Analysis = []v1alpha1.CanaryQuery{{Name: "latency", Query: `x{app="{{canary}}"}`, Max: new(1.0)}}
		w.run(40)
		w.expect(v1alpha1.PhaseProgressing, v1alpha1.ReasonProgressing, "step 1 of 2 has 10% of the traffic until there is a verdict")
		return w
	}
	w := held()
	w.run(60)
	w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonDeadlineExceeded, "the query latency has no data")
	w.values = []float64{0.5}
	w.run(90)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "")

	w = held()
	w.ro.Spec.OnDeadline = v1alpha1.DeadlineRollback
	w.run(90)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonDeadlineExceeded, "has no data")

	w = held()
	w.values = []float64{2}
	w.run(30)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonCanaryFailed, "the query latency gave 2")
}

func TestQueriesThatCannotBeAskedStartNothing(t *testing.T) {
	w := newJudgedWorld(t, v1alpha1.IDKeep)
	w.ro.Spec.Canary.Analysis = []v1alpha1.CanaryQuery{{Name: "latency", Query: `x{app="{{canry}}"}`, Max: new(1.0)}}
	w.run(5)
	w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonInvalidSpec, "{{canry}}")
	w.ro.Spec.Canary.Analysis[0].Query = "x"
	w.opts.Prometheus = false
	w.run(5)
	w.expect(v1alpha1.PhaseStalled, v1alpha1.ReasonInvalidSpec, "--prometheus")
	w.expectOnly(w.ro.Status.Stable.App, 4)
}

func TestABigIPIsNotAskedForCounts(t *testing.T) {
	w := deployed(t, v1alpha1.MethodCanary, 4)
	w.define(2)
	w.rounds(20)
	w.expect(v1alpha1.PhaseProgressing, v1alpha1.ReasonProgressing, "the canary is not judged: a BIG-IP counts no 5xx")
	if w.service.Spec.Sample != nil {
		t.Error("the service asks for a sample")
	}
	w.ro.Spec.Canary.Errors.Required = true
	w.rounds(100)
	w.expect(v1alpha1.PhaseProgressing, v1alpha1.ReasonProgressing, "step 1 of 2 has 10% of the traffic until there is a verdict")
	w.request(v1alpha1.ActionPromoteFull)
	w.finish()
}

func TestAPauseThatNobodyCountedPromotesNothing(t *testing.T) {
	resumed := func() *judgedWorld {
		w := newJudgedWorld(t, v1alpha1.IDKeep)
		w.ro.Spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 10, Pause: duration(time.Minute)}}
		w.canary.Requests = 0
		w.run(20)
		w.now = w.now.Add(time.Hour) // pacer is down.
		w.sample.Since = &metav1.MicroTime{Time: w.now}
		w.run(10)
		w.expect(v1alpha1.PhaseProgressing, v1alpha1.ReasonProgressing, "a has counted for less than the step's pause")
		return w
	}
	w := resumed()
	w.canary = v1alpha1.RequestCounts{Requests: 5, ServerErrors: 5}
	w.run(60)
	w.expect(v1alpha1.PhaseRolledBack, v1alpha1.ReasonCanaryFailed, "at step 1 of 1")

	w = resumed()
	w.run(120)
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "")
}

func TestAnUpdateInPlaceEndsTheTrialOfAnotherVersion(t *testing.T) {
	w := newJudgedWorld(t, v1alpha1.IDKeep)
	w.ro.Spec.Canary.Steps = []v1alpha1.CanaryStep{{Weight: 10}}
	w.run(20)
	w.expectVerdict(v1alpha1.CanaryPassing, false)
	w.ro.Spec.Method = v1alpha1.MethodCrossover
	w.define(3)
	w.ro.Spec.App.Raw = []byte(strings.Replace(string(w.ro.Spec.App.Raw), "{", `{"secrets":{"a":{"source":"web/key"}},`, 1))
	if status := Next(&w.ro, w.facts(), w.opts).Status; status.InPlace == nil || status.Canary != nil {
		t.Errorf("the update %+v has the verdict %+v", status.InPlace, status.Canary)
	}
}

func TestTheWayBackFromTheCopyIsNotJudged(t *testing.T) {
	w := newJudgedWorld(t, v1alpha1.IDKeep)
	for i := 0; i < 90 && w.ro.Status.Step < 2; i++ {
		w.run(1)
	}
	w.canary.ServerErrors, w.stable.ServerErrors = 5, 0
	for range 60 {
		w.run(1)
		w.expectVerdict(v1alpha1.CanaryPassing, true)
	}
	w.expect(v1alpha1.PhaseComplete, v1alpha1.ReasonComplete, "/web runs 4 tasks")
}
