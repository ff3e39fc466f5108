package settings

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pacer-lb/pacer/internal/store"
)

// The values of --store.
const (
	StoreEmbedded   = "embedded"
	StoreKubernetes = "kubernetes"
)

// Store says where the operator keeps its objects.
type Store struct {
	Kind       string
	DataDir    string
	Kubeconfig string
	Context    string
	Namespace  string
	// Listen opens the embedded store to other hosts, under a certificate for Names.
	Listen string
	Names  []string

	LeaderElect   bool
	LeaseDuration time.Duration
	RenewDeadline time.Duration
	RetryPeriod   time.Duration
}

func (o *Store) declare(s *Set) {
	const least = 100 * time.Millisecond
	s.section = "Store"
	s.text(&o.Kind, "store", StoreEmbedded, "`kind` of store for pacer's objects: embedded or kubernetes")
	s.text(&o.DataDir, "data-dir", store.DefaultDataDir, "`directory` of the embedded store, and of an HAProxy that pacer starts")
	s.text(&o.Listen, "store-listen", Off,
		"`address` that opens the embedded store to a fleet and to named tokens, with TLS; 0 is off")
	s.list(&o.Names, "store-tls-name",
		"host `name` or IP address by which other hosts reach --store-listen; repeats; by default its host, or this machine's name")
	s.text(&o.Namespace, "namespace,n", "default", "`name` of the namespace for pacer's objects; one installation to a namespace")
	s.text(&o.Kubeconfig, "kubeconfig", "", "kubeconfig `file` for --store kubernetes; without it, the pod's service account")
	s.text(&o.Context, "context", "", "`name` of the kubeconfig context")
	s.toggle(&o.LeaderElect, "leader-elect", true, "with --store kubernetes, act only while holding the namespace's lease")
	s.duration(&o.LeaseDuration, "leader-elect-lease-duration", 15*time.Second, time.Second, "how long a standby waits for a silent leader")
	s.duration(&o.RenewDeadline, "leader-elect-renew-deadline", 10*time.Second, least, "how long the leader tries to renew before it exits")
	s.duration(&o.RetryPeriod, "leader-elect-retry-period", 2*time.Second, least, "time between attempts to take or renew the lease")
}

// Validate implements Group.
func (o *Store) Validate() error {
	switch {
	case o.Kind != StoreEmbedded && o.Kind != StoreKubernetes:
		return fmt.Errorf("--store: %q must be embedded or kubernetes", o.Kind)
	case o.Kind == StoreEmbedded && o.DataDir == "":
		return missing("data-dir")
	case o.Kind == StoreEmbedded && o.Kubeconfig != "":
		return errors.New("--kubeconfig needs --store kubernetes")
	case o.Context != "" && o.Kubeconfig == "":
		return errors.New("--context needs --kubeconfig")
	case o.LeaseDuration.Truncate(time.Second) < o.LeaderTerm()+time.Second: // A Lease holds whole seconds, and a write under way gets one.
		return errors.New("--leader-elect-lease-duration must be longer, by a second or more, than --leader-elect-renew-deadline " +
			"and --leader-elect-retry-period together, or two leaders could overlap")
	case o.RenewDeadline <= o.RetryPeriod+o.RetryPeriod/5:
		return errors.New("--leader-elect-renew-deadline must be more than 1.2 times --leader-elect-retry-period")
	}
	return errors.Join(validNamespace(o.Namespace), o.validListen())
}

// LeaderTerm is how long a leader acts after its last renewal.
func (o *Store) LeaderTerm() time.Duration { return o.RetryPeriod + o.RenewDeadline }

// validListen also gives Names its default.
func (o *Store) validListen() error {
	host, port, _ := net.SplitHostPort(o.Listen)
	switch {
	case o.Listen == Off && len(o.Names) > 0:
		return errors.New("--store-tls-name needs --store-listen")
	case o.Listen == Off:
		return nil
	case o.Kind != StoreEmbedded:
		return errors.New("--store-listen opens the embedded store; with --store kubernetes the fleet uses the cluster")
	case validAddress("store-listen", o.Listen) != nil || strings.Trim(port, "0") == "":
		return fmt.Errorf("--store-listen: %q must be HOST:PORT or :PORT with a fixed port, or 0", o.Listen)
	}
	if len(o.Names) == 0 {
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host, _ = os.Hostname() // An empty name is refused below.
		}
		o.Names = []string{host}
	}
	for _, name := range o.Names {
		if net.ParseIP(name) == nil && len(validation.IsDNS1123Subdomain(strings.ToLower(name))) > 0 {
			return fmt.Errorf("--store-tls-name: %q must be a host name or an IP address, with no port", name)
		}
	}
	return nil
}

// Client holds the flags by which a command finds a running pacer.
type Client store.Location

func (c *Client) declare(s *Set) {
	s.section = "Finding pacer"
	s.text(&c.DataDir, "data-dir", "", "data `directory` of a running pacer; by default ./"+store.DefaultDataDir+" if it is there")
	s.text(&c.Kubeconfig, "kubeconfig", "",
		"kubeconfig `file`; with no data directory, kubectl's usual rules apply").alternative = "data-dir"
	s.text(&c.Context, "context", "", "`name` of the kubeconfig context")
	s.text(&c.Namespace, "namespace,n", "", "`name` of the namespace; by default that of the running pacer or the context")
}

// Validate implements Group.
func (c *Client) Validate() error {
	if c.Namespace == "" {
		return nil
	}
	return validNamespace(c.Namespace)
}

func validNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("--namespace: %q must be 1 to 63 lower-case letters, digits and inner dashes", name)
	}
	return nil
}
