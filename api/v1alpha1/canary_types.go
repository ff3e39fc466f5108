package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReasonCanaryFailed is the reason of a rollout that went back because its canary was judged to be bad.
const ReasonCanaryFailed = "CanaryFailed"

// CanaryErrors says how the load balancers' counts of 5xx answers and failed connections are judged.
type CanaryErrors struct {
	// MarginPercent is by how many percentage points the canary's share of bad requests may exceed the
	// stable version's. Absent means 2, and 100 turns the comparison off.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MarginPercent *int32 `json:"marginPercent,omitempty"`

	// MinRequests is how many requests the canary must have had before it passes or fails. Absent means 20.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MinRequests *int32 `json:"minRequests,omitempty"`

	// Required holds a step until the canary has passed. Otherwise one that cannot be judged, for
	// want of requests or of a load balancer that counts them, goes on.
	// +optional
	Required bool `json:"required,omitempty"`
}

// CanaryQuery is a Prometheus query whose result must stay within limits.
// +kubebuilder:validation:XValidation:rule="has(self.min) || has(self.max)",message="set min, max or both"
// +kubebuilder:validation:XValidation:rule="!has(self.min) || !has(self.max) || self.min <= self.max",message="min is above max"
type CanaryQuery struct {
	// Name identifies the query in the status.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	Name string `json:"name"`

	// Query is PromQL that gives a number or an instant vector. Inside its quoted strings, {{canary}} and {{stable}}
	// stand for the ids of the two Marathon apps, {{app}} for the id in spec.app, and {{revision}} for the new version's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Query string `json:"query"`

	// Min is the least value that any series may have.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=number
	Min *float64 `json:"min,omitempty"`

	// Max is the greatest.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=number
	Max *float64 `json:"max,omitempty"`

	// Interval is the time between two readings. Absent means 10s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration such as 10s, and at least 1s"
	Interval *metav1.Duration `json:"interval,omitempty"`

	// FailAfter is how many readings beyond a limit, with none within the limits between them, fail the canary. Absent means 3.
	// +optional
	// +kubebuilder:validation:Minimum=1
	FailAfter *int32 `json:"failAfter,omitempty"`
}

// CanaryVerdict is what the evidence says of a canary.
type CanaryVerdict string

// The verdicts.
const (
	// CanaryNotJudged has no evidence, and does not hold a step.
	CanaryNotJudged CanaryVerdict = "NotJudged"
	CanaryPassing   CanaryVerdict = "Passing"
	// CanaryInconclusive keeps a step from ending by itself.
	CanaryInconclusive CanaryVerdict = "Inconclusive"
	CanaryFailed       CanaryVerdict = "Failed"
)

// Judgement is a verdict with its grounds.
type Judgement struct {
	// Verdict is Passing, Failed, Inconclusive, which holds the step, or NotJudged, which does not.
	Verdict CanaryVerdict `json:"verdict"`

	// Message gives the grounds.
	// +optional
	Message string `json:"message,omitempty"`
}

// CanaryStatus is the evidence on the latest canary. It stays until another version is rolled out.
type CanaryStatus struct {
	// Judgement sums up the services and the queries.
	Judgement `json:",inline"`

	// Revision is the name of the version on trial.
	Revision string `json:"revision"`

	// Sample is what the load balancers and Prometheus are asked for. Absent means that the trial is over.
	// +optional
	Sample *Sample `json:"sample,omitempty"`

	// Services holds the load balancers' counts.
	// +optional
	// +listType=atomic
	Services []ServiceAnalysis `json:"services,omitempty"`

	// Queries holds the latest reading of each query in spec.canary.analysis.
	// +optional
	// +listType=atomic
	Queries []QueryAnalysis `json:"queries,omitempty"`
}

