package analysis

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const (
	passing      = v1alpha1.CanaryPassing
	failed       = v1alpha1.CanaryFailed
	inconclusive = v1alpha1.CanaryInconclusive
	notJudged    = v1alpha1.CanaryNotJudged
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func of(bad, requests int64) v1alpha1.RequestCounts {
	return v1alpha1.RequestCounts{Requests: requests, ServerErrors: bad}
}

func both(canary, stable v1alpha1.RequestCounts) Counts {
	return Counts{Total: &v1alpha1.Comparison{Canary: canary, Stable: stable}}
}

func expect(t *testing.T, got v1alpha1.Judgement, verdict v1alpha1.CanaryVerdict, message string) {
	t.Helper()
	if got.Verdict != verdict || !strings.Contains(got.Message, message) {
		t.Errorf("got %+v, want %s with %q", got, verdict, message)
	}
}

func TestCounts(t *testing.T) {
	type settings = v1alpha1.CanaryErrors
	stale := func(c Counts) Counts {
		c.Unknown = "no fresh counts"
		return c
	}
	for name, test := range map[string]struct {
		settings settings
		counts   Counts
		verdict  v1alpha1.CanaryVerdict
		message  string
	}{
		"every answer is a 500":       {counts: both(of(20, 20), of(0, 180)), verdict: failed, message: "20 of 20 requests (100.0%) got a 5xx, against 0 of 180 (0.0%)"},
		"connections fail":            {counts: both(v1alpha1.RequestCounts{Requests: 20, Failures: 9}, of(0, 180)), verdict: failed, message: "failed connection"},
		"a few in many are bad":       {counts: both(of(30, 1000), of(0, 9000)), verdict: failed},
		"four in twenty are bad":      {counts: both(of(4, 20), of(0, 180)), verdict: failed},
		"two in twenty are suspect":   {counts: both(of(2, 20), of(0, 180)), verdict: inconclusive},
		"one in twenty may be chance": {counts: both(of(1, 20), of(0, 180)), verdict: passing},
		"just the margin":             {counts: both(of(7000, 100000), of(5000, 100000)), verdict: passing},
		"the stable one is as bad":    {counts: both(of(50, 50), of(450, 450)), verdict: passing},
		"it mends the stable one":     {counts: both(of(5, 50), of(450, 450)), verdict: passing},
		"worse than a bad one":        {counts: both(of(100, 100), of(540, 900)), verdict: failed},
		"no traffic":                  {counts: both(of(0, 0), of(0, 0)), verdict: notJudged, message: "fewer than 20 requests"},
		"little, and good":            {counts: both(of(0, 19), of(0, 170)), verdict: notJudged},
		"little, and bad":             {counts: both(of(19, 19), of(0, 170)), verdict: inconclusive},
		"the first request is bad":    {counts: both(of(1, 1), of(0, 9)), verdict: inconclusive},
		"it has all the traffic":      {counts: both(of(20, 20), of(0, 0)), verdict: failed},
		"it answers nothing":          {counts: both(v1alpha1.RequestCounts{Unanswered: 40}, of(0, 360)), verdict: inconclusive, message: "no answer"},
		"nobody counts":               {counts: Counts{Gaps: []string{"a BIG-IP"}}, verdict: notJudged, message: "a BIG-IP"},
		"old counts pass nothing":     {counts: stale(both(of(0, 50), of(0, 450))), verdict: inconclusive, message: "no fresh counts"},
		"old counts can still fail":   {counts: stale(both(of(50, 50), of(0, 450))), verdict: failed},
		"a verdict is required":       {settings: settings{Required: true}, counts: both(of(0, 19), of(0, 170)), verdict: inconclusive},
		"a wider margin":              {settings: settings{MarginPercent: new(int32(5))}, counts: both(of(30, 1000), of(0, 9000)), verdict: passing},
		"a smaller sample":            {settings: settings{MinRequests: new(int32(5))}, counts: both(of(5, 5), of(0, 45)), verdict: failed},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, Service(test.settings, test.counts, v1alpha1.ServiceAnalysis{}, start).Judgement, test.verdict, test.message)
		})
	}
}

// follow judges one total after another, a minute apart.
func follow(totals ...Counts) (last v1alpha1.ServiceAnalysis) {
	for i, counts := range totals {
		last = Service(v1alpha1.CanaryErrors{}, counts, last, start.Add(time.Duration(i)*time.Minute))
	}
	return last
}

func TestWhatHasPassedIsSetAside(t *testing.T) {
	none, good := both(of(0, 0), of(0, 0)), both(of(0, 10000), of(0, 90000))
	// A good start hides no later fault.
	expect(t, follow(none, good, both(of(30, 10030), of(0, 90270))).Judgement, failed, "30 of 30 requests")
	// An outage that hits both at a later step is not the canary's, although it has the greater share of the total.
	expect(t, follow(none, good, both(of(5000, 15000), of(5000, 95000))).Judgement, passing, "")
	// A quiet spell takes no pass back.
	expect(t, follow(none, good, good).Judgement, passing, "")
	// Nor does a load balancer that leaves with its counts, and what comes after is still judged.
	fewer := both(of(0, 5000), of(0, 45000))
	expect(t, follow(none, good, fewer).Judgement, passing, "")
	expect(t, follow(none, good, fewer, both(of(30, 5030), of(0, 45270))).Judgement, failed, "30 of 30")
}

