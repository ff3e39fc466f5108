package settings

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/pacer-lb/pacer/internal/core/holds"
)

// Run is every setting of the operator.
type Run struct {
	Marathon     Marathon
	MarathonAuth MarathonAuth
	Labels       Labels
	BigIP        BigIP
	HAProxy      HAProxy
	MarathonLB   MarathonLB
	Changes      Changes
	Rollouts     Rollouts
	Notify       Notify
	Prometheus   Prometheus
	Maintenance  Maintenance
	AppFiles     AppFiles
	Defaults     Defaults
	Autoscaler   Autoscaler
	Kubernetes   Kubernetes
	Store        Store
	UI           UI
	Endpoints    Endpoints
	Logging      Logging
}

func (r *Run) groups() []Group {
	return []Group{
		&r.Marathon, &r.MarathonAuth, &r.Labels, &r.BigIP, &r.HAProxy, &r.MarathonLB, &r.Changes, &r.Rollouts, &r.Notify,
		&r.Prometheus, &r.Maintenance, &r.AppFiles, &r.Defaults, &r.Autoscaler, &r.Kubernetes, &r.Store, &r.UI, &r.Endpoints,
		&r.Logging,
	}
}

func (r *Run) declare(s *Set) {
	r.Labels.Addresses.Follow(&r.HAProxy.Layout)
	for _, group := range r.groups() {
		group.declare(s)
	}
}

// Validate implements Group.
func (r *Run) Validate() error {
	groups := r.groups()
	var err error
	switch {
	case !r.DrivesHAProxy() && r.HAProxy.given():
		err = missing("haproxy-group")
	case !r.DrivesBigIP():
		groups = slices.DeleteFunc(groups, func(group Group) bool { return group == &r.BigIP })
	case r.servesHAProxy() && len(r.Labels.Partitions) == 0:
		err = fmt.Errorf("%w for the BIG-IP", missing("partition"))
	}
	r.Marathon.Optional = r.Marathon.Optional || r.servesHAProxy()
	return errors.Join(validateAll(groups), err, r.unmetNeeds())
}

// unmetNeeds names each setting that lacks one from another group.
func (r *Run) unmetNeeds() (err error) {
	need := func(given, met bool, text string) {
		if given && !met {
			err = errors.Join(err, errors.New(text))
		}
	}
	followed, inCluster := r.Marathon.Followed(), r.Store.Kind != StoreEmbedded
	need(len(r.Labels.FleetGroups) > 0, inCluster || r.Store.Listen != Off,
		"--haproxy-fleet-group needs --store-listen or --store kubernetes, so that the fleet can reach the store")
	need(r.Rollouts.Enabled, followed, "--enable-rollouts needs a Marathon: set --marathon")
	need(r.Maintenance.Asked(), followed, "--mesos and --evacuate-prefix need a Marathon: set --marathon")
	need(r.AppFiles.Prune, r.AppFiles.Dir != "", "--prune needs --apps-dir")
	need(r.AppFiles.Dir != "", r.Rollouts.Enabled, "--apps-dir needs --enable-rollouts")
	need(r.Notify.Webhook.Given(), r.Rollouts.Enabled, "--notify-url needs --enable-rollouts")
	need(r.Defaults.Dir != "", r.Rollouts.Enabled, "--defaults-dir needs --enable-rollouts")
	need(r.Prometheus.Given(), r.Rollouts.Enabled, "--prometheus needs --enable-rollouts")
	need(r.Autoscaler.ZooKeeper != "", r.Rollouts.Enabled, "--zookeeper needs --enable-rollouts")
	need(r.MarathonLB.Mode == ModeOnce, !r.HAProxy.StopOnExit && !r.Changes.DryRun,
		"a single pass is of no use with --haproxy-stop-on-exit or --dry-run: "+
			"add --sse to keep running, or --dry to print the configuration")
	need(r.MarathonLB.Mode == ModeDry, followed, "--dry needs a Marathon: set --marathon")
	need(len(r.Kubernetes.Namespaces) > 0, inCluster || r.Kubernetes.Kubeconfig != "",
		"--endpoints-namespace needs --endpoints-kubeconfig or --store kubernetes")
	return err
}

// DrivesHAProxy reports whether an HAProxy is among the devices.
func (r *Run) DrivesHAProxy() bool { return len(r.Labels.HAProxyGroups) > 0 }

// AwaitsFirstSync reports whether HAProxy serves nothing new until it is told that every service is known.
func (r *Run) AwaitsFirstSync() bool {
	return r.HAProxy.Config(nil, "", r.Changes, nil).AwaitsSync() && !r.Changes.DryRun
}

func (r *Run) servesHAProxy() bool { return r.DrivesHAProxy() || len(r.Labels.FleetGroups) > 0 }

