package socket

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// Processes are the master and its workers.
type Processes struct {
	Master, Worker int
	// Old are the workers of earlier configurations, which live until their last connection ends.
	Old     []int
	Reloads int
	Version string
}

// ErrReloadFailed says that HAProxy kept its old configuration.
var ErrReloadFailed = errors.New("HAProxy could not load the new configuration and kept the old one")

var processLine = regexp.MustCompile(`^(\d+)\s+(master|worker)\s+(\d+)\s.*?(\S+)\s*$`)

// Processes lists the master and its workers.
func (c Client) Processes(ctx context.Context) (Processes, error) {
	reply, err := c.Send(ctx, "show proc")
	if err != nil {
		return Processes{}, err
	}
	var p Processes
	old := false
	outlived := map[int]int{}
	for line := range strings.Lines(reply) {
		old = old || strings.HasPrefix(line, "# old workers")
		match := processLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		pid, _ := strconv.Atoi(match[1])
		switch {
		case match[2] == "master":
			p.Master, p.Version = pid, match[4]
			p.Reloads, _ = strconv.Atoi(match[3])
		case old:
			p.Old = append(p.Old, pid)
			outlived[pid], _ = strconv.Atoi(match[3])
		default:
			p.Worker = pid
		}
	}
	// After a failed reload, HAProxy 3.1 and later list the worker that still serves as the youngest of the old.
	if p.Worker == 0 && len(p.Old) > 0 {
		p.Worker = slices.MinFunc(p.Old, func(a, b int) int { return outlived[a] - outlived[b] })
		p.Old = slices.DeleteFunc(p.Old, func(pid int) bool { return pid == p.Worker })
	}
	if p.Master == 0 || p.Worker == 0 {
		return p, fmt.Errorf("%s lists no master with a worker; it must be the socket of haproxy -W -S", c.Path)
	}
	return p, nil
}

// Reload has the master load its files again, and waits for the outcome until ctx ends.
func (c Client) Reload(ctx context.Context) error {
	before, err := c.Processes(ctx)
	if err != nil {
		return err
	}
	// HAProxy 2.6 gives no verdict and hangs up as it replaces itself, so only the count tells.
	verdict, err := c.Send(ctx, "reload")
	if Absent(err) {
		return err
	}
	for {
		after, err := c.Processes(ctx)
		switch {
		case err == nil && strings.HasPrefix(verdict, "Success=0"):
			return ErrReloadFailed
		case err == nil && (strings.HasPrefix(verdict, "Success=1") || after.Worker != before.Worker):
			return nil
		case err == nil && after.Reloads > before.Reloads:
			return ErrReloadFailed
		}
		if backoff.Sleep(ctx, 5*time.Millisecond) != nil {
			return fmt.Errorf("wait for HAProxy to reload: %w", errors.Join(ctx.Err(), err))
		}
	}
}

// Load asks a worker how many connections it has. It is cheap, so it also tells whether the worker answers.
func (c Client) Load(ctx context.Context, worker int) (int, error) {
	value, err := c.info(ctx, worker, "CurrConns")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(value)
}

var clientSession = regexp.MustCompile(`(?m)^(0x[0-9a-f]+): proto=(?:tcp|quic)`)

// CutSessions ends the clients' sessions in a worker. An old one then exits.
func (c Client) CutSessions(ctx context.Context, worker int) error {
	reply, err := c.Send(ctx, prefix(worker)+"show sess")
	if err != nil {
		return err
	}
	for _, match := range clientSession.FindAllStringSubmatch(reply, -1) {
		// The reply only says whether the session had ended already.
		if _, err := c.Send(ctx, prefix(worker)+"shutdown session "+match[1]); err != nil {
			return err
		}
	}
	return nil
}

// Serving is Processes, once the worker answers. HAProxy 3.1 and later list one that is still starting.
func (c Client) Serving(ctx context.Context) (Processes, error) {
	p, err := c.Processes(ctx)
	if err == nil {
		_, err = c.Load(ctx, CurrentWorker)
	}
	return p, err
}

// Description returns the description in the current worker's global section.
func (c Client) Description(ctx context.Context) (string, error) {
	return c.info(ctx, CurrentWorker, "description")
}

func (c Client) info(ctx context.Context, worker int, name string) (string, error) {
	reply, err := c.read(ctx, prefix(worker)+"show info", "Name:")
	_, rest, _ := strings.Cut(reply, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value), err
}

// CurrentWorker stands for the pid of the worker that takes new connections.
const CurrentWorker = 0

// prefix has the master pass a command on to a worker.
func prefix(worker int) string {
	if worker == CurrentWorker {
		return "@1 "
	}
	return fmt.Sprintf("@!%d ", worker)
}
