package marathon

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// authenticator supplies the Authorization header.
type authenticator interface {
	// header returns "" when there is none to send.
	header(ctx context.Context) (string, error)
	// refused reports a 401 for that header, and says whether another may now be had.
	refused(header string) bool
}

// newAuthenticator returns nil when no setting gives credentials.
func newAuthenticator(config Config, w *wire, timeout time.Duration) (authenticator, error) {
	var current headerFunc
	switch {
	case config.CredentialFile != "":
		current = setting("--marathon-auth-credential-file", fileText(config.CredentialFile), basicFromFile)
	case config.DCOSToken != "":
		current = setting("--dcos-auth-token", inlineText(config.DCOSToken), tokenHeader)
	case config.DCOSTokenFile != "":
		current = setting("--dcos-auth-token-file", fileText(config.DCOSTokenFile), tokenHeader)
	case config.DCOSCredentials != "":
		return newServiceAccount("--dcos-auth-credentials", inlineText(config.DCOSCredentials), w, timeout)
	case config.DCOSCredentialsFile != "":
		return newServiceAccount("--dcos-auth-credentials-file", fileText(config.DCOSCredentialsFile), w, timeout)
	default:
		return nil, nil
	}
	_, err := current()
	return current, err
}

// headerFunc is a credential that needs no login.
type headerFunc func() (string, error)

func (f headerFunc) header(context.Context) (string, error) { return f() }

func (f headerFunc) refused(header string) bool {
	now, err := f()
	return err == nil && now != header
}

func fixedHeader(header string) headerFunc { return inlineText(header) }

func inlineText(text string) func() (string, error) {
	return func() (string, error) { return text, nil }
}

// fileText reads the file on every use. That costs far less than the request it
// serves, and follows every way of replacing a file.
func fileText(path string) func() (string, error) {
	return func() (string, error) {
		text, err := textfile.Read(path, textfile.SmallLimit)
		return string(text), err
	}
}

func setting(flag string, load func() (string, error), parse func(string) (string, error)) headerFunc {
	return func() (string, error) {
		text, err := load()
		if err == nil {
			text, err = parse(text)
		}
		if err != nil {
			return "", badCredentials(flag, err)
		}
		return text, nil
	}
}

func badCredentials(flag string, err error) error {
	return &failure{reason: ReasonUnauthorized, text: fmt.Sprintf("%s: %v", flag, err), everywhere: true, cause: err}
}

func basicFromFile(text string) (string, error) {
	line, _, _ := strings.Cut(strings.ReplaceAll(text, "\r", "\n"), "\n")
	if line == "" {
		return "", nil
	}
	if !strings.Contains(line, ":") {
		return "", errors.New("the first line is not of the form user:password")
	}
	return basicHeader(line), nil
}

func basicHeader(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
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
