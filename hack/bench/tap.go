package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// tap keeps the device's requests and wakes those who wait for one, so that nothing polls while it is timed.
type tap struct {
	mu       sync.Mutex
	requests []bigipsim.Request
	last     time.Time
	arrived  chan struct{}
}

func newTap() *tap { return &tap{arrived: make(chan struct{})} }

func (t *tap) record(request bigipsim.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests, t.last = append(t.requests, request), request.Done
	close(t.arrived)
	t.arrived = make(chan struct{})
}

// mark is a position in the requests, good until the next reset.
func (t *tap) mark() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.requests)
}

func (t *tap) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests = nil
}

func (t *tap) since(mark int) ([]bigipsim.Request, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.requests[mark:]), t.arrived
}

func (t *tap) quietFor() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.last)
}

// await returns the nth request after a mark that matches, and the mark that follows it.
func (t *tap) await(ctx context.Context, mark, n int, match func(bigipsim.Request) bool) (bigipsim.Request, int, error) {
	stalled := time.NewTimer(harness.Patience)
	defer stalled.Stop()
	for {
		requests, arrived := t.since(mark)
		for _, request := range requests {
			if mark++; match(request) {
				if n--; n == 0 {
					return request, mark, nil
				}
				stalled.Reset(harness.Patience)
			}
		}
		select {
		case <-arrived:
		case <-stalled.C:
			return bigipsim.Request{}, mark, fmt.Errorf("the device still lacks %d requests after %s", n, harness.Patience)
		case <-ctx.Done():
			return bigipsim.Request{}, mark, ctx.Err()
		}
	}
}

func filter(requests []bigipsim.Request, match func(bigipsim.Request) bool) []bigipsim.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r bigipsim.Request) bool { return !match(r) })
}

func changesObject(r bigipsim.Request) bool {
	return r.Class == bigipsim.ClassWrite && r.Status == http.StatusOK
}

func changesMember(r bigipsim.Request) bool {
	return changesObject(r) && strings.Contains(r.Path, "/members")
}

func createsVirtual(r bigipsim.Request) bool {
	return changesObject(r) && strings.HasSuffix(r.Path, "/ltm/virtual")
}

func concernsNode(r bigipsim.Request) bool { return strings.Contains(r.Path, "/ltm/node") }

// beginsVerify matches the read of the partition, with which every verify begins.
func beginsVerify(r bigipsim.Request) bool {
	return r.Class == bigipsim.ClassRead && !strings.Contains(r.Path, "/ltm/") && strings.HasSuffix(r.Path, harness.Partition)
}

func cleansUpOrSaves(r bigipsim.Request) bool {
	return r.Class == bigipsim.ClassSave || r.Class == bigipsim.ClassSaveStatus || (r.Method == http.MethodDelete && concernsNode(r))
}

// inURL is how a full path is written in a request.
func inURL(path string) string { return strings.ReplaceAll(path, "/", "~") }
