package strategy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/analysis"
)

// trial is what judging the canary came to in one pass. The figures are in the status.
type trial struct {
	// judged says that the canary is on trial, and samples is what each service, by name, should then ask of its devices.
	judged  bool
	samples map[string]*v1alpha1.Sample
	// awaited says that only the verdict keeps the step from ending.
	awaited bool
}

// judge brings status.canary up to date, from the moment that the canary can get a request.
func (p *pacing) judge(step v1alpha1.CanaryStep) {
	canary := p.status.Canary
	if canary == nil || canary.Sample == nil || canary.Revision != p.status.Target.Name {
		p.status.Canary = nil
		if p.DryRun || p.count(func(t *task) bool { return t.ofGoal && running(t.Task) }) == 0 {
			return
		}
		sample := &v1alpha1.Sample{Token: p.token("sample"), RequestedBy: Rollouts.Requester(p.rollout.Name)}
		canary = &v1alpha1.CanaryStatus{Revision: p.status.Target.Name, Sample: sample}
		p.status.Canary = canary
	}
	canary.Sample.Round = 2 * p.status.Step
	if p.pauseHasRun(step) {
		canary.Sample.Round++
	}
	p.judged = true
	canary.Services = p.judgeServices(canary, step)
	canary.Queries = p.judgeQueries(canary)
	canary.Judgement = p.sumUp(canary)

	// Prometheus is asked what the stored status says, so a new question needs another pass.
	next := v1alpha1.Rollout{Spec: p.rollout.Spec, Status: p.status}
	p.again = p.again || !slices.Equal(analysis.Questions(&next), analysis.Questions(p.rollout))
}

func (p *pacing) pauseHasRun(step v1alpha1.CanaryStep) bool {
	reached := p.status.StepReachedAt
	return reached != nil && step.Pause != nil && !p.Now.Before(reached.Add(step.Pause.Duration))
}

func (p *pacing) sumUp(canary *v1alpha1.CanaryStatus) v1alpha1.Judgement {
	settings := p.rollout.Spec.Canary.Errors
	sum := analysis.Sum(canary.Services, canary.Queries)
	switch {
	case len(canary.Services)+len(canary.Queries) > 0:
	case !analysis.Compares(settings):
		sum.Message = "its error margin is 100"
	case settings.Required:
		sum = v1alpha1.Judgement{Verdict: v1alpha1.CanaryInconclusive, Message: "it is on no load balancer"}
	default:
		sum.Message = "it is on no load balancer"
	}
	return sum
}

func (p *pacing) judgeServices(canary *v1alpha1.CanaryStatus, step v1alpha1.CanaryStep) (judged []v1alpha1.ServiceAnalysis) {
	settings := p.rollout.Spec.Canary.Errors
	if !analysis.Compares(settings) {
		return nil
	}
	p.samples = map[string]*v1alpha1.Sample{}
	for _, s := range p.balancers.services {
		var last v1alpha1.ServiceAnalysis
		if i := slices.IndexFunc(canary.Services, func(a v1alpha1.ServiceAnalysis) bool { return a.Name == s.Name }); i >= 0 {
			last = canary.Services[i]
		}
		if slices.ContainsFunc(s.devices, func(d deviceView) bool { return d.counts }) {
			p.samples[s.Name] = canary.Sample
		}
		counts := s.counts(*canary.Sample, p.canary)
		if p.pauseHasRun(step) {
			counts.Late = s.lateCounter(*canary.Sample, p.Now.Add(-step.Pause.Duration))
		}
		judged = append(judged, analysis.Service(settings, counts, last, p.Now))
	}
	return judged
}

// answerOf returns a device's counts for the sample, or nil.
func (s *serviceView) answerOf(device deviceView, sample v1alpha1.Sample) *v1alpha1.SampleStatus {
	if report := s.Status.Device(device.name); report != nil && report.Sample != nil && report.Sample.Token == sample.Token {
		return report.Sample
	}
	return nil
}

// lateCounter names a device that has not counted all the while since start, or is empty.
func (s *serviceView) lateCounter(sample v1alpha1.Sample, start time.Time) string {
	for _, device := range s.devices {
		if answer := s.answerOf(device, sample); answer != nil && answer.Since != nil && answer.Since.After(start) {
			return device.name + " has counted for less than the step's pause"
		}
	}
	return ""
}

// counts sums a service's devices. canary is the member set on trial, and the other apps' sets are the stable version.
func (s *serviceView) counts(sample v1alpha1.Sample, canary string) analysis.Counts {
	counts := analysis.Counts{Service: s.Name}
	asked := s.Spec.Sample != nil && s.Spec.Sample.Token == sample.Token
	awaited := ""
	for _, device := range s.devices {
		switch answer := s.answerOf(device, sample); {
		case !device.counts:
			counts.Gaps = append(counts.Gaps, "a BIG-IP counts no 5xx answers or failed connections for a member")
		case answer == nil && asked && device.unknown == "":
			counts.Gaps = append(counts.Gaps, device.name+" gives no counts, as it runs an earlier release of pacer")
		case answer == nil:
			awaited = cmp.Or(awaited, device.name+" has yet to count its requests")
		default:
			counts.Total = withCounts(counts.Total, answer, canary)
			if !answer.HTTP {
				counts.Gaps = append(counts.Gaps, "5xx answers are not seen in TCP mode")
			}
			if answer.Error != "" && device.unknown == "" {
				counts.Unknown = cmp.Or(counts.Unknown, device.name+" has no fresh counts: "+answer.Error)
			}
		}
	}
	if counts.Total == nil {
		counts.Unknown = awaited
	} else { // Whether a step can do without that device is up to minUpPercent.
		counts.Gaps = append(counts.Gaps, awaited)
	}
	return counts
}

