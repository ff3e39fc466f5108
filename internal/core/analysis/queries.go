package analysis

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// The defaults that the API's field comments state.
const (
	defaultInterval  = 10 * time.Second
	defaultFailAfter = 3
)

// Question is a query that should be read again and again. Its readings answer no other, not even in another round.
type Question struct {
	Sample   v1alpha1.Sample
	Query    string
	Interval time.Duration
}

// Reading is one answer from Prometheus.
type Reading struct {
	// At is when it was asked for.
	At time.Time
	// Values has one number for each series.
	Values []float64
	// Problem says why there is no answer.
	Problem string
}

// QuestionOf returns the question for a query whose placeholders are filled in as text.
func QuestionOf(query v1alpha1.CanaryQuery, text string, sample v1alpha1.Sample) Question {
	interval := cmp.Or(query.Interval, &metav1.Duration{Duration: defaultInterval})
	return Question{Sample: sample, Query: text, Interval: interval.Duration}
}

// Questions returns what a Rollout waits to hear from Prometheus.
func Questions(rollout *v1alpha1.Rollout) (questions []Question) {
	canary := rollout.Status.Canary
	if canary == nil || canary.Sample == nil {
		return nil
	}
	for _, query := range rollout.Spec.Canary.Analysis {
		for _, asked := range canary.Queries {
			if asked.Name == query.Name && asked.Query != "" {
				questions = append(questions, QuestionOf(query, asked.Query, *canary.Sample))
			}
		}
	}
	return questions
}

// Query takes in the latest reading, if there is one. last is the result of the call before, or has only the name and text.
// The same reading may be given many times, and counts once.
func Query(query v1alpha1.CanaryQuery, reading *Reading, last v1alpha1.QueryAnalysis) v1alpha1.QueryAnalysis {
	next := last
	if reading == nil {
		if last.Verdict != v1alpha1.CanaryFailed {
			next.Judgement = judgement(v1alpha1.CanaryInconclusive, "has yet to be read")
		}
		return next
	}
	at := reading.At.Truncate(time.Microsecond) // As the store does.
	next.ReadAt = &metav1.MicroTime{Time: at}
	next.Value = ""
	// A ratio of no requests is NaN, which is within no limit and beyond none.
	values := slices.DeleteFunc(slices.Clone(reading.Values), math.IsNaN)
	switch {
	case reading.Problem != "":
		next.Judgement = judgement(v1alpha1.CanaryInconclusive, "cannot be read: %s", reading.Problem)
		return next
	case len(values) == 0:
		next.Judgement = judgement(v1alpha1.CanaryInconclusive, "has no data")
		return next
	}

	worst := slices.MaxFunc(values, func(a, b float64) int { return cmp.Compare(excess(query, a), excess(query, b)) })
	next.Value = strconv.FormatFloat(worst, 'g', 6, 64)
	if excess(query, worst) <= 0 {
		next.Breaches = 0
		next.Judgement = v1alpha1.Judgement{Verdict: v1alpha1.CanaryPassing}
		return next
	}
	if last.ReadAt == nil || !last.ReadAt.Time.Equal(at) {
		next.Breaches++
	}
	next.Judgement = judgement(v1alpha1.CanaryInconclusive, "is %s", breach(query, worst))
	if next.Breaches >= *cmp.Or(query.FailAfter, new(int32(defaultFailAfter))) {
		next.Judgement = judgement(v1alpha1.CanaryFailed, "gave %s, which is %s", next.Value, breach(query, worst))
	}
	return next
}

// excess is how far a value is beyond the nearer limit. Within the limits it is not above 0.
func excess(query v1alpha1.CanaryQuery, value float64) float64 {
	beyond := math.Inf(-1)
	if query.Min != nil {
		beyond = *query.Min - value
	}
	if query.Max != nil {
		beyond = max(beyond, value-*query.Max)
	}
	return beyond
}

func breach(query v1alpha1.CanaryQuery, value float64) string {
	if query.Max != nil && value > *query.Max {
		return "above its limit of " + strconv.FormatFloat(*query.Max, 'g', -1, 64)
	}
	return "below its limit of " + strconv.FormatFloat(*query.Min, 'g', -1, 64)
}
