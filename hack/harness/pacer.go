package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store"
)

// Pacer is one installation: a directory, and a process that can be stopped and started on it.
// Change its exported fields only while it is stopped.
type Pacer struct {
	// Args and Env are the settings. The store's and the probes' are added as variables.
	Args, Env []string
	// Kubeconfig, if set, selects --store kubernetes.
	Kubeconfig string
	// Namespace is "default" if empty.
	Namespace string

	// Dir is the working directory, which holds the data directory and the log.
	Dir string
	// Metrics and Probes stay the same across restarts.
	Metrics, Probes netip.AddrPort

	mu     sync.Mutex
	child  *Child
	config *rest.Config
	client client.Client
}

// NewPacer prepares an installation without starting it. The caller must Close it.
func NewPacer(args ...string) (p *Pacer, err error) {
	p = &Pacer{Args: args}
	if p.Metrics, err = LocalAddress(); err != nil {
		return nil, err
	}
	if p.Probes, err = LocalAddress(); err != nil {
		return nil, err
	}
	if p.Dir, err = os.MkdirTemp("", "pacer-"); err != nil {
		return nil, err
	}
	return p, nil
}

// DataDir is the embedded store's directory.
func (p *Pacer) DataDir() string { return filepath.Join(p.Dir, "data") }

// LogFile holds the standard output and error of every run so far.
func (p *Pacer) LogFile() string { return filepath.Join(p.Dir, "pacer.log") }

// Output returns what is in LogFile.
func (p *Pacer) Output() string {
	text, _ := os.ReadFile(p.LogFile()) // There is none before the first start.
	return string(text)
}

// Start starts the process and waits until its store answers.
func (p *Pacer) Start() error {
	if err := p.Launch(); err != nil {
		return err
	}
	return p.WaitReady(context.Background())
}

// Launch starts the process and does not wait.
func (p *Pacer) Launch() error {
	if p.Running() {
		return errors.New("pacer is running already")
	}
	path, err := Binary()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(p.LogFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	env := append(p.storeEnv(), "PACER_METRICS_BIND_ADDRESS="+p.Metrics.String(), "PACER_HEALTH_PROBE_BIND_ADDRESS="+p.Probes.String())
	if p.Kubeconfig != "" {
		env = append(env, "PACER_STORE=kubernetes")
	}
	cmd := exec.Command(path, p.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, cleanEnv(slices.Concat(env, p.Env)), log, log
	p.mu.Lock()
	defer p.mu.Unlock()
	p.child, err = StartChild(cmd)
	return errors.Join(err, log.Close())
}

func (p *Pacer) namespace() string { return cmp.Or(p.Namespace, "default") }

func (p *Pacer) storeEnv() []string {
	if p.Kubeconfig != "" {
		return []string{"PACER_NAMESPACE=" + p.namespace(), "PACER_KUBECONFIG=" + p.Kubeconfig}
	}
	return []string{"PACER_NAMESPACE=" + p.namespace(), "PACER_DATA_DIR=" + p.DataDir()}
}

// WaitReady waits for /readyz and connects to the store.
func (p *Pacer) WaitReady(ctx context.Context) error {
	err := Poll(ctx, "pacer to be ready", func() error {
		if !p.Running() {
			return Final(fmt.Errorf("it has ended:\n%s", tail(p.Output(), 20)))
		}
		return p.Probe("/readyz")
	})
	if err != nil {
		return err
	}
	where := store.Location{Kubeconfig: p.Kubeconfig}
	if p.Kubeconfig == "" {
		where.DataDir = p.DataDir()
	}
	config, _, err := store.Connect(where)
	if err != nil {
		return err
	}
	config.WarningHandler, config.Timeout = rest.NoWarnings{}, Patience
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return err
	}
	c, err := client.New(config, client.Options{Scheme: scheme, Log: logr.New(ctrllog.NullLogSink{})})
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.config, p.client = config, client.NewNamespacedClient(c, p.namespace())
	return nil
}

// Process returns the latest process, or nil before the first start.
func (p *Pacer) Process() *Child {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.child
}

// Running reports whether the process is alive.
func (p *Pacer) Running() bool {
	child := p.Process()
	return child != nil && !child.Exited()
}

// Stop sends SIGTERM, and fails unless pacer then exits with code 0.
func (p *Pacer) Stop() error {
	child := p.Process()
	if child == nil {
		return errors.New("stop pacer: it was never started")
	}
	if err := child.Stop(); err != nil {
		return fmt.Errorf("stop pacer: %w", err)
	}
	return nil
}

// Kill is kill -9, if pacer is running.
func (p *Pacer) Kill() {
	if child := p.Process(); child != nil {
		child.Kill()
	}
}

// Restart is Stop, if pacer is running, and Start.
func (p *Pacer) Restart() error {
	if p.Running() {
		if err := p.Stop(); err != nil {
			return err
		}
	}
	return p.Start()
}

// Wipe deletes the embedded store of a pacer that is not running.
func (p *Pacer) Wipe() error {
	if p.Running() {
		return errors.New("wipe the store: pacer is running")
	}
	return os.RemoveAll(p.DataDir())
}

// Close kills the process and deletes Dir.
func (p *Pacer) Close() error {
	p.Kill()
	return os.RemoveAll(p.Dir)
}

// Exec runs a command, such as pause, against this installation's store.
func (p *Pacer) Exec(args ...string) (Result, error) { return Exec(p.storeEnv(), args...) }

// Client returns an uncached client that fills in the namespace. Ask again after a restart.
func (p *Pacer) Client() client.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.client
}

// Config returns a copy of the store's address and credentials. Ask again after a restart.
func (p *Pacer) Config() *rest.Config {
	p.mu.Lock()
	defer p.mu.Unlock()
	return rest.CopyConfig(p.config)
}
