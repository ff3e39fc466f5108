package marathon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

// call is one request, as it would be put to any endpoint.
type call struct {
	kind   string // The label in metrics.
	path   string
	query  url.Values
	accept string
	// patience is how long the reply may take to begin.
	patience time.Duration
	// missing is how Marathon's own 404 begins, where that is an answer.
	missing string
	// entryDepth is how many brackets enclose each entry of a list. It is 0 where the reply is one entry.
	entryDepth int
}

// read runs a call at the first endpoint that can answer it.
func read[T any](ctx context.Context, c *Client, req call, decode func(io.Reader) (T, error)) (T, error) {
	return failover(ctx, c, req.kind, c.http.Current(), func(i int) (T, error) { return readAt(ctx, c, i, req, decode) })
}

// failover counts each try, and takes errMissing for an answer.
func failover[T any](ctx context.Context, c *Client, kind string, first int, try func(i int) (T, error)) (result T, err error) {
	var missing error
	err = c.http.Failover(ctx, first, func(i int) error {
		answer, err := try(i)
		if err != nil && ctx.Err() != nil {
			return err
		}
		countRequest(kind, err)
		if errors.Is(err, errMissing) {
			missing = err
			return nil
		}
		if err == nil {
			result = answer
		}
		return err
	})
	return result, cmp.Or(err, missing)
}

// readAt runs a call at one endpoint, if that is of the right cluster and is not behind.
func readAt[T any](ctx context.Context, c *Client, i int, req call, decode func(io.Reader) (T, error)) (none T, err error) {
	if err := c.usable(ctx, i, req.kind); err != nil {
		return none, err
	}
	result, leader, err := fetch(ctx, c, i, req, decode)
	if err != nil && !errors.Is(err, errMissing) {
		return none, err
	}
	if err := c.checkCluster(ctx, i, leader); err != nil {
		return none, err
	}
	return result, err
}

// fetch decodes a reply, and also returns the leader that it names. A reply that does not
// decode, such as a proxy's page, counts against its endpoint like any other failure.
func fetch[T any](ctx context.Context, c *Client, i int, req call, decode func(io.Reader) (T, error)) (result T, leader string, err error) {
	reply, err := c.get(ctx, i, req)
	if err != nil && !errors.Is(err, errMissing) {
		// Whatever answers after an outage may be another Marathon.
		if !lastingRefusal(err) {
			c.instances.unidentify(i)
		}
		return result, "", err
	}
	leader = reply.Header.Get("X-Marathon-Leader")
	if err != nil {
		return result, leader, err
	}
	defer reply.Close()
	if reply.ContentLength > workload.MaxListingBytes {
		return result, "", httpapi.Fail(httpapi.BadReply, "the reply is larger than the limit of %d MiB", workload.MaxListingBytes>>20)
	}
	if result, err = decode(workload.Limited(reply.TimedBody(), req.entryDepth)); err != nil {
		return result, "", httpapi.Classify(err, httpapi.BadReply)
	}
	return result, leader, nil
}

// get puts a call to one endpoint. After any status but 200 the reply is closed, and comes with an error.
func (c *Client) get(ctx context.Context, i int, req call) (reply *httpapi.Reply, err error) {
	target := c.http.URL(i, req.path, req.query)
	err = httpapi.Authorized(ctx, c.credentialsAt(i), func(header string) (err error) {
		reply, err = c.http.Get(ctx, httpapi.Request{URL: target, Authorization: header, Accept: req.accept, Patience: req.patience})
		if err != nil || reply.StatusCode == http.StatusOK {
			return err
		}
		body := reply.ShortBody()
		if reply.StatusCode == http.StatusNotFound && saysMissing(body, req.missing) {
			return errMissing
		}
		return Refusal(reply.StatusCode)
	})
	return reply, err
}

// saysMissing tells Marathon's own 404 from a proxy's.
func saysMissing(body []byte, missing string) bool {
	var answer struct{ Message string }
	return missing != "" && json.Unmarshal(body, &answer) == nil && strings.HasPrefix(answer.Message, missing)
}

func decodeJSON[T any](r io.Reader) (value T, err error) {
	err = json.NewDecoder(r).Decode(&value)
	return value, err
}
