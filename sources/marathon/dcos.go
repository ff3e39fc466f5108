package marathon

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

const (
	tokenLife = time.Hour
	// proofLife allows for some clock skew; DC/OS warns about more than ten minutes.
	proofLife = 5 * time.Minute
	// loginPause is how long a failed login answers for those that would follow it.
	loginPause = time.Second
)

// serviceAccount logs in to DC/OS, and renews its token before it expires.
type serviceAccount struct {
	flag string
	load httpapi.Secret
	via  *httpapi.Client

	mu      sync.Mutex
	text    string // What account was parsed from.
	account *account
	token   token
	login   *login // The latest, which may be under way.
}

type account struct {
	uid      string
	method   jwt.SigningMethod
	key      *rsa.PrivateKey
	endpoint *url.URL
}

type token struct {
	header           string
	renewAt, expires time.Time
}

// login is one attempt, shared by all who wait for it. Its results are set before done is closed.
type login struct {
	done  chan struct{}
	ended time.Time
	token token
	err   error
}

func newServiceAccount(flag string, load httpapi.Secret, via *httpapi.Client) (httpapi.Credentials, error) {
	s := &serviceAccount{flag: flag, load: load, via: via}
	return s, s.reload()
}

func (s *serviceAccount) reload() error {
	text, err := s.load()
	if err != nil {
		return httpapi.BadCredentials(s.flag, err)
	}
	if s.account != nil && text == s.text {
		return nil
	}
	account, err := parseAccount(text)
	if err != nil {
		return httpapi.BadCredentials(s.flag, err)
	}
	s.text, s.account = text, account
	s.token, s.login = token{}, nil
	return nil
}

// parseAccount passes on no parser's error, as those quote their input.
func parseAccount(text string) (*account, error) {
	var fields struct {
		Scheme        string `json:"scheme"`
		UID           string `json:"uid"`
		PrivateKey    string `json:"private_key"`
		LoginEndpoint string `json:"login_endpoint"`
	}
	if json.Unmarshal([]byte(text), &fields) != nil {
		return nil, errors.New("want a JSON object with the strings scheme, uid, private_key and login_endpoint")
	}
	a := &account{uid: fields.UID, method: jwt.GetSigningMethod(fields.Scheme)}
	if a.uid == "" {
		return nil, errors.New("uid is missing")
	}
	if _, ok := a.method.(*jwt.SigningMethodRSA); !ok {
		return nil, errors.New("scheme must be RS256, RS384 or RS512")
	}
	var err error
	if a.key, err = jwt.ParseRSAPrivateKeyFromPEM([]byte(fields.PrivateKey)); err != nil {
		return nil, errors.New("private_key is not an RSA private key in PEM form")
	}
	if a.endpoint, err = url.Parse(fields.LoginEndpoint); err != nil || !httpapi.IsHTTP(a.endpoint) {
		return nil, errors.New("login_endpoint is not an http or https URL")
	}
	a.endpoint.User = nil
	return a, nil
}

func (s *serviceAccount) Header(ctx context.Context) (string, error) {
	header, pending, err := s.current(ctx)
	if pending == nil {
		return header, err
	}
	select {
	case <-pending.done:
		return pending.token.header, pending.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// current returns a valid header or the login to wait for. Renewal runs in the
// background, so a login service that is down costs nothing while the token lasts.
func (s *serviceAccount) current(ctx context.Context) (string, *login, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.reload(); err != nil {
		return "", nil, err
	}
	now := time.Now()
	last := s.login
	busy := last != nil && (last.ended.IsZero() || last.err != nil && now.Sub(last.ended) < loginPause)
	if !busy && !now.Before(s.token.renewAt) {
		s.login = &login{done: make(chan struct{})}
		go s.run(context.WithoutCancel(ctx), s.login, s.account)
	}
	if now.Before(s.token.expires) {
		return s.token.header, nil, nil
	}
	return "", s.login, nil
}

func (s *serviceAccount) Refused(header string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.token.header == header {
		s.token = token{}
	}
	return true
}

func (s *serviceAccount) run(ctx context.Context, l *login, a *account) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*s.via.Timeout, httpapi.ErrSilent)
	defer cancel()
	t, err := s.logIn(ctx, a)
	countRequest(kindLogin, err)
	if err != nil {
		text := fmt.Sprintf("log in to DC/OS at %s as %q (%s): %v", a.endpoint.Host, a.uid, s.flag, err)
		err = &httpapi.Failure{Reason: ReasonOf(err), Text: text, Everywhere: true, Cause: err}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l.token, l.err, l.ended = t, err, time.Now()
	if err == nil && s.login == l {
		s.token = t
	}
	close(l.done)
}

func (s *serviceAccount) logIn(ctx context.Context, a *account) (token, error) {
	now := time.Now()
	proof, err := jwt.NewWithClaims(a.method, jwt.MapClaims{"uid": a.uid, "exp": now.Add(proofLife).Unix()}).SignedString(a.key)
	if err != nil {
		return token{}, httpapi.Classify(err, httpapi.Unauthorized)
	}
	body, _ := json.Marshal(struct { // Text and numbers always encode.
		UID   string `json:"uid"`
		Token string `json:"token"`
		Exp   int64  `json:"exp"`
	}{a.uid, proof, now.Add(tokenLife).Unix()})
	r, err := s.via.Send(ctx, http.MethodPost, httpapi.Request{URL: a.endpoint, Body: body})
	if err != nil {
		return token{}, err
	}
	defer r.Close()
	if r.StatusCode >= http.StatusInternalServerError {
		return token{}, httpapi.Fail(httpapi.Unavailable, "%v", httpapi.Status(r.StatusCode))
	}
	if r.StatusCode != http.StatusOK {
		return token{}, httpapi.Fail(httpapi.Unauthorized, "%v", httpapi.Status(r.StatusCode))
	}
	var answer struct{ Token string }
	if json.NewDecoder(io.LimitReader(r.TimedBody(), 1<<20)).Decode(&answer) != nil || answer.Token == "" {
		for _, cookie := range r.Cookies() {
			if cookie.Name == "dcos-acs-auth-cookie" {
				answer.Token = cookie.Value
			}
		}
	}
	return newToken(answer.Token, now)
}

func newToken(text string, now time.Time) (token, error) {
	header, err := tokenHeader(text)
	if err != nil {
		return token{}, httpapi.Classify(err, httpapi.BadReply)
	}
	// The server may grant less than was asked. An expiry in the past is clock skew.
	life := tokenLife
	var claims jwt.RegisteredClaims
	_, _, err = jwt.NewParser().ParseUnverified(strings.TrimSpace(text), &claims)
	if err == nil && claims.ExpiresAt != nil && claims.ExpiresAt.After(now) {
		life = min(life, claims.ExpiresAt.Sub(now))
	}
	return token{header: header, renewAt: now.Add(life * 3 / 4), expires: now.Add(life)}, nil
}