// DrivesBigIP reports whether a BIG-IP is among the devices. One must be, unless an HAProxy or a fleet is.
func (r *Run) DrivesBigIP() bool {
	return !r.servesHAProxy() || len(r.BigIP.Hosts) > 0 || len(r.Labels.Partitions) > 0
}

// Changes says what pacer may change, and when.
type Changes struct {
	OwnerID         string
	Adopt           bool
	DryRun          bool
	RequireApproval bool
	Threshold       holds.Threshold
	VerifyInterval  time.Duration
}

var ownerID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

func (c *Changes) declare(s *Set) {
	c.declareForDevices(s)
	s.toggle(&c.DryRun, "dry-run", false, "write nothing to a device or to Marathon, and show in status what would change")
	s.toggle(&c.RequireApproval, "require-approval", false, "apply only declared settings; members still follow their tasks")
}

func (c *Changes) declareForDevices(s *Set) {
	s.section = "Changes"
	s.duration(&c.VerifyInterval, "verify-interval,v", 30*time.Second, time.Second,
		"time between full comparisons with Marathon and each device")
	s.text(&c.OwnerID, "owner-id", "pacer", "`id` that marks this installation's objects on a device")
	s.toggle(&c.Adopt, "adopt", false, "take over device objects that have a wanted name and that someone else made")
	s.count(&c.Threshold.Percent, "hold-percent", holds.Default.Percent,
		"hold unannounced removals from this `percentage` of services or members; above 100, never")
	s.count(&c.Threshold.Minimum, "hold-minimum", holds.Default.Minimum, "never hold fewer removals than this")
}

// Validate implements Group.
func (c *Changes) Validate() error {
	if c.Threshold.Minimum < 1 {
		return errors.New("--hold-minimum must be at least 1")
	}
	if !ownerID.MatchString(c.OwnerID) {
		return fmt.Errorf("--owner-id: %q must be 1 to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit",
			c.OwnerID)
	}
	return nil
}

// Off is the address that turns an endpoint off.
const Off = "0"

// Endpoints are the operator's HTTP listeners. All are off by default: marathon-bigip-ctlr
// opened no port, and on a Mesos agent the usual ones belong to Marathon or to other tasks.
type Endpoints struct {
	Metrics string
	Probes  string
	Pprof   string
}

func (e *Endpoints) declare(s *Set) {
	s.section = "Monitoring"
	s.text(&e.Metrics, "metrics-bind-address", Off, "`address` for /metrics, such as :9090; 0 is off")
	s.text(&e.Probes, "health-probe-bind-address", Off, "`address` for /healthz and /readyz; 0 is off")
	s.text(&e.Pprof, "pprof-bind-address", Off, "`address` for /debug/pprof; 0 is off")
}

// Validate implements Group.
func (e *Endpoints) Validate() error {
	return errors.Join(
		validAddress("metrics-bind-address", e.Metrics),
		validAddress("health-probe-bind-address", e.Probes),
		validAddress("pprof-bind-address", e.Pprof))
}

func validAddress(flag, address string) error {
	if address == Off {
		return nil
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("--%s: %q must be HOST:PORT, :PORT or 0", flag, address)
	}
	return nil
}

// Logging says what is logged, and where writes are recorded.
type Logging struct {
	AuditLog string

	level  string
	format string
}

var levels = map[string]zapcore.Level{
	"debug": zapcore.DebugLevel, "info": zapcore.InfoLevel, "warning": zapcore.WarnLevel, "warn": zapcore.WarnLevel,
	"error": zapcore.ErrorLevel, "critical": zapcore.DPanicLevel, "fatal": zapcore.DPanicLevel, "notset": zapcore.DebugLevel,
}

func (l *Logging) declare(s *Set) {
	s.section = "Monitoring"
	s.text(&l.level, "log-level", "info", "least `level` to log: debug, info, warning, error or critical")
	s.text(&l.format, "log-format", "text", "`format` of the log: text or json; a Python format gives text")
	s.text(&l.AuditLog, "audit-log", "-", "`file` that gets a JSON line for every write to a device or Marathon; - is standard output")
}

// Validate implements Group.
func (l *Logging) Validate() error {
	var errs []error
	if _, ok := levels[strings.ToLower(l.level)]; !ok {
		errs = append(errs, fmt.Errorf("--log-level: %q must be debug, info, warning, error or critical", l.level))
	}
	if !l.JSON() && !l.PythonFormat() && !strings.EqualFold(l.format, "text") {
		errs = append(errs, fmt.Errorf("--log-format: %q must be text or json", l.format))
	}
	return errors.Join(errs...)
}

// Level is the least level to log.
func (l *Logging) Level() zapcore.Level { return levels[strings.ToLower(l.level)] }

// JSON reports whether the log is JSON.
func (l *Logging) JSON() bool { return strings.EqualFold(l.format, "json") }

// PythonFormat reports whether the format is one for marathon-bigip-ctlr, which is not followed.
func (l *Logging) PythonFormat() bool { return strings.Contains(l.format, "%(") }
