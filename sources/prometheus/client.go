// Package prometheus asks a Prometheus server for the present value of a query. It never writes.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/pacer-lb/pacer/internal/document/bounded"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

const (
	maxReplyBytes   = 4 << 20
	maxReplyObjects = 20_000
)

// Config says how to reach Prometheus.
type Config struct {
	// URLs are servers that have the same data, each with any path prefix.
	URLs []string
	// CredentialFile has user:password on its first line, and TokenFile a bearer token. Both are read for each request.
	CredentialFile, TokenFile string

	CACertFile         string
	InsecureSkipVerify bool
	UserAgent          string
}

// Client reads from Prometheus.
type Client struct {
	servers     *httpapi.Client
	credentials httpapi.Secret
}

// NewClient checks the settings and reads their files. It makes no request.
func NewClient(config Config) (*Client, error) {
	options := httpapi.Options{
		Flag: "--prometheus", CAFile: config.CACertFile, Insecure: config.InsecureSkipVerify, UserAgent: config.UserAgent,
		Timeout: 10 * time.Second, TimeoutName: "the limit of 10 s", IdleConnections: 2,
	}
	for i, text := range config.URLs {
		server, user, ok := httpapi.ParseServer(text)
		if !ok {
			return nil, fmt.Errorf("--prometheus: URL %d must look like http://HOST:9090 or https://HOST/PATH", i+1)
		}
		if user != nil {
			return nil, fmt.Errorf("--prometheus: URL %d holds credentials; put them in --prometheus-credential-file", i+1)
		}
		options.Servers = append(options.Servers, server)
	}
	servers, err := httpapi.New(options)
	if err != nil {
		return nil, err
	}
	c := &Client{servers: servers, credentials: httpapi.Inline("")}
	switch {
	case config.CredentialFile != "" && config.TokenFile != "":
		return nil, errors.New("set only one of --prometheus-credential-file and --prometheus-token-file")
	case config.CredentialFile != "":
		c.credentials = httpapi.BasicFile("--prometheus-credential-file", config.CredentialFile, "user:password")
	case config.TokenFile != "":
		c.credentials = httpapi.File(config.TokenFile).Parsed("--prometheus-token-file", bearer)
	}
	if _, err := c.credentials(); err != nil {
		return nil, err
	}
	return c, nil
}

func bearer(text string) (string, error) {
	token := strings.TrimSpace(text)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", errors.New("the file must hold one token and nothing else")
	}
	return "Bearer " + token, nil
}

// Query returns the value of each series, or of a scalar. No data gives no value and no error.
func (c *Client) Query(ctx context.Context, query string) (values []float64, err error) {
	err = httpapi.Authorized(ctx, c.credentials, func(header string) error {
		return c.servers.Failover(ctx, c.servers.Current(), func(i int) (err error) {
			target := c.servers.URL(i, "/api/v1/query", url.Values{"query": {query}, "timeout": {"9s"}})
			values, err = c.get(ctx, httpapi.Request{URL: target, Authorization: header})
			return err
		})
	})
	return values, err
}

func (c *Client) get(ctx context.Context, req httpapi.Request) ([]float64, error) {
	r, err := c.servers.Get(ctx, req)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	switch status := httpapi.Status(r.StatusCode); status {
	case http.StatusOK:
		limit := bounded.Size{Name: "the reply", Bytes: maxReplyBytes, Objects: maxReplyObjects}
		body, err := io.ReadAll(&bounded.JSON{Source: r.TimedBody(), Whole: limit})
		if err != nil {
			return nil, err
		}
		return readValues(body)
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return nil, readRefusal(r.ShortBody(), status)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%w; check --prometheus-credential-file or --prometheus-token-file", status)
	default:
		return nil, status
	}
}
