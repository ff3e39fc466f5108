package bigipsim

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"
)

// Fault is a way for one request to go wrong.
type Fault string

// NoFault lets the request through.
const NoFault Fault = ""

// Faults that leave the configuration as it was.
const (
	FaultTokenExpired          Fault = "token-expired"           // 401, and the token really ends
	FaultTokenUnknown          Fault = "token-unknown"           // 401, and the token really ends
	FaultSpurious401           Fault = "spurious-401"            // the token stays live
	FaultHTML401               Fault = "html-401"                // from the web server
	FaultLoginFailed           Fault = "login-failed"            // 401
	FaultRestarting            Fault = "restarting"              // 503 in HTML
	FaultBusy                  Fault = "busy"                    // 503
	FaultNotRegistered         Fault = "not-registered"          // 404 from the front end
	FaultPublicNotRegistered   Fault = "public-not-registered"   // its other wording
	FaultFalseNotFound         Fault = "false-not-found"         // an ordinary 404, though the object may exist
	FaultDaemonLost            Fault = "daemon-lost"             // 500
	FaultTimeoutUnapplied      Fault = "timeout-unapplied"       // 500 in HTML
	FaultRemoteSenderUnapplied Fault = "remote-sender-unapplied" // 400, a timeout that does not say so
	FaultDrop                  Fault = "drop"                    // the connection closes
	FaultHang                  Fault = "hang"                    // no answer until the client gives up
)

// Faults that strike after the request has taken effect.
const (
	FaultTimeoutApplied   Fault = "timeout-applied"    // 500 in HTML
	FaultJavaTimeout      Fault = "java-timeout"       // 400
	FaultRemoteSender     Fault = "remote-sender"      // 400, a timeout that does not say so
	FaultLoseReply        Fault = "lose-reply"         // the connection closes
	FaultTruncate         Fault = "truncate"           // half the body arrives
	FaultMemberNotFound   Fault = "member-not-found"   // 404, for a member's POST
	FaultIAppNotRetrieved Fault = "iapp-not-retrieved" // 404, for an iApp's POST
)

type faultEffect struct {
	reply     *Error
	prevents  bool // the request is not run
	onSuccess bool // a real refusal is reported as it is
	drops     bool
	revokes   bool
}

func htmlError(status int, message string) *Error {
	return &Error{Status: status, Message: message, shape: htmlShape}
}

var errRemoteSender = frontEnd(http.StatusBadRequest, "remoteSender:127.0.0.1, method:POST ")

var faultEffects = map[Fault]faultEffect{
	FaultTokenExpired: {prevents: true, revokes: true, reply: errTokenExpired},
	FaultTokenUnknown: {prevents: true, revokes: true, reply: errTokenUnknown},
	FaultSpurious401:  {prevents: true, reply: errNoCredentials},
	FaultHTML401:      {prevents: true, reply: errWebServer401},
	FaultLoginFailed:  {prevents: true, reply: errLoginFailed},
	FaultRestarting:   {prevents: true, reply: htmlError(http.StatusServiceUnavailable, "Configuration Utility restarting...")},
	FaultBusy: {prevents: true, reply: &Error{
		Status: http.StatusServiceUnavailable, Message: "There is an active asynchronous task executing.", apiError: 32964609,
	}},
	FaultNotRegistered: {prevents: true, reply: frontEnd(http.StatusNotFound,
		"URI path /mgmt/tm not registered.  Please verify URI is supported and wait for /available suffix to be responsive.")},
	FaultPublicNotRegistered: {prevents: true, reply: frontEnd(http.StatusNotFound, "Public URI path not registered: /mgmt/tm")},
	FaultFalseNotFound:       {prevents: true, reply: notFound("object", "unknown")},
	FaultDaemonLost: {prevents: true, reply: &Error{
		Status: http.StatusInternalServerError, Message: "The connection to mcpd has been lost, try again.", apiError: 32768001,
	}},
	FaultTimeoutUnapplied:      {prevents: true, reply: htmlError(http.StatusInternalServerError, "AsyncContext timeout")},
	FaultRemoteSenderUnapplied: {prevents: true, reply: errRemoteSender},
	FaultDrop:                  {prevents: true, drops: true},
	FaultHang:                  {prevents: true, drops: true},

	FaultTimeoutApplied: {reply: htmlError(http.StatusInternalServerError, "AsyncContext timeout")},
	FaultJavaTimeout:    {reply: frontEnd(http.StatusBadRequest, "remoteSender:127.0.0.1, java.util.concurrent.TimeoutException")},
	FaultRemoteSender:   {reply: errRemoteSender},
	FaultLoseReply:      {drops: true},
	FaultTruncate:       {},
	FaultMemberNotFound: {onSuccess: true, reply: invalid("Object not found").withStatus(http.StatusNotFound)},
	FaultIAppNotRetrieved: {onSuccess: true,
		reply: invalid("The configuration was updated successfully but could not be retrieved.").withStatus(http.StatusNotFound)},
}

// Faults lists every fault, always in the same order.
func Faults() []Fault { return slices.Sorted(maps.Keys(faultEffects)) }

// SetFault sets a hook that chooses each request's fault; nil removes it. Calls
// can overlap. The hook may block to hold a request back, and may use the device.
func (d *Device) SetFault(hook func(Request) Fault) {
	d.front.mu.Lock()
	defer d.front.mu.Unlock()
	d.front.fault = hook
}

// SetLatency replaces Options.Latency.
func (d *Device) SetLatency(latency time.Duration) {
	d.front.mu.Lock()
	defer d.front.mu.Unlock()
	d.front.latency = latency
}

// Outage is a way for the interface to be away.
type Outage int

// The outages.
const (
	Reachable Outage = iota
	Refusing         // connections are refused, and open ones cut
	Hanging          // requests get no answer, and are dropped when the outage ends
)

// SetDown takes the interface away or brings it back on the same port.
// Configuration, tokens and traffic are not affected.
func (d *Device) SetDown(outage Outage) error {
	if err := d.setOutage(outage); err != nil {
		return err
	}
	if p := d.pair.Load(); p != nil {
		p.peer(d).autoSync()
		d.autoSync()
	}
	return nil
}

func (d *Device) setOutage(outage Outage) (err error) {
	f := &d.front
	f.mu.Lock()
	defer f.mu.Unlock()
	if d.ctx.Err() != nil {
		return errors.New("the device is closed")
	}
	close(f.changed)
	f.outage, f.changed = outage, make(chan struct{})
	if outage == Refusing {
		f.hangUp()
	} else if f.server == nil {
		_, err = d.listen(d.addr)
	}
	return err
}

func (d *Device) reachable() bool {
	d.front.mu.Lock()
	defer d.front.mu.Unlock()
	return d.front.outage == Reachable && d.ctx.Err() == nil
}
