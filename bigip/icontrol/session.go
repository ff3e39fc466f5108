package icontrol

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	defaultLifetime = 1200 * time.Second
	// A wrong password is retried slowly, since repeats can lock the account.
	firstLoginWait = time.Second
	maxLoginWait   = time.Minute
	// tokenActivation is how long after a login some versions may refuse its token.
	tokenActivation = 2 * time.Second
)

type token struct {
	text                   string
	made, renewAt, expires time.Time
}

// session is the client's one token, and for a moment its successor. A context can abandon the wait for its lock.
type session struct {
	lock          *semaphore.Weighted
	current, next token

	refusal         error
	refusedPassword string
	refusalWait     time.Duration
	retryAt         time.Time
}

// token returns a token other than rejected, and when it was made. It logs in only if no other caller just has.
func (c *Client) token(ctx context.Context, rejected string) (string, time.Time, error) {
	s := &c.session
	if err := s.lock.Acquire(ctx, 1); err != nil {
		return "", time.Time{}, err
	}
	defer s.lock.Release(1)
	now := time.Now()
	if s.current.text == rejected {
		s.current.renewAt, s.current.expires = now, now
	}
	if s.next.text == "" && !now.Before(s.current.renewAt) {
		if err := c.login(ctx); err != nil && !now.Before(s.current.expires) {
			return "", time.Time{}, err
		}
	}
	// The old token serves until the new one is sure to work.
	if s.next.text != "" && (now.Sub(s.next.made) >= tokenActivation || !now.Before(s.current.expires)) {
		// The old token may still count against the user's limit. If this fails it expires by itself.
		_ = c.revoke(ctx, s.current)
		s.current, s.next = s.next, token{}
	}
	return s.current.text, s.current.made, nil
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
	credentials := map[string]string{"username": c.config.Username, "password": password, "loginProviderName": c.config.LoginProvider}
	body, _ := json.Marshal(credentials) // Text always encodes.
	var reply struct {
		Token struct {
			Token                              string
			LastUpdateMicros, ExpirationMicros int64
		}
	}
	started := time.Now()
	err = c.send(ctx, request{method: http.MethodPost, path: "shared/authn/login", body: body}, into(&reply))
	if refusal := new(Error); Refused(err) || (errors.As(err, &refusal) && refusal.Status == http.StatusUnauthorized) {
		s.refusalWait = backoff.Doubling{First: firstLoginWait, Max: maxLoginWait}.Next(s.refusalWait)
		s.refusedPassword = password
		s.retryAt = time.Now().Add(s.refusalWait)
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
	s.refusalWait, s.retryAt = 0, time.Time{}
	s.next = token{text: reply.Token.Token, made: time.Now(), renewAt: started.Add(lifetime * 4 / 5), expires: started.Add(lifetime)}
	return nil
}

// revoke has a token end itself. One that the device refuses has ended already, unless it is too young.
func (c *Client) revoke(ctx context.Context, t token) error {
	if t.text == "" {
		return nil
	}
	req := request{method: http.MethodDelete, path: "shared/authz/tokens/" + url.PathEscape(t.text), token: t.text}
	err := c.sendUntilTokenWorks(ctx, req, t.made, nil)
	if reply := new(Error); errors.As(err, &reply) && (reply.Status == http.StatusUnauthorized || reply.Status == http.StatusNotFound) {
		return nil
	}
	return err
}

// Logout gives the tokens back.
func (c *Client) Logout(ctx context.Context) error {
	defer c.http.CloseIdleConnections()
	s := &c.session
	if err := s.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.lock.Release(1)
	err := errors.Join(c.revoke(ctx, s.current), c.revoke(ctx, s.next))
	s.current, s.next = token{}, token{}
	if err != nil {
		return fmt.Errorf("release the token: %w", err)
	}
	return nil
}
