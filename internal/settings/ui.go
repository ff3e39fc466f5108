package settings

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
)

const defaultRunbook = "https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md"

// UI says where the page is served.
type UI struct {
	Address           string
	CertFile, KeyFile string
	RunbookURL        string
}

func (u *UI) declare(s *Set) {
	s.section = "The page"
	s.text(&u.Address, "ui-address", Off,
		"`address` of the read-only page, such as 127.0.0.1:8700; away from loopback it needs --ui-tls-cert; 0 is off")
	s.text(&u.CertFile, "ui-tls-cert", "", "PEM `file` with the page's certificate; with it, the page asks for a viewer's token")
	s.text(&u.KeyFile, "ui-tls-key", "", "PEM `file` with that certificate's key; both are read again when they change")
	s.text(&u.RunbookURL, "ui-runbook-url", defaultRunbook, "`URL` of the runbook that the page's problems link to")
}

// Served reports whether there is a page.
func (u *UI) Served() bool { return u.Address != Off && u.Address != "" }

// TakesTokens reports whether the page has TLS, and so asks who is looking.
func (u *UI) TakesTokens() bool { return u.CertFile != "" }

// Validate implements Group.
func (u *UI) Validate() error {
	if err := validAddress("ui-address", u.Address); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(u.Address)
	runbook, err := url.Parse(u.RunbookURL)
	switch {
	case err != nil || (runbook.Scheme != "http" && runbook.Scheme != "https") || runbook.Host == "" || runbook.User != nil ||
		strings.Contains(u.RunbookURL, "#"):
		return errors.New("--ui-runbook-url must be an http or https URL, with no password and no #")
	case (u.CertFile == "") != (u.KeyFile == ""):
		return errors.New("--ui-tls-cert and --ui-tls-key need each other")
	case !u.Served() && u.TakesTokens():
		return errors.New("--ui-tls-cert needs --ui-address")
	case !u.Served():
		return nil
	case !u.TakesTokens() && !IsLoopback(host):
		return fmt.Errorf("--ui-address: other hosts can reach %s, so give --ui-tls-cert and --ui-tls-key, or use 127.0.0.1:%s",
			u.Address, port)
	case !u.TakesTokens():
		return nil
	}
	if _, err := tls.LoadX509KeyPair(u.CertFile, u.KeyFile); err != nil {
		return fmt.Errorf("--ui-tls-cert and --ui-tls-key: %w", err)
	}
	return nil
}

// IsLoopback reports whether a host, with no port, can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
