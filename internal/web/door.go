package web

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/core/rights"
)

const (
	cookieName = "__Host-pacer"
	sessionAge = 7 * 24 * time.Hour
	// maxToken is what fits in a cookie once it is sealed, and maxForm leaves room for a whole kubeconfig.
	maxToken, maxForm = 2900, 64 << 10
)

// refusal is a token's own fault. Any other error from a check means that it could not be made.
type refusal string

func (r refusal) Error() string { return string(r) }

const errUnknownToken = refusal("That token is unknown, expired or revoked.")

// door lets in the holders of tokens. It keeps no sessions, so a restart or another replica signs nobody out.
type door struct {
	check       func(ctx context.Context, token string) (rights.Grant, error)
	certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// hint is the command that makes a token.
	hint string
}

type signInView struct{ Problem, Hint, Next string }

// namedTokens checks against the embedded store.
func namedTokens(lookUp func(secret string) (rights.Grant, bool)) func(context.Context, string) (rights.Grant, error) {
	return func(_ context.Context, token string) (rights.Grant, error) {
		grant, known := lookUp(token)
		switch {
		case !known:
			return grant, errUnknownToken
		case grant.Role == rights.Member:
			return grant, refusal("That token is for a member of the fleet. Use a viewer's.")
		}
		return grant, nil
	}
}

// admit answers the request itself if it does not let it in.
func (d *door) admit(w http.ResponseWriter, r *http.Request) (rights.Grant, bool) {
	token, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !given {
		token = d.tokenIn(r)
	}
	if token == "" {
		d.turnAway(w, r, refusal(""), r.URL.RequestURI())
		return rights.Grant{}, false
	}
	grant, err := d.check(r.Context(), token)
	if err != nil {
		d.turnAway(w, r, err, r.URL.RequestURI())
	}
	return grant, err == nil
}

func (d *door) turnAway(w http.ResponseWriter, r *http.Request, why error, next string) {
	doc := document{status: http.StatusUnauthorized, Title: "Sign in", SignIn: &signInView{why.Error(), d.hint, next}}
	if _, refused := errors.AsType[refusal](why); refused {
		w.Header().Set("WWW-Authenticate", "Bearer")
	} else {
		doc.status, doc.SignIn.Problem = http.StatusServiceUnavailable, "The store does not answer, so no token can be checked."
	}
	render(doc).send(w, r)
}

var (
	tokenInKubeconfig = regexp.MustCompile(`\btoken"?:\s*"?([^\s"]+)`)
	validToken        = regexp.MustCompile(`^[!-~]+$`)
	ownPage           = regexp.MustCompile(`^/((services|rollouts)/[\w.%-]+)?(\?[!-~]*)?$`)
)

func (d *door) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	token := strings.TrimSpace(r.PostFormValue("token"))
	if found := tokenInKubeconfig.FindStringSubmatch(token); found != nil {
		token = found[1]
	}
	next := cmp.Or(ownPage.FindString(r.PostFormValue("next")), "/")
	var err error
	switch {
	case !validToken.MatchString(token):
		err = refusal("Paste a token, or a kubeconfig that has one.")
	case len(token) > maxToken:
		err = refusal("That token is too long for a browser's cookie. Use a service account's.")
	default:
		_, err = d.check(r.Context(), token)
	}
	if err != nil {
		d.turnAway(w, r, err, next)
		return
	}
	seal, err := d.seal()
	if err != nil {
		http.Error(w, "The certificate's key cannot seal a cookie.", http.StatusInternalServerError)
		return
	}
	content := strconv.FormatInt(time.Now().Add(sessionAge).Unix(), 10) + " " + token
	setCookie(w, base64.RawURLEncoding.EncodeToString(seal.Seal(nil, nil, []byte(content), nil)), int(sessionAge.Seconds()))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (d *door) signOut(w http.ResponseWriter, r *http.Request) {
	setCookie(w, "", -1)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func setCookie(w http.ResponseWriter, value string, seconds int) {
	// Lax lets a link in an alert open the page.
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: seconds, Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// seal hides the token, as a browser sends a cookie to every port of a host. All replicas have the certificate's key.
func (d *door) seal() (cipher.AEAD, error) {
	certificate, err := d.certificate(nil)
	if err != nil {
		return nil, err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, secret, nil, cookieName, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// tokenIn returns the token in a request's cookie, or nothing.
func (d *door) tokenIn(r *http.Request) string {
	cookie, cookieErr := r.Cookie(cookieName)
	seal, err := d.seal()
	if cookieErr != nil || err != nil {
		return ""
	}
	sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // What is damaged does not open.
	content, err := seal.Open(nil, nil, sealed, nil)
	end, token, _ := strings.Cut(string(content), " ")
	if seconds, _ := strconv.ParseInt(end, 10, 64); err != nil || time.Now().Unix() >= seconds {
		return ""
	}
	return token
}
