package marathon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

// OtherClusterError says that an endpoint belongs to another Marathon than the one that is followed.
type OtherClusterError struct {
	// Followed and Found are framework ids.
	Followed, Found string
}

func (e *OtherClusterError) Error() string {
	if Guessed(e.Found) {
		return fmt.Sprintf("it gives no framework id in /v2/info and so goes by %s, but pacer follows %s", e.Found, e.Followed)
	}
	return fmt.Sprintf("it is the Marathon %s, but pacer follows %s", e.Found, e.Followed)
}

// Admit decides whether a framework id is that of the Marathon to follow. If not, it returns an *OtherClusterError.
type Admit func(ctx context.Context, frameworkID string) error

// AdmitOnly has the client ask each endpoint who it is, and use none that admit refuses. Call it before any request.
func (c *Client) AdmitOnly(admit Admit) { c.admit = admit }

// GuessID makes a framework id from the endpoints' URLs, for a Marathon that gives none.
func GuessID(endpoints []string) string {
	urls := strings.Join(slices.Sorted(slices.Values(endpoints)), " ")
	return fmt.Sprintf("%s%.8x", v1alpha1.OriginGuessedPrefix, sha256.Sum256([]byte(urls)))
}

// Guessed reports whether a framework id was made up from the URLs, which another cluster may share.
func Guessed(frameworkID string) bool {
	return strings.HasPrefix(frameworkID, v1alpha1.OriginGuessedPrefix)
}

// identify reads an endpoint's /v2/info and has it admitted. It also passes on a refusal to give that.
func (c *Client) identify(ctx context.Context, i int) (Info, error) {
	info, leader, err := fetch(ctx, c, i, call{kind: kindInfo, path: "/v2/info"}, decodeJSON[Info])
	if err == nil {
		defer c.instances.update(i, func(at *instance) { at.version = info.Version })
	}
	if c.admit == nil || (err != nil && !lastingRefusal(err)) {
		return info, err
	}
	id := info.FrameworkID
	if err != nil {
		// A lost permission does not make it another cluster.
		at, _ := c.instances.get(i)
		id = at.frameworkID
	}
	id = cmp.Or(id, GuessID(c.Endpoints()))
	if refusal := c.admit(ctx, id); refusal != nil {
		c.instances.update(i, func(at *instance) { *at = instance{} })
		if err != nil {
			return Info{}, &unidentifiedError{refusal: refusal, cause: err}
		}
		return Info{}, refusal
	}
	if c.instances.admitted(i, id, leader) {
		c.history.forget()
	}
	return info, err
}

// unidentifiedError is the refusal of an endpoint that would not say who it is.
type unidentifiedError struct{ refusal, cause error }

func (e *unidentifiedError) Error() string { return fmt.Sprintf("%v (%v)", e.refusal, e.cause) }

// Unwrap leaves the refusal out if the credentials are at fault, as no confirmation would help.
func (e *unidentifiedError) Unwrap() error {
	if ReasonOf(e.cause) == httpapi.Unauthorized {
		return e.cause
	}
	return e.refusal
}

// admitted reports whether the id is another than the last. All that was known of the endpoints is then void.
func (in *instances) admitted(i int, id, leader string) (moved bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	moved = in.cluster != "" && in.cluster != id
	if moved {
		clear(in.at)
		in.trusted, in.doubtedAt = -1, -1
		if in.stream != nil {
			in.stream.reply.Cancel(errors.New("pacer has moved to another Marathon"))
		}
	}
	in.cluster = id
	in.at[i] = instance{behind: in.at[i].behind, frameworkID: id, identified: true, leader: leader}
	return moved
}

// checkCluster makes sure that an endpoint is of the right cluster. leader is the one that a reply has just
// named, if any: behind a proxy, a new name is the only sign that another Marathon may be answering.
func (c *Client) checkCluster(ctx context.Context, i int, leader string) error {
	at, _ := c.instances.get(i)
	if c.admit == nil || (at.identified && (leader == "" || leader == at.leader)) {
		return nil
	}
	c.instances.unidentify(i)
	_, err := c.identify(ctx, i)
	countRequest(kindInfo, err)
	at, _ = c.instances.get(i)
	if !at.identified {
		return cmp.Or(err, errors.New("it could not be identified"))
	}
	if leader != "" && at.leader != "" && leader != at.leader {
		return httpapi.Fail(httpapi.Unavailable, "the leader changed during the request")
	}
	c.instances.update(i, func(at *instance) { at.leader = cmp.Or(at.leader, leader) })
	return nil
}

// usable returns why an endpoint may not be given a request of this kind, or nil.
func (c *Client) usable(ctx context.Context, i int, kind string) error {
	if err := c.checkCluster(ctx, i, ""); err != nil {
		return err
	}
	if at, _ := c.instances.get(i); at.behind && kind != kindList {
		return errBehind
	}
	return nil
}
