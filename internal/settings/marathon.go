package settings

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
	"github.com/pacer-lb/pacer/internal/transport/trust"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// Marathon says which Marathon to follow.
type Marathon struct {
	URLs          []string
	StreamTimeout time.Duration
	// Optional is set when there is another source of apps, or no need of any.
	Optional bool
}

func (m *Marathon) declare(s *Set) {
	s.section = "Marathon"
	s.list(&m.URLs, "marathon,m", "`URL` of Marathon; give several for failover, or the word none to serve only hand-written objects")
	s.duration(&m.StreamTimeout, "sse-timeout,t", 30*time.Second, time.Second,
		"how long the event stream may be silent before pacer reconnects")
}

// Followed reports whether there is a Marathon. With none, only hand-written objects are served.
func (m *Marathon) Followed() bool { return len(m.URLs) > 0 && !slices.Equal(m.URLs, []string{"none"}) }

// Validate implements Group.
func (m *Marathon) Validate() error {
	if len(m.URLs) == 0 && !m.Optional {
		return fmt.Errorf("%w; to serve only hand-written objects, give --marathon none", missing("marathon"))
	}
	if !m.Followed() {
		return nil
	}
	for i, text := range m.URLs {
		// The URL is not quoted, as it may hold a password.
		if u, err := url.Parse(text); err != nil || !httpapi.IsHTTP(u) {
			return fmt.Errorf("--marathon: URL %d must look like http://HOST:PORT or https://HOST/PATH", i+1)
		}
	}
	return nil
}

// MarathonAuth says how to reach Marathon and log in.
type MarathonAuth struct {
	client marathon.Config
	// InsecureEverywhere covers the BIG-IP too.
	InsecureEverywhere bool
}

func (m *MarathonAuth) declare(s *Set) {
	s.section = "Marathon"
	s.duration(&m.client.Timeout, "marathon-timeout", 10*time.Second, 100*time.Millisecond,
		"how long a Marathon may be silent before the next is tried; a listing gets three times this")
	s.text(&m.client.CredentialFile, "marathon-auth-credential-file", "",
		"`file` holding user:password for basic auth; overrides the DC/OS settings")
	s.text(&m.client.Credentials, "auth-credentials", "",
		"`user:password` for basic auth; prefer the file, which overrides this, as others can see a command line")
	s.text(&m.client.DCOSToken, "dcos-auth-token", "", "DC/OS `token`; overrides the service account")
	s.text(&m.client.DCOSTokenFile, "dcos-auth-token-file", "", "`file` holding the DC/OS token").alternative = "dcos-auth-token"
	s.text(&m.client.DCOSCredentials, "dcos-auth-credentials", "",
		"DC/OS service account as `JSON` with scheme, uid, private_key and login_endpoint")
	s.text(&m.client.DCOSCredentialsFile, "dcos-auth-credentials-file", "",
		"`file` holding the DC/OS service account").alternative = "dcos-auth-credentials"
	s.text(&m.client.CACertFile, "marathon-ca-cert", "", "PEM `file` of the CAs to trust for Marathon and the DC/OS login")
	s.toggle(&m.client.InsecureSkipVerify, "marathon-insecure-skip-verify", false, "do not verify Marathon's certificate")
	s.toggle(&m.InsecureEverywhere, "insecure-skip-verify", false,
		"do not verify the certificate of Marathon or the BIG-IP; one with a CA file or fingerprint is still verified")
}

// Validate implements Group.
func (m *MarathonAuth) Validate() error {
	if m.client.CACertFile != "" && m.client.InsecureSkipVerify {
		return errors.New("set only one of --marathon-ca-cert and --marathon-insecure-skip-verify")
	}
	if m.client.Credentials != "" && !strings.Contains(m.client.Credentials, ":") {
		return errors.New("--auth-credentials must have the form user:password")
	}
	return errors.Join(
		named("marathon-ca-cert", trust.Options{CAFile: m.client.CACertFile}.Check()),
		readable("marathon-auth-credential-file", m.client.CredentialFile),
		readable("dcos-auth-token-file", m.client.DCOSTokenFile),
		readable("dcos-auth-credentials-file", m.client.DCOSCredentialsFile))
}

