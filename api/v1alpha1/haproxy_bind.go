package v1alpha1

import (
	"errors"
	"fmt"
	"regexp"
)

// TLSVersion is a version of TLS, by HAProxy's name for it. Later versions sort later.
// +kubebuilder:validation:Enum=TLSv1.0;TLSv1.1;TLSv1.2;TLSv1.3
type TLSVersion string

// The versions of TLS.
const (
	TLS10 TLSVersion = "TLSv1.0"
	TLS11 TLSVersion = "TLSv1.1"
	TLS12 TLSVersion = "TLSv1.2"
	TLS13 TLSVersion = "TLSv1.3"
)

// ClientVerification says whether a client must show a certificate.
// +kubebuilder:validation:Enum=Optional;Required
type ClientVerification string

// The kinds of verification. A certificate that is shown must be valid under both.
const (
	VerifyOptional ClientVerification = "Optional"
	VerifyRequired ClientVerification = "Required"
)

// BindOptions are the options of a listener on HAProxy. All but acceptProxy are about TLS.
type BindOptions struct {
	// AcceptProxy expects the PROXY protocol on each connection, and takes the client's address from it.
	// +optional
	AcceptProxy bool `json:"acceptProxy,omitempty"`

	// MinVersion is the lowest version of TLS. Absent means the template's, by default TLSv1.2.
	// +optional
	MinVersion TLSVersion `json:"minVersion,omitempty"`

	// MaxVersion is the highest version of TLS.
	// +optional
	MaxVersion TLSVersion `json:"maxVersion,omitempty"`

	// Ciphers is an OpenSSL cipher list, for TLS up to 1.2.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Ciphers string `json:"ciphers,omitempty"`

	// CipherSuites lists the suites of TLS 1.3, with colons between them.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	CipherSuites string `json:"cipherSuites,omitempty"`

	// Curves lists the elliptic curves, with colons between them.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Curves string `json:"curves,omitempty"`

	// ALPN lists the protocols to offer, such as h2,http/1.1.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	ALPN string `json:"alpn,omitempty"`

	// VerifyClient is Optional or Required, and needs clientCAFile. Absent means that no certificate is asked for.
	// +optional
	VerifyClient ClientVerification `json:"verifyClient,omitempty"`

	// ClientCAFile is a PEM file on the HAProxy host, with the authorities that sign clients' certificates.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	ClientCAFile string `json:"clientCAFile,omitempty"`

	// CRLFile is a PEM file on the HAProxy host, which lists the revoked certificates.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	CRLFile string `json:"crlFile,omitempty"`

	// NoTickets turns session tickets off.
	// +optional
	NoTickets bool `json:"noTickets,omitempty"`

	// StrictSNI refuses a client that asks for no name of the certificate.
	// +optional
	StrictSNI bool `json:"strictSNI,omitempty"`
}

var (
	tlsVersion  = regexp.MustCompile(`^(TLSv1\.[0-3])?$`)
	tlsList     = regexp.MustCompile(`^[\w:,!+@=./-]*$`)
	tlsFile     = regexp.MustCompile(`^(/[\w.@+=,:~*/-]+)?$`)
	verifyWords = regexp.MustCompile(`^(Optional|Required)?$`)
)

// Validate checks that each value is one plain word, and that they fit together.
func (b BindOptions) Validate() error {
	for _, field := range []struct {
		value, what string
		pattern     *regexp.Regexp
		limit       int
	}{
		{string(b.MinVersion), "a version from TLSv1.0 to TLSv1.3", tlsVersion, 7},
		{string(b.MaxVersion), "a version from TLSv1.0 to TLSv1.3", tlsVersion, 7},
		{b.Ciphers, "a list of ciphers", tlsList, 2048},
		{b.CipherSuites, "a list of cipher suites", tlsList, 2048},
		{b.Curves, "a list of curves", tlsList, 2048},
		{b.ALPN, "a list of protocols", tlsList, 2048},
		{string(b.VerifyClient), "Optional or Required", verifyWords, 8},
		{b.ClientCAFile, "the absolute path of a file", tlsFile, 1024},
		{b.CRLFile, "the absolute path of a file", tlsFile, 1024},
	} {
		if len(field.value) > field.limit || !field.pattern.MatchString(field.value) {
			return fmt.Errorf("%.80q is not %s", field.value, field.what)
		}
	}
	switch {
	case b.MaxVersion != "" && b.MinVersion > b.MaxVersion:
		return errors.New("no version of TLS is left")
	case b.ClientCAFile == "" && (b.VerifyClient != "" || b.CRLFile != ""):
		return errors.New("client certificates cannot be verified without a CA file")
	}
	return nil
}

// TLS returns the options that are about TLS. A nil BindOptions has none.
func (b *BindOptions) TLS() BindOptions {
	if b == nil {
		return BindOptions{}
	}
	options := *b
	options.AcceptProxy = false
	return options
}

// Protects reports whether the settings have a guard that only HAProxy gives. Nil settings have none.
func (h *HAProxySettings) Protects() bool { return len(h.Guards()) > 0 }

// Guards returns the guards that only HAProxy gives.
func (h *HAProxySettings) Guards() (guards []Guard) {
	if h == nil {
		return nil
	}
	if h.Auth != nil {
		guards = append(guards, Guard{Kind: GuardAuth})
	}
	if h.HSTS {
		guards = append(guards, Guard{Kind: GuardHSTS})
	}
	if h.Bind.TLS() != (BindOptions{}) {
		guards = append(guards, Guard{Kind: GuardBindOptions})
	}
	if h.Bind.TLS().VerifyClient == VerifyRequired {
		guards = append(guards, Guard{Kind: GuardClientCertificate})
	}
	return append(guards, h.guards()...)
}
