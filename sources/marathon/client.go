package marathon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

const defaultTimeout = 10 * time.Second

// Config says how to reach Marathon. Of the credentials, the first that is set is
// used, in the order of the fields, and failing those a user and password in the URL.
// Files are read again when they change.
type Config struct {
	// URLs are the endpoints of one Marathon, each with any path prefix.
	URLs []string
	// CredentialFile has user:password on its first line. An empty line means no credentials.
	CredentialFile string
	DCOSToken      string
	DCOSTokenFile  string
	// DCOSCredentials is the JSON of a service account.
	DCOSCredentials     string
	DCOSCredentialsFile string

	// CACertFile and InsecureSkipVerify apply to Marathon and to the DC/OS login.
	CACertFile         string
	InsecureSkipVerify bool

	// Timeout is how long an endpoint may stay silent before the next is tried, by
	// default 10 s. A listing, which Marathon is slow to begin, gets three times as long.
	Timeout   time.Duration
	UserAgent string
}

// Client reads from Marathon. It is safe for concurrent use.
type Client struct {
	endpoints []endpoint
	auth      authenticator // Nil leaves it to the URLs.
	wire      *wire
	timeout   time.Duration

	// current is the endpoint that last worked, and is tried first.
	current atomic.Int32
	// nextStream, unless negative, is where the next event stream is tried first.
	nextStream atomic.Int32

	admit     Admit // Nil admits any cluster.
	instances instances
	history   *history
}

type endpoint struct {
	base *url.URL // Free of credentials, so that it can be shown.
	auth authenticator
}

// NewClient checks the settings and reads their files. It makes no request.
func NewClient(config Config) (*Client, error) {
	c := &Client{timeout: cmp.Or(max(config.Timeout, 0), defaultTimeout), history: newHistory()}
	c.instances = instances{at: make([]instance, len(config.URLs)), trusted: -1, doubtedAt: -1}
	c.nextStream.Store(-1)
	if len(config.URLs) == 0 {
		return nil, errors.New("--marathon: at least one URL is required")
	}
	for i, raw := range config.URLs {
		ep, err := parseEndpoint(raw)
		if err != nil {
			return nil, fmt.Errorf("--marathon: URL %d %w", i+1, err)
		}
		c.endpoints = append(c.endpoints, ep)
	}
	var err error
	if c.wire, err = newWire(config); err != nil {
		return nil, err
	}
	if c.auth, err = newAuthenticator(config, c.wire, c.timeout); err != nil {
		return nil, err
	}
	return c, nil
}

// parseEndpoint never quotes the URL, which may hold a password.
func parseEndpoint(raw string) (endpoint, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || !isHTTP(u) || u.RawQuery != "" || u.Fragment != "" || strings.ContainsAny(u.Path, "@, ") {
		return endpoint{}, errors.New("is not of the form http[s]://[user:password@]host[:port][/prefix]; percent-encode any punctuation in a password")
	}
	ep := endpoint{base: &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/")}, auth: fixedHeader("")}
	if u.User != nil {
		password, _ := u.User.Password()
		ep.auth = fixedHeader(basicHeader(u.User.Username() + ":" + password))
	}
	return ep, nil
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// Endpoints returns the URLs in use, without credentials.
func (c *Client) Endpoints() []string {
	urls := make([]string, len(c.endpoints))
	for i, ep := range c.endpoints {
		urls[i] = ep.base.String()
	}
	return urls
}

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
	return anywhere(ctx, c, req.kind, func(i int) (T, error) { return readAt(ctx, c, i, req, decode) })
}

func anywhere[T any](ctx context.Context, c *Client, kind string, try func(i int) (T, error)) (result T, err error) {
	err = c.failover(ctx, kind, int(c.current.Load()), func(i int) error {
		answer, err := try(i)
		if err == nil {
			result = answer
		}
		return err
	})
	return result, err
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
	if err := c.vouch(ctx, i, leader); err != nil {
		return none, err
	}
	return result, err
}

// fetch decodes a reply, and also returns the leader that it names. A reply that does not
// decode, such as a proxy's page, counts against its endpoint like any other failure.
func fetch[T any](ctx context.Context, c *Client, i int, req call, decode func(io.Reader) (T, error)) (result T, leader string, err error) {
	req.accept = "application/json"
	req.patience = cmp.Or(req.patience, c.timeout)
	reply, err := c.exchange(ctx, c.endpoints[i], req)
	if missing, ok := errors.AsType[*missingError](err); ok {
		return result, missing.leader, err
	}
	if err != nil {
		// Whatever answers after an outage may be another Marathon.
		if !withheld(err) {
			c.instances.update(i, func(at *instance) { at.identified = false })
		}
		return result, "", err
	}
	defer reply.close()
	if reply.ContentLength > maxReplyBytes {
		return result, "", errTooLarge
	}
	if result, err = decode(workload.Limited(reply.paced(c.timeout), req.entryDepth)); err != nil {
		return result, "", classify(err, ReasonBadReply)
	}
	return result, reply.Header.Get(leaderHeader), nil
}

// failover tries each endpoint once, beginning at first. It is for reads alone: a
// write that failed may still have landed, and must never be repeated elsewhere.
func (c *Client) failover(ctx context.Context, kind string, first int, try func(i int) error) error {
	before := c.current.Load()
	failures := make(endpointErrors, len(c.endpoints))
	for n := range c.endpoints {
		i := (first + n) % len(c.endpoints)
		err := try(i)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		countRequest(kind, err)
		if err == nil || errors.Is(err, errMissing) {
			// A slow reply must not undo a failover made in the meantime.
			c.current.CompareAndSwap(before, int32(i)) //nolint:gosec // An index into the endpoints.
			return err
		}
		if f, ok := errors.AsType[*failure](err); ok && f.everywhere {
			return err
		}
		failures[i] = fmt.Errorf("%s: %w", c.endpoints[i].base, err)
	}
	return failures
}