func withCounts(total *v1alpha1.Comparison, answer *v1alpha1.SampleStatus, canary string) *v1alpha1.Comparison {
	total = cmp.Or(total, &v1alpha1.Comparison{})
	for name, counts := range answer.Sets {
		if name == canary {
			total.Canary = total.Canary.Plus(counts)
		} else if (v1alpha1.MemberSet{Name: name}).FromApp() {
			total.Stable = total.Stable.Plus(counts)
		}
	}
	return total
}

func (p *pacing) judgeQueries(canary *v1alpha1.CanaryStatus) (judged []v1alpha1.QueryAnalysis) {
	names := analysis.Names{App: p.status.App, Canary: p.canary, Stable: p.status.Stable.App, Revision: canary.Revision}
	for _, query := range p.rollout.Spec.Canary.Analysis {
		text, err := analysis.Fill(query.Query, names)
		last := v1alpha1.QueryAnalysis{Name: query.Name, Query: text}
		for _, stored := range canary.Queries {
			if stored.Name == query.Name && stored.Query == text {
				last = stored
			}
		}
		reading := p.Inputs.Readings[analysis.QuestionOf(query, text, *canary.Sample)]
		switch reached := p.status.StepReachedAt; {
		case err != nil:
			reading = &analysis.Reading{Problem: err.Error()}
		case reached == nil || reading != nil && reading.At.Before(reached.Time):
			reading = nil // The limits are for a step that has its tasks and its traffic.
		}
		judged = append(judged, analysis.Query(query, reading, last))
	}
	return judged
}

// verdictLetsGo reports whether a step whose pause is over may end. The devices count whenever they
// apply a change, so once they have applied the new round, their counts cover the whole pause.
func (p *pacing) verdictLetsGo() bool {
	canary := p.status.Canary
	if canary == nil {
		return false
	}
	for _, s := range p.balancers.services {
		if wanted := p.samples[s.Name]; wanted != nil && (s.Spec.Sample == nil || *s.Spec.Sample != *wanted) {
			return false
		}
	}
	return canary.Verdict == v1alpha1.CanaryPassing || canary.Verdict == v1alpha1.CanaryNotJudged
}

// verdictNote is what the Ready condition adds to the step that the canary is at.
func (p *pacing) verdictNote() string {
	if p.status.Canary == nil {
		return ""
	}
	return "; " + analysis.Describe(p.status.Canary.Judgement)
}

// endTrial stops the counting. The figures stay for as long as they explain what runs.
func (in *intent) endTrial() {
	canary, setback := in.status.Canary, in.status.Setback
	if canary == nil {
		return
	}
	canary.Sample = nil
	givenUp := setback != nil && setback.Revision == hashOf(canary.Revision)
	if canary.Revision != in.status.Target.Name && !givenUp {
		in.status.Canary = nil
	}
}

// canaryFailure says why the rollout must go back, if it must.
func (st *step) canaryFailure() finding {
	if !st.trial.judged || st.frozen() || st.DryRun {
		return finding{}
	}
	verdict := st.status.Canary.Judgement
	switch {
	case verdict.Verdict == v1alpha1.CanaryFailed:
		at := fmt.Sprintf("at step %d of %d ", st.status.Step+1, len(CanarySteps(&st.rollout.Spec)))
		return finding{v1alpha1.ReasonCanaryFailed, at + analysis.Describe(verdict)}
	case st.trial.awaited && st.balancers.known() && st.rollout.Spec.OnDeadline == v1alpha1.DeadlineRollback &&
		st.status.Progress != nil && st.status.Progress.Happy != progressUnknown && pastDeadline(st.rollout, &st.status, st.Now):
		return noProgress(st.rollout, analysis.Describe(verdict))
	}
	return finding{}
}

// checkAnalysis keeps a canary from starting whose queries could never be answered.
func (in *intent) checkAnalysis() finding {
	stable := in.status.Stable
	givenUp := in.goingBack() && in.status.Setback.Revision == in.spec.Hash && !in.requested(v1alpha1.ActionRetry)
	if in.askedMethod() != v1alpha1.MethodCanary || stable == nil || hashOf(stable.Name) == in.spec.Hash || givenUp {
		return finding{}
	}
	for _, query := range in.rollout.Spec.Canary.Analysis {
		if _, err := analysis.Fill(query.Query, analysis.Names{}); err != nil {
			return finding{v1alpha1.ReasonInvalidSpec, fmt.Sprintf("spec.canary.analysis: in the query %s, %v", query.Name, err)}
		}
		if !in.Prometheus {
			return finding{v1alpha1.ReasonInvalidSpec, "spec.canary.analysis needs pacer to run with --prometheus"}
		}
	}
	return finding{}
}
