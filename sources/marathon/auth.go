package marathon

import (
	"errors"
	"strings"

	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

// newCredentials returns nil when no setting gives any.
func newCredentials(config Config, via *httpapi.Client) (httpapi.Credentials, error) {
	var header httpapi.Secret
	switch {
	case config.CredentialFile != "":
		header = httpapi.BasicFile("--marathon-auth-credential-file", config.CredentialFile, "user:password")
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
