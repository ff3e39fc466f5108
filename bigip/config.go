package bigip

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/internal/transport/trust"
	"github.com/pacer-lb/pacer/internal/version"
)

// Config says how to reach a BIG-IP, or the units of an HA pair, and what pacer may do there.
type Config struct {
	// Hosts are the units, each as HOST[:PORT] or an https URL.
	Hosts    []string
	Username string
	// PasswordFile wins over Password, and is read at each login.
	Password, PasswordFile string
	LoginProvider          string
	CACert, Fingerprint    string
	Insecure               bool
	// Timeout bounds each request. Zero means a minute, which is the device's own limit.
	Timeout time.Duration

	Partitions []string
	// Owner is the owner id in pacer's marks.
	Owner string
	// Adopt takes over any object that has a wanted name.
	Adopt bool
	// SharedNodes makes nodes in Common, where every partition can use them.
	SharedNodes bool
	// RetryExistingPools gives the default retries to pools that have none, as well as to new ones.
	RetryExistingPools bool
	// Save saves the running configuration after changes.
	Save bool
	// SyncGroup, if set, has pacer write only the active unit and sync this device group.
	SyncGroup string
	Audit     *audit.Log
}

// New returns one driver for each unit. It checks the settings but does no I/O with a device.
func New(config Config) ([]balancer.Driver, error) {
	var drivers []balancer.Driver
	pair := &pair{}
	for _, host := range config.Hosts {
		d, err := newDriver(config, host, pair)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(drivers, func(other balancer.Driver) bool { return other.Facts().Name == d.facts.Name }) {
			return nil, fmt.Errorf("--hostname: %s is given twice", d.facts.Endpoint)
		}
		drivers = append(drivers, d)
		pair.units = append(pair.units, d)
	}
	return drivers, nil
}

// Client returns a client for one of the hosts, for checks that go beyond what a driver reads.
func (c Config) Client(host string) (*icontrol.Client, error) {
	name, port, err := splitHost(host)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := trust.Options{
		CAFile: c.CACert, Fingerprint: c.Fingerprint, Insecure: c.Insecure,
		Hint: "to trust it, give --bigip-ca-cert or --bigip-cert-fingerprint; --insecure-skip-verify turns the check off",
	}.Config(name)
	if err != nil {
		return nil, fmt.Errorf("--bigip-ca-cert, --bigip-cert-fingerprint or --insecure-skip-verify: %w", err)
	}
	if _, err := c.password(); err != nil {
		return nil, fmt.Errorf("--password-file: %w", err)
	}
	return icontrol.New(icontrol.Config{
		Host: net.JoinHostPort(name, port), Username: c.Username, Password: c.password, LoginProvider: cmp.Or(c.LoginProvider, "tmos"),
		TLS: tlsConfig, Timeout: cmp.Or(c.Timeout, time.Minute),
		UserAgent: "pacer/" + version.String(), Observe: countRequests(deviceName(name, port)),
	}), nil
}

func (c Config) password() (string, error) {
	if c.PasswordFile != "" {
		return textfile.Secret(c.PasswordFile)
	}
	return c.Password, nil
}

func newDriver(config Config, host string, pair *pair) (*driver, error) {
	client, err := config.Client(host)
	if err != nil {
		return nil, err
	}
	name, port, _ := splitHost(host)
	d := &driver{
		config: config, client: client, pair: pair, claims: newClaims(), roles: maps.Clone(builtInRoles), statusLag: defaultStatusLag,
		writer: semaphore.NewWeighted(1), marking: map[icontrol.Kind]marking{},
		stale: map[string][]icontrol.Kind{}, unusedSince: map[key]time.Time{}, partitionSeen: map[string]time.Time{},
		facts: balancer.Facts{
			Name: deviceName(name, port), Driver: v1alpha1.DriverBigIP,
			Endpoint: "https://" + net.JoinHostPort(name, port), Partitions: slices.Sorted(slices.Values(config.Partitions)),
		},
	}
	if len(config.Hosts) > 1 || config.SyncGroup != "" {
		d.facts.Role = v1alpha1.RoleUnknown
	}
	return d, nil
}

func splitHost(host string) (name, port string, err error) {
	if !strings.Contains(host, "://") {
		host = "https://" + host
	}
	u, err := url.Parse(host)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/") != "" {
		// The text is left out, as it may hold a password.
		return "", "", errors.New("--hostname: want HOST, HOST:PORT or an https:// URL with no path")
	}
	return u.Hostname(), cmp.Or(u.Port(), "443"), nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func deviceName(host, port string) string {
	if port != "443" {
		host += "-" + port
	}
	return strings.TrimSuffix(notInName.ReplaceAllString("bigip-"+strings.ToLower(host), "-"), "-")
}
