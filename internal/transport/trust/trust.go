// Package trust decides which TLS servers pacer believes, and explains a refusal.
package trust

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// Options says whom to trust. The zero value trusts the system's authorities.
// CAFile and Fingerprint replace those; with both set, meeting either is enough.
type Options struct {
	// CAFile is a PEM bundle. It is read again for each new connection.
	CAFile string
	// Fingerprint is a comma-separated list of SHA-256 certificate fingerprints, with or
	// without colons or a "sha256:" prefix. A match is accepted whatever its name and dates.
	Fingerprint string
	// Insecure accepts any certificate. It cannot be combined with the fields above.
	Insecure bool
	// Hint ends the message of a refusal. It should name the flags that set these options.
	Hint string
}

// Error is the refusal of a server's certificate.
type Error struct {
	Host string
	// Fingerprint is that of the refused certificate, in a form that Options accepts.
	Fingerprint string
	Hint        string
	Err         error
}

func (e *Error) Error() string {
	msg := fmt.Sprintf("the certificate of %s is not trusted: %v; its SHA-256 fingerprint is %s", e.Host, e.Err, e.Fingerprint)
	if e.Hint != "" {
		msg += "; " + e.Hint
	}
	return msg
}

func (e *Error) Unwrap() error { return e.Err }

type digest = [sha256.Size]byte

// Check reports options that could never work.
func (o Options) Check() error {
	if o.Insecure && (o.CAFile != "" || o.Fingerprint != "") {
		return errors.New("verification cannot be turned off while a CA file or fingerprint is given")
	}
	if _, err := o.pins(); err != nil {
		return err
	}
	_, err := o.roots()
	return err
}

// Config checks the options and returns the TLS settings for one server, given as a
// name or an IP address with no port. A handshake that it refuses fails with an *Error.
func (o Options) Config(host string) (*tls.Config, error) {
	if host == "" {
		return nil, errors.New("no host name to verify")
	}
	if err := o.Check(); err != nil {
		return nil, err
	}
	// The built-in check fixes its authorities once and knows no pins, so verify replaces it.
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12, InsecureSkipVerify: true} //nolint:gosec // See above.
	if !o.Insecure {
		// The state's own ServerName is empty for an IP address, which would skip the name check.
		config.VerifyConnection = func(state tls.ConnectionState) error { return o.verify(host, state.PeerCertificates) }
	}
	return config, nil
}

// verify relies on crypto/tls having refused an empty chain.
func (o Options) verify(host string, chain []*x509.Certificate) error {
	sum := sha256.Sum256(chain[0].Raw)
	pins, err := o.pins()
	if err != nil || slices.Contains(pins, sum) {
		return err
	}
	if len(pins) > 0 && o.CAFile == "" {
		err = errors.New("it matches no given fingerprint")
	} else {
		err = o.verifyChain(host, chain)
	}
	if err == nil {
		return nil
	}
	return &Error{Host: host, Fingerprint: strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":"), Hint: o.Hint, Err: err}
}

func (o Options) verifyChain(host string, chain []*x509.Certificate) error {
	roots, err := o.roots()
	if err != nil {
		return err
	}
	intermediates := x509.NewCertPool()
	for _, cert := range chain[1:] {
		intermediates.AddCert(cert)
	}
	name, _, _ := strings.Cut(host, "%") // An IPv6 zone is no part of a certificate.
	_, err = chain[0].Verify(x509.VerifyOptions{DNSName: name, Roots: roots, Intermediates: intermediates})
	// The library's text holds the current time, which would rewrite a status on every try.
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		const day = "2006-01-02"
		invalid.Detail = fmt.Sprintf("it is valid from %s to %s", invalid.Cert.NotBefore.Format(day), invalid.Cert.NotAfter.Format(day))
		return invalid
	}
	return err
}

// roots returns nil for the system's authorities.
func (o Options) roots() (*x509.CertPool, error) {
	if o.CAFile == "" {
		return nil, nil
	}
	text, err := textfile.Read(o.CAFile, textfile.SmallLimit)
	if err != nil {
		return nil, fmt.Errorf("read CA file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("CA file %s holds no PEM certificate", o.CAFile)
	}
	return pool, nil
}

func (o Options) pins() ([]digest, error) {
	if o.Fingerprint == "" {
		return nil, nil
	}
	var pins []digest
	for item := range strings.SplitSeq(o.Fingerprint, ",") {
		digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(item)), "sha256:")
		sum, err := hex.DecodeString(strings.ReplaceAll(digits, ":", ""))
		if err != nil || len(sum) != sha256.Size {
			return nil, fmt.Errorf("fingerprint %q is not a SHA-256 sum of 64 hexadecimal digits", item)
		}
		pins = append(pins, digest(sum))
	}
	return pins, nil
}
