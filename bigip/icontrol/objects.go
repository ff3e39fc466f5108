package icontrol

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
	"github.com/pacer-lb/pacer/internal/transport/grace"
)

// New returns an empty object of the kind. Any kind that is not named is a collection of members,
// or of other profiles, of which only the names are used.
func (k Kind) New() Object {
	switch k {
	case Virtuals:
		return new(Virtual)
	case VirtualAddresses:
		return new(VirtualAddress)
	case Pools:
		return new(Pool)
	case Nodes:
		return new(Node)
	case HTTPMonitors, HTTPSMonitors, TCPMonitors:
		return new(Monitor)
	case Policies:
		return new(Policy)
	case HTTPProfiles, ClientSSLs:
		return new(Profile)
	case IApps:
		return new(IApp)
	case SelfIPs, SNATTranslations, SNATPools, NATs:
		return new(Addressed)
	case DeviceGroups:
		return new(DeviceGroup)
	}
	return new(Member)
}

func (k Kind) query() url.Values {
	if k == Virtuals || k == Pools || k == Policies {
		return url.Values{"expandSubcollections": {"true"}}
	}
	return url.Values{}
}

// lenient takes whatever text people have put on the device.
var lenient = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func object(kind Kind, reply *Object) decoder {
	return func(r io.Reader) error {
		*reply = kind.New()
		return jsonv2.UnmarshalRead(r, *reply, lenient)
	}
}

// location is where an object is read, with its subcollections.
func (k Kind) location(fullPath string) string {
	if query := k.query(); len(query) > 0 {
		return k.item(fullPath) + "?" + query.Encode()
	}
	return k.item(fullPath)
}

// Get reads one object by its full path.
func (c *Client) Get(ctx context.Context, kind Kind, fullPath string) (Object, error) {
	var reply Object
	if err := c.read(ctx, kind.location(fullPath), object(kind, &reply)); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", kind, fullPath, err)
	}
	return reply, nil
}

// Write is one change to one object.
type Write struct {
	// Method is POST, PATCH, PUT or DELETE.
	Method   string
	Kind     Kind
	FullPath string
	Body     Object
}

func (w Write) request() (req request, err error) {
	req = request{method: w.Method, path: "tm/" + w.Kind.item(w.FullPath)}
	if w.Method == http.MethodPost {
		req.path = "tm/" + string(w.Kind)
	}
	if w.Method != http.MethodDelete {
		req.body, err = encode(w.Body)
	}
	return req, err
}

// Do makes one write and returns the object as it now is, without its subcollections unless it is a policy; nil
// after a DELETE. It never repeats a write that may have landed.
func (c *Client) Do(ctx context.Context, w Write) (Object, error) {
	if w.Kind == Policies && w.Method != http.MethodDelete {
		return c.writePolicy(ctx, w)
	}
	var reply Object
	decode := object(w.Kind, &reply)
	if w.Method == http.MethodDelete {
		decode = nil
	}
	err := c.eitherSpelling([]Write{w}, func(writes []Write) error {
		req, err := writes[0].request()
		if err != nil {
			return err
		}
		return grace.Run(ctx, func(ctx context.Context) error { return c.call(ctx, req, decode) })
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

type transaction struct {
	TransID       json.Number `json:"transId"`
	State         string      `json:"state"`
	FailureReason string      `json:"failureReason"`
}

// Commit makes all the writes or none.
func (c *Client) Commit(ctx context.Context, writes []Write) error {
	return c.eitherSpelling(writes, func(writes []Write) error {
		return grace.Run(ctx, func(ctx context.Context) error { return c.commit(ctx, writes) })
	})
}

func (c *Client) commit(ctx context.Context, writes []Write) error {
	var state transaction
	if err := c.call(ctx, request{method: http.MethodPost, path: "tm/transaction", body: []byte("{}")}, into(&state)); err != nil {
		return err
	}
	id := state.TransID.String()
	if id == "" {
		// Without an id the writes would go through one by one.
		return errors.New("the device gave no transaction id")
	}
	path := "transaction/" + id
	for _, w := range writes {
		req, err := w.request()
		if err == nil {
			req.transaction = id
			err = c.call(ctx, req, nil)
		}
		if err != nil {
			// It expires by itself if this fails too.
			_ = c.call(ctx, request{method: http.MethodDelete, path: "tm/" + path}, nil)
			return err
		}
	}
	err := c.call(ctx, request{method: http.MethodPatch, path: "tm/" + path, body: []byte(`{"state":"VALIDATING"}`)}, into(&state))
	for deadline := time.Now().Add(c.config.Timeout); err == nil && state.State != "COMPLETED"; {
		if state.State == "FAILED" {
			return &Error{Status: http.StatusBadRequest, Message: "transaction failed: " + state.FailureReason}
		}
		if time.Now().After(deadline) {
			return errors.New("the transaction did not finish in time")
		}
		if err := backoff.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
		err = c.read(ctx, path, into(&state))
		if Refused(err) {
			return errors.New("the transaction's outcome is unknown: " + err.Error())
		}
	}
	return err
}
