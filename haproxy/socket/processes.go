package socket

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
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
		default:
			p.Worker = pid
		}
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
	// The master hangs up in one way or another as it replaces itself, so only the count tells.
	if _, err := c.Send(ctx, "reload"); Absent(err) {
		return err
	}
	for {
		after, err := c.Processes(ctx)
		switch {
		case err == nil && after.Worker != before.Worker:
			return nil
		case err == nil && after.Reloads > before.Reloads:
			return ErrReloadFailed
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for HAProxy to reload: %w", errors.Join(ctx.Err(), err))
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Description returns the description in the current worker's global section.
func (c Client) Description(ctx context.Context) (string, error) {
	reply, err := c.read(ctx, "@1 show info", "Name:")
	_, rest, _ := strings.Cut(reply, "\ndescription:")
	description, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(description), err
}