// ServiceAnalysis compares the two versions on one service.
type ServiceAnalysis struct {
	// Name is the name of the LoadBalancerService.
	Name string `json:"name"`

	// Judgement is that of the requests since passed.
	Judgement `json:",inline"`

	// Total counts the requests since the canary first had traffic. Absent means that no load balancer counts them.
	// +optional
	Total *Comparison `json:"total,omitempty"`

	// Passed is the part of the total that has passed and is set aside, so that a good start hides no later fault.
	// +optional
	Passed *Comparison `json:"passed,omitempty"`

	// Since is when the requests that are being judged began.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`
}

// Comparison holds both versions' counts over the same time.
type Comparison struct {
	// Canary is the new version's.
	Canary RequestCounts `json:"canary"`

	// Stable is the old version's.
	Stable RequestCounts `json:"stable"`
}

// RequestCounts says how requests ended. On a TCP service each connection is one request.
type RequestCounts struct {
	// Requests is how many were answered or failed. One that is retried counts for each member that it went to.
	Requests int64 `json:"requests"`

	// ServerErrors is how many of those got a 5xx answer.
	// +optional
	ServerErrors int64 `json:"serverErrors,omitempty"`

	// Failures is how many had their connection refused, cut or timed out.
	// +optional
	Failures int64 `json:"failures,omitempty"`

	// Unanswered is how many more were sent, and have neither an answer nor a failure.
	// +optional
	Unanswered int64 `json:"unanswered,omitempty"`
}

// Plus returns the sum of two counts.
func (c RequestCounts) Plus(other RequestCounts) RequestCounts {
	c.Requests += other.Requests
	c.ServerErrors += other.ServerErrors
	c.Failures += other.Failures
	c.Unanswered += other.Unanswered
	return c
}

// QueryAnalysis is the latest reading of one query.
type QueryAnalysis struct {
	// Name is the query's name in the spec.
	Name string `json:"name"`

	// Query is the text that is sent, with its placeholders filled in.
	Query string `json:"query"`

	// Judgement is that of the readings so far.
	Judgement `json:",inline"`

	// Value is that of the series which is nearest to a limit, or furthest beyond one. Absent means no data.
	// +optional
	Value string `json:"value,omitempty"`

	// Breaches counts the readings beyond a limit since the last one within the limits.
	// +optional
	Breaches int32 `json:"breaches,omitempty"`

	// ReadAt is when the reading was asked for.
	// +optional
	ReadAt *metav1.MicroTime `json:"readAt,omitempty"`
}

// Sample asks for evidence on a canary.
type Sample struct {
	// Token is new for each trial. Counts start from zero when it changes.
	// +kubebuilder:validation:MaxLength=64
	Token string `json:"token"`

	// Round changes when a step begins and when its pause is over, so that it ends on evidence that is read afterwards.
	// +optional
	Round int32 `json:"round,omitempty"`

	// RequestedBy names the writer, as in a drain.
	// +optional
	RequestedBy string `json:"requestedBy,omitempty"`
}

// SampleStatus is one device's answer to spec.sample.
type SampleStatus struct {
	// Token is that of the request.
	Token string `json:"token"`

	// HTTP says that the device reads the answers. Otherwise it cannot tell a 5xx from any other.
	// +optional
	HTTP bool `json:"http,omitempty"`

	// Sets holds the counts of each member set, by its name. They survive reloads, restarts and members that leave.
	// +optional
	Sets map[string]RequestCounts `json:"sets,omitempty"`

	// Since is when the device began to count, or went on after a restart of its pacer.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`

	// Error says why the latest reading failed. The counts are then those of the one before.
	// +optional
	Error string `json:"error,omitempty"`
}

// Requesters lists who asked for each of a service's drains, and for its sample.
func (s *LoadBalancerServiceSpec) Requesters() (requesters []string) {
	for _, drain := range s.Drain {
		requesters = append(requesters, drain.RequestedBy)
	}
	if s.Sample != nil {
		requesters = append(requesters, s.Sample.RequestedBy)
	}
	return requesters
}
