package marathon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

type fakeDNS struct {
	mu      sync.Mutex
	answers map[string][]string
	err     error
	hang    bool
	queries int
}

func (d *fakeDNS) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *fakeDNS) lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	d.mu.Lock()
	d.queries++
	answers, err, hang := d.answers[host], d.err, d.hang
	d.mu.Unlock()
	switch {
	case hang:
		<-ctx.Done()
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case answers == nil:
		return nil, &net.DNSError{Name: host, IsNotFound: true}
	}
	var addrs []netip.Addr
	for _, answer := range answers {
		addrs = append(addrs, netip.MustParseAddr(answer))
	}
	return addrs, nil
}

func expectHost(t *testing.T, r *Resolver, host, want string) {
	t.Helper()
	app := &workload.App{Tasks: []workload.Task{{Host: host}}}
	r.Resolve(t.Context(), app)
	got := "none"
	if task := app.Tasks[0]; task.HostUnknown {
		got = "unknown"
	} else if task.HostAddr.IsValid() {
		got = task.HostAddr.String()
	}
	if got != want {
		t.Errorf("%q resolves to %s, want %s", host, got, want)
	}
}

func TestSomeHostsNeedNoQuery(t *testing.T) {
	dns := &fakeDNS{}
	r := NewResolver(ResolverOptions{Lookup: dns.lookup})
	for host, want := range map[string]string{
		"10.0.0.1": "10.0.0.1", "2001:DB8::1": "2001:db8::1", "[::1]": "::1", "LocalHost": "127.0.0.1",
		"invalid": "none", "agent.INVALID.": "none", "": "none",
	} {
		expectHost(t, r, host, want)
	}
	if dns.queries != 0 {
		t.Errorf("%d queries", dns.queries)
	}
}

func TestAnswersAreStableAndOutlastDNS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dns := &fakeDNS{answers: map[string][]string{"a": {"::1", "10.0.0.9", "::ffff:10.0.0.5"}, "six": {"2001:db8::2"}}}
		r := NewResolver(ResolverOptions{Lookup: dns.lookup})
		expectHost(t, r, "six", "2001:db8::2")
		expectHost(t, r, "missing", "none")
		expectHost(t, r, "a", "10.0.0.5")
		expectHost(t, r, "A", "10.0.0.5")
		if dns.queries != 3 {
			t.Errorf("%d queries for three names", dns.queries)
		}
		after := func(change func(), want string) {
			t.Helper()
			dns.set(change)
			time.Sleep(2 * time.Minute)
			start := time.Now()
			expectHost(t, r, "a", "10.0.0.5")
			if time.Since(start) > 0 {
				t.Error("waited for a known name")
			}
			time.Sleep(3 * time.Second)
			expectHost(t, r, "a", want)
		}
		after(func() { dns.answers["a"] = []string{"10.0.0.1", "10.0.0.5"} }, "10.0.0.5")
		after(func() { dns.hang = true }, "10.0.0.5")
		after(func() { dns.hang, dns.answers["a"] = false, nil }, "10.0.0.5")
		if len(r.changed) != 0 {
			t.Error("signalled without a change")
		}
		after(func() { dns.answers["a"] = []string{"10.0.0.7"} }, "10.0.0.7")
		if len(r.changed) != 1 {
			t.Error("a new address was not signalled")
		}
		dns.set(func() { dns.err = errors.New("server failure") })
		expectHost(t, r, "new", "unknown")
	})
}

func TestLookupsShareOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dns, app := &fakeDNS{hang: true}, &workload.App{}
		for i := range 100 {
			app.Tasks = append(app.Tasks, workload.Task{Host: fmt.Sprint("agent", i/2)})
		}
		start := time.Now()
		NewResolver(ResolverOptions{Lookup: dns.lookup}).Resolve(t.Context(), app)
		if took := time.Since(start); took != 2*time.Second || dns.queries != 50 || !app.Tasks[99].HostUnknown {
			t.Errorf("took %v and %d queries, and gave %+v", took, dns.queries, app.Tasks[99])
		}
	})
}
