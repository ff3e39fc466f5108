package marathon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pacer-lb/pacer/internal/transport/httpapi"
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
	// Credentials is user:password.
	Credentials   string
	DCOSToken     string
	DCOSTokenFile string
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
	http *httpapi.Client
	// auth is nil if it is left to urlAuth, which has the header that each URL gives.
	auth    httpapi.Credentials
	urlAuth []string
	// nextStream, unless negative, is where the next event stream is tried first.
	nextStream atomic.Int64

	admit     Admit // Nil admits any cluster.
	instances instances
	history   *history
}

// NewClient checks the settings and reads their files. It makes no request.
func NewClient(config Config) (_ *Client, err error) {
	c := &Client{urlAuth: make([]string, len(config.URLs)), history: newHistory()}
	c.instances = instances{at: make([]instance, len(config.URLs)), trusted: -1, doubtedAt: -1}
	c.nextStream.Store(-1)
	options := httpapi.Options{
		Flag: "--marathon", CAFile: config.CACertFile, Insecure: config.InsecureSkipVerify, UserAgent: config.UserAgent,
		Timeout: cmp.Or(max(config.Timeout, 0), defaultTimeout), TimeoutName: "--marathon-timeout", IdleConnections: 2 * readers,
	}
	for i, text := range config.URLs {
		server, user, ok := httpapi.ParseServer(text)
		if !ok {
			return nil, fmt.Errorf("--marathon: URL %d is not of the form http[s]://[user:password@]host[:port][/prefix]; "+
				"percent-encode any punctuation in a password", i+1)
		}
		if user != nil {
			password, _ := user.Password()
			c.urlAuth[i] = httpapi.Basic(user.Username() + ":" + password)
		}
		options.Servers = append(options.Servers, server)
	}
	if c.http, err = httpapi.New(options); err != nil {
		return nil, err
	}
	if c.auth, err = newCredentials(config, c.http); err != nil {
		return nil, err
	}
	return c, nil
}

// Endpoints returns the URLs in use, without credentials.
func (c *Client) Endpoints() (urls []string) {
	for _, server := range c.http.Servers {
		urls = append(urls, server.String())
	}
	return urls
}

// Endpoint is one of Marathon's servers, and the way to reach it.
type Endpoint struct {
	Via         *httpapi.Client
	Server      int
	Credentials httpapi.Credentials
}

// ForWrite hands write the endpoint that last answered a read, if that is of the right cluster and is not behind.
func (c *Client) ForWrite(ctx context.Context, write func(Endpoint) error) (err error) {
	defer func() { countRequest(kindWrite, err) }()
	i := c.http.Current()
	if err := c.usable(ctx, i, kindWrite); err != nil {
		return fmt.Errorf("%s: %w", c.http.Servers[i], err)
	}
	return write(Endpoint{Via: c.http, Server: i, Credentials: c.credentialsAt(i)})
}

// newCredentials returns nil when no setting gives any.
func newCredentials(config Config, via *httpapi.Client) (httpapi.Credentials, error) {
	var header httpapi.Secret
	switch {
	case config.CredentialFile != "":
		header = httpapi.BasicFile("--marathon-auth-credential-file", config.CredentialFile, "user:password")
	case config.Credentials != "":
		header = httpapi.Inline(httpapi.Basic(config.Credentials))
	case config.DCOSToken != "":
		header = httpapi.Inline(config.DCOSToken).Parsed("--dcos-auth-token", tokenHeader)
	case config.DCOSTokenFile != "":
		header = httpapi.File(config.DCOSTokenFile).Parsed("--dcos-auth-token-file", tokenHeader)
	case config.DCOSCredentials != "":
		return newServiceAccount("--dcos-auth-credentials", httpapi.Inline(config.DCOSCredentials), via)
	case config.DCOSCredentialsFile != "":
		return newServiceAccount("--dcos-auth-credentials-file", httpapi.File(config.DCOSCredentialsFile), via)
	default:
		return nil, nil
	}
	_, err := header()
	return header, err
}

// Credentials returns those that the settings give, or nil. Another service of the same DC/OS cluster may take them too.
func (c *Client) Credentials() httpapi.Credentials { return c.auth }

func (c *Client) credentialsAt(i int) httpapi.Credentials {
	if c.auth != nil {
		return c.auth
	}
	return httpapi.Inline(c.urlAuth[i])
}

func tokenHeader(text string) (string, error) {
	token := strings.TrimSpace(text)
	if token == "" {
		return "", errors.New("the token is empty")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the token must be one word of printable ASCII")
	}
	return "token=" + token, nil
}
