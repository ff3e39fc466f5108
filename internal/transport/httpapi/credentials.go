package httpapi

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// Credentials supply the Authorization header.
type Credentials interface {
	// Header returns "" when there is none to send.
	Header(ctx context.Context) (string, error)
	// Refused reports a 401 for that header, and says whether another may now be had.
	Refused(header string) bool
}

// Authorized calls send with the header. A 401 shows that nothing was done, so it earns one more call with a new one.
func Authorized(ctx context.Context, credentials Credentials, send func(header string) error) error {
	for retried := false; ; retried = true {
		header, err := credentials.Header(ctx)
		if err != nil {
			return err
		}
		err = send(header)
		if retried || !Answered(err, http.StatusUnauthorized) || !credentials.Refused(header) {
			return err
		}
	}
}

// Secret loads a credential's text. Where that is a header, it serves as Credentials that need no login.
type Secret func() (string, error)

// Header implements Credentials.
func (s Secret) Header(context.Context) (string, error) { return s() }

// Refused implements Credentials.
func (s Secret) Refused(header string) bool {
	now, err := s()
	return err == nil && now != header
}

// Inline is a Secret that never changes.
func Inline(text string) Secret { return func() (string, error) { return text, nil } }

// File reads the file on every use. That costs far less than the request it serves, and follows every way of replacing a file.
func File(path string) Secret {
	return func() (string, error) {
		text, err := textfile.Read(path, textfile.SmallLimit)
		return string(text), err
	}
}

// Parsed passes the text through parse, and blames flag for any failure.
func (s Secret) Parsed(flag string, parse func(string) (string, error)) Secret {
	return func() (string, error) {
		text, err := s()
		if err == nil {
			text, err = parse(text)
		}
		if err != nil {
			return "", BadCredentials(flag, err)
		}
		return text, nil
	}
}

// BadCredentials is the failure to read the credentials that flag gives.
func BadCredentials(flag string, err error) error {
	return &Failure{Reason: Unauthorized, Text: fmt.Sprintf("%s: %v", flag, err), Everywhere: true, Cause: err}
}

// BasicFile takes basic auth from a file's first line, whose form is such as "user:password". An empty line means none.
func BasicFile(flag, path, form string) Secret {
	return File(path).Parsed(flag, func(text string) (string, error) {
		line, _, _ := strings.Cut(strings.ReplaceAll(text, "\r", "\n"), "\n")
		line = strings.TrimSpace(line)
		if line == "" {
			return "", nil
		}
		// Mesos's own credential files and DC/OS service accounts are JSON, which has colons too.
		if !strings.Contains(line, ":") || strings.HasPrefix(line, "{") {
			return "", fmt.Errorf("the first line is not of the form %s", form)
		}
		return Basic(line), nil
	})
}

// Basic returns the header for user:password.
func Basic(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}
