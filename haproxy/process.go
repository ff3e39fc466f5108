package haproxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

const (
	masterSocket = "master.sock"
	// masterBind has a relative path, as a whole one may be too long for a socket address.
	masterBind = "unix@" + masterSocket + ",mode,600"
	// loadTimeout bounds a validation, a start or a reload.
	loadTimeout = time.Minute
	// stopGrace is how long requests may take to finish under --haproxy-stop-on-exit.
	stopGrace = 3 * time.Second
)

// process validates, starts, reloads and stops HAProxy.
type process struct {
	binary, dir, configPath string
	client                  socket.Client
	// managed says that pacer starts HAProxy, and not something else.
	managed bool
	// loading says that pacer is starting or reloading it.
	loading atomic.Bool
	// inheritFrom is set, by the writer, for the one load that takes another HAProxy's listeners over.
	inheritFrom string

	mu     sync.Mutex
	master int
	// predecessors are the processes of the HAProxies that master replaced at replacedAt.
	predecessors processList
	replacedAt   time.Time
}

// rejection is HAProxy's verdict on a configuration.
type rejection struct{ alerts string }

func (r *rejection) Error() string { return r.alerts }

func rejected(err error) bool {
	_, ok := errors.AsType[*rejection](err)
	return ok
}

// ownVariables begin the names of pacer's variables, which may hold passwords and keys.
var ownVariables = []string{"PACER_", "F5_", "HAPROXY_SSL_CERT", "DCOS_SERVICE_ACCOUNT_CREDENTIAL=", "MARATHON_PASSWORD=", "VAULT_TOKEN="}

// command keeps pacer's own variables from HAProxy.
func (p *process) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(ownVariables, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return cmd
}

var versionLine = regexp.MustCompile(`(?i)HA-?Proxy version (\d+)\.(\d+)`)

func (p *process) checkVersion(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	out, err := p.command(ctx, "-v").Output()
	if err != nil {
		return fmt.Errorf("--haproxy-binary: run %s -v: %w", p.binary, err)
	}
	match := versionLine.FindStringSubmatch(string(out))
	if match == nil {
		return fmt.Errorf("--haproxy-binary: %s is not HAProxy", p.binary)
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	if major < 2 || (major == 2 && minor < 6) {
		return fmt.Errorf("--haproxy-binary: %s is HAProxy %d.%d, and pacer needs 2.6 or newer", p.binary, major, minor)
	}
	return nil
}

// validateServices leaves the shared ports out, as a fault in them is no one service's.
func (p *process) validateServices(ctx context.Context, file conf.File) error {
	file.Withheld = map[string]string{conf.SharedHTTP: "untested", conf.SharedHTTPS: "untested", conf.Stats: "untested"}
	file.Services = slices.Clone(file.Services)
	for i, s := range file.Services {
		file.Services[i] = file.OnOwnPort(s)
	}
	return p.validate(ctx, file)
}

func (p *process) validate(ctx context.Context, file conf.File) error {
	file.Trial = true
	text, _ := file.Render()
	return p.validateText(ctx, text)
}

// validateText writes no file, so it is fit for a dry run.
func (p *process) validateText(ctx context.Context, text []byte) error {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	cmd := p.command(ctx, "-c", "-f", "/dev/stdin")
	cmd.Stdin = bytes.NewReader(text)
	out, err := cmd.CombinedOutput()
	switch cmd.ProcessState.ExitCode() {
	case 0, 2: // 2 says that nothing listens, which a master and its worker can live with.
		return nil
	case 1:
		return &rejection{strings.ReplaceAll(alerts(string(out)), "/dev/stdin:", "line ")}
	}
	return fmt.Errorf("run %s -c: %w", p.binary, err)
}

var alertLine = regexp.MustCompile(`(?m)^\[ALERT\]\s+\(\d+\) : (?:config : )?(.*)$`)

// alerts picks the causes from HAProxy's output, without the pid that would make each message new.
func alerts(output string) string {
	var causes []string
	for _, match := range alertLine.FindAllStringSubmatch(output, 3) {
		if !strings.Contains(match[1], "found in configuration") {
			causes = append(causes, strings.TrimSpace(match[1]))
		}
	}
	if len(causes) == 0 {
		return strings.TrimSpace(output[max(0, len(output)-500):])
	}
	return strings.Join(causes, "; ")
}

func (p *process) file(name string) string { return filepath.Join(p.dir, name) }

// alive tests a lock that HAProxy's processes inherit. Unlike the socket it does not blink in a
// reload, and unlike a pid it is never another program's.
func (p *process) alive() bool {
	lock, err := os.Open(p.file("lock"))
	if err != nil {
		return false
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); err != nil {
		return true
	}
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN) // A child that is being started may share the file for a moment.
	return false
}

