// Package marathonsim simulates Marathon 1.1 to 1.11 and Mesos maintenance, on
// loopback, for tests, demos and benchmarks.
//
// Writes over HTTP are accepted at once and carried out over Options.Delays.
// The methods of Cluster make the same changes, with the same validation and
// events, but override locks and return only when all that is not held back
// has happened. All are safe for concurrent use.
//
// Health and readiness are declared, not probed: a task passes unless a test
// says otherwise, and is not killed for failing. Group writes, resources,
// launch backoff and constraints other than hostname:UNIQUE are not simulated.
// A pod's deployment ends at once, and its instances ignore pins, holds and maintenance.
package marathonsim

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Cluster is a running Marathon with its agents.
type Cluster struct {
	opts      Options
	profile   profile
	endpoints []*endpoint
	masters   []*endpoint
	tls       *tls.Config
	caPEM     []byte
	client    *http.Client
	done      chan struct{}
	requests  journal[Request]
	events    journal[Event]

	// writing is held, before mu, across a whole change of definitions.
	writing sync.Mutex

	mu           sync.Mutex
	closed       bool
	apps         map[string]*app
	pods         map[string]*pod
	instances    map[string]*task // by instance id
	deployments  map[string]*deployment
	servicePorts servicePorts
	placement    placement
	holds        map[string]Hold // by app id prefix
	hub          hub
	auth         authority
	maintenance  maintenance
	faults       faults
	leadership   leadership
	lostVolumes  []string

	// The state of the current turn.
	instant   bool
	steps     []func()
	unsettled map[*app]struct{}
	launchErr error
}

// app is everything that goes by one id. It outlives its definition while its
// tasks die.
type app struct {
	id          string
	def         *definition // what the scheduler follows; nil once deleted
	shown       *definition // what reads give, which trails def
	versions    []*definition
	tasks       []*task
	vacated     []*task // ended tasks whose instances are to be relaunched
	waiting     int     // from 1.8, the instances that await an offer
	volumes     []*volume
	deployment  *deployment
	restarting  bool
	retrying    bool
	lastFailure object
	saved       *savedApp
	encoded     map[embeds][]byte
}

// Start runs a cluster until Close.
func Start(opts Options) (*Cluster, error) {
	opts = opts.withDefaults()
	p, err := parseProfile(opts.Version)
	if err != nil {
		return nil, err
	}
	if opts.Endpoints < 1 || opts.Endpoints > 9 || opts.MesosMasters < 0 || opts.MesosMasters > 9 {
		return nil, errors.New("there can be 1 to 9 endpoints and up to 9 Mesos masters")
	}
	if opts.Heartbeat < 0 {
		return nil, errors.New("the heartbeat period is negative")
	}
	if opts.PathPrefix != "" {
		opts.PathPrefix = strings.TrimSuffix(canonicalID(opts.PathPrefix), "/")
	}
	c := &Cluster{
		opts:         opts,
		profile:      p,
		done:         make(chan struct{}),
		apps:         map[string]*app{},
		pods:         map[string]*pod{},
		instances:    map[string]*task{},
		deployments:  map[string]*deployment{},
		servicePorts: servicePorts{users: map[int]int{}},
		holds:        map[string]Hold{},
		hub:          hub{streams: map[*stream]struct{}{}},
		auth:         newAuthority(opts.BasicAuth),
		leadership:   leadership{leader: opts.Endpoints - 1},
		unsettled:    map[*app]struct{}{},
	}
	if c.placement, err = newPlacement(opts); err != nil {
		return nil, err
	}
	if err := c.setUpTLS(); err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}
	if err := c.listen(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close stops every listener and drops every connection.
func (c *Cluster) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.closed = true
	close(c.done)
	for _, e := range c.endpoints {
		e.stop()
	}
	for _, e := range c.masters {
		e.stop()
	}
	c.hub.closeAll()
	for _, t := range c.instances {
		t.server.stop()
	}
	for _, p := range c.pods {
		for _, in := range p.instances {
			in.server.stop()
		}
	}
	c.client.CloseIdleConnections()
}

// turn runs change under the lock, then all that follows from it at once. An
// instant turn also runs the steps that would otherwise take time. It returns
// change's error, or else the reason why a task could not be launched.
func (c *Cluster) turn(instant bool, change func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errors.New("the cluster is closed")
	}
	c.instant, c.launchErr = instant, nil
	err := change()
	for len(c.steps) > 0 || len(c.unsettled) > 0 {
		// Steps go first, so that an app is looked over once for a whole batch.
		for i := 0; i < len(c.steps); i++ {
			c.steps[i]()
		}
		c.steps = nil
		apps := c.unsettled
		c.unsettled = map[*app]struct{}{}
		for a := range apps {
			c.converge(a)
		}
	}
	if err == nil && instant {
		return c.launchErr
	}
	return err
}

// do is an instant turn that cannot fail. After Close it does nothing.
func (c *Cluster) do(change func()) {
	_ = c.turn(true, func() error { change(); return nil })
}

// step schedules work that takes d, except in an instant turn.
func (c *Cluster) step(d time.Duration, work func()) {
	if c.instant {
		c.steps = append(c.steps, work)
		return
	}
	c.after(d, work)
}

// after runs work in a turn of its own, unless the cluster closes first.
func (c *Cluster) after(d time.Duration, work func()) {
	time.AfterFunc(d, func() {
		_ = c.turn(false, func() error { work(); return nil })
	})
}

// changed drops an app's cached replies and has the scheduler look at it.
func (c *Cluster) changed(a *app) {
	a.encoded = nil
	c.unsettled[a] = struct{}{}
}

// sleep reports whether d passed before the cluster closed or cancel fired.
func (c *Cluster) sleep(d time.Duration, cancel <-chan struct{}) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-cancel:
	case <-c.done:
	}
	return false
}

// byPrefix returns the entry with the longest prefix of id.
func byPrefix[T any](entries map[string]T, id string) (found T) {
	longest := -1
	for prefix, entry := range entries {
		if len(prefix) > longest && strings.HasPrefix(id, prefix) {
			longest, found = len(prefix), entry
		}
	}
	return found
}
