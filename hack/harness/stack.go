package harness

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// Partition is the BIG-IP partition of a Stack and of a WebApp, unless they are told otherwise.
const Partition = "mesos"

// StackOptions configures a Stack. The zero value works.
type StackOptions struct {
	Marathon marathonsim.Options
	// BigIP has Partition by default, and monitors at double speed: any faster, and a busy machine marks members down.
	BigIP bigipsim.Options
	// NoBigIP leaves the BIG-IP and its flags out.
	NoBigIP bool
	// VerifyInterval is one second by default.
	VerifyInterval time.Duration
	// Args follow the flags that point pacer at the simulators.
	Args []string
}

// Stack is both simulators and a pacer that is pointed at them.
type Stack struct {
	Marathon *marathonsim.Cluster
	BigIP    *bigipsim.Device
	Pacer    *Pacer
}

// NewStack starts the simulators and prepares Pacer, which the caller starts. The caller must Close it.
func NewStack(opts StackOptions) (s *Stack, err error) {
	s = &Stack{}
	if !WideLoopback() && opts.Marathon.AgentList == nil {
		opts.Marathon.AgentList = []marathonsim.Agent{{ID: "agent-1", Host: localhost.String(), IP: localhost.String()}}
	}
	if opts.Marathon.Listen == "" {
		// A reserved port is still free when an outage ends.
		at, err := LocalAddress()
		if err != nil {
			return nil, err
		}
		opts.Marathon.Listen = at.String()
	}
	if s.Marathon, err = marathonsim.Start(opts.Marathon); err != nil {
		return nil, err
	}
	args := append(MarathonFlags(s.Marathon), "--verify-interval", cmp.Or(opts.VerifyInterval, time.Second).String())
	if !opts.NoBigIP {
		if opts.BigIP.Partitions == nil {
			opts.BigIP.Partitions = []string{Partition}
		}
		if s.BigIP, err = StartBigIP(opts.BigIP); err != nil {
			return nil, errors.Join(err, s.Close())
		}
		args = append(args, BigIPFlags(s.BigIP)...)
		for _, partition := range opts.BigIP.Partitions {
			name, _, _ := strings.Cut(partition, "%")
			args = append(args, "--partition", name)
		}
	}
	if s.Pacer, err = NewPacer(append(args, opts.Args...)...); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// StartBigIP starts a device on a reserved port, with the defaults of StackOptions.BigIP.
func StartBigIP(opts bigipsim.Options) (*bigipsim.Device, error) {
	if opts.Listen == "" {
		at, err := LocalAddress()
		if err != nil {
			return nil, err
		}
		opts.Listen = at.String()
	}
	if opts.Partitions == nil {
		opts.Partitions = []string{Partition}
	}
	opts.MonitorSecond = cmp.Or(opts.MonitorSecond, 500*time.Millisecond)
	return bigipsim.Start(opts)
}

// Close ends pacer and the simulators, and deletes pacer's directory.
func (s *Stack) Close() (err error) {
	if s.Pacer != nil {
		err = s.Pacer.Close()
	}
	if s.BigIP != nil {
		s.BigIP.Close()
	}
	s.Marathon.Close()
	return err
}

// MarathonFlags points pacer at every endpoint of a cluster.
func MarathonFlags(cluster *marathonsim.Cluster) (args []string) {
	for _, url := range cluster.URLs() {
		args = append(args, "--marathon", url)
	}
	return args
}

// BigIPFlags points pacer at a device or a pair, as admin, trusting their certificates.
func BigIPFlags(devices ...*bigipsim.Device) (args []string) {
	var fingerprints []string
	for _, device := range devices {
		args = append(args, "--hostname", device.URL())
		fingerprints = append(fingerprints, device.Fingerprint())
	}
	return append(args, "--username", "admin", "--password", "admin", "--bigip-cert-fingerprint", strings.Join(fingerprints, ","))
}

// WebApp is an app with one health-checked port, labelled for an HTTP virtual server in Partition.
func WebApp(id string, instances int, at netip.AddrPort) marathonsim.App {
	return marathonsim.App{ID: id, Instances: instances, HealthPath: "/", Labels: map[string]string{
		"F5_PARTITION":   Partition,
		"F5_0_BIND_ADDR": at.Addr().String(),
		"F5_0_PORT":      strconv.Itoa(int(at.Port())),
		"F5_0_MODE":      "http",
	}}
}

// ObjectPath returns the full path of the pool and virtual server for an app's first port.
func ObjectPath(app marathonsim.AppState) string {
	name := strings.ReplaceAll(strings.TrimPrefix(app.ID, "/"), "/", "_")
	return fmt.Sprintf("/%s/%s_%s", app.Labels["F5_PARTITION"], name, cmp.Or(app.Labels["F5_0_PORT"], strconv.Itoa(app.ServicePorts[0])))
}

// InStep fails unless the pool of each app's first port holds exactly the app's tasks.
func (s *Stack) InStep(ids ...string) error {
	for _, id := range ids {
		app, ok := s.Marathon.App(id)
		if !ok {
			return fmt.Errorf("there is no app %s", id)
		}
		if err := HasMembers(s.BigIP, ObjectPath(app), s.Marathon.Tasks(id)); err != nil {
			return err
		}
	}
	return nil
}

// HasMembers fails unless a pool holds exactly the first ports of these tasks.
func HasMembers(device *bigipsim.Device, path string, tasks []marathonsim.Task) error {
	pool, ok := device.Pool(path)
	if !ok {
		return fmt.Errorf("there is no pool %s", path)
	}
	var got, want []string
	for _, member := range pool.Members {
		got = append(got, member.Addr.String())
	}
	for _, task := range tasks {
		want = append(want, task.Addrs[0])
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		return fmt.Errorf("pool %s has %v, want %v", path, got, want)
	}
	return nil
}
