package haproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/sync/semaphore"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/templates"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// workers is above the usual two, as an Apply spends most of its time waiting for a first check or a reload.
const workers = 8

// Config says which HAProxy to drive, and what pacer may do there.
type Config struct {
	// Name is the name of the LoadBalancer object. Empty means haproxy.
	Name   string
	Groups []string

	// Binary validates every configuration, and is what pacer starts. Empty means the haproxy on PATH.
	Binary string
	// Dir holds the files of an HAProxy that pacer starts.
	Dir        string
	StopOnExit bool
	// MasterSocket names an HAProxy that something else runs, on ConfigFile.
	MasterSocket, ConfigFile string

	// Template is a file that replaces the global and defaults sections.
	Template string
	// Site is what marathon-lb's site-wide templates ask for. Template wins over its Head.
	Site templates.Site
	// BindAddress is for listeners that name none. Empty means every IPv4 address.
	BindAddress string
	// HTTPAddress, HTTPSAddress and StatsAddress are IP:PORT or :PORT. Empty or 0 is off.
	HTTPAddress, HTTPSAddress, StatsAddress string
	// Certificates are PEM files or directories for the shared HTTPS port, which is off without them.
	Certificates []string
	// ControlFrom are the networks, besides loopback, that may use the control endpoints at StatsAddress.
	ControlFrom []string
	// AppIDAddress is the port that routes by the header X-Marathon-App-Id, written as HTTPAddress is.
	AppIDAddress string
	// OrderByWeight and CertificatesByHost are as in conf.Frame.
	OrderByWeight, CertificatesByHost bool

	// MovedCertificates gives the real files of some paths that services and Certificates may name.
	MovedCertificates map[string]string

	// MarathonLB says that pacer was started as marathon-lb would be.
	MarathonLB bool
	// LogOutput has HAProxy log each connection, and repeats its output in pacer's log.
	LogOutput bool
	// SharePorts lets HAProxy listen beside another. InheritFrom is a stats socket through which that one hands its listeners over.
	SharePorts  bool
	InheritFrom string

	// Owner is the owner id in pacer's record. Empty means pacer.
	Owner string
	// Adopt replaces a configuration that is not this installation's, and keeps a copy.
	Adopt bool
	Audit *audit.Log
}

// New checks the settings, the template included, and neither starts nor reaches HAProxy.
func New(config Config) (balancer.Driver, error) {
	frame, err := config.frame()
	if err != nil {
		return nil, err
	}
	proc, err := newProcess(config)
	if err != nil {
		return nil, err
	}
	if config.InheritFrom != "" {
		if config.InheritFrom, err = absolute(config.InheritFrom); err != nil { // HAProxy starts in another directory.
			return nil, err
		}
	}
	config.Owner = cmp.Or(config.Owner, "pacer")
	st := newState(config, frame)
	st.frame.Dir = proc.configPath + ".pacer"
	if frame.Stats.IsValid() {
		st.frame.Control.Socket = endpointsSocket(st.frame)
	}
	st.facts.Endpoint = "unix://" + proc.client.Path
	d := &driver{
		config: config, limits: new(defaultLimits), process: proc, state: &sharedState{state: st},
		audit: auditor{device: st.facts.Name, log: config.Audit}, writer: semaphore.NewWeighted(1),
	}
	d.background, d.stopBackground = context.WithCancel(context.Background())
	d.ports.external = !proc.managed
	d.ports.share = config.sharesPorts()
	d.file = &configFile{path: proc.configPath, owner: config.Owner, adopt: config.Adopt, state: d.state, process: proc, maps: cookieMaps{}}
	d.endpointServer = &endpointServer{socket: st.frame.Control.Socket, handler: d.endpoints()}
	d.servers = &liveServers{client: proc.client, state: d.state, audit: d.audit, leaving: map[string]bool{}}
	d.watchdog = &watchdog{process: proc, limits: d.limits, audit: d.audit, alarms: make(chan error, 1)}
	d.watchdog.restoreSocket = func(ctx context.Context) error { return d.write(ctx, d.restoreSocket) }
	return d, d.checkFrame(frame)
}

func newProcess(c Config) (*process, error) {
	if c.MasterSocket != "" && c.ConfigFile == "" {
		return nil, errors.New("--haproxy-master-socket needs --haproxy-config, the file which that HAProxy loads")
	}
	dir, dirErr := absolute(c.Dir)
	config, configErr := absolute(cmp.Or(c.ConfigFile, filepath.Join(c.Dir, "haproxy.cfg")))
	master, masterErr := absolute(c.Master().Path)
	if err := cmp.Or(dirErr, configErr, masterErr); err != nil {
		return nil, err
	}
	binary, err := exec.LookPath(cmp.Or(c.Binary, "haproxy"))
	if err == nil {
		binary, err = filepath.Abs(binary)
	}
	if err != nil {
		return nil, fmt.Errorf("install HAProxy 2.6 or newer, or name it with --haproxy-binary: %w", err)
	}
	return &process{binary: binary, dir: dir, configPath: config, client: socket.Client{Path: master}, managed: c.MasterSocket == ""}, nil
}

// Master returns a client for the master socket.
func (c Config) Master() socket.Client {
	return socket.Client{Path: cmp.Or(c.MasterSocket, filepath.Join(c.Dir, masterSocket))}
}

