package marathon

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	maxRedirects = 5
	leaderHeader = "X-Marathon-Leader"
)

// exchange puts a call to one endpoint and returns its 200. A 401 earns one new login.
func (c *Client) exchange(ctx context.Context, ep endpoint, req call) (*reply, error) {
	auth := c.auth
	if auth == nil {
		auth = ep.auth
	}
	header, err := auth.header(ctx)
	if err != nil {
		return nil, err
	}
	r, err := c.follow(ctx, ep, req, header)
	if statusOf(err) != http.StatusUnauthorized || !auth.refused(header) {
		return r, err
	}
	if header, err = auth.header(ctx); err != nil {
		return nil, err
	}
	return c.follow(ctx, ep, req, header)
}

// follow goes after redirects by hand. From 1.7 a standby sends the event stream to the
// leader, over plain HTTP even if asked over TLS, and net/http would drop the credentials.
func (c *Client) follow(ctx context.Context, ep endpoint, req call, authorization string) (*reply, error) {
	target := *ep.base
	target.Path += req.path
	target.RawQuery = req.query.Encode()
	withheld := false
	for hop := range maxRedirects + 1 {
		header := http.Header{"Accept": {req.accept}}
		if req.accept == eventStream {
			header.Set("Accept-Encoding", "identity") // A proxy that compresses also holds events back.
		}
		if authorization != "" && !withheld {
			header.Set("Authorization", authorization)
		}
		r, err := c.wire.send(ctx, http.MethodGet, &target, header, nil, req.patience)
		if err != nil && hop > 0 {
			return nil, fmt.Errorf("redirected to %s: %w", target.Host, err)
		}
		if err != nil || r.StatusCode == http.StatusOK {
			return r, err
		}
		// Reading a short body to its end also lets the connection be used again.
		body, _ := io.ReadAll(io.LimitReader(r.paced(c.timeout), 64<<10))
		r.close()

		next, err := r.Location()
		switch redirected := err == nil && r.StatusCode/100 == 3; {
		case !redirected && withheld && (r.StatusCode == http.StatusUnauthorized || r.StatusCode == http.StatusForbidden):
			return nil, redirectRefused("redirected to %s, which wants credentials; they go only to hosts named in --marathon, so add it there", target.Host)
		case !redirected && r.StatusCode == http.StatusNotFound && saysMissing(body, req.missing):
			return nil, &missingError{leader: r.Header.Get(leaderHeader)}
		case !redirected:
			return nil, refusal(r.StatusCode)
		case !isHTTP(next):
			return nil, redirectRefused("redirected to something other than an HTTP URL")
		case target.Scheme == "https" && next.Scheme != "https":
			return nil, redirectRefused("redirected from TLS to plain http://%s; name every Marathon node in --marathon, so that the leader is asked directly", next.Host)
		}
		target = *next
		target.User = nil
		withheld = withheld || authorization != "" && !c.trusts(next)
	}
	return nil, redirectRefused("redirected more than %d times", maxRedirects)
}

func (c *Client) trusts(u *url.URL) bool {
	return slices.ContainsFunc(c.endpoints, func(ep endpoint) bool { return strings.EqualFold(ep.base.Hostname(), u.Hostname()) })
}

func redirectRefused(format string, args ...any) error {
	return &failure{reason: ReasonRedirectRefused, text: fmt.Sprintf(format, args...)}
}

// saysMissing tells Marathon's own 404 from a proxy's.
func saysMissing(body []byte, missing string) bool {
	var answer struct{ Message string }
	return missing != "" && json.Unmarshal(body, &answer) == nil && strings.HasPrefix(answer.Message, missing)
}

// refusal never quotes the body, which can echo a request's credentials or an app's environment.
func refusal(status int) error {
	f := &failure{reason: ReasonBadReply, status: status, text: answered(status)}
	switch {
	case status == http.StatusUnauthorized:
		f.reason, f.everywhere = ReasonUnauthorized, true
		f.text = "Marathon " + f.text + "; check --marathon-auth-credential-file, --dcos-auth-token or --dcos-auth-credentials"
	case status == http.StatusForbidden:
		f.reason, f.everywhere = ReasonForbidden, true
		f.text = "Marathon " + f.text + "; the account needs permission to read apps and events"
	case status >= http.StatusInternalServerError:
		f.reason = ReasonUnavailable
	}
	return f
}

func answered(status int) string {
	return strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status)))
}
