package addresses

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// DefaultReuseDelay outlasts most DNS caches.
const DefaultReuseDelay = time.Hour

// Input is what one pass decides from.
type Input struct {
	Pools      Pools
	ReuseDelay time.Duration
	Now        time.Time
	Services   []*Service
	Leases     []v1alpha1.Lease
	// Devices names the BIG-IP units. Each must have looked for a service before it gets an address that it did not have.
	Devices []string
	// Used holds the addresses that the devices use. It is nil if they have not been read, and Unread may then say why.
	Used   Set
	Unread error
}

// Outcome is what one service should have. Both fields may be nil.
type Outcome struct {
	Address *v1alpha1.AssignedAddress
	Problem *v1alpha1.Problem
}

// Result is what a pass decided.
type Result struct {
	// Outcomes are by service name.
	Outcomes map[string]Outcome
	Leases   []v1alpha1.Lease
	// NeedsUsed says that a service waits for Input.Used.
	NeedsUsed bool
	// Starved counts, by pool, the services for which it has no address.
	Starved map[string]int
}

// kin is what the services that belong on one address have in common: a pool, and a host name or a holder.
type kin struct{ pool, host, holder string }

type allocation struct {
	*Input
	result   Result
	services []*Service
	problems map[string]*v1alpha1.Problem
	kindred  map[kin][]*Service
	users    map[netip.Addr][]*Service
	// leases are renewed before any new address is given out, and leased also has those that are.
	leases     []v1alpha1.Lease
	leased     Set
	leaseCount int
	// full has the problem of each pool that has been searched in vain.
	full map[string]*v1alpha1.Problem
}

// Allocate gives an address to each service that names a pool. It moves none that has one, and changes none of its input.
func Allocate(in *Input) Result {
	a := &allocation{
		Input: in, result: Result{Outcomes: map[string]Outcome{}, Starved: map[string]int{}},
		problems: map[string]*v1alpha1.Problem{}, full: map[string]*v1alpha1.Problem{},
		kindred: map[kin][]*Service{}, users: map[netip.Addr][]*Service{}, leased: Set{},
	}
	for _, s := range in.Services {
		a.services = append(a.services, new(*s))
	}
	// A host name binds more than an app does, so services with routes choose first.
	slices.SortFunc(a.services, func(x, y *Service) int {
		return cmp.Or(cmp.Compare(min(len(y.hosts), 1), min(len(x.hosts), 1)), cmp.Compare(x.name, y.name))
	})
	for _, s := range a.services {
		a.keep(s)
		a.index(s)
	}
	a.leases = a.renewLeases()
	a.leaseCount = len(a.leases)
	for _, lease := range a.leases {
		address, _ := Parse(lease.Address)
		a.leased.Add(address)
	}
	for _, s := range a.services {
		if s.waiting() && a.lookedFor(s) {
			a.place(s)
		}
	}
	for _, s := range a.services {
		a.result.Outcomes[s.name] = Outcome{s.assigned, cmp.Or(a.problems[s.name], a.warning(s))}
	}
	a.result.Leases = a.renewLeases()
	return a.result
}

// keep ends an assignment that the settings have no use for, and gives a waiting service the address that it is served on.
func (a *allocation) keep(s *Service) {
	if s.settled && s.pool == "" {
		s.assigned = nil
	}
	if !s.waiting() {
		return
	}
	for _, served := range s.served {
		if address, ok := a.Pools[s.pool].spell(served); ok {
			s.assign(address)
			return
		}
	}
	// Outside the pool, an address is either from before the pool was changed, or one that the service is asked to leave.
	for _, served := range s.served {
		lease := a.leaseOf(s, served)
		switch {
		case lease != nil:
			s.assigned = new(lease.AssignedAddress)
			return
		case s.inherited && s.assigned == nil:
			if served.Domain == "0" && len(a.Pools[s.pool]) > 0 && a.Pools[s.pool][0].Domain == "" {
				served.Domain = ""
			}
			s.assign(served)
			return
		}
	}
}

func (a *allocation) leaseOf(s *Service, served Address) *v1alpha1.Lease {
	for i, lease := range a.Leases {
		if lease.Pool != s.pool || lease.Holder != s.holder {
			continue
		}
		if address, _ := Parse(lease.Address); address.MayBe(served) {
			return &a.Leases[i]
		}
	}
	return nil
}

// kin lists what a service may share its address by, the strongest tie first.
func (s *Service) kin() (all []kin) {
	for _, host := range s.hosts {
		all = append(all, kin{pool: s.pool, host: host})
	}
	return append(slices.Compact(all), kin{pool: s.pool, holder: s.holder})
}

func (a *allocation) index(s *Service) {
	for _, address := range s.addresses() {
		a.users[address.IP] = append(a.users[address.IP], s)
	}
	if s.pool == "" {
		return
	}
	for _, k := range s.kin() {
		a.kindred[k] = append(a.kindred[k], s)
	}
}

// lookedFor reports whether every device has said what it has of the service. Until then it may have an address there.
func (a *allocation) lookedFor(s *Service) bool {
	return !slices.ContainsFunc(a.Devices, func(device string) bool { return !slices.Contains(s.reported, device) })
}

