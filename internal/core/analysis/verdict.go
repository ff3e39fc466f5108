package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxGrounds = 4

// precedence lists the verdicts so that each overrules those before it.
var precedence = []v1alpha1.CanaryVerdict{
	v1alpha1.CanaryNotJudged, v1alpha1.CanaryPassing, v1alpha1.CanaryInconclusive, v1alpha1.CanaryFailed,
}

// Sum gives the verdict on all the evidence. One that passes still names what was not judged.
func Sum(services []v1alpha1.ServiceAnalysis, queries []v1alpha1.QueryAnalysis) v1alpha1.Judgement {
	var parts []v1alpha1.Judgement
	for _, service := range services {
		if len(services) > 1 && service.Message != "" {
			service.Message = "on " + service.Name + ", " + service.Message
		}
		parts = append(parts, service.Judgement)
	}
	for _, query := range queries {
		if query.Message != "" {
			query.Message = "the query " + query.Name + " " + query.Message
		}
		parts = append(parts, query.Judgement)
	}
	rank := 0
	for _, part := range parts {
		rank = max(rank, slices.Index(precedence, part.Verdict))
	}
	verdict := precedence[rank]
	var grounds []string
	for _, part := range parts {
		if part.Verdict == verdict || verdict == v1alpha1.CanaryPassing {
			grounds = append(grounds, part.Message)
		}
	}
	return v1alpha1.Judgement{Verdict: verdict, Message: join(grounds)}
}

// Describe puts a judgement in a sentence.
func Describe(j v1alpha1.Judgement) string {
	words := map[v1alpha1.CanaryVerdict]string{
		v1alpha1.CanaryNotJudged: "is not judged", v1alpha1.CanaryPassing: "is passing",
		v1alpha1.CanaryInconclusive: "has no verdict yet", v1alpha1.CanaryFailed: "failed",
	}
	text := "the canary " + words[j.Verdict]
	switch {
	case j.Message == "":
		return text
	case j.Verdict == v1alpha1.CanaryPassing:
		return text + ", but " + j.Message
	}
	return text + ": " + j.Message
}

func judgement(verdict v1alpha1.CanaryVerdict, format string, args ...any) v1alpha1.Judgement {
	return v1alpha1.Judgement{Verdict: verdict, Message: fmt.Sprintf(format, args...)}
}

func join(grounds []string) string {
	var kept []string
	for _, text := range grounds {
		if text != "" && !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return strings.Join(terminal.Shorten(kept, maxGrounds), ", and ")
}
