// Package icontrol is a thin client for the BIG-IP iControl REST API. It is safe for concurrent use.
package icontrol

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pacer-lb/pacer/internal/document/bounded"
	"github.com/pacer-lb/pacer/internal/progress"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	// A pool of 6,000 members is about 4 MiB. A page that is past these limits is read again in halves.
	maxReplyBytes   = 64 << 20
	maxReplyObjects = 500_000

	maxReaders = 4
	readTries  = 4
)

var pauses = backoff.Doubling{First: 25 * time.Millisecond, Max: 2 * time.Second}

// Config says how to reach one unit.
type Config struct {
	// Host is HOST:PORT.
	Host     string
	Username string
	// Password is called for each login, so that a changed file takes effect.
	Password      func() (string, error)
	LoginProvider string
	TLS           *tls.Config
	// Timeout bounds each request.
	Timeout   time.Duration
	UserAgent string
	// Observe, if set, is told of every request. The status is 0 when no reply came.
	Observe func(method string, status int)
}

// Client talks to one unit.
type Client struct {
	config  Config
	http    *http.Client
	session session
	readers *semaphore.Weighted
	// accepted is the last token that worked, which is then old enough.
	accepted atomic.Value
	// failuresInARow counts transient ones. All requests slow down by it, since a fixed pace makes an overload worse.
	failuresInARow atomic.Int32

	pageSizes pageSizes
	// folderInName says that the device took a member's subfolder only as part of its name.
	folderInName atomic.Bool
	// legacyOnPut and redirectCode are properties of a policy.
	legacyOnPut, redirectCode optional
}

// New returns a client. It logs in on first use.
func New(config Config) *Client {
	return &Client{
		config:    config,
		readers:   semaphore.NewWeighted(maxReaders),
		pageSizes: pageSizes{lowered: map[Kind]loweredSize{}},
		session:   session{lock: semaphore.NewWeighted(1)},
		http: &http.Client{
			Timeout:       config.Timeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
				TLSClientConfig:     config.TLS,
				TLSHandshakeTimeout: 10 * time.Second,
				MaxIdleConnsPerHost: maxReaders + 2,
				// Under the device's own keep-alive limit, so that a write seldom meets a closing connection.
				IdleConnTimeout: 3 * time.Second,
			},
		},
	}
}

// request is one call. The path is escaped and starts below /mgmt.
type request struct {
	method, path string
	body         []byte
	transaction  string
	token        string
}

// decoder consumes the body of a successful reply. It may be called again after a failure.
type decoder func(io.Reader) error

func into[T any](reply *T) decoder {
	return func(r io.Reader) error {
		var fresh T
		err := json.NewDecoder(r).Decode(&fresh)
		*reply = fresh
		return err
	}
}

// read sends a GET, and repeats it after a transient failure.
func (c *Client) read(ctx context.Context, path string, decode decoder) error {
	return c.readWhile(ctx, path, decode, worthRepeating)
}

func (c *Client) readWhile(ctx context.Context, path string, decode decoder, repeat func(error) bool) (err error) {
	if err := c.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.readers.Release(1)
	for range readTries {
		err = c.call(ctx, request{method: http.MethodGet, path: "tm/" + path}, decode)
		if !repeat(err) || ctx.Err() != nil {
			break
		}
	}
	return err
}

// worthRepeating is true of a busy device or a broken connection, and not of one that is away, slow or untrusted.
func worthRepeating(err error) bool {
	if reply, ok := errors.AsType[*Error](err); ok {
		return reply.Transient && !errors.Is(err, ErrLoginRefused)
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// call sends one request with the token. Only a 401, which means that nothing happened, repeats it.
func (c *Client) call(ctx context.Context, req request, decode decoder) error {
	if err := c.pause(ctx); err != nil {
		return err
	}
	var err error
	rejected := ""
	for try := range 3 {
		var made time.Time
		if req.token, made, err = c.token(ctx, rejected); err != nil {
			break
		}
		err = c.sendUntilTokenWorks(ctx, req, made, decode)
		if !tokenRefused(err) {
			break
		}
		// A loaded device sends stray 401s, so a token gets a second chance unless the reply blames it.
		if try > 0 && rejected == "" || strings.Contains(err.Error(), "X-F5-Auth-Token") {
			rejected = req.token
		}
	}
	if err == nil || Refused(err) {
		c.failuresInARow.Store(0)
		progress.Note(ctx)
	} else if ctx.Err() == nil {
		c.failuresInARow.Add(1)
	}
	return err
}

func tokenRefused(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && reply.Status == http.StatusUnauthorized && reply.Transient
}

// sendUntilTokenWorks repeats a request whose token may only be too young. Another login would give one that is younger still.
func (c *Client) sendUntilTokenWorks(ctx context.Context, req request, tokenMade time.Time, decode decoder) error {
	for pause := pauses.First; ; pause = pauses.Next(pause) {
		left := tokenActivation - time.Since(tokenMade)
		worked := c.accepted.Load() == req.token
		err := c.send(ctx, req, decode)
		if err == nil && !worked {
			c.accepted.Store(req.token)
		}
		if left <= 0 || worked || !tokenRefused(err) || strings.Contains(err.Error(), "expired") {
			return err
		}
		if err := backoff.Sleep(ctx, min(pause, left)); err != nil {
			return err
		}
	}
}

func (c *Client) pause(ctx context.Context) error {
	failuresInARow := c.failuresInARow.Load()
	if failuresInARow == 0 {
		return nil
	}
	return backoff.Sleep(ctx, backoff.Jitter(pauses.After(int(failuresInARow)), 0.5))
}

func (c *Client) send(ctx context.Context, req request, decode decoder) error {
	out, err := http.NewRequestWithContext(ctx, req.method, "https://"+c.config.Host+"/mgmt/"+req.path, bytes.NewReader(req.body))
	if err != nil {
		return withoutURL(err)
	}
	out.Header.Set("Content-Type", "application/json")
	out.Header.Set("User-Agent", c.config.UserAgent)
	if req.token != "" {
		out.Header.Set("X-F5-Auth-Token", req.token)
	}
	if req.transaction != "" {
		out.Header.Set("X-F5-REST-Coordination-Id", req.transaction)
	}
	resp, err := c.http.Do(out)
	if err != nil {
		c.observe(req.method, 0)
		return withoutURL(err)
	}
	defer func() { _ = resp.Body.Close() }()
	c.observe(req.method, resp.StatusCode)
	if resp.StatusCode/100 != 2 {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
		if req.token != "" {
			body = bytes.ReplaceAll(body, []byte(req.token), []byte("[token]"))
		}
		return parseError(resp.StatusCode, body)
	}
	body := &bounded.JSON{Source: resp.Body, Whole: bounded.Size{Name: "it", Bytes: maxReplyBytes, Objects: maxReplyObjects}}
	if decode != nil {
		err = decode(body)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, body)
	}
	if tooLarge, ok := errors.AsType[*bounded.Error](err); ok {
		err = tooLarge // Without the decoder's words.
	}
	if err != nil {
		return fmt.Errorf("read the reply: %w", err)
	}
	return nil
}

func (c *Client) observe(method string, status int) {
	if c.config.Observe != nil {
		c.config.Observe(method, status)
	}
}

// withoutURL drops the URL, which can hold a token, and the local port, which would make equal failures differ.
func withoutURL(err error) error {
	if withURL := new(url.Error); errors.As(err, &withURL) {
		err = withURL.Err
	}
	if op := new(net.OpError); errors.As(err, &op) {
		return &net.OpError{Op: op.Op, Net: op.Net, Addr: op.Addr, Err: op.Err}
	}
	return err
}
