// Package bluegreen deploys as marathon-lb's clients zdd.py and depcon do, for tests. It is as strict as they are about what
// a balancer answers, and shares no code with pacer. Unlike zdd.py it never kills a task because time ran out.
package bluegreen

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Style is the client to imitate.
type Style int

// The styles.
const (
	ZDD Style = iota
	Depcon
)

const (
	labelPrefix = "HAPROXY_DEPLOYMENT_"
	labelPort   = "HAPROXY_0_PORT"
)

// Client deploys the apps of one deployment group.
type Client struct {
	Style    Style
	Marathon string
	// Balancers are the URLs of the stats ports.
	Balancers []string
	// StepDelay precedes each look at the balancers.
	StepDelay time.Duration
	// MaxWait is how long zdd.py waits for a server in MAINT, before it goes on without one. Zero is for ever.
	MaxWait time.Duration
	// Rounds gets the sizes of the growing and the shrinking app, and the number of drained tasks, after each round.
	Rounds []Round

	killed []string
}

// Round is one step of a deploy.
type Round struct{ New, Old, Drained int }

// Definition is the part of an app file that a deployer changes.
type Definition struct {
	ID, Group     string
	Instances     int
	Port, AltPort int
	Labels        map[string]string
	// Encode returns the JSON for Marathon.
	Encode func(id string, instances, servicePort int, labels map[string]string) []byte
}

// Deploy creates the next colour, and moves all tasks to it. With split above 0 it stops at that many new ones.
func (c *Client) Deploy(ctx context.Context, d Definition, split int) error {
	earlier, err := c.colours(ctx, d.Group)
	if err != nil {
		return err
	}
	if len(earlier) > 1 {
		return errors.New("a deploy is under way")
	}
	if c.Style == Depcon {
		if _, err := c.servers(ctx, c.Balancers[0], ""); err != nil {
			return err
		}
	}
	colour, port, target, instances := "blue", d.Port, d.Instances, d.Instances
	if len(earlier) == 1 {
		target, instances = earlier[0].Instances, 1
		if earlier[0].Labels[labelPrefix+"COLOUR"] == "blue" {
			colour = "green"
		}
	}
	if (len(earlier) == 0 && c.Style == Depcon) || (len(earlier) == 1 && earlier[0].servicePort() != d.AltPort) {
		port = d.AltPort
	}
	id := d.ID + "-" + colour
	if err := c.call(ctx, "POST", "/v2/apps", d.Encode(id, instances, port, c.labels(d, colour, target, split)), nil); err != nil {
		return err
	}
	if len(earlier) == 0 {
		return nil
	}
	return c.move(ctx, earlier[0].ID, id, split)
}

func (c *Client) labels(d Definition, colour string, target, split int) map[string]string {
	labels := map[string]string{
		"HAPROXY_APP_ID": d.ID, labelPort: strconv.Itoa(d.Port),
		labelPrefix + "GROUP": d.Group, labelPrefix + "ALT_PORT": strconv.Itoa(d.AltPort), labelPrefix + "COLOUR": colour,
		labelPrefix + "TARGET_INSTANCES": strconv.Itoa(target), labelPrefix + "STARTED_AT": time.Now().Format(time.RFC3339Nano),
	}
	if c.Style == ZDD {
		labels[labelPrefix+"STARTED_AT"] = time.Now().UTC().Format("2006-01-02T15:04:05.000000")
		labels[labelPrefix+"NEW_INSTANCES"] = strconv.Itoa(split)
	}
	maps.Copy(labels, d.Labels)
	return labels
}

// CompleteCurrent ends a split, or an interrupted deploy, with the later colour.
func (c *Client) CompleteCurrent(ctx context.Context, group string) error {
	return c.complete(ctx, group, 0, 1)
}

// CompletePrevious ends a split with the earlier colour.
func (c *Client) CompletePrevious(ctx context.Context, group string) error {
	return c.complete(ctx, group, 1, 0)
}

func (c *Client) complete(ctx context.Context, group string, from, to int) error {
	apps, err := c.colours(ctx, group)
	if err != nil {
		return err
	}
	if len(apps) != 2 {
		return fmt.Errorf("the group has %d apps, and not two", len(apps))
	}
	return c.move(ctx, apps[from].ID, apps[to].ID, 0)
}

// move runs rounds until the old app is deleted, or the split is reached.
func (c *Client) move(ctx context.Context, oldID, newID string, split int) error {
	for {
		old, next, drained, err := c.awaitDrained(ctx, oldID, newID)
		if err != nil {
			return err
		}
		c.Rounds = append(c.Rounds, Round{next.Instances, old.Instances, len(drained)})
		switch target := next.target(); {
		case split > 0 && next.Instances == split && old.Instances == target-split:
			return nil
		case split == 0 && next.Instances == target && len(drained) == old.Instances:
			return c.call(ctx, "DELETE", "/v2/apps"+oldID, nil, nil)
		}
		steps := []func() error{
			func() error { return c.kill(ctx, drained) },
			func() error { return c.scale(ctx, next, nextSize(old, next, split)) },
		}
		if c.Style == Depcon {
			slices.Reverse(steps)
		}
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
	}
}

func nextSize(old, next app, split int) int {
	size := next.Instances + (next.Instances+1)/2
	switch {
	case split > 0:
		return min(size, split)
	case size >= old.Instances:
		return next.target()
	}
	return min(size, next.target())
}

// awaitDrained returns the ids of the old tasks that may be killed.
func (c *Client) awaitDrained(ctx context.Context, oldID, newID string) (old, next app, drained []string, err error) {
	began := time.Now()
	for waiting := errors.New("the first look"); ; {
		select {
		case <-ctx.Done():
			return old, next, nil, fmt.Errorf("after the rounds %v: %w", c.Rounds, waiting)
		case <-time.After(c.StepDelay):
		}
		var oldErr, newErr error
		old, oldErr = c.app(ctx, oldID)
		next, newErr = c.app(ctx, newID)
		if err = errors.Join(oldErr, newErr); err == nil {
			drained, err = c.look(ctx, old, next)
		}
		gate, closed := errors.AsType[closedGate](err)
		switch {
		case ctx.Err() != nil:
		case !closed:
			return old, next, drained, err
		case gate == noneInMaintenance && c.MaxWait > 0 && time.Since(began) > c.MaxWait:
			return old, next, nil, nil
		default:
			waiting = gate
		}
	}
}

// colours lists a group's apps, the earliest first.
func (c *Client) colours(ctx context.Context, group string) ([]app, error) {
	var listing struct{ Apps []app }
	err := c.call(ctx, "GET", "/v2/apps", nil, &listing)
	apps := slices.DeleteFunc(listing.Apps, func(a app) bool { return a.Labels[labelPrefix+"GROUP"] != group })
	slices.SortFunc(apps, func(a, b app) int {
		return strings.Compare(a.Labels[labelPrefix+"STARTED_AT"], b.Labels[labelPrefix+"STARTED_AT"])
	})
	return apps, err
}