// dead reports whether an HAProxy that is pacer's to start needs starting.
func (p *process) dead() bool { return p.managed && !p.alive() }

// start runs HAProxy in a session of its own, so that it outlives pacer, and waits until it answers.
// It takes the ports over from the earlier processes.
func (p *process) start(ctx context.Context) error {
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(p.file("lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	log, err := os.OpenFile(p.file("haproxy.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	logged := p.logSize()

	args := []string{"-W", "-db", "-S", masterBind, "-f", p.configPath}
	if p.inheritFrom != "" {
		args = append(args, "-x", p.inheritFrom)
	}
	earlier := p.list()
	if len(earlier) > 0 {
		args = append(args, "-sf")
		_ = os.Remove(p.client.Path) // An earlier master may still answer there.
	}
	for _, r := range earlier {
		args = append(args, strconv.Itoa(r.pid))
	}
	cmd := p.command(context.WithoutCancel(ctx), args...)
	cmd.Dir = p.dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		if _, err := p.client.Serving(ctx); err == nil {
			return nil
		}
		select {
		case <-exited:
			return &rejection{fmt.Sprintf("HAProxy did not start (%s): %s", cmd.ProcessState, p.alertsSince(logged))}
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("wait for HAProxy to start: %w", ctx.Err()), cmd.Process.Signal(syscall.SIGTERM))
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (p *process) reload(ctx context.Context, revision string) error {
	if p.inheritFrom != "" { // Only a new master can inherit. The one that runs has no listener yet, and so no client.
		if err := p.stop(ctx); err != nil {
			return err
		}
		return p.start(ctx)
	}
	logged := p.logSize()
	if p.managed {
		// Waiting out the time limit for an HAProxy that has died would keep it dead that long.
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		go wait.UntilWithContext(ctx, func(context.Context) {
			if !p.alive() {
				cancel()
			}
		}, superviseEvery)
	}
	switch err := p.client.Reload(ctx); {
	case errors.Is(err, socket.ErrReloadFailed) && p.managed:
		return &rejection{fmt.Sprintf("%v: %s", err, p.alertsSince(logged))}
	case errors.Is(err, socket.ErrReloadFailed):
		return &rejection{fmt.Sprintf("%v; its log says why", err)}
	case err != nil:
		return err
	}
	description, err := p.client.Description(ctx)
	if err == nil && description != revision {
		err = misconfigured(fmt.Errorf("the HAProxy at %s does not load %s; check --haproxy-config", p.client.Path, p.configPath))
	}
	return err
}

// stop lets requests finish for a moment, then ends them. That goes for replaced HAProxies too, and for one that is out of reach.
func (p *process) stop(ctx context.Context) error {
	if !p.managed {
		return nil
	}
	asking, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	procs, err := p.client.Processes(asking)
	for _, signal := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM} {
		if procs.Master != 0 && p.alive() {
			err = syscall.Kill(procs.Master, signal)
			p.awaitExit(ctx)
		}
	}
	for _, r := range p.list() {
		_ = p.kill(r.pid) // It may have ended by now.
	}
	if !p.awaitExit(ctx) {
		return errors.Join(errors.New("HAProxy has not stopped"), err)
	}
	return nil
}

func (p *process) awaitExit(ctx context.Context) (exited bool) {
	gone := func(context.Context) (bool, error) { return !p.alive(), nil }
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, stopGrace, true, gone) == nil
}

// kill makes sure of a process that pacer did not start, whose pid may be from another container.
func (p *process) kill(pid int) error {
	if !p.managed && !p.list().has(pid) {
		return errors.New("pacer cannot see that process")
	}
	return syscall.Kill(pid, syscall.SIGKILL)
}
