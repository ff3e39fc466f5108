package marathon

import (
	"errors"
	"net"
	"strings"

	"github.com/pacer-lb/pacer/internal/transport/trust"
)

// ErrAppGone is Marathon's own answer that an app does not exist. Any other error
// says nothing about the app.
var ErrAppGone = errors.New("the app does not exist")

// The values of SourceHealth.Reason.
const (
	ReasonFresh           = "Fresh"
	ReasonStarting        = "Starting"        // The first listing is under way.
	ReasonStale           = "Stale"           // A listing is overdue, but has not failed yet.
	ReasonStreamDown      = "StreamDown"      // Listings work, so changes arrive late.
	ReasonUnreachable     = "Unreachable"     // No endpoint answers.
	ReasonUnavailable     = "Unavailable"     // A 5xx, as during an election.
	ReasonUnauthorized    = "Unauthorized"    // Credentials are refused or cannot be read.
	ReasonForbidden       = "Forbidden"       // A permission is missing.
	ReasonUntrusted       = "Untrusted"       // A certificate is refused.
	ReasonRedirectRefused = "RedirectRefused" // Following it would expose credentials.
	ReasonBadReply        = "BadReply"        // The reply is not Marathon's, or is too large.
	ReasonBehind          = "Behind"          // The only instances that answer have older data than was seen.
	ReasonOtherCluster    = "OtherCluster"    // A different Marathon answers, and nobody has confirmed the move.
)

var (
	errMissing = errors.New("not found")
	errSilent  = &failure{reason: ReasonUnreachable, text: "timed out waiting for an answer"}
)

// missingError is errMissing, with the leader that the reply named.
type missingError struct{ leader string }

func (*missingError) Error() string { return errMissing.Error() }
func (*missingError) Unwrap() error { return errMissing }

// failure is an error whose text holds no secret and stays the same while its cause
// does, so that it can stand in a status without causing writes.
type failure struct {
	reason string
	text   string
	status int // The HTTP status, if there was one.
	// everywhere says that another endpoint would do no better.
	everywhere bool
	cause      error
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.cause }

// classify makes a failure of err, leaving out the local ports that differ on each try.
func classify(err error, reason string) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	f := &failure{reason: reason, text: err.Error(), cause: err}
	if _, ok := errors.AsType[*trust.Error](err); ok {
		f.reason = ReasonUntrusted
	} else if dns, ok := errors.AsType[*net.DNSError](err); ok {
		f.text = "cannot resolve " + dns.Name
	} else if op, ok := errors.AsType[*net.OpError](err); ok {
		f.text = op.Err.Error()
	}
	return f
}

// reasonOf prefers what an endpoint that does answer has to say.
func reasonOf(err error) string {
	if _, ok := errors.AsType[*OtherClusterError](err); ok {
		return ReasonOtherCluster
	}
	if errors.Is(err, errBehind) {
		return ReasonBehind
	}
	return classify(err, ReasonUnreachable).reason
}

// ReasonOf names the cause of a Client's error, as one of the Reason constants.
func ReasonOf(err error) string { return reasonOf(err) }

func statusOf(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status
	}
	return 0
}

// endpointErrors holds the failure of each endpoint, in the order of the settings.
type endpointErrors []error

func (e endpointErrors) Unwrap() []error { return e }

func (e endpointErrors) Error() string {
	texts := make([]string, len(e))
	for i, err := range e {
		texts[i] = err.Error()
	}
	return strings.Join(texts, "; ")
}
