package settings

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const flagMarathonLB = "marathon-lb"

// Mode is one of the ways to run marathon-lb.
type Mode string

// The modes. The first two are those of its container, and the others those of its script.
const (
	ModeSSE    Mode = "sse"
	ModePoll   Mode = "poll"
	ModeFollow Mode = "follow"
	ModeOnce   Mode = "once"
	ModeDry    Mode = "dry"
)

// lbDefaults take the place of pacer's own.
var lbDefaults = map[string]string{
	"marathon":                  "http://master.mesos:8080",
	"health-check-any":          "true",
	"prefer-container-address":  "true",
	"min-serv-port-ip-per-task": "10050",
	"max-serv-port-ip-per-task": "10100",
	"haproxy-stats-address":     ":9090",
	"haproxy-app-id-address":    ":9091",
	"haproxy-order-by-weight":   "true",
}

// MarathonLB has pacer stand in for marathon-lb: with its defaults, and the variables of its container.
type MarathonLB struct {
	// Mode is empty unless pacer stands in.
	Mode Mode
	// Sysctls are the kernel settings to make. With SysctlsOptional, one that fails is only logged.
	Sysctls         []Sysctl
	SysctlsOptional bool
	// Warnings are about what is set and not followed.
	Warnings []string

	certificates certificates
}

// Sysctl is one kernel setting.
type Sysctl struct{ Name, Value string }

func (m *MarathonLB) declare(s *Set) {
	s.section = "In place of marathon-lb"
	s.add(newValue(&m.Mode, "", "string", parseMode), flagMarathonLB,
		"take marathon-lb's defaults and variables, in this `mode`: sse, poll, follow, once or dry; its own command lines imply this")
}

func parseMode(text string) (Mode, error) {
	if mode := Mode(text); slices.Contains([]Mode{"", ModeSSE, ModePoll, ModeFollow, ModeOnce, ModeDry}, mode) {
		return mode, nil
	}
	return "", errors.New("must be sse, poll, follow, once or dry")
}

// Validate implements Group.
func (*MarathonLB) Validate() error { return nil }

// Polls reports whether Marathon is only listed, and its event stream left alone.
func (m *MarathonLB) Polls() bool { return m.Mode == ModePoll || m.Mode == ModeOnce }

func (m *MarathonLB) inContainer() bool { return m.Mode == ModeSSE || m.Mode == ModePoll }

// standIn fills what is still unset as marathon-lb would.
func (r *Run) standIn(s *Set) error {
	m := &r.MarathonLB
	if m.Mode == "" {
		return nil
	}
	if !r.DrivesHAProxy() {
		return errors.New("--group is required: name an HAProxy group to serve, or * for every app")
	}
	var errs []error
	for name, value := range lbDefaults {
		errs = append(errs, s.setDefault(name, value))
	}
	if m.inContainer() && r.HAProxy.MasterSocket == "" {
		// HAProxy ends with the container in any case, and this way its requests finish.
		errs = append(errs, s.setDefault("haproxy-stop-on-exit", "true"))
	}
	if m.inContainer() {
		errs = append(errs, s.setDefault("data-dir", containerDataDir(r.Store.DataDir)))
	}
	if m.Mode == ModePoll {
		errs = append(errs, readPollInterval(s))
	}
	layout := &r.HAProxy.Layout.config
	layout.MarathonLB = true
	layout.LogOutput = isTrueWord(os.Getenv("HAPROXY_SYSLOGD"))
	errs = append(errs, r.MarathonAuth.readLBVariables(), r.readTemplates(), m.readSysctls(), m.certificates.read(layout.Certificates))
	m.certificates.apply(layout, r.certificateDir())
	return errors.Join(errs...)
}

func (s *Set) setDefault(name, value string) error {
	if st := s.lookup(name); st.origin == fromDefault {
		return st.flag.Value.Set(value)
	}
	return nil
}

func isTrueWord(text string) bool {
	value, _ := parseBool(text) // Anything else is false.
	return value
}

// containerDataDir finds a place even if the image's root is read-only. The sandbox comes last, as Mesos serves its files.
func containerDataDir(usual string) string {
	writable := func(dir string) bool { return dir != "" && unix.Access(dir, unix.W_OK) == nil }
	switch sandbox := os.Getenv("MESOS_SANDBOX"); {
	case writable(usual), writable("."):
		return usual
	case writable(os.TempDir()): // Others may write there, so the name cannot be a known one.
		return filepath.Join(os.TempDir(), usual+"-"+rand.Text())
	case writable(sandbox):
		return filepath.Join(sandbox, usual)
	}
	return usual
}

func readPollInterval(s *Set) error {
	text := cmp.Or(os.Getenv("POLL_INTERVAL"), "60")
	if _, err := parseDuration(text, time.Second); err != nil {
		return fmt.Errorf("POLL_INTERVAL: %w", err)
	}
	return s.setDefault("verify-interval", text)
}

// readLBVariables finds a login, unless a flag has given one.
func (m *MarathonAuth) readLBVariables() error {
	c := &m.client
	if cmp.Or(c.CredentialFile, c.Credentials, c.DCOSToken, c.DCOSTokenFile, c.DCOSCredentials, c.DCOSCredentialsFile) != "" {
		return nil
	}
	user, password := os.Getenv("MARATHON_USER"), os.Getenv("MARATHON_PASSWORD")
	switch account := os.Getenv("DCOS_SERVICE_ACCOUNT_CREDENTIAL"); {
	case account != "":
		c.DCOSCredentials = account
	case user != "" && password != "":
		c.Credentials = user + ":" + password
	case os.Getenv("VAULT_TOKEN") != "":
		return errors.New("VAULT_TOKEN: pacer does not read Marathon's login from Vault; have Vault's agent write user:password " +
			"to a file and give --marathon-auth-credential-file, or set MARATHON_USER and MARATHON_PASSWORD")
	case user != "" || password != "":
		return errors.New("set both MARATHON_USER and MARATHON_PASSWORD, or neither")
	}
	return nil
}

var sysctlWord = regexp.MustCompile(`^([\w-]+(?:[./][\w-]+)+)=(.+)$`)

func (m *MarathonLB) readSysctls() error {
	m.SysctlsOptional = os.Getenv("HAPROXY_SYSCTL_NONSTRICT") != ""
	for word := range strings.FieldsSeq(os.Getenv("HAPROXY_SYSCTL_PARAMS")) {
		if match := sysctlWord.FindStringSubmatch(word); match != nil {
			m.Sysctls = append(m.Sysctls, Sysctl{Name: match[1], Value: match[2]})
			continue
		}
		err := fmt.Errorf("HAPROXY_SYSCTL_PARAMS: %q is not of the form net.core.somaxconn=10000", word)
		if !m.SysctlsOptional {
			return err
		}
		m.Warnings = append(m.Warnings, err.Error())
	}
	return nil
}
