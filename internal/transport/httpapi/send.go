package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// maxHosts bounds the connection pools that redirects can create.
	maxHosts = 64
	// A reply's body may take one timeout, and one more for each bytesPerTimeout that has come, up to maxTimeouts.
	bytesPerTimeout = 1 << 20
	maxTimeouts     = 12
)

// EventStream is the media type of server-sent events.
const EventStream = "text/event-stream"

// Request is one request. Its body, if it has one, is JSON.
type Request struct {
	URL           *url.URL
	Authorization string
	Body          []byte
	// Accept is JSON by default.
	Accept string
	// Patience is how long the reply may take to begin, by default the client's Timeout.
	Patience time.Duration
}

func (c *Client) transport(host string) (*http.Transport, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.transports[host]; t != nil {
		return t, nil
	}
	config, err := c.trust.Config(host)
	if err != nil {
		return nil, Fail(Untrusted, "%s-ca-cert: %v", c.Flag, err)
	}
	if len(c.transports) >= maxHosts {
		clear(c.transports) // Their idle connections time out.
	}
	// A dial outlives the request that began it, so it needs limits of its own.
	c.transports[host] = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: time.Minute}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: time.Minute,
		DisableKeepAlives:   c.IdleConnections == 0,
		MaxIdleConnsPerHost: c.IdleConnections,
		IdleConnTimeout:     90 * time.Second,
	}
	return c.transports[host], nil
}

// Send makes one request, and follows no redirect. The caller closes the reply.
func (c *Client) Send(ctx context.Context, method string, req Request) (*Reply, error) {
	transport, err := c.transport(req.URL.Hostname())
	if err != nil {
		return nil, err
	}
	r := &Reply{client: c}
	r.ctx, r.Cancel = context.WithCancelCause(ctx)
	r.watchdog = time.AfterFunc(cmp.Or(req.Patience, c.Timeout), func() { r.Cancel(ErrSilent) })
	out, err := http.NewRequestWithContext(r.ctx, method, req.URL.String(), bytes.NewReader(req.Body))
	if err == nil {
		out.Header = c.header(method, req)
		r.Response, err = transport.RoundTrip(out) //nolint:bodyclose // Closed with the reply.
	}
	r.watchdog.Stop()
	if err != nil {
		defer r.Cancel(nil)
		return nil, r.explain(err)
	}
	return r, nil
}

func (c *Client) header(method string, req Request) http.Header {
	header := http.Header{"Accept": {cmp.Or(req.Accept, "application/json")}, "User-Agent": {cmp.Or(c.UserAgent, "pacer")}}
	if method != http.MethodGet {
		header.Set("Content-Type", "application/json")
	}
	if req.Accept == EventStream {
		header.Set("Accept-Encoding", "identity") // A proxy that compresses also holds events back.
	}
	if req.Authorization != "" {
		header.Set("Authorization", req.Authorization)
	}
	return header
}

// Reply is a response whose body is still to be read.
type Reply struct {
	*http.Response
	// Cancel makes reading fail with the given cause.
	Cancel   context.CancelCauseFunc
	client   *Client
	ctx      context.Context
	watchdog *time.Timer
}

// Stream returns a body that need never end. It fails with ErrSilent when no byte comes for idle.
func (r *Reply) Stream(idle time.Duration) io.Reader {
	return ReaderFunc(func(p []byte) (int, error) {
		r.watchdog.Reset(idle)
		n, err := r.Body.Read(p)
		r.watchdog.Stop()
		if err != nil && !errors.Is(err, io.EOF) {
			err = r.explain(err)
		}
		return n, err
	})
}

// TimedBody returns a body that must end. Only the time spent waiting for the server counts against it.
func (r *Reply) TimedBody() io.Reader {
	var waited time.Duration
	var size int
	body := r.Stream(r.client.Timeout)
	return ReaderFunc(func(p []byte) (int, error) {
		if waited > r.client.Timeout*time.Duration(min(1+size/bytesPerTimeout, maxTimeouts)) {
			return 0, Fail(Unreachable, "the reply came too slowly for %s", r.client.TimeoutName)
		}
		began := time.Now()
		n, err := body.Read(p)
		waited += time.Since(began)
		size += n
		return n, err
	})
}

// ShortBody returns the start of the body and closes the reply. Reading to the end lets the connection be used again.
func (r *Reply) ShortBody() []byte {
	defer r.Close()
	body, _ := io.ReadAll(io.LimitReader(r.TimedBody(), 64<<10))
	return body
}

func (r *Reply) explain(err error) error {
	return Classify(cmp.Or(context.Cause(r.ctx), err), Unreachable)
}

// Close ends the request.
func (r *Reply) Close() {
	_ = r.Body.Close()
	r.Cancel(nil)
}

// ReaderFunc makes a reader of a function.
type ReaderFunc func([]byte) (int, error)

func (f ReaderFunc) Read(p []byte) (int, error) { return f(p) }
