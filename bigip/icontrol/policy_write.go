package icontrol

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/pacer-lb/pacer/internal/transport/grace"
)

const folders Kind = "sys/folder"

const (
	draftsFolder = "Drafts"
	// statusPublished is that of a policy that changes only by way of a draft.
	statusPublished = "published"
)

// optional is a property that some versions refuse. What a write has shown is remembered.
type optional struct{ taken, refused atomic.Bool }

// try sends with the property, and without it if that may be why the device refuses.
func (o *optional) try(send func(with bool) error) error {
	if o.refused.Load() {
		return send(false)
	}
	err := send(true)
	if err == nil {
		o.taken.Store(true)
	}
	if !Refused(err) || o.taken.Load() || HasCode(err, codePublished, CodeNotFound, CodeExists) {
		return err
	}
	err = send(false)
	o.refused.Store(err == nil)
	return err
}

// writePolicy creates or replaces a policy, and reads it back. The body's Status is that of the policy that it replaces.
func (c *Client) writePolicy(ctx context.Context, w Write) (Object, error) {
	policy := *w.Body.(*Policy)
	published := policy.Status == statusPublished
	policy.Status = ""
	send := func(withCodes bool) error {
		if !withCodes {
			policy.Rules = withoutCodes(policy.Rules)
		}
		if !published {
			if err := c.writeInPlace(ctx, w.Method, policy); !HasCode(err, codePublished) {
				return err
			}
		}
		return c.publish(ctx, w.Method == http.MethodPut, policy)
	}
	var err error
	if slices.ContainsFunc(policy.Rules, hasCode) {
		err = c.redirectCode.try(send)
	} else {
		err = send(true)
	}
	if err != nil {
		return nil, err
	}
	reply, err := c.Get(ctx, Policies, w.FullPath)
	if err != nil { // The write was not refused, whatever the read says.
		return nil, errors.New(err.Error())
	}
	return reply, nil
}

func hasCode(rule PolicyRule) bool {
	return slices.ContainsFunc(rule.Actions, func(action Clause) bool { return action.Code != 0 })
}

func withoutCodes(rules []PolicyRule) []PolicyRule {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Actions = slices.Clone(rules[i].Actions)
		for j := range rules[i].Actions {
			rules[i].Actions[j].Code = 0
		}
	}
	return rules
}

func (c *Client) writeInPlace(ctx context.Context, method string, policy Policy) error {
	send := func(legacy bool) error {
		policy.Legacy = legacy
		return c.writeUnread(ctx, Write{method, Policies, policy.Path(), &policy})
	}
	if method == http.MethodPost {
		return send(true)
	}
	return c.legacyOnPut.try(send)
}

// publish writes a draft, over any that a crash has left, and puts it in force.
func (c *Client) publish(ctx context.Context, exists bool, policy Policy) error {
	path := policy.Path()
	policy.SubPath = draftsFolder
	draft := Write{http.MethodPut, Policies, policy.Path(), &policy}
	left, err := c.Exists(ctx, Policies, draft.FullPath)
	if err == nil && !left {
		err = c.makeDraftsFolder(ctx, policy.Partition)
	}
	switch {
	case err != nil || left:
	case exists:
		err = c.instruct(ctx, http.MethodPatch, Policies.item(path), instruction{CreateDraft: true})
	default:
		draft.Method = http.MethodPost
	}
	if err == nil {
		err = c.writeUnread(ctx, draft)
	}
	if err == nil {
		err = c.instruct(ctx, http.MethodPost, string(Policies), instruction{Command: "publish", Name: draft.FullPath})
	}
	if Refused(err) { // A draft would keep its pools from being deleted. If it stays, the next write replaces it.
		_ = c.writeUnread(ctx, Write{Method: http.MethodDelete, Kind: Policies, FullPath: draft.FullPath})
	}
	return err
}

// DraftOf returns the path of a policy's draft.
func DraftOf(policy string) string {
	ref := ReferenceTo(policy, "")
	ref.SubPath = draftsFolder
	return ref.Path()
}

func (c *Client) makeDraftsFolder(ctx context.Context, partition string) error {
	folder := Meta{Name: draftsFolder, Partition: partition}
	if exists, err := c.Exists(ctx, folders, folder.Path()); exists || err != nil {
		return err
	}
	return c.writeUnread(ctx, Write{http.MethodPost, folders, folder.Path(), &folder})
}

// writeUnread makes a write whose reply is of no use.
func (c *Client) writeUnread(ctx context.Context, w Write) error {
	req, err := w.request()
	if err != nil {
		return err
	}
	return grace.Run(ctx, func(ctx context.Context) error { return c.call(ctx, req, nil) })
}

// instruction is a body that asks for something to be done to a policy.
type instruction struct {
	CreateDraft bool   `json:"createDraft,omitzero"`
	Command     string `json:"command,omitzero"`
	Name        string `json:"name,omitzero"`
}

func (c *Client) instruct(ctx context.Context, method, path string, fields instruction) error {
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	req := request{method: method, path: "tm/" + path, body: body}
	return grace.Run(ctx, func(ctx context.Context) error { return c.call(ctx, req, nil) })
}
