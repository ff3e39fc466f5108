package httpapi

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/pacer-lb/pacer/internal/transport/trust"
)

// The values of Failure.Reason, which statuses show.
const (
	Unreachable     = "Unreachable"     // No server answers.
	Unavailable     = "Unavailable"     // A 5xx, as during an election.
	Unauthorized    = "Unauthorized"    // Credentials are refused or cannot be read.
	Forbidden       = "Forbidden"       // A permission is missing.
	Untrusted       = "Untrusted"       // A certificate is refused.
	RedirectRefused = "RedirectRefused" // Following it would expose credentials.
	BadReply        = "BadReply"        // The reply is not the API's, or is too large.
)

// ErrSilent is the failure of a server that sends nothing for too long.
var ErrSilent = Fail(Unreachable, "timed out waiting for an answer")

// Failure is an error whose text holds no secret and stays the same while its cause
// does, so that it can stand in a status without causing writes.
type Failure struct {
	Reason string
	Text   string
	// Everywhere says that another server would do no better.
	Everywhere bool
	Cause      error
}

func (f *Failure) Error() string { return f.Text }
func (f *Failure) Unwrap() error { return f.Cause }

// Fail returns a Failure with no cause.
func Fail(reason, format string, args ...any) error {
	return &Failure{Reason: reason, Text: fmt.Sprintf(format, args...)}
}

// Classify makes a Failure of err, leaving out the local ports that differ on each try.
func Classify(err error, reason string) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	f := &Failure{Reason: reason, Text: err.Error(), Cause: err}
	if _, ok := errors.AsType[*trust.Error](err); ok {
		f.Reason = Untrusted
	} else if dns, ok := errors.AsType[*net.DNSError](err); ok {
		f.Text = "cannot resolve " + dns.Name
	} else if op, ok := errors.AsType[*net.OpError](err); ok {
		f.Text = op.Err.Error()
	}
	return f
}

// Status is an HTTP status as an error. It never quotes the body, which can echo credentials or an app's environment.
type Status int

func (s Status) Error() string {
	return strings.TrimSpace(fmt.Sprintf("answered %d %s", int(s), http.StatusText(int(s))))
}

// Answered reports whether err comes of that status, at any server.
func Answered(err error, status int) bool { return errors.Is(err, Status(status)) }
