package settings

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/audit"
)

// HAProxyLayout is what shapes HAProxy's configuration besides the services.
type HAProxyLayout struct{ config haproxy.Config }

func (h *HAProxyLayout) declare(s *Set) {
	s.section = "HAProxy"
	s.text(&h.config.BindAddress, "haproxy-bind-address", "0.0.0.0", "`IP` address for the listeners that name none")
	s.text(&h.config.HTTPAddress, "haproxy-http-address", ":80",
		"`address` of the shared HTTP port, bound once a service has a route; 0 is off")
	s.text(&h.config.HTTPSAddress, "haproxy-https-address", ":443",
		"`address` of the shared HTTPS port, which also needs --haproxy-certificate; 0 is off")
	s.list(&h.config.Certificates, "haproxy-certificate",
		"PEM `file` with certificate and key, or a folder of them, for the shared HTTPS port; repeats")
	s.toggle(&h.config.CertificatesByHost, "haproxy-certificates-by-host", false,
		"give each host on the shared HTTPS port the certificate and TLS options of its own service")
	s.toggle(&h.config.OrderByWeight, "haproxy-order-by-weight", false,
		"try routes as marathon-lb does, by weight and then app id, and not the closest match first")
	s.text(&h.config.AppIDAddress, "haproxy-app-id-address", Off, "`address` that routes by the header X-Marathon-App-Id; 0 is off")
	s.text(&h.config.StatsAddress, "haproxy-stats-address", Off,
		"`address` for HAProxy's statistics and health check, and the endpoints that zdd.py and depcon read; 0 is off")
	s.list(&h.config.ControlFrom, "haproxy-control-from",
		"`network` that may use /_haproxy_getconfig and /_mlb_signal at that address, as loopback may; repeats")
	s.text(&h.config.Template, "haproxy-template", "", "`file` that replaces the global and defaults sections")
}

// Validate implements Group.
func (h *HAProxyLayout) Validate() error { return h.Config(nil).Check() }

// Config is enough to render a configuration for the groups.
func (h *HAProxyLayout) Config(groups []string) haproxy.Config {
	config := h.config
	config.Groups = groups
	return config
}

// SharedPorts returns the ports on which HAProxy tells services apart by a header.
func (h *HAProxyLayout) SharedPorts() (ports []int32) {
	for _, address := range []string{h.config.HTTPAddress, h.config.HTTPSAddress, h.config.AppIDAddress} {
		_, text, _ := net.SplitHostPort(address) // An address that is off has no port.
		if port, err := strconv.ParseUint(text, 10, 16); err == nil {
			ports = append(ports, int32(port))
		}
	}
	return ports
}

// HAProxy says which HAProxy to drive. The groups that it serves are in Labels.
type HAProxy struct {
	Name         string
	Binary       string
	StopOnExit   bool
	MasterSocket string
	ConfigFile   string
	SharePorts   bool
	InheritFrom  string
	Layout       HAProxyLayout
}

func (h *HAProxy) declare(s *Set) {
	s.section = "HAProxy"
	s.text(&h.Name, "haproxy-name", "haproxy", "`name` of its LoadBalancer object")
	h.declareProcess(s)
}

func (h *HAProxy) declareProcess(s *Set) {
	s.section = "HAProxy"
	s.text(&h.Binary, "haproxy-binary", "haproxy", "`program` that pacer starts, and checks each configuration with; version 2.6 or newer")
	s.toggle(&h.StopOnExit, "haproxy-stop-on-exit", false,
		"stop the HAProxy that pacer started when pacer stops; for demos, tests and containers")
	s.text(&h.MasterSocket, "haproxy-master-socket", "", "master `socket` of an HAProxy that something else runs; pacer then starts none")
	s.text(&h.ConfigFile, "haproxy-config", "", "configuration `file` that HAProxy loads and pacer writes; by default under --data-dir")
	s.toggle(&h.SharePorts, "haproxy-share-ports", false,
		"for a changeover: listen beside another HAProxy of the same user, once every service is loaded")
	s.text(&h.InheritFrom, "haproxy-inherit-from", "",
		"for a changeover: take the listeners of another HAProxy through its stats `socket`, once every service is loaded")
	h.Layout.declare(s)
}

// SharesPorts reports whether HAProxy may listen where another does.
func (h *HAProxy) SharesPorts() bool { return h.SharePorts || h.InheritFrom != "" }

// given reports whether a setting is there that only an HAProxy has a use for.
func (h *HAProxy) given() bool {
	return h.MasterSocket != "" || h.ConfigFile != "" || h.StopOnExit || h.SharesPorts()
}

// Validate implements Group.
func (h *HAProxy) Validate() error {
	errs := []error{h.Layout.Validate()}
	// The name also labels metrics and names a field manager, which allows fewer characters than an object does.
	if len(h.Name) > 100 || len(validation.IsDNS1123Subdomain(h.Name)) > 0 {
		errs = append(errs, fmt.Errorf("--haproxy-name: %q must be 1 to 100 lower-case letters, digits, and inner dashes and dots", h.Name))
	}
	if h.MasterSocket != "" && h.ConfigFile == "" {
		errs = append(errs, errors.New("--haproxy-master-socket needs --haproxy-config, the file which that HAProxy loads"))
	}
	if h.MasterSocket != "" && h.StopOnExit {
		errs = append(errs, errors.New("set only one of --haproxy-master-socket and --haproxy-stop-on-exit: "+
			"pacer stops only an HAProxy that it started"))
	}
	if h.MasterSocket != "" && h.SharesPorts() {
		errs = append(errs, errors.New("--haproxy-share-ports and --haproxy-inherit-from are for an HAProxy that pacer starts; "+
			"with --haproxy-master-socket, give --adopt to take over the one that runs"))
	}
	return errors.Join(errs...)
}

// Config configures the driver. A command that writes nothing passes a nil log.
func (h *HAProxy) Config(groups []string, dataDir string, changes Changes, log *audit.Log) haproxy.Config {
	config := h.Layout.Config(groups)
	config.Name, config.Binary, config.StopOnExit = h.Name, h.Binary, h.StopOnExit
	config.MasterSocket, config.ConfigFile = h.MasterSocket, h.ConfigFile
	config.SharePorts, config.InheritFrom = h.SharePorts, h.InheritFrom
	config.Dir = filepath.Join(dataDir, "haproxy")
	config.Owner, config.Adopt = changes.OwnerID, changes.Adopt
	config.Audit = log
	return config
}

func validGroups(flag string, groups []string) error {
	for _, group := range groups {
		if group == "" || strings.Contains(group, ",") || strings.ContainsFunc(group, unicode.IsControl) {
			return fmt.Errorf("--%s: %q is not a group name; repeat the flag for each one", flag, group)
		}
	}
	return nil
}
