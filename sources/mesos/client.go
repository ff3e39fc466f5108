// Package mesos reads the maintenance schedule from the leading Mesos master. It never writes.
package mesos

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/document/bounded"
	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/internal/transport/trust"
)

const (
	timeout         = 10 * time.Second
	maxRedirects    = 5
	maxReplyBytes   = 16 << 20
	maxReplyObjects = 200_000
)

var errUnauthorized = errors.New("answered 401 Unauthorized; check --mesos-auth-credential-file, whose account must be in the read-write realm")

// Config says how to reach Mesos.
type Config struct {
	// URLs are the masters of one cluster, each with any path prefix.
	URLs []string
	// CredentialFile has principal:secret on its first line, and is read for each request.
	CredentialFile string
	// Authorization gives the header where there is no file. refused is one that has just earned a 401.
	Authorization func(ctx context.Context, refused string) (string, error)

	CACertFile         string
	InsecureSkipVerify bool
	UserAgent          string
}

// Client reads from Mesos. It is not safe for concurrent use.
type Client struct {
	config  Config
	trust   trust.Options
	masters []*url.URL
	// current is the master that last worked, and is tried first.
	current int
}

// NewClient checks the settings and reads their files. It makes no request.
func NewClient(config Config) (*Client, error) {
	c := &Client{config: config, trust: trust.Options{
		CAFile: config.CACertFile, Insecure: config.InsecureSkipVerify,
		Hint: "name its authority with --mesos-ca-cert, or turn verification off with --mesos-insecure-skip-verify",
	}}
	for i, text := range config.URLs {
		// The URL is not quoted, as it may hold a password.
		u, err := url.Parse(text)
		switch {
		case err != nil || !isHTTP(u) || u.RawQuery != "" || u.Fragment != "" || strings.ContainsAny(u.Path, "@, "):
			return nil, fmt.Errorf("--mesos: URL %d must look like http://HOST:5050 or https://HOST/PATH; repeat the flag for each master", i+1)
		case u.User != nil:
			return nil, fmt.Errorf("--mesos: URL %d holds credentials; put them in --mesos-auth-credential-file", i+1)
		}
		c.masters = append(c.masters, u)
	}
	if len(c.masters) == 0 {
		return nil, errors.New("--mesos: at least one URL is required")
	}
	if err := c.trust.Check(); err != nil {
		return nil, fmt.Errorf("--mesos-ca-cert: %w", err)
	}
	if config.CredentialFile != "" {
		if _, err := c.authorization(context.Background(), ""); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func (c *Client) authorization(ctx context.Context, refused string) (string, error) {
	if c.config.CredentialFile == "" {
		if c.config.Authorization == nil {
			return "", nil
		}
		return c.config.Authorization(ctx, refused)
	}
	text, err := textfile.Read(c.config.CredentialFile, textfile.SmallLimit)
	if err != nil {
		return "", fmt.Errorf("--mesos-auth-credential-file: %w", err)
	}
	line, _, _ := strings.Cut(strings.ReplaceAll(string(text), "\r", "\n"), "\n")
	line = strings.TrimSpace(line)
	if !strings.Contains(line, ":") || strings.HasPrefix(line, "{") { // Mesos's own credential files are JSON.
		return "", errors.New("--mesos-auth-credential-file: the first line is not of the form principal:secret")
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(line)), nil
}

// Machines returns those that are scheduled for maintenance or down. An error says nothing of any machine.
func (c *Client) Machines(ctx context.Context) ([]Machine, error) {
	header, err := c.authorization(ctx, "")
	if err != nil {
		return nil, err
	}
	machines, err := c.askAny(ctx, header)
	if errors.Is(err, errUnauthorized) {
		if fresh, failed := c.authorization(ctx, header); failed == nil && fresh != header {
			return c.askAny(ctx, fresh)
		}
	}
	return machines, err
}

func (c *Client) askAny(ctx context.Context, authorization string) ([]Machine, error) {
	var failures error
	for n := range c.masters {
		i := (c.current + n) % len(c.masters)
		machines, err := readMachines(func(path string) ([]byte, error) { return c.get(ctx, c.masters[i].JoinPath(path), authorization) })
		if err == nil {
			c.current = i
			return machines, nil
		}
		if err = fmt.Errorf("%s: %w", c.masters[i], err); failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return nil, failures
}

// get follows the redirect to the leader by hand, so that credentials go only to hosts that were configured.
func (c *Client) get(ctx context.Context, target *url.URL, authorization string) ([]byte, error) {
	withheld := false
	for range maxRedirects + 1 {
		if authorization != "" && !slices.ContainsFunc(c.masters, func(m *url.URL) bool { return strings.EqualFold(m.Hostname(), target.Hostname()) }) {
			authorization, withheld = "", true
		}
		r, err := c.send(ctx, target, authorization)
		switch {
		case err != nil:
			return nil, err
		case r.status == http.StatusOK:
			return r.body, nil
		case r.status == http.StatusUnauthorized && withheld:
			return nil, fmt.Errorf("redirected to %s, which wants credentials; they go only to hosts named in --mesos, so add it there", target.Host)
		case r.status == http.StatusUnauthorized:
			return nil, errUnauthorized
		case r.status == http.StatusServiceUnavailable:
			return nil, errors.New("answered 503 Service Unavailable, as it does while no leader is elected")
		case r.status/100 != 3 || r.location == nil:
			return nil, fmt.Errorf("answered %d %s", r.status, http.StatusText(r.status))
		case !isHTTP(r.location) || target.Scheme == "https" && r.location.Scheme != "https":
			return nil, errors.New("redirected away from TLS, or to something other than an HTTP URL")
		}
		target = r.location
		target.User = nil
	}
	return nil, fmt.Errorf("redirected more than %d times", maxRedirects)
}

type reply struct {
	status   int
	location *url.URL
	body     []byte
}

// send keeps no connection, as polls are far apart and the TLS settings name the host.
func (c *Client) send(ctx context.Context, target *url.URL, authorization string) (r reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return r, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {c.config.UserAgent}}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSHandshakeTimeout: timeout}
	if transport.TLSClientConfig, err = c.trust.Config(target.Hostname()); err != nil {
		return r, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return r, err
	}
	defer func() { _ = response.Body.Close() }()
	r.status = response.StatusCode
	r.location, _ = response.Location()
	r.body, err = io.ReadAll(&bounded.JSON{Source: response.Body, Whole: bounded.Size{Name: "the reply", Bytes: maxReplyBytes, Objects: maxReplyObjects}})
	return r, err
}
