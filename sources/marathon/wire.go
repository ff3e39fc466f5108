package marathon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/internal/transport/trust"
)

// maxHosts bounds the connection pools that redirects can create.
const maxHosts = 64

// wire sends single HTTP requests, and gives up on a server that falls silent.
type wire struct {
	trust     trust.Options
	userAgent string

	mu sync.Mutex
	// Each host has its own transport, since its TLS settings name it.
	transports map[string]*http.Transport
}

func newWire(config Config) (*wire, error) {
	if config.CACertFile != "" && config.InsecureSkipVerify {
		return nil, errors.New("--marathon-ca-cert and --marathon-insecure-skip-verify contradict each other; give one")
	}
	options := trust.Options{
		CAFile:   config.CACertFile,
		Insecure: config.InsecureSkipVerify,
		Hint:     "name its authority with --marathon-ca-cert, or turn verification off with --marathon-insecure-skip-verify",
	}
	if err := options.Check(); err != nil {
		return nil, fmt.Errorf("--marathon-ca-cert: %w", err)
	}
	return &wire{trust: options, userAgent: cmp.Or(config.UserAgent, "pacer"), transports: map[string]*http.Transport{}}, nil
}

func (w *wire) transport(host string) (*http.Transport, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if t := w.transports[host]; t != nil {
		return t, nil
	}
	config, err := w.trust.Config(host)
	if err != nil {
		return nil, &failure{reason: ReasonUntrusted, text: "--marathon-ca-cert: " + err.Error(), cause: err}
	}
	if len(w.transports) >= maxHosts {
		clear(w.transports) // Their idle connections time out.
	}
	// A dial outlives the request that began it, so it needs limits of its own.
	w.transports[host] = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: time.Minute}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: time.Minute,
		MaxIdleConnsPerHost: 2 * readers,
		IdleConnTimeout:     90 * time.Second,
	}
	return w.transports[host], nil
}

// send follows no redirect. The caller closes the reply.
func (w *wire) send(ctx context.Context, method string, target *url.URL, header http.Header, body io.Reader, patience time.Duration) (*reply, error) {
	transport, err := w.transport(target.Hostname())
	if err != nil {
		return nil, err
	}
	r := &reply{}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.watchdog = time.AfterFunc(patience, func() { r.cancel(errSilent) })
	req, err := http.NewRequestWithContext(r.ctx, method, target.String(), body)
	if err == nil {
		req.Header = header
		req.Header.Set("User-Agent", w.userAgent)
		r.Response, err = transport.RoundTrip(req) //nolint:bodyclose // Closed with the reply.
	}
	r.watchdog.Stop()
	if err != nil {
		defer r.cancel(nil)
		return nil, r.explain(err)
	}
	return r, nil
}

// reply is a response whose body is still to be read.
type reply struct {
	*http.Response
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
}

// body returns a reader that fails with errSilent when no byte comes for idle.
func (r *reply) body(idle time.Duration) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		r.watchdog.Reset(idle)
		n, err := r.Body.Read(p)
		r.watchdog.Stop()
		if err != nil && !errors.Is(err, io.EOF) {
			err = r.explain(err)
		}
		return n, err
	})
}

func (r *reply) explain(err error) error {
	return classify(cmp.Or(context.Cause(r.ctx), err), ReasonUnreachable)
}

func (r *reply) close() {
	_ = r.Body.Close()
	r.cancel(nil)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
