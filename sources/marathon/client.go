package marathon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// Limits on what Marathon may send. A listing of 10,000 apps is about 43 MB, and an
// event with a heavy plan holds every definition in the cluster twice.
const (
	maxReplyBytes = 256 << 20
	maxEventBytes = 128 << 20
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
}

type endpoint struct {
	base *url.URL // Free of credentials, so that it can be shown.
	auth authenticator
}

// NewClient checks the settings and reads their files. It makes no request.
func NewClient(config Config) (*Client, error) {
	c := &Client{timeout: cmp.Or(max(config.Timeout, 0), defaultTimeout)}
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
}

// read runs a call and decodes the reply. A reply that does not decode, such as a
// proxy's page, counts against its endpoint like any other failure.
func read[T any](ctx context.Context, c *Client, req call, decode func(io.Reader) (T, error)) (T, error) {
	var result T
	req.accept = "application/json"
	req.patience = cmp.Or(req.patience, c.timeout)
	err := c.failover(ctx, req.kind, int(c.current.Load()), func(i int) error {
		reply, err := c.exchange(ctx, c.endpoints[i], req)
		if err != nil {
			return err
		}
		defer reply.close()
		if reply.ContentLength > maxReplyBytes {
			return errTooLarge
		}
		decoded, err := decode(http.MaxBytesReader(nil, io.NopCloser(reply.body(c.timeout)), maxReplyBytes))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return errTooLarge
		}
		if err != nil {
			return classify(err, ReasonBadReply)
		}
		result = decoded
		return nil
	})
	return result, err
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
