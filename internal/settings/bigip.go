package settings

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/internal/transport/trust"
)

// BigIP says which devices to configure and how to log in. Run.BigIPConfig adds what other groups set.
type BigIP struct{ bigip.Config }

func (b *BigIP) declare(s *Set) {
	s.section = "BIG-IP"
	s.list(&b.Hosts, "hostname", "`HOST[:PORT]` or https:// URL of the BIG-IP; repeat it for each unit of a pair")
	s.text(&b.Username, "username", "", "`name` of the BIG-IP user")
	s.text(&b.Password, "password", "", "the user's `password`; prefer --password-file, as others can see a command line")
	s.text(&b.PasswordFile, "password-file", "", "`file` whose first line is the password").alternative = "password"
	s.text(&b.LoginProvider, "bigip-login-provider", "tmos", "`name` of the login provider")
	s.text(&b.CACert, "bigip-ca-cert", "", "PEM `file` of the CAs to trust for the BIG-IP")
	s.text(&b.Fingerprint, "bigip-cert-fingerprint", "",
		"trust the certificate with this SHA-256 `fingerprint`; for a pair, give both with a comma between")
	s.duration(&b.Timeout, "bigip-timeout", time.Minute, 100*time.Millisecond, "time limit for one request to the BIG-IP")
	s.text(&b.SyncGroup, "bigip-sync-group", "", "write the active unit only, then sync the device `group` of this name")
	s.toggle(&b.Save, "bigip-save", true, "save the running configuration after changes")
	s.toggle(&b.RetryExistingPools, "bigip-retry-existing-pools", false,
		"have adopted and older pools retry a failed connect, as new pools do")
	s.toggle(&b.SharedNodes, "shared-nodes", false, "create nodes in Common, so that partitions can share an agent")
}

// Validate implements Group.
func (b *BigIP) Validate() error {
	var errs []error
	if len(b.Hosts) == 0 {
		errs = append(errs, missing("hostname"))
	}
	var units []string
	for _, host := range b.Hosts {
		switch unit, err := bigip.HostPort(host); {
		case err != nil:
			errs = append(errs, fmt.Errorf("--hostname: %w", err))
		case slices.Contains(units, unit):
			errs = append(errs, fmt.Errorf("--hostname: %s is given twice", unit))
		default:
			units = append(units, unit)
		}
	}
	if b.Username == "" {
		errs = append(errs, missing("username"))
	}
	if b.PasswordFile != "" {
		_, err := textfile.Secret(b.PasswordFile)
		errs = append(errs, named("password-file", err))
	} else if b.Password == "" {
		errs = append(errs, fmt.Errorf("%w, unless --password-file is given", missing("password")))
	}
	return errors.Join(append(errs,
		named("bigip-ca-cert", trust.Options{CAFile: b.CACert}.Check()),
		named("bigip-cert-fingerprint", trust.Options{Fingerprint: b.Fingerprint}.Check()))...)
}

// readable checks a file that is optional.
func readable(flag, path string) error {
	if path == "" {
		return nil
	}
	_, err := textfile.Read(path, textfile.SmallLimit)
	return named(flag, err)
}

// named puts a flag's name before an error, if there is one.
func named(flag string, err error) error {
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return nil
}
