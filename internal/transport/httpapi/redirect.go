package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxRedirects = 5

// Get returns the first reply that is no redirect. It follows those by hand: a standby sends
// requests to the leader, at times over plain HTTP, and net/http would drop the credentials.
func (c *Client) Get(ctx context.Context, req Request) (*Reply, error) {
	withheld := false
	for hop := range maxRedirects + 1 {
		r, err := c.Send(ctx, http.MethodGet, req)
		if err != nil && hop > 0 {
			return nil, fmt.Errorf("redirected to %s: %w", req.URL.Host, err)
		}
		if err != nil {
			return nil, err
		}
		if withheld && (r.StatusCode == http.StatusUnauthorized || r.StatusCode == http.StatusForbidden) {
			r.Close()
			return nil, Fail(RedirectRefused, "redirected to %s, which wants credentials; they go only to hosts named in %s, "+
				"so add it there", req.URL.Host, c.Flag)
		}
		next, err := r.Location()
		if err != nil || r.StatusCode/100 != 3 {
			return r, nil
		}
		r.ShortBody()
		if !IsHTTP(next) {
			return nil, Fail(RedirectRefused, "redirected to something other than an HTTP URL")
		}
		if req.URL.Scheme == "https" && next.Scheme != "https" {
			return nil, Fail(RedirectRefused, "redirected away from TLS to plain http://%s; name every node in %s, "+
				"so that the leader is asked directly", next.Host, c.Flag)
		}
		next.User = nil
		req.URL = next
		if req.Authorization != "" && !c.isNamed(next) {
			req.Authorization = ""
			withheld = true
		}
	}
	return nil, Fail(RedirectRefused, "redirected more than %d times", maxRedirects)
}

func (c *Client) isNamed(u *url.URL) bool {
	return slices.ContainsFunc(c.Servers, func(server *url.URL) bool { return strings.EqualFold(server.Hostname(), u.Hostname()) })
}