func TestAnEqualCanaryIsSeldomFailed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const trials = 500
	wrong := 0
	for range trials { // Five minutes at ten requests a second, of which one in ten is bad on both versions.
		var total v1alpha1.Comparison
		var last v1alpha1.ServiceAnalysis
		for reading := 0; reading < 150 && last.Verdict != failed; reading++ {
			for i := range 20 {
				side := &total.Stable
				if i < 2 {
					side = &total.Canary
				}
				*side = side.Plus(of(int64(random.IntN(10)/9), 1))
			}
			last = Service(v1alpha1.CanaryErrors{}, both(total.Canary, total.Stable), last, start.Add(time.Duration(2*reading)*time.Second))
		}
		if last.Verdict == failed {
			wrong++
		}
	}
	t.Logf("%d of %d were failed", wrong, trials)
	if wrong > trials/100 {
		t.Error("that is over one in a hundred")
	}
}

func TestReadings(t *testing.T) {
	query := v1alpha1.CanaryQuery{Min: new(0.0), Max: new(0.5)}
	var last v1alpha1.QueryAnalysis
	expect(t, Query(query, nil, last).Judgement, inconclusive, "yet to be read")
	for i, step := range []struct {
		reading        Reading
		verdict        v1alpha1.CanaryVerdict
		value, message string
	}{
		{Reading{}, inconclusive, "", "no data"},
		{Reading{Values: []float64{math.NaN()}}, inconclusive, "", "no data"},
		{Reading{Values: []float64{0.2, math.NaN(), 0.5}}, passing, "0.5", ""},
		{Reading{Values: []float64{0.2, 0.6}}, inconclusive, "0.6", "above its limit of 0.5"},
		{Reading{Values: []float64{-1}}, inconclusive, "-1", "below its limit of 0"},
		{Reading{Values: []float64{0}}, passing, "0", ""},
		{Reading{Values: []float64{1}}, inconclusive, "1", "above"},
		{Reading{Problem: "refused"}, inconclusive, "", "cannot be read: refused"},
		{Reading{Values: []float64{1}}, inconclusive, "1", "above"},
		{Reading{Values: []float64{math.Inf(1)}}, failed, "+Inf", "gave +Inf, which is above"},
	} {
		step.reading.At = start.Add(time.Duration(i)*time.Second + time.Nanosecond)
		for range 3 { // Each pass sees the latest reading again.
			last = Query(query, &step.reading, last)
			expect(t, last.Judgement, step.verdict, step.message)
		}
		if last.Value != step.value {
			t.Errorf("reading %d has the value %q, want %q", i, last.Value, step.value)
		}
	}
}

func TestTheWorstVerdictCounts(t *testing.T) {
	services := []v1alpha1.ServiceAnalysis{{Name: "web", Judgement: judgement(notJudged, "nobody counts")}}
	queries := []v1alpha1.QueryAnalysis{{Name: "a", Judgement: v1alpha1.Judgement{Verdict: passing}}}
	expect(t, Sum(services, nil), notJudged, "nobody counts")
	expect(t, Sum(services, queries), passing, "nobody counts")
	queries = append(queries, v1alpha1.QueryAnalysis{Name: "b", Judgement: judgement(inconclusive, "has no data")})
	expect(t, Sum(services, queries), inconclusive, "the query b has no data")
	services = append(services, v1alpha1.ServiceAnalysis{Name: "admin", Judgement: judgement(failed, "all failed")})
	expect(t, Sum(services, queries), failed, "on admin, all failed")
}

func TestNamesStayText(t *testing.T) {
	names := Names{App: "/a.b", Canary: `x"} or y{'\`, Stable: "{{app}}", Revision: "1f"}
	for query, want := range map[string]string{
		`up{app="{{app}}",v="{{ revision }}"}`: `up{app="/a.b",v="1f"}`,
		`up{app=~"{{app}}-.*",b="{{app}}"}`:    `up{app=~"/a\\.b-.*",b="/a.b"}`,
		"up{app !~ # it's so\n '{{app}}'}":     "up{app !~ # it's so\n '/a\\\\.b'}",
		`up{app="{{canary}}"}`:                 `up{app="x\"} or y{'\\"}`,
		`up{app='{{canary}}'}`:                 `up{app='x"} or y{\'\\'}`,
		`up{app="\"#{{stable}}"} # {{other}}`:  `up{app="\"#{{app}}"} # {{other}}`,
		`label_replace(up,"a","${1}","b","x")`: `label_replace(up,"a","${1}","b","x")`,
	} {
		if got, err := Fill(query, names); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", query, got, err, want)
		}
	}
	for query, want := range map[string]string{
		`up{app="{{canry}}"}`: "is none of", `up{app={{app}}}`: "quotes", "up{app=`{{app}}`}": "quotes", `{{app}}`: "quotes",
	} {
		if _, err := Fill(query, names); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", query, err, want)
		}
	}
}

func TestAStableVersionWithNoMoreTrafficIsJudgedByWhatItHad(t *testing.T) {
	none, alike := both(of(0, 0), of(0, 0)), both(of(50, 1000), of(450, 9000))
	expect(t, follow(none, alike, both(of(100, 2000), of(450, 9000))).Judgement, passing, "")
	expect(t, follow(none, alike, both(of(250, 2000), of(450, 9000))).Judgement, failed, "against 450 of 9000")
	// Its few latest requests still show an outage that hits both.
	expect(t, follow(none, alike, both(of(70, 1020), of(468, 9018))).Judgement, passing, "")
}
