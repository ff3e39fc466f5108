package bigipsim

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// Class says what a request is for.
type Class string

// The classes of request.
const (
	ClassRead        Class = "read"
	ClassLogin       Class = "login"
	ClassToken       Class = "token"       // reading, extending or deleting a token
	ClassWrite       Class = "write"       // to an object, queued in a transaction or not
	ClassTransaction Class = "transaction" // opening, committing or abandoning one
	ClassSave        Class = "save"
	ClassSaveStatus  Class = "save-status" // asking whether a save has ended
	ClassSync        Class = "sync"
)

// Request is one call to the interface. A fault hook sees only what is known on arrival.
type Request struct {
	Time   time.Time // arrival
	Method string
	Path   string // as sent, with the query
	Body   string
	Class  Class

	Done   time.Time // when the reply was ready
	User   string
	Status int // zero if the connection was dropped
	Bytes  int // in the reply's body
	Fault  Fault
}

// IsWrite reports whether the request tried to change the device. Saves and
// syncs count; logins and token calls do not.
func (r Request) IsWrite() bool {
	return r.Class != ClassRead && r.Class != ClassSaveStatus && r.Class != ClassLogin && r.Class != ClassToken
}

func (r Request) String() string { return r.Method + " " + r.Path + " " + string(encode(r.Status)) }

func classify(r *http.Request) Class {
	switch path := strings.Trim(r.URL.Path, "/"); {
	case path == loginPath:
		return ClassLogin
	case strings.HasPrefix(path, tokenPath):
		return ClassToken
	case r.Method == http.MethodGet && strings.HasPrefix(path, saveTaskPath):
		return ClassSaveStatus
	case r.Method == http.MethodGet:
		return ClassRead
	case path == savePath, strings.HasPrefix(path, saveTaskPath):
		return ClassSave
	case path == "mgmt/tm/cm":
		return ClassSync
	case strings.HasPrefix(path, transactionPath):
		return ClassTransaction
	}
	return ClassWrite
}

func (d *Device) record(r Request) {
	d.front.mu.Lock()
	if !d.opts.ForgetRequests {
		d.front.history = append(d.front.history, r)
	}
	hook := d.front.onRequest
	d.front.mu.Unlock()
	if hook != nil {
		hook(r)
	}
}

// Requests returns the requests answered since the start or ResetRequests, of
// the given classes or else of all.
func (d *Device) Requests(classes ...Class) []Request {
	d.front.mu.Lock()
	defer d.front.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.front.history), func(r Request) bool {
		return len(classes) > 0 && !slices.Contains(classes, r.Class)
	})
}

// Writes returns the requests that tried to change the device, refused ones and
// saves included. Requests(ClassWrite) gives writes to objects alone.
func (d *Device) Writes() []Request {
	return slices.DeleteFunc(d.Requests(), func(r Request) bool { return !r.IsWrite() })
}

// ResetRequests forgets the history.
func (d *Device) ResetRequests() {
	d.front.mu.Lock()
	defer d.front.mu.Unlock()
	d.front.history = nil
}

// OnRequest sets a hook that runs for each request just before its reply is
// sent. Calls can overlap, and may use the device.
func (d *Device) OnRequest(hook func(Request)) {
	d.front.mu.Lock()
	defer d.front.mu.Unlock()
	d.front.onRequest = hook
}
