package bigipsim

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"slices"
	"strings"
)

const stockCertificate = "/Common/default.crt"

type certKeyChain struct {
	Name  string `json:"name"`
	Cert  string `json:"cert"`
	Key   string `json:"key"`
	Chain string `json:"chain,omitempty"`
}

// prepareSSL finds the files that a client or server SSL profile names.
func (t *tx) prepareSSL(o *object) error {
	chains, err := decode[[]certKeyChain](o.props, "certKeyChain")
	if err != nil {
		return err
	}
	for _, files := range append(chains, certKeyChain{Cert: o.text("cert"), Key: o.text("key"), Chain: o.text("chain")}) {
		for i, name := range []string{files.Cert, files.Key, files.Chain} {
			if name == "" || name == none {
				continue
			}
			file, err := t.resolve(o, name, []*kind{certKind, keyKind, certKind}[i])
			if err != nil {
				return err
			}
			o.uses = append(o.uses, file.key)
		}
	}
	return nil
}

func (d *Device) certificateOf(profile *object) *object {
	if i := slices.IndexFunc(profile.uses, func(k key) bool { return k.kind == certKind }); i >= 0 {
		return d.get(profile.uses[i])
	}
	return d.get(certKind.key(stockCertificate))
}

func alternativeNames(certificate *object) []string {
	return strings.Fields(strings.NewReplacer("DNS:", "", ",", " ").Replace(certificate.text("subjectAlternativeName")))
}

// serverNames gives the names that choose a profile. With none, only being the default does.
func (d *Device) serverNames(profile *object) []string {
	if name := profile.text("serverName"); name != none {
		return []string{strings.ToLower(name)}
	}
	if certificate := d.certificateOf(profile); d.quirks.SNIFromCertificate && certificate != nil {
		return alternativeNames(certificate)
	}
	return nil
}

func (d *Device) profilesOf(virtual *object, typ string) []*object {
	var found []*object
	for _, a := range virtual.profiles {
		if profile := d.get(a.key); a.kind.typ == typ && profile != nil {
			found = append(found, profile)
		}
	}
	return found
}

func (d *Device) checkSNI(virtual *object) error {
	all := d.profilesOf(virtual, "client-ssl")
	if len(all) < 2 {
		return nil
	}
	defaults, taken := 0, map[string]bool{}
	for _, profile := range all {
		if profile.text("sniDefault") == "true" {
			defaults++
		}
	}
	switch {
	case defaults == 0:
		return refuse("0107149c", "Virtual server %s has more than one clientssl/serverssl profile but none of them is default for SNI.", virtual.path)
	case defaults > 1:
		return refuse("01071809", "Virtual server %s has more than one clientssl/serverssl profile that is default for SNI.", virtual.path)
	}
	for _, profile := range all {
		name := strings.Join(d.serverNames(profile), " ")
		if taken[name] {
			return refuse("0107149e", "Virtual server %s has more than one clientssl/serverssl profile with same server name.", virtual.path)
		}
		taken[name] = true
		alike := profile.text("ciphers") == all[0].text("ciphers") && profile.text("peerCertMode") == all[0].text("peerCertMode")
		if !alike && !d.quirks.SNIProfilesMayDiffer {
			return refuse("0107157c", "Selected client SSL profiles do not match security policies for Virtual Server %s.", virtual.path)
		}
	}
	return nil
}

// profileFor picks by the name that a client sent: exactly, then by wildcard, then the default. It gives nil for a refusal.
func (d *Device) profileFor(virtual *object, name string) *object {
	name = strings.ToLower(name)
	all := d.profilesOf(virtual, "client-ssl")
	var wild, fallback *object
	for _, profile := range all {
		for _, pattern := range d.serverNames(profile) {
			if pattern == name {
				return profile
			}
			suffix, wildcard := strings.CutPrefix(pattern, "*")
			first, matches := strings.CutSuffix(name, suffix)
			if wildcard && matches && (d.quirks.SNIWildcardAnyDepth || !strings.Contains(first, ".")) {
				wild = profile
			}
		}
		if len(all) == 1 || profile.text("sniDefault") == "true" {
			fallback = profile
		}
	}
	if fallback != nil && fallback.text("sniDefault") == "true" && fallback.text("sniRequire") == "true" {
		fallback = nil
	}
	return cmp.Or(wild, fallback)
}

func (d *Device) clientTLS(virtual *object) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		profile := d.profileFor(virtual, hello.ServerName)
		if profile == nil {
			return nil, errors.New("no profile has that server name")
		}
		return d.issue(d.certificateOf(profile))
	}}
}

// issue signs a stored certificate with the device's own, so that a client which trusts the device trusts it too.
func (d *Device) issue(certificate *object) (*tls.Certificate, error) {
	if certificate.builtin {
		return &d.cert, nil
	}
	if issued := d.issued[certificate]; issued != nil {
		return issued, nil
	}
	root, err := x509.ParseCertificate(d.cert.Certificate[0])
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: certificate.path}, NotBefore: root.NotBefore, NotAfter: root.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: root.ExtKeyUsage,
		DNSNames: append(alternativeNames(certificate), root.DNSNames...), IPAddresses: root.IPAddresses,
	}, root, d.cert.PrivateKey.(*ecdsa.PrivateKey).Public(), d.cert.PrivateKey)
	if err != nil {
		return nil, err
	}
	d.issued[certificate] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: d.cert.PrivateKey}
	return d.issued[certificate], nil
}

// TLSProfile describes a client SSL profile with a certificate of its own.
type TLSProfile struct {
	Path       string
	ServerName string
	Default    bool     // for clients that send no name, or an unknown one
	Names      []string // in the certificate, beside localhost; ServerName if empty
}

// AddTLSProfile makes a client SSL profile. Its certificate's path, and common name, is the profile's path with ".crt".
func (d *Device) AddTLSProfile(p TLSProfile) error {
	path := fullPath(common, "", p.Path)
	if len(p.Names) == 0 && p.ServerName != "" {
		p.Names = []string{p.ServerName}
	}
	certificate := props{}
	if len(p.Names) > 0 {
		certificate["subjectAlternativeName"] = quote("DNS:" + strings.Join(p.Names, ", DNS:"))
	}
	profile := props{
		"serverName": quote(p.ServerName), "cert": quote(path + ".crt"), "key": quote(path + ".key"),
		"certKeyChain": encode([]certKeyChain{{Name: "default", Cert: path + ".crt", Key: path + ".key"}}),
	}
	if p.Default {
		profile["sniDefault"] = quote("true")
	}
	return cmp.Or(d.add(certKind.key(path+".crt"), certificate), d.add(keyKind.key(path+".key"), props{}),
		d.add(kindsByPath["ltm/profile/client-ssl"].key(path), profile))
}
