package icontrol

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const (
	defaultLifetime = 1200 * time.Second
	// A wrong password is retried slowly, since repeats can lock the account.
	firstLoginWait = time.Second
	maxLoginWait   = time.Minute
)

// session is the client's one token. busy is a lock that a context can abandon.
type session struct {
	busy    chan struct{}
	token   string
	renewAt time.Time
	expires time.Time

	refusal         error
	refusedPassword string
	refusalWait     time.Duration
	retryAt         time.Time
}

func (s *session) lock(ctx context.Context) error {
	select {
	case s.busy <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) unlock() { <-s.busy }

// token returns a token other than rejected, logging in only if no other caller just has.
func (c *Client) token(ctx context.Context, rejected string) (string, error) {
	s := &c.session
	if err := s.lock(ctx); err != nil {
		return "", err
	}
	defer s.unlock()
	now := time.Now()
	if s.token == rejected {
		s.renewAt, s.expires = now, now
	}
	if now.Before(s.renewAt) {
		return s.token, nil
	}
	old := s.token
	if err := c.login(ctx); err != nil {
		if now.Before(s.expires) {
			return s.token, nil
		}
		return "", err
	}
	if old != "" {
		// The old token may still count against the user's limit. If this fails it expires by itself.
		_ = c.revoke(ctx, old)
	}
	return s.token, nil
}

func (c *Client) login(ctx context.Context) error {
	s := &c.session
	password, err := c.config.Password()
	if err != nil {
		return fmt.Errorf("read the password: %w", err)
	}
	if password == s.refusedPassword && time.Now().Before(s.retryAt) {
		return s.refusal
	}
	body, err := json.Marshal(map[string]string{"username": c.config.Username, "password": password, "loginProviderName": c.config.LoginProvider})
	if err != nil {
		return err
	}
	var reply struct {
		Token struct {
			Token                              string
			LastUpdateMicros, ExpirationMicros int64
		}
	}
	started := time.Now()
	err = c.send(ctx, request{method: http.MethodPost, path: "shared/authn/login", body: body}, into(&reply))
	if refusal := new(Error); Refused(err) || (errors.As(err, &refusal) && refusal.Status == http.StatusUnauthorized) {
		s.refusalWait = min(max(2*s.refusalWait, firstLoginWait), maxLoginWait)
		s.refusedPassword, s.retryAt = password, time.Now().Add(s.refusalWait)
		s.refusal = fmt.Errorf("%w for user %s: %w", ErrLoginRefused, c.config.Username, err)
		return s.refusal
	} else if err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	if reply.Token.Token == "" {
		return errors.New("log in: the reply has no token")
	}
	// The two clocks may disagree, so only the length of the token's life is taken from the device.
	lifetime := time.Duration(reply.Token.ExpirationMicros-reply.Token.LastUpdateMicros) * time.Microsecond
	if lifetime <= 0 {
		lifetime = defaultLifetime
	}
	s.token, s.refusalWait, s.retryAt = reply.Token.Token, 0, time.Time{}
	s.expires, s.renewAt = started.Add(lifetime), started.Add(lifetime*4/5)
	return nil
}

func (c *Client) revoke(ctx context.Context, token string) error {
	err := c.send(ctx, request{method: http.MethodDelete, path: "shared/authz/tokens/" + url.PathEscape(token), token: c.session.token}, nil)
	if reply := new(Error); errors.As(err, &reply) && (reply.Status == http.StatusUnauthorized || reply.Status == http.StatusNotFound) {
		return nil
	}
	return err
}

// Logout gives the token back.
func (c *Client) Logout(ctx context.Context) error {
	defer c.http.CloseIdleConnections()
	s := &c.session
	if err := s.lock(ctx); err != nil {
		return err
	}
	defer s.unlock()
	if s.token == "" {
		return nil
	}
	err := c.revoke(ctx, s.token)
	s.token, s.renewAt, s.expires = "", time.Time{}, time.Time{}
	if err != nil {
		return fmt.Errorf("release the token: %w", err)
	}
	return nil
}