// Labels says which apps are served and how their labels are read.
type Labels struct {
	Partitions             []string
	HAProxyGroups          []string
	FleetGroups            []string
	HAProxyStrict          bool
	HealthCheck            bool
	AnyCheckSuffices       bool
	HashedPorts            labels.PortRange
	SNATPool               string
	AppPrefixes            []string
	FrameworkName          string
	PreferContainerAddress bool
	AllowWildcard          bool

	// Templates are marathon-lb's for all apps, which no flag sets.
	Templates map[string]string
	Addresses Addresses
}

func (l *Labels) declare(s *Set) {
	s.section = "Apps"
	s.list(&l.Partitions, "partition", "`name` of a BIG-IP partition to manage; repeats")
	s.list(&l.HAProxyGroups, "haproxy-group", "`name` of an HAProxy group to serve, or * for every app; repeats")
	s.list(&l.FleetGroups, "haproxy-fleet-group",
		"`name` of an HAProxy group to leave to a fleet of pacer haproxy, or * for every app; repeats")
	s.toggle(&l.HAProxyStrict, "haproxy-strict-mode", false, "serve on HAProxy only the ports whose HAPROXY_n_ENABLED is true")
	s.toggle(&l.HealthCheck, "health-check,H", false, "leave out tasks that do not pass their Marathon health checks")
	s.toggle(&l.AnyCheckSuffices, "health-check-any", false, "count a task as healthy if any one of its checks passes, as marathon-lb does")
	s.count(&l.HashedPorts.First, "min-serv-port-ip-per-task", 0,
		"lowest `port` on HAProxy for an IP-per-task app that has no service port; with 0, the task's own port is used")
	s.count(&l.HashedPorts.Last, "max-serv-port-ip-per-task", 0, "highest such `port`")
	s.text(&l.SNATPool, "vs-snat-pool-name", "", "`name` of the SNAT pool for virtual servers, in place of automap")
	s.list(&l.AppPrefixes, "app-prefix", "serve only apps under this `path`, such as /shop; repeats")
	s.toggle(&l.PreferContainerAddress, "prefer-container-address", false,
		"send traffic to a task's own address where it has one, not to its agent")
	s.toggle(&l.AllowWildcard, "allow-wildcard-address", false, "let an app's labels listen on every address, as 0.0.0.0 and :: do")
	framework := s.text(&l.FrameworkName, "framework-name", "", "ignore the app whose id is / and this `name`")
	framework.variables = append(framework.variables, "FRAMEWORK_NAME")
	l.Addresses.declare(s)
}

// Validate implements Group.
func (l *Labels) Validate() error {
	if len(l.Partitions) == 0 && len(l.HAProxyGroups) == 0 && len(l.FleetGroups) == 0 {
		return fmt.Errorf("%w, unless --haproxy-group or --haproxy-fleet-group is given", missing("partition"))
	}
	if err := errors.Join(validGroups("haproxy-group", l.HAProxyGroups), validGroups("haproxy-fleet-group", l.FleetGroups)); err != nil {
		return err
	}
	if ports := l.HashedPorts; (ports.First == 0) != (ports.Last == 0) || ports.First > ports.Last || ports.Last > math.MaxUint16 {
		return errors.New("--min-serv-port-ip-per-task and --max-serv-port-ip-per-task must be a range of ports, or both be 0")
	}
	for _, name := range l.Partitions {
		if name == "" || strings.ContainsAny(name, `*/~,[]"'`) || strings.ContainsFunc(name, unicode.IsSpace) {
			return fmt.Errorf("--partition: %q is not a partition name; repeat the flag for each one, as there is no wildcard", name)
		}
	}
	return errors.Join(validPrefixes("app-prefix", l.AppPrefixes), l.Addresses.Validate())
}
