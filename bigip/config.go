package bigip

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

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
	address, err := HostPort(host)
	if err != nil {
		return nil, fmt.Errorf("--hostname: %w", err)
	}
	name, _, _ := net.SplitHostPort(address)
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
	device := deviceName(address)
	return icontrol.New(icontrol.Config{
		Host: address, Username: c.Username, Password: c.password, LoginProvider: cmp.Or(c.LoginProvider, "tmos"),
		TLS: tlsConfig, Timeout: cmp.Or(c.Timeout, time.Minute),
		UserAgent: "pacer/" + version.String(),
		Observe:   func(method string, status int) { requests.WithLabelValues(device, method, strconv.Itoa(status)).Inc() },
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
	address, _ := HostPort(host)
	d := &driver{
		config: config, client: client, pair: pair, claims: newClaims(), roles: maps.Clone(builtInRoles), statusLag: defaultStatusLag,
		writer: newWriterLock(), detour: newWriterLock(), marking: map[icontrol.Kind]marking{},
		stale: map[string][]icontrol.Kind{}, unusedSince: map[key]time.Time{}, partitionSeen: map[string]time.Time{},
		bursts: map[shared]burst{}, now: time.Now,
		facts: balancer.Facts{
			Workers: 3, // The writer, the detour, and one that tells the rest why they wait.
			Name:    deviceName(address), Driver: v1alpha1.DriverBigIP,
			Endpoint: "https://" + address, Partitions: slices.Sorted(slices.Values(config.Partitions)),
		},
	}
	if len(config.Hosts) > 1 || config.SyncGroup != "" {
		d.facts.Role = v1alpha1.RoleUnknown
	}
	return d, nil
}

// HostPort reduces each form of --hostname to HOST:PORT.
func HostPort(text string) (string, error) {
	if strings.Contains(text, "@") {
		return "", errors.New("must not hold credentials; use --username and --password-file")
	}
	if addr, err := netip.ParseAddr(text); err == nil {
		return net.JoinHostPort(addr.String(), "443"), nil
	}
	full := text
	if !strings.Contains(text, "://") {
		full = "https://" + text
	}
	u, err := url.Parse(full)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || strings.Contains(u.Host, ",") ||
		(u.Path != "" && u.Path != "/") || u.RawQuery != "" || u.Fragment != "" {
		return "", fmt.Errorf("%q must be HOST, HOST:PORT or an https:// URL with no path", text)
	}
	port := uint64(443)
	if u.Port() != "" {
		if port, err = strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
			return "", fmt.Errorf("the port of %q must be 1 to 65535", text)
		}
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), strconv.FormatUint(port, 10)), nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func deviceName(address string) string {
	name := "bigip-" + strings.TrimSuffix(address, ":443")
	return strings.TrimSuffix(notInName.ReplaceAllString(name, "-"), "-")
}

var requests = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "pacer_bigip_requests_total",
	Help: "Requests to a BIG-IP, by HTTP method and status. The code is 0 when no reply came.",
}, []string{"device", "method", "code"})
