// Package zookeeper follows the nodes in which an autoscaler writes sizes. It never writes.
package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

// State is what is known of a node.
type State int

// The states.
const (
	// Unread lasts until the first attempt to read the node has ended.
	Unread State = iota
	Found
	Missing
	// Invalid is a node that holds no count.
	Invalid
	// Unknown is a node that cannot be read, and so may or may not exist.
	Unknown
)

// Reading is the latest word on a node.
type Reading struct {
	State State
	Count int32
	// Problem follows the node's name in a sentence. It stays the same throughout an outage.
	Problem string
}

// Options configure a Source.
type Options struct {
	Ensemble
	// Changed is told each follower whose reading has changed. It must not block.
	Changed func(follower string)
	// Report is told how each attempt to read went.
	Report func(error)
}

// Source keeps one watch on each node that has a follower.
type Source struct {
	Options
	wake chan struct{}

	mu sync.Mutex
	// nodes has each follower's node, and readings has each of those nodes.
	nodes    map[string]string
	readings map[string]Reading
	// stale holds the nodes to read next.
	stale map[string]bool
}

// New returns a source that connects when it is started.
func New(options Options) *Source {
	return &Source{
		Options: options, wake: make(chan struct{}, 1),
		nodes: map[string]string{}, readings: map[string]Reading{}, stale: map[string]bool{},
	}
}

// Follow makes node the one that follower follows, and returns what is known of it without waiting.
func (s *Source) Follow(follower, node string) Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[follower] != node {
		s.drop(follower)
		s.nodes[follower] = node
	}
	if _, known := s.readings[node]; !known {
		s.readings[node] = Reading{}
		s.markStale(node)
	}
	return s.readings[node]
}

// Unfollow undoes Follow.
func (s *Source) Unfollow(follower string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(follower)
}

func (s *Source) drop(follower string) {
	node, ok := s.nodes[follower]
	delete(s.nodes, follower)
	if ok && !slices.Contains(slices.Collect(maps.Values(s.nodes)), node) {
		delete(s.readings, node)
		delete(s.stale, node)
	}
}

func (s *Source) markStale(node string) {
	if _, followed := s.readings[node]; !followed {
		return
	}
	s.stale[node] = true
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// take returns the stale nodes, or all of them.
func (s *Source) take(all bool) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer clear(s.stale)
	if all {
		return slices.Sorted(maps.Keys(s.readings))
	}
	return slices.Sorted(maps.Keys(s.stale))
}

func (s *Source) record(node string, reading Reading) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if was, followed := s.readings[node]; !followed || was == reading {
		return
	}
	s.readings[node] = reading
	for follower, followed := range s.nodes {
		if followed == node {
			s.Changed(follower)
		}
	}
}

// Start follows the nodes until ctx ends. A lost connection is never resumed: a new session reads
// every node again, so an expiry, a restart and a rebuilt ensemble are all the same case.
func (s *Source) Start(ctx context.Context) error {
	// An outage begins when every server has failed in turn. Losing one is routine.
	for next, failures := rand.IntN(len(s.Servers)), 0; ; next++ {
		server := s.Servers[next%len(s.Servers)]
		served, err := s.follow(ctx, server)
		if ctx.Err() != nil {
			return nil
		}
		pause := 100 * time.Millisecond
		failures++
		if served {
			failures = 0
		} else if failures >= len(s.Servers) {
			pause = time.Second
			s.Report(fmt.Errorf("ZooKeeper at %s: %w", server, err))
			problem := "cannot be read while ZooKeeper is away"
			if errors.Is(err, errNoChroot) {
				problem = "cannot be read while the chroot " + s.Chroot + " does not exist"
			}
			for _, node := range s.take(true) {
				s.record(node, Reading{State: Unknown, Problem: problem})
			}
		}
		if backoff.Sleep(ctx, pause) != nil {
			return nil
		}
	}
}

func parseCount(data []byte) Reading {
	text := strings.TrimSpace(string(data))
	count, err := strconv.ParseUint(text, 10, 31)
	switch {
	case text == "":
		return Reading{State: Invalid, Problem: "is empty"}
	case err != nil:
		return Reading{State: Invalid, Problem: fmt.Sprintf("holds %.40q, which is not a whole number from 0 to %d", text, math.MaxInt32)}
	}
	return Reading{State: Found, Count: int32(count)}
}
