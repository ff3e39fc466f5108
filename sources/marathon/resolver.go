package marathon

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	concurrentLookups = 64
	// failedLookupTTL is how soon a failed lookup may be tried again.
	failedLookupTTL = 5 * time.Second
	// forgetHostAfter drops the names of agents that are no longer in use.
	forgetHostAfter = 24 * time.Hour
)

// ResolverOptions tunes a Resolver. The zero value uses the system's DNS.
type ResolverOptions struct {
	// Lookup reports a name that does not exist with a *net.DNSError that has IsNotFound.
	Lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	// TTL is how long an answer is used before it is refreshed, by default a minute.
	TTL time.Duration
	// Timeout bounds one lookup, by default 2 s.
	Timeout time.Duration
}

// Resolver gives tasks the addresses of their agents. It is safe for concurrent use.
type Resolver struct {
	options ResolverOptions
	flights singleflight.Group
	// changed signals that a name now has another answer than the one handed out.
	changed chan struct{}

	mu    sync.Mutex
	hosts map[string]*hostEntry
	swept time.Time
}

type hostAnswer struct {
	addr    netip.Addr
	unknown bool
}

type hostEntry struct {
	hostAnswer
	expires    time.Time
	refreshing bool
}

// NewResolver returns a Resolver with an empty cache.
func NewResolver(options ResolverOptions) *Resolver {
	options.TTL = cmp.Or(options.TTL, time.Minute)
	options.Timeout = cmp.Or(options.Timeout, 2*time.Second)
	if options.Lookup == nil {
		options.Lookup = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	return &Resolver{options: options, changed: make(chan struct{}, 1), hosts: map[string]*hostEntry{}}
}

// Resolve sets HostAddr and HostUnknown on every task, and Hosts on every app. It waits only for names that it
// has never seen: an expired answer is used once more while it is refreshed.
func (r *Resolver) Resolve(ctx context.Context, apps ...*workload.App) {
	r.resolveTasks(ctx, apps...)
	r.resolveTargets(ctx, apps)
}

// resolveTargets looks up the hosts that templates name, each as if a task ran there.
func (r *Resolver) resolveTargets(ctx context.Context, apps []*workload.App) {
	var standIns []*workload.App
	owners := map[*workload.App]*workload.App{}
	for _, app := range apps {
		for _, host := range labels.TargetHosts(app) {
			standIn := &workload.App{Tasks: []workload.Task{{Host: host}}}
			standIns, owners[standIn] = append(standIns, standIn), app
			app.Hosts = map[string]workload.Lookup{}
		}
	}
	r.resolveTasks(ctx, standIns...)
	for standIn, app := range owners {
		found := standIn.Tasks[0]
		app.Hosts[found.Host] = workload.Lookup{Addr: found.HostAddr, Unknown: found.HostUnknown}
	}
}

func (r *Resolver) resolveTasks(ctx context.Context, apps ...*workload.App) {
	waiting := map[string][]*workload.Task{}
	for _, app := range apps {
		for i := range app.Tasks {
			task := &app.Tasks[i]
			name := strings.ToLower(task.Host)
			if addr, ok := withoutLookup(name); ok {
				task.HostAddr, task.HostUnknown = addr, false
			} else {
				waiting[name] = append(waiting[name], task)
			}
		}
	}
	unseen, expired := r.dueForLookup(waiting)
	r.lookUpAll(ctx, unseen)

	r.mu.Lock()
	defer r.mu.Unlock()
	for name, tasks := range waiting {
		answer := hostAnswer{unknown: true}
		if entry := r.hosts[name]; entry != nil {
			answer = entry.hostAnswer
		}
		for _, task := range tasks {
			task.HostAddr, task.HostUnknown = answer.addr, answer.unknown
		}
	}
	// Last, so that the answers above do not depend on how fast DNS is.
	if len(expired) > 0 {
		go r.lookUpAll(context.WithoutCancel(ctx), expired)
	}
}

// withoutLookup answers for addresses and for the names that RFC 6761 keeps out of DNS.
func withoutLookup(name string) (netip.Addr, bool) {
	if addr, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		return addr.Unmap(), true
	}
	name = strings.TrimSuffix(name, ".")
	if name == "localhost" {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1}), true
	}
	return netip.Addr{}, name == "" || name == "invalid" || strings.HasSuffix(name, ".invalid")
}

func (r *Resolver) dueForLookup(names map[string][]*workload.Task) (unseen, expired []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for name := range names {
		if entry := r.hosts[name]; entry == nil {
			unseen = append(unseen, name)
		} else if !entry.refreshing && now.After(entry.expires) {
			entry.refreshing = true
			expired = append(expired, name)
		}
	}
	if now.Sub(r.swept) > time.Hour {
		r.swept = now
		maps.DeleteFunc(r.hosts, func(_ string, e *hostEntry) bool { return !e.refreshing && now.Sub(e.expires) > forgetHostAfter })
	}
	return unseen, expired
}

func (r *Resolver) lookUpAll(ctx context.Context, names []string) {
	var group errgroup.Group
	group.SetLimit(concurrentLookups)
	for _, name := range names {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			// Others may share the lookup, so it must not end with this caller.
			flight := r.flights.DoChan(name, func() (any, error) {
				r.lookUp(context.WithoutCancel(ctx), name)
				return nil, nil
			})
			select {
			case <-flight:
			case <-ctx.Done():
			}
			return nil
		})
	}
	_ = group.Wait()
}

func (r *Resolver) lookUp(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeout)
	defer cancel()
	addrs, err := r.options.Lookup(ctx, name)

	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.hosts[name]
	entry := &hostEntry{expires: time.Now().Add(min(r.options.TTL, failedLookupTTL))}
	if old != nil {
		entry.addr = old.addr // It outlasts any failure, since its tasks are still running.
	}
	if err == nil && len(addrs) > 0 {
		entry.addr, entry.expires = pickAddr(addrs, entry.addr), time.Now().Add(r.options.TTL)
	} else if err != nil && !entry.addr.IsValid() {
		dns, ok := errors.AsType[*net.DNSError](err)
		entry.unknown = !ok || !dns.IsNotFound
	}
	r.hosts[name] = entry
	if old != nil && old.hostAnswer != entry.hostAnswer {
		signal(r.changed)
	}
}

// pickAddr keeps the address in use while it is still offered, and otherwise takes the
// lowest, so that the order of DNS answers moves no member. IPv4 sorts first.
func pickAddr(addrs []netip.Addr, inUse netip.Addr) netip.Addr {
	best := slices.MinFunc(addrs, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) }).Unmap()
	offered := slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return addr.Unmap() == inUse })
	if offered && inUse.Is4() == best.Is4() {
		return inUse
	}
	return best
}

// signal fills a one-slot channel without waiting.
func signal(slot chan<- struct{}) {
	select {
	case slot <- struct{}{}:
	default:
	}
}
