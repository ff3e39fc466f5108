// Package httpapi reaches an HTTP API that several servers offer, as Marathon's and Mesos's are.
// It fails over between them, follows their redirects, and keeps credentials to the hosts that were named.
package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pacer-lb/pacer/internal/transport/trust"
)

// Options configure a Client.
type Options struct {
	// Flag names the servers, such as --mesos. Errors also name FLAG-ca-cert and FLAG-insecure-skip-verify.
	Flag string
	// Servers hold no credentials, so that they can be shown.
	Servers   []*url.URL
	CAFile    string
	Insecure  bool
	UserAgent string
	// Timeout is how long a server may be silent, and TimeoutName is what errors call it.
	Timeout     time.Duration
	TimeoutName string
	// IdleConnections to each host are kept open.
	IdleConnections int
}

// Client is safe for concurrent use.
type Client struct {
	Options
	trust   trust.Options
	current atomic.Int64

	mu sync.Mutex
	// Each host has its own transport, since its TLS settings name it.
	transports map[string]*http.Transport
}

// New checks the options and reads the CA file. It makes no request.
func New(o Options) (*Client, error) {
	if len(o.Servers) == 0 {
		return nil, fmt.Errorf("%s: at least one URL is required", o.Flag)
	}
	if o.CAFile != "" && o.Insecure {
		return nil, fmt.Errorf("set only one of %[1]s-ca-cert and %[1]s-insecure-skip-verify", o.Flag)
	}
	hint := fmt.Sprintf("name its authority with %[1]s-ca-cert, or turn verification off with %[1]s-insecure-skip-verify", o.Flag)
	trusted := trust.Options{CAFile: o.CAFile, Insecure: o.Insecure, Hint: hint}
	if err := trusted.Check(); err != nil {
		return nil, fmt.Errorf("%s-ca-cert: %w", o.Flag, err)
	}
	return &Client{Options: o, trust: trusted, transports: map[string]*http.Transport{}}, nil
}

// ParseServer reads a server's URL, with any path prefix, and returns apart the user and password in it.
// It gives no error, as that would quote the password.
func ParseServer(text string) (server *url.URL, user *url.Userinfo, ok bool) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || !IsHTTP(u) || u.RawQuery != "" || u.Fragment != "" || strings.ContainsAny(u.Path, "@, ") {
		return nil, nil, false
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/")}, u.User, true
}

// IsHTTP reports whether u is an http or https URL with a host.
func IsHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// URL returns the address of a path at one server.
func (c *Client) URL(server int, path string, query url.Values) *url.URL {
	target := *c.Servers[server]
	target.Path += path
	target.RawQuery = query.Encode()
	return &target
}

// Current returns the server that last worked.
func (c *Client) Current() int { return int(c.current.Load()) }

// Prefer makes a server the current one.
func (c *Client) Prefer(server int) { c.current.Store(int64(server)) }

// Failover tries each server once, beginning at first, and makes the one that works current. It is for
// reads alone: a write that failed may still have landed, and must never be repeated elsewhere.
func (c *Client) Failover(ctx context.Context, first int, try func(server int) error) error {
	before := c.current.Load()
	failures := make(serverErrors, len(c.Servers))
	for n := range c.Servers {
		i := (first + n) % len(c.Servers)
		err := try(i)
		if err == nil {
			// A slow reply must not undo a failover made in the meantime.
			c.current.CompareAndSwap(before, int64(i))
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if f, ok := errors.AsType[*Failure](err); ok && f.Everywhere {
			return err
		}
		failures[i] = fmt.Errorf("%s: %w", c.Servers[i], err)
	}
	return failures
}

// serverErrors holds the failure of each server, in the order of the settings.
type serverErrors []error

func (e serverErrors) Unwrap() []error { return e }

func (e serverErrors) Error() string {
	return strings.ReplaceAll(errors.Join(e...).Error(), "\n", "; ")
}
