package elb

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// NoCA accepts any certificate of an instance, as an ELB with no policy for them does.
const NoCA = "none"

// serverProfile encrypts without checking the member's certificate.
const serverProfile = "/Common/serverssl"

var (
	certificateFile = regexp.MustCompile(`^/[\w.@+=,:~*/-]+$`)
	profilePath     = regexp.MustCompile(`^(/[\w.*-]+){2,3}$`)
	keyFile         = regexp.MustCompile(`\.(pem|crt|cer|key)$`)
)

// Certificates has a file or a profile by listener: under its port, its SSLCertificateId, or "" for all the others.
type Certificates map[string]string

// CompleteTLS takes in --certificate and --ssl-profile. It follows Complete, which settles the balancers.
func (opts *Options) CompleteTLS(files, profiles []string) (err error) {
	profileFlag := "--ssl-profile"
	switch ca := opts.InstanceCA; {
	case ca != "" && ca != NoCA && (len(ca) > 1024 || !certificateFile.MatchString(ca) || strings.Contains(ca, "*")):
		return fmt.Errorf("--instance-ca %s is not the absolute path of a PEM file on the HAProxy host, or %s", quote(ca), NoCA)
	case len(profiles) > 0 && opts.Partition == "":
		return errors.New("--ssl-profile needs --partition; for HAProxy, give --certificate")
	case len(opts.HAProxyGroups) == 0 && len(files) > 0: // A BIG-IP keeps its certificates in profiles.
		profileFlag = "--certificate"
		files, profiles = nil, slices.Concat(files, profiles)
	}
	if opts.Files, err = splitCertificates("--certificate", files); err != nil {
		return err
	}
	if opts.Profiles, err = splitCertificates(profileFlag, profiles); err != nil {
		return err
	}
	for _, file := range opts.Files {
		if len(file) > 1024 || !certificateFile.MatchString(file) {
			return fmt.Errorf("--certificate %s is not the absolute path of a PEM file on the HAProxy host, with no spaces", quote(file))
		}
	}
	for _, profile := range opts.Profiles {
		if len(profile) > 255 || !profilePath.MatchString(profile) || keyFile.MatchString(profile) {
			return fmt.Errorf("%s %s is not a BIG-IP's client SSL profile, such as /Common/clientssl", profileFlag, quote(profile))
		}
	}
	return nil
}

func splitCertificates(flag string, args []string) (Certificates, error) {
	found := Certificates{}
	for _, arg := range args {
		key, path, keyed := strings.Cut(arg, "=")
		if !keyed || strings.HasPrefix(arg, "/") {
			key, path = "", arg
		}
		if first, repeated := found[key]; repeated && first != path {
			return nil, fmt.Errorf("%s gives one listener both %s and %s; write PORT= before each", flag, quote(first), quote(path))
		}
		found[key] = path
	}
	return found, nil
}

// secure gives a listener the TLS that it has in the template. If it cannot, the listener is noted as left out.
func (im *importer) secure(l *listener) (served bool) {
	port := l.settings.Listener.Port
	leaveOut := func(why string) bool {
		l.note("the listener on port %d is left out, as %s", port, why)
		im.leftOut++
		return false
	}
	onHAProxy, onBigIP := len(im.HAProxyGroups) > 0, im.Partition != ""
	if l.clientTLS {
		keys := []string{strconv.Itoa(int(port)), certificateID(l.get("SSLCertificateId")), ""}
		file, profile := im.certificate(im.Files, keys), im.certificate(im.Profiles, keys)
		switch {
		case onHAProxy && file == "":
			return leaveOut(fmt.Sprintf("it speaks TLS and has no certificate; give --certificate %d=FILE", port))
		case onBigIP && profile == "":
			return leaveOut(fmt.Sprintf("it speaks TLS and has no certificate; give --ssl-profile %d=/PARTITION/NAME", port))
		}
		l.settings.Listener.TLS = &v1alpha1.TLS{CertificateFile: file, Profile: v1alpha1.Path(profile)}
	}
	switch {
	case !l.serverTLS:
		return true
	case im.InstanceCA == "" && !onBigIP:
		return leaveOut("its instances speak TLS; give --instance-ca FILE to verify them, or --instance-ca " + NoCA)
	case im.InstanceCA != NoCA && onBigIP:
		return leaveOut("its instances speak TLS, and " + serverProfile + " does not verify them; " +
			"to accept that, give --instance-ca " + NoCA)
	}
	if onBigIP {
		l.settings.BigIP.ServerTLSProfile = serverProfile
	}
	if onHAProxy {
		l.settings.HAProxy.MemberTLS = &v1alpha1.MemberTLS{InsecureSkipVerify: true}
		if im.InstanceCA != NoCA {
			l.settings.HAProxy.MemberTLS = &v1alpha1.MemberTLS{CAFile: im.InstanceCA}
		}
	}
	return true
}

// certificateID is the id as written, or the name that it refers to. It is not resolved, as it may use any function.
func certificateID(v value) string {
	if v.node == nil {
		return ""
	}
	if _, argument, isCall := v.call(); isCall {
		return argument.node.Str()
	}
	return v.node.Str()
}

// certificate returns what was given under the first of the keys.
func (im *importer) certificate(given Certificates, keys []string) (path string) {
	for _, key := range keys {
		im.usedCertificates[key] = true
		path = cmp.Or(path, given[key])
	}
	return path
}

// unusedCertificates catches a slip in a key, after which a listener would get the certificate of all the others.
func (im *importer) unusedCertificates() (notes []string, err error) {
	for _, given := range []Certificates{im.Files, im.Profiles} {
		for _, key := range slices.Sorted(maps.Keys(given)) {
			switch {
			case im.usedCertificates[key]:
			case key == "":
				notes = append(notes, quote(given[key])+" is not used, as no listener is HTTPS or SSL")
			default:
				return nil, fmt.Errorf("no HTTPS or SSL listener has the port or SSLCertificateId %s, for %s",
					quote(key), quote(given[key]))
			}
		}
	}
	return notes, nil
}
