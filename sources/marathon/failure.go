package marathon

import (
	"errors"
	"net/http"

	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

// The values of SourceHealth.Reason, besides those of an httpapi.Failure.
const (
	ReasonFresh        = "Fresh"
	ReasonStarting     = "Starting"     // The first listing is under way.
	ReasonStale        = "Stale"        // A listing is overdue, but has not failed yet.
	ReasonStreamDown   = "StreamDown"   // Listings work, so changes arrive late.
	ReasonBehind       = "Behind"       // The only instances that answer have older data than was seen.
	ReasonOtherCluster = "OtherCluster" // A different Marathon answers, and nobody has confirmed the move.
)

// errMissing is Marathon's own 404, which is an answer and no failure of its endpoint.
var errMissing = errors.New("not found")

// ReasonOf names the cause of a Client's error. It prefers what an endpoint that does answer has to say.
func ReasonOf(err error) string {
	if _, ok := errors.AsType[*OtherClusterError](err); ok {
		return ReasonOtherCluster
	}
	if errors.Is(err, errBehind) {
		return ReasonBehind
	}
	return httpapi.Classify(err, httpapi.Unreachable).Reason
}

// Refusal is the error for a status that Marathon answers a read with, other than 200.
func Refusal(code int) error {
	status := httpapi.Status(code)
	f := &httpapi.Failure{Reason: httpapi.BadReply, Text: status.Error(), Cause: status}
	switch {
	case code == http.StatusUnauthorized:
		f.Reason, f.Everywhere = httpapi.Unauthorized, true
		f.Text = "Marathon " + f.Text + "; check --marathon-auth-credential-file, --dcos-auth-token or --dcos-auth-credentials"
	case code == http.StatusForbidden:
		f.Reason, f.Everywhere = httpapi.Forbidden, true
		f.Text = "Marathon " + f.Text + "; the account needs permission to read apps and events"
	case code >= http.StatusInternalServerError:
		f.Reason = httpapi.Unavailable
	}
	return f
}

// lastingRefusal reports an error that waiting will not cure.
func lastingRefusal(err error) bool {
	return httpapi.Answered(err, http.StatusUnauthorized) || httpapi.Answered(err, http.StatusForbidden) ||
		httpapi.Answered(err, http.StatusNotFound)
}
