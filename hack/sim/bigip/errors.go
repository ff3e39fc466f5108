package bigipsim

import (
	"errors"
	"fmt"
	"net/http"
)

type errorShape int

const (
	daemonShape   errorShape = iota // from the configuration daemon
	frontEndShape                   // from the REST front end
	htmlShape                       // from the web server
)

// Error is a refusal by the device.
type Error struct {
	Status  int
	Message string

	shape    errorShape
	apiError int
}

func (e *Error) Error() string { return fmt.Sprintf("%d %s", e.Status, e.Message) }

func (e *Error) body() []byte {
	switch e.shape {
	case htmlShape:
		return fmt.Appendf(nil, "<!DOCTYPE html>\n<html><head><title>%d %s</title></head><body><p>%s</p></body></html>\n",
			e.Status, http.StatusText(e.Status), e.Message)
	case frontEndShape:
		return fmt.Appendf(nil, `{"code":%d,"message":%s,"referer":"127.0.0.1","restOperationId":6611,"kind":":resterrorresponse"}`,
			e.Status, quote(e.Message))
	}
	if e.apiError == 0 {
		return fmt.Appendf(nil, `{"code":%d,"message":%s,"errorStack":[]}`, e.Status, quote(e.Message))
	}
	return fmt.Appendf(nil, `{"code":%d,"message":%s,"errorStack":[],"apiError":%d}`, e.Status, quote(e.Message), e.apiError)
}

func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Status: http.StatusBadRequest, Message: err.Error()}
}

// refuse is a validation failure with the daemon's eight-digit code.
func refuse(code, format string, args ...any) *Error {
	return &Error{Status: http.StatusBadRequest, Message: code + ":3: " + fmt.Sprintf(format, args...), apiError: 3}
}

// invalid is a failure to parse, which has no code.
func invalid(format string, args ...any) *Error {
	return &Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

func frontEnd(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...), shape: frontEndShape}
}

func (e *Error) withStatus(status int) *Error {
	e.Status = status
	return e
}

func notFound(label, name string) *Error {
	return refuse("01020036", "The requested %s (%s) was not found.", label, name).withStatus(http.StatusNotFound)
}

func badValue(name string, value []byte) *Error {
	return invalid("invalid property value %q:%s", name, value)
}

func badMethod(c *call) *Error {
	return invalid("Operation %s is not allowed on component /%s", c.method, c.path).withStatus(http.StatusMethodNotAllowed)
}

func unregistered(c *call) *Error {
	return frontEnd(http.StatusNotFound, "Public URI path not registered: /%s", c.path)
}

func alreadyExists(o *object) *Error {
	return refuse("01020066", "The requested %s (%s) already exists in partition %s.",
		o.kind.label, o.describe(), o.partition).withStatus(http.StatusConflict)
}

func inUse(gone, by key) *Error {
	switch {
	case gone.kind == policyKind:
		return refuse("01070635", "The policy (%s) is referenced by one or more virtual servers.", gone.path)
	case gone.kind == poolKind && by.kind == virtualKind:
		return refuse("01070265", "The Pool (%s) cannot be deleted because it is in use by a Virtual Server (%s).", gone.path, by.path)
	case gone.kind == nodeKind:
		return refuse("01070110", "Node address '%s' is referenced by a member of pool '%s'.", gone.path, by.pool)
	case gone.kind == addressKind:
		return refuse("01070344", "Cannot delete referenced virtual address %s.", gone.path)
	case gone.kind == snatKind:
		return refuse("01070320", "Snatpool %s is still referenced by a virtual server.", gone.path)
	case gone.kind.family == monitors:
		return refuse("01070083", "Monitor %s is in use.", gone.path)
	}
	return refuse("01070265", "The %s (%s) cannot be deleted because it is in use by a %s (%s).", gone.kind.label, gone.path, by.kind.label, by.path)
}

// clash explains why o cannot stand beside other, which has the same claim.
func clash(o *object, other key) *Error {
	switch o.kind {
	case virtualKind:
		return refuse("01070333", "Virtual Server %s illegally shares destination address, source address, service port, ip-protocol, and vlan with Virtual Server %s.", o.path, other.path)
	case nodeKind, addressKind:
		return refuse("0107176c", "Invalid %s, the IP address %s already exists.", o.kind.label, o.props.text("address"))
	}
	return alreadyExists(o)
}
