package icontrol

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/terminal"
)

// Codes that the configuration daemon puts in its messages. The wording around them varies.
const (
	CodeNotFound         = "01020036"
	CodeExists           = "01020066"
	CodeDestinationTaken = "01070333"
	CodeAddressExists    = "0107176c"
	CodeNodeClash        = "0107003a"
	CodeOtherPartition   = "01070726"
	CodeMonitorMissing   = "01070022"
	CodeMonitorInUse     = "01070083"
	CodeNodeInUse        = "01070110"
	CodePoolInUse        = "01070265"
	codePublished        = "01071abb"
)

// ErrLoginRefused is wrapped by the error of a login that the device turned down.
var ErrLoginRefused = errors.New("the login was refused")

// Error is a reply other than success.
type Error struct {
	Status  int
	Message string
	// Transient says that the reply is about the device's own state and not about the
	// request, which may or may not have taken effect.
	Transient bool
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status) }

// bareTimeout is true of a timeout's text that lacks the exception's name.
func (e *Error) bareTimeout() bool { return strings.HasPrefix(e.Message, "remoteSender:") }

// Refused reports whether the device understood the request and turned it down.
func Refused(err error) bool {
	var reply *Error
	return errors.As(err, &reply) && !reply.Transient && !errors.Is(err, ErrLoginRefused)
}

// NotFound reports whether the device said that an object is missing. It also says so while its configuration daemon restarts.
func NotFound(err error) bool {
	var reply *Error
	return Refused(err) && errors.As(err, &reply) && reply.Status == http.StatusNotFound
}

// HasCode reports whether a refusal carries one of the codes.
func HasCode(err error, codes ...string) bool {
	return Refused(err) && slices.ContainsFunc(codes, func(code string) bool { return strings.Contains(err.Error(), code+":") })
}

var markup = regexp.MustCompile(`(?s)<(style|script).*?</(style|script)>|<[^>]*>`)

const maxMessage = 1024

func parseError(status int, body []byte) *Error {
	var reply struct{ Message, Kind string }
	fromDaemon := json.Unmarshal(body, &reply) == nil && reply.Message != ""
	if !fromDaemon {
		reply.Message = strings.Join(strings.Fields(markup.ReplaceAllString(string(body), " ")), " ")
	}
	e := &Error{Status: status, Message: terminal.Clip(reply.Message, maxMessage)}
	switch {
	case !fromDaemon, status >= 500, status == http.StatusTooManyRequests, strings.Contains(e.Message, "TimeoutException"):
		e.Transient = true
	case e.bareTimeout():
		e.Transient = true
	case status == http.StatusNotFound:
		// The front end answers 404 for everything while it starts.
		e.Transient = reply.Kind == ":resterrorresponse" || strings.Contains(e.Message, "not registered")
	case status == http.StatusUnauthorized:
		// Only a refusal that names the user is about the role; the others are about the token, or sporadic.
		e.Transient = !strings.Contains(e.Message, "user=") && !strings.Contains(e.Message, "Access Denied")
	}
	return e
}
