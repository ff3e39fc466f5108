package marathonsim

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	loginPath            = "/acs/api/v1/auth/login"
	defaultTokenLifetime = 5 * 24 * time.Hour
)

type authority struct {
	basic    string
	tokens   map[string]time.Time // the expiry of each; zero is never
	accounts map[string]*rsa.PublicKey
}

func newAuthority(basic string) authority {
	return authority{basic: basic, tokens: map[string]time.Time{}, accounts: map[string]*rsa.PublicKey{}}
}

// issue makes a JWT for clients to read. It is checked against the table, not by its signature.
func (a *authority) issue(uid string, expiry time.Time) string {
	claims := jwt.MapClaims{"uid": uid}
	if !expiry.IsZero() {
		claims["exp"] = expiry.Unix()
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(rand.Text()))
	if err != nil {
		panic(err) // HMAC takes any key.
	}
	a.tokens[token] = expiry
	return token
}

func hasBasicAuth(r *request, want string) bool {
	user, password, _ := r.BasicAuth()
	return want == "" || user+":"+password == want
}

func (c *Cluster) authenticate(r *request) *reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.opts.DCOS {
		if hasBasicAuth(r, c.auth.basic) {
			return nil
		}
		return c.filterError(http.StatusUnauthorized, "Unauthorized").with("WWW-Authenticate", `Basic realm="Mesosphere"`)
	}
	token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "token=")
	if expiry, issued := c.auth.tokens[token]; ok && issued && (expiry.IsZero() || time.Now().Before(expiry)) {
		return nil
	}
	return c.filterError(http.StatusUnauthorized, "Unauthorized").with("WWW-Authenticate", "acsjwt")
}

func (c *Cluster) login(r *request) *reply {
	if r.Method != http.MethodPost {
		return wrongMethod()
	}
	var body struct {
		UID, Token, Password string
		Exp                  *int64
	}
	if checkMediaTypes(r) != nil || json.Unmarshal(r.body, &body) != nil || body.UID == "" || (body.Token == "") == (body.Password == "") {
		return jsonReply(http.StatusBadRequest, object{"title": "Bad Request", "code": "ERR_INVALID_DATA", "description": "Give a uid and either a token or a password, as JSON."})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	claims := jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(body.Token, claims, func(*jwt.Token) (any, error) {
		if key := c.auth.accounts[body.UID]; key != nil {
			return key, nil
		}
		return nil, errors.New("unknown account")
	}, jwt.WithValidMethods([]string{"RS256"}))
	if err != nil || claims["uid"] != body.UID {
		return jsonReply(http.StatusUnauthorized, object{"title": "Unauthorized", "code": "ERR_INVALID_CREDENTIALS", "description": "Invalid credentials provided"}).
			with("WWW-Authenticate", "acsjwt")
	}
	var expiry time.Time
	if body.Exp == nil {
		expiry = time.Now().Add(defaultTokenLifetime)
	} else if *body.Exp != 0 {
		expiry = time.Unix(*body.Exp, 0)
	}
	if limit := time.Now().Add(c.opts.TokenLifetime); c.opts.TokenLifetime > 0 && (expiry.IsZero() || expiry.After(limit)) {
		expiry = limit
	}
	token := c.auth.issue(body.UID, expiry)
	return jsonReply(http.StatusOK, object{"token": token}).with("Set-Cookie", "dcos-acs-auth-cookie="+token+"; Path=/; HttpOnly")
}

// SetBasicAuth changes the "user:password" demanded. Open streams stay open.
func (c *Cluster) SetBasicAuth(credential string) { c.do(func() { c.auth.basic = credential }) }

// IssueToken returns a DC/OS token that is good until ExpireTokens.
func (c *Cluster) IssueToken() (token string) {
	c.do(func() { token = c.auth.issue("operator", time.Time{}) })
	return token
}

// ExpireTokens makes every DC/OS token issued so far a 401. Open streams stay open.
func (c *Cluster) ExpireTokens() { c.do(func() { clear(c.auth.tokens) }) }

// ServiceAccount is a DC/OS service account. As JSON it is the secret that DC/OS hands out.
type ServiceAccount struct {
	Scheme        string `json:"scheme"`
	UID           string `json:"uid"`
	PrivateKey    string `json:"private_key"`
	LoginEndpoint string `json:"login_endpoint"`
}

// AddServiceAccount creates an account, or replaces its key.
func (c *Cluster) AddServiceAccount(uid string) (ServiceAccount, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return ServiceAccount{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return ServiceAccount{}, err
	}
	c.do(func() { c.auth.accounts[uid] = &key.PublicKey })
	return ServiceAccount{
		Scheme: "RS256", UID: uid, LoginEndpoint: c.leaderEndpoint().origin() + loginPath,
		PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	}, nil
}