func (a *allocation) place(s *Service) {
	pool := a.Pools[s.pool]
	if pool == nil {
		a.problems[s.name] = blocking(v1alpha1.ReasonUnknownPool, "pacer has no address pool %s; %s", s.pool, a.Pools.Offer())
		return
	}
	address, found, wait := a.shared(s)
	switch {
	case found:
	case wait:
		return
	case a.Used == nil:
		a.result.NeedsUsed = true
		if a.Unread != nil {
			a.problems[s.name] = blocking(v1alpha1.ReasonUnreachable,
				"no address is given out until every unit has been read: %v", a.Unread)
		}
		return
	default:
		if address, found = a.former(s, pool); !found {
			address, found = a.free(s, pool)
		}
	}
	if !found {
		a.problems[s.name] = a.full[s.pool]
		a.result.Starved[s.pool]++
		return
	}
	s.assign(address)
	a.users[address.IP] = append(a.users[address.IP], s)
}

// shared finds the address of the service's host, or else of its app. wait says that a device may yet report one.
func (a *allocation) shared(s *Service) (address Address, found, wait bool) {
	for _, k := range s.kin() {
		for _, other := range a.kindred[k] {
			if address, _ = other.address(); other.placed() && a.fits(s, address) {
				return address, true, false
			}
			wait = wait || (other.waiting() && other.partition == s.partition && !a.lookedFor(other))
		}
		if wait {
			break
		}
	}
	return Address{}, false, wait
}

func (a *allocation) fits(s *Service, address Address) bool {
	return !slices.ContainsFunc(a.users[address.IP], func(other *Service) bool {
		return other != s && !other.retired && !s.fitsBeside(other) && slices.ContainsFunc(other.addresses(), address.MayBe)
	})
}

// former finds an address that the service's app gave up lately.
func (a *allocation) former(s *Service, pool Pool) (Address, bool) {
	for _, lease := range a.leases {
		if lease.Freed == nil || lease.Holder != s.holder {
			continue
		}
		address, _ := Parse(lease.Address)
		address, inPool := pool.spell(address)
		if inPool && !a.Used.MayHave(address) && a.fits(s, address) {
			return address, true
		}
	}
	return Address{}, false
}

// free passes over taken addresses only, so its work is bounded by their number, whatever the size of the pool.
func (a *allocation) free(s *Service, pool Pool) (Address, bool) {
	if a.full[s.pool] != nil {
		return Address{}, false
	}
	if a.leaseCount >= MaxLeases {
		a.full[s.pool] = blocking(v1alpha1.ReasonPoolFull, "pacer keeps track of %d addresses at most, over all pools", MaxLeases)
		return Address{}, false
	}
	for address := range pool.from(s.holder) {
		if !a.Used.MayHave(address) && !a.leased.MayHave(address) {
			a.leased.Add(address)
			a.leaseCount++
			return address, true
		}
	}
	a.full[s.pool] = a.poolFull(s.pool)
	return Address{}, false
}

func (a *allocation) poolFull(name string) *v1alpha1.Problem {
	leases := a.renewLeases()
	usage := a.Pools[name].Usage(leases, a.Used)
	problem := blocking(v1alpha1.ReasonPoolFull, "the address pool %s is full (%.0f with services, %.0f otherwise used on the device, "+
		"%.0f freed lately); add a range with --address-pool %[1]s=RANGE", name, usage.Held, usage.Foreign, usage.Resting)
	resting := slices.DeleteFunc(leases, func(lease v1alpha1.Lease) bool {
		address, _ := Parse(lease.Address)
		_, inPool := a.Pools[name].spell(address)
		return lease.Freed == nil || !inPool
	})
	if len(resting) > 0 {
		next := slices.MinFunc(resting, func(x, y v1alpha1.Lease) int { return x.Freed.Compare(y.Freed.Time) })
		problem.Message += ", or wait until " + a.reusable(next).UTC().Format(time.RFC3339)
	}
	return problem
}

// warning says what is amiss with an address that a service keeps.
func (a *allocation) warning(s *Service) *v1alpha1.Problem {
	if !s.placed() || s.retired {
		return nil
	}
	address, _ := s.address()
	if _, inPool := a.Pools[s.pool].spell(address); !inPool {
		message := fmt.Sprintf("the service keeps %s, which --address-pool no longer gives to %s; to move it, name another pool",
			address, s.pool)
		return &v1alpha1.Problem{Reason: v1alpha1.ReasonOutsidePool, Message: message}
	}
	for _, host := range s.hosts {
		for _, other := range a.kindred[kin{pool: s.pool, host: host}] {
			if elsewhere, _ := other.address(); other.placed() && !other.retired && !elsewhere.MayBe(address) {
				message := fmt.Sprintf("the host %s is served on %s here, and on %s by %s; give these services one address by hand",
					host, address, elsewhere, other.name)
				return &v1alpha1.Problem{Reason: v1alpha1.ReasonHostSplit, Message: message}
			}
		}
	}
	return nil
}

func blocking(reason, format string, args ...any) *v1alpha1.Problem {
	return &v1alpha1.Problem{Reason: reason, Blocking: true, Message: fmt.Sprintf(format, args...)}
}