// Check reports what is wrong with the addresses and paths, and needs no HAProxy.
func (c Config) Check() error {
	_, err := c.frame()
	return err
}

func absolute(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err == nil && strings.ContainsFunc(path, unicode.IsControl) {
		err = fmt.Errorf("HAProxy cannot use the path %q, which holds a control character", path)
	}
	return path, err
}

func (c Config) frame() (conf.Frame, error) {
	c = c.withSite()
	bind, err := netip.ParseAddr(cmp.Or(c.BindAddress, "0.0.0.0"))
	if err != nil || bind.Zone() != "" {
		return conf.Frame{}, fmt.Errorf("--haproxy-bind-address: %q is not an IP address", c.BindAddress)
	}
	frame := conf.Frame{Template: c.siteTemplate(), BindAddress: bind.Unmap(), MovedCertificates: c.MovedCertificates}
	frame.Heads = siteHeads(c.Site)
	frame.OrderByWeight, frame.CertificatesByHost = c.OrderByWeight, c.CertificatesByHost
	var errs []error
	var taken []netip.AddrPort
	address := func(flag, text string) netip.AddrPort {
		address, err := parseAddress(text, frame.BindAddress)
		if err != nil {
			errs = append(errs, fmt.Errorf("--%s: %q must be IP:PORT, :PORT or 0", flag, text))
		} else if address.IsValid() && overlapsAny(taken, address) {
			errs = append(errs, fmt.Errorf("--%s: another HAProxy flag names %s too", flag, address))
		}
		taken = append(taken, address)
		return address
	}
	frame.HTTP = address("haproxy-http-address", c.HTTPAddress)
	frame.Stats = address("haproxy-stats-address", c.StatsAddress)
	frame.Control.Sources, err = parseControlSources(c.ControlFrom)
	errs = append(errs, err)
	frame.AppID = address("haproxy-app-id-address", c.AppIDAddress)
	https := address("haproxy-https-address", c.HTTPSAddress)
	if len(c.Certificates) > 0 {
		frame.HTTPS = https
	}
	for _, path := range c.Certificates {
		path, err := absolute(cmp.Or(c.MovedCertificates[path], path))
		if !slices.Contains(frame.Certificates, path) {
			frame.Certificates = append(frame.Certificates, path)
		}
		errs = append(errs, err)
	}
	if c.Template != "" {
		text, err := textfile.Read(c.Template, textfile.SmallLimit)
		frame.Template = string(text)
		switch { // HAProxy accepts an empty one, and would then run with no timeouts.
		case err != nil:
			errs = append(errs, fmt.Errorf("--haproxy-template: %w", err))
		case strings.TrimSpace(frame.Template) == "":
			errs = append(errs, fmt.Errorf("--haproxy-template: %s is empty", c.Template))
		}
	}
	return frame, errors.Join(errs...)
}

// BaseTemplate returns the global and defaults sections that apply unless Template names a file.
func (c Config) BaseTemplate() string {
	template := conf.DefaultTemplate
	if c.MarathonLB {
		template = conf.MarathonLBTemplate
	}
	if c.LogOutput {
		template = strings.Replace(template, "global\n", "global\n  log stdout format raw local0\n", 1) + "  log global\n"
	}
	return template
}

func parseAddress(text string, fallback netip.Addr) (netip.AddrPort, error) {
	if text == "" || text == "0" {
		return netip.AddrPort{}, nil
	}
	host, digits, splitErr := net.SplitHostPort(text)
	address, hostErr := netip.ParseAddr(cmp.Or(host, fallback.String()))
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if err := errors.Join(splitErr, hostErr, portErr); err != nil || port == 0 || address.Zone() != "" {
		return netip.AddrPort{}, cmp.Or(err, strconv.ErrRange)
	}
	return netip.AddrPortFrom(address.Unmap(), uint16(port)), nil
}

func overlapsAny(addresses []netip.AddrPort, address netip.AddrPort) bool {
	return slices.ContainsFunc(addresses, func(other netip.AddrPort) bool { return conf.Overlap(address, other) })
}

// checkFrame has HAProxy judge the settings. The template comes first and alone, so that its line numbers hold.
func (d *driver) checkFrame(frame conf.Frame) error {
	ctx := context.Background()
	if err := d.process.checkVersion(ctx); err != nil {
		return err
	}
	if d.config.Template != "" {
		if err := d.process.validateText(ctx, []byte(frame.Template+"\n")); err != nil {
			return fmt.Errorf("--haproxy-template: %s: %w", d.config.Template, err)
		}
	}
	if err := d.checkSite(ctx, frame); err != nil {
		return err
	}
	for _, path := range frame.Certificates {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("--haproxy-certificate: %w", err)
		}
	}
	if err := d.process.validate(ctx, exampleFile(frame)); err != nil {
		return fmt.Errorf("HAProxy refuses --haproxy-template, --haproxy-certificate or --haproxy-stats-address: %w", err)
	}
	return nil
}

// exampleFile has a route, so that it has the shared ports.
func exampleFile(frame conf.Frame) conf.File {
	return conf.File{Frame: frame, Services: []*conf.Service{{Proxy: &conf.Proxy{
		Name: "pacer:example", HTTP: true, Algorithm: "roundrobin", Routes: []conf.Route{{Host: "example.test"}},
	}}}}
}
