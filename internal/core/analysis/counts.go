// Package analysis judges a canary, from the load balancers' counts and from readings of Prometheus queries.
// It does no I/O, and keeps what it must remember in the status that it returns.
package analysis

import (
	"cmp"
	"fmt"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// The defaults that the API's field comments state.
const (
	defaultMarginPercent = 2
	defaultMinRequests   = 20
)

// The values of the G statistic from which a difference is suspect, and clear. Chance alone reaches them
// in about one comparison of 140, and one of 30,000. The second is strict as the counts are judged again and again.
const (
	suspect = 6
	certain = 16
)

// window is how long requests are judged together before, having passed, they are set aside.
const window = time.Minute

// Counts are what the load balancers say of one service.
type Counts struct {
	Service string
	// Total is nil if none of them counts.
	Total *v1alpha1.Comparison
	// Unknown says why the total may be out of date.
	Unknown string
	// Late says which of them has counted for less than the step's pause, now that it is over.
	Late string
	// Gaps say what the total does not cover.
	Gaps []string
}

// Compares reports whether the settings leave the comparison on.
func Compares(settings v1alpha1.CanaryErrors) bool {
	return settings.MarginPercent == nil || *settings.MarginPercent < 100
}

type rules struct {
	margin      float64
	minRequests int64
}

func rulesOf(settings v1alpha1.CanaryErrors) rules {
	return rules{
		margin:      float64(*cmp.Or(settings.MarginPercent, new(int32(defaultMarginPercent)))) / 100,
		minRequests: int64(*cmp.Or(settings.MinRequests, new(int32(defaultMinRequests)))),
	}
}

// Service judges the requests that have not passed yet. last is the result of the call before, or empty.
func Service(settings v1alpha1.CanaryErrors, counts Counts, last v1alpha1.ServiceAnalysis, now time.Time) v1alpha1.ServiceAnalysis {
	next := v1alpha1.ServiceAnalysis{Name: counts.Service, Total: counts.Total}
	if counts.Total != nil {
		next.Since = cmp.Or(last.Since, &metav1.MicroTime{Time: now})
		next.Passed = last.Passed
		judgeRecent(&next, rulesOf(settings), now)
	} else {
		next.Verdict = v1alpha1.CanaryNotJudged
	}
	if counts.Unknown != "" && next.Verdict != v1alpha1.CanaryFailed {
		next.Judgement = judgement(v1alpha1.CanaryInconclusive, "%s", counts.Unknown)
	}
	if counts.Late != "" && next.Verdict == v1alpha1.CanaryNotJudged { // It may have had requests that nobody counted.
		next.Judgement = judgement(v1alpha1.CanaryInconclusive, "%s", counts.Late)
	}
	if settings.Required && next.Verdict == v1alpha1.CanaryNotJudged {
		next.Verdict = v1alpha1.CanaryInconclusive
	}
	if next.Verdict != v1alpha1.CanaryFailed {
		next.Message = join(append([]string{next.Message}, counts.Gaps...))
	}
	return next
}

func judgeRecent(service *v1alpha1.ServiceAnalysis, r rules, now time.Time) {
	recent := *service.Total
	if passed := service.Passed; passed != nil {
		recent = v1alpha1.Comparison{Canary: since(recent.Canary, passed.Canary), Stable: since(recent.Stable, passed.Stable)}
		if min(recent.Canary.Requests, recent.Stable.Requests) < 0 { // A load balancer has left, and its counts with it.
			service.Passed = service.Total
			recent = v1alpha1.Comparison{}
		}
	}
	// At a high weight the stable version gets too few requests to show the errors that it has always had.
	if whole := service.Total.Stable; recent.Stable.Requests < r.minRequests && BadShare(whole) > BadShare(recent.Stable) {
		recent.Stable = whole
	}
	service.Judgement = r.compare(recent)
	switch {
	case service.Verdict == v1alpha1.CanaryNotJudged && service.Passed != nil:
		service.Judgement = v1alpha1.Judgement{Verdict: v1alpha1.CanaryPassing}
	case service.Verdict == v1alpha1.CanaryPassing && now.Sub(service.Since.Time) >= window:
		service.Passed = service.Total
		service.Since = &metav1.MicroTime{Time: now}
	}
}

func since(total, earlier v1alpha1.RequestCounts) v1alpha1.RequestCounts {
	return v1alpha1.RequestCounts{
		Requests:     total.Requests - earlier.Requests,
		ServerErrors: max(total.ServerErrors-earlier.ServerErrors, 0),
		Failures:     max(total.Failures-earlier.Failures, 0),
		Unanswered:   max(total.Unanswered-earlier.Unanswered, 0),
	}
}

// compare puts figures in no message but that of a failure, as a log gets a line for each new one.
func (r rules) compare(c v1alpha1.Comparison) v1alpha1.Judgement {
	enough := c.Canary.Requests >= r.minRequests
	evidence := r.evidence(c)
	switch {
	case enough && evidence >= certain:
		return judgement(v1alpha1.CanaryFailed, "%s, against %s on the stable version", describeCanary(c.Canary), describeStable(c.Stable))
	case evidence >= suspect:
		return judgement(v1alpha1.CanaryInconclusive, "it has more bad requests than the stable version, but too few to be sure")
	case enough:
		return v1alpha1.Judgement{Verdict: v1alpha1.CanaryPassing}
	case c.Canary.Requests+c.Canary.Unanswered >= r.minRequests && c.Canary.Unanswered > c.Canary.Requests:
		return judgement(v1alpha1.CanaryInconclusive, "most of its requests have no answer yet")
	}
	return judgement(v1alpha1.CanaryNotJudged, "it has had fewer than %s", terminal.Count(r.minRequests, "request"))
}

// evidence is the G statistic of the two shares, or 0 unless the canary's is higher by more than the margin.
func (r rules) evidence(c v1alpha1.Comparison) float64 {
	canary, stable := BadShare(c.Canary), BadShare(c.Stable)
	if canary-stable <= r.margin+1e-9 { // A difference of just the margin is within it, however it is rounded.
		return 0
	}
	n, m := float64(c.Canary.Requests), float64(c.Stable.Requests)
	if c.Stable.Requests < r.minRequests {
		m = max(m, n) // At a weight of 100 the stable version gets no more, and must not shield the canary.
	}
	both := (n*canary + m*stable) / (n + m)
	return 2 * (n*divergence(canary, both) + m*divergence(stable, both))
}

// divergence is the Kullback-Leibler divergence of a share from the expected one.
func divergence(share, expected float64) (sum float64) {
	if share > 0 {
		sum += share * math.Log(share/expected)
	}
	if share < 1 {
		sum += (1 - share) * math.Log((1-share)/(1-expected))
	}
	return sum
}

// BadShare is the share of the requests, from 0 to 1, that got a 5xx answer or failed.
func BadShare(c v1alpha1.RequestCounts) float64 {
	if c.Requests <= 0 {
		return 0
	}
	return float64(bad(c)) / float64(c.Requests)
}

func bad(c v1alpha1.RequestCounts) int64 { return min(c.ServerErrors+c.Failures, c.Requests) }

func describeCanary(c v1alpha1.RequestCounts) string {
	kind := "got a 5xx or a failed connection"
	if c.Failures == 0 {
		kind = "got a 5xx"
	} else if c.ServerErrors == 0 {
		kind = "had a failed connection"
	}
	return fmt.Sprintf("%d of %s (%.1f%%) %s", bad(c), terminal.Count(c.Requests, "request"), 100*BadShare(c), kind)
}

func describeStable(c v1alpha1.RequestCounts) string {
	return fmt.Sprintf("%d of %d (%.1f%%)", bad(c), c.Requests, 100*BadShare(c))
}
