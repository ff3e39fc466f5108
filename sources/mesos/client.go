// Package mesos reads the maintenance schedule from the leading Mesos master. It never writes.
package mesos

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/pacer-lb/pacer/internal/document/bounded"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

const (
	maxReplyBytes   = 16 << 20
	maxReplyObjects = 200_000
)

// Config says how to reach Mesos.
type Config struct {
	// URLs are the masters of one cluster, each with any path prefix.
	URLs []string
	// CredentialFile has principal:secret on its first line, and is read for each request.
	CredentialFile string
	// Login, if set, serves where there is no file.
	Login httpapi.Credentials

	CACertFile         string
	InsecureSkipVerify bool
	UserAgent          string
}

// Client reads from Mesos.
type Client struct {
	masters     *httpapi.Client
	credentials httpapi.Credentials
}

// NewClient checks the settings and reads their files. It makes no request.
func NewClient(config Config) (_ *Client, err error) {
	// No connection is kept: polls are far apart, and a name such as leader.mesos moves.
	options := httpapi.Options{
		Flag: "--mesos", CAFile: config.CACertFile, Insecure: config.InsecureSkipVerify, UserAgent: config.UserAgent,
		Timeout: 10 * time.Second, TimeoutName: "the limit of 10 s",
	}
	for i, text := range config.URLs {
		master, user, ok := httpapi.ParseServer(text)
		if !ok {
			return nil, fmt.Errorf("--mesos: URL %d must look like http://HOST:5050 or https://HOST/PATH; "+
				"repeat the flag for each master", i+1)
		}
		if user != nil {
			return nil, fmt.Errorf("--mesos: URL %d holds credentials; put them in --mesos-auth-credential-file", i+1)
		}
		options.Servers = append(options.Servers, master)
	}
	c := &Client{credentials: httpapi.Inline("")}
	if c.masters, err = httpapi.New(options); err != nil {
		return nil, err
	}
	if config.CredentialFile != "" {
		c.credentials = httpapi.BasicFile("--mesos-auth-credential-file", config.CredentialFile, "principal:secret")
		_, err = c.credentials.Header(context.Background())
	} else if config.Login != nil {
		c.credentials = config.Login
	}
	return c, err
}

// Machines returns those that are scheduled for maintenance or down. An error says nothing of any machine.
func (c *Client) Machines(ctx context.Context) (machines []Machine, err error) {
	err = httpapi.Authorized(ctx, c.credentials, func(header string) error {
		return c.masters.Failover(ctx, c.masters.Current(), func(i int) (err error) {
			machines, err = readMachines(func(path string) ([]byte, error) {
				return c.get(ctx, httpapi.Request{URL: c.masters.URL(i, path, nil), Authorization: header})
			})
			return err
		})
	})
	return machines, err
}

func (c *Client) get(ctx context.Context, req httpapi.Request) ([]byte, error) {
	r, err := c.masters.Get(ctx, req)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	switch status := httpapi.Status(r.StatusCode); status {
	case http.StatusOK:
		limit := bounded.Size{Name: "the reply", Bytes: maxReplyBytes, Objects: maxReplyObjects}
		return io.ReadAll(&bounded.JSON{Source: r.TimedBody(), Whole: limit})
	case http.StatusUnauthorized:
		return nil, fmt.Errorf("%w; check --mesos-auth-credential-file, whose account must be in the read-write realm", status)
	case http.StatusServiceUnavailable:
		return nil, fmt.Errorf("%w, as it does while no leader is elected", status)
	default:
		return nil, status
	}
}
