package addresses

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// MaxLeases keeps a LoadBalancer within the size that the store takes.
const MaxLeases = 4096

// StoredLeases joins the copies that the LoadBalancers hold. Where they differ, the lease that lasts longer counts.
func StoredLeases(balancers []v1alpha1.LoadBalancer) []v1alpha1.Lease {
	byAddress := map[string]v1alpha1.Lease{}
	for i := range balancers {
		for _, lease := range balancers[i].Status.Leases {
			if known, ok := byAddress[lease.Address]; !ok || lease.Freed == nil || known.Freed.Before(lease.Freed) {
				byAddress[lease.Address] = lease
			}
		}
	}
	return inOrder(byAddress)
}

func inOrder(byAddress map[string]v1alpha1.Lease) (leases []v1alpha1.Lease) {
	for _, address := range slices.Sorted(maps.Keys(byAddress)) {
		leases = append(leases, byAddress[address])
	}
	return leases
}

// renewLeases lists every address of a pool that a service has now, and those that were freed within the delay.
func (a *allocation) renewLeases() []v1alpha1.Lease {
	leases := map[string]v1alpha1.Lease{}
	for _, s := range a.services {
		if s.assigned != nil && leases[s.assigned.Address].Holder == "" {
			leases[s.assigned.Address] = v1alpha1.Lease{AssignedAddress: *s.assigned, Holder: s.holder}
		}
	}
	for _, s := range a.services {
		for _, address := range slices.Concat(s.named, s.served) {
			pool := a.Pools.of(address)
			address, inPool := a.Pools[pool].spell(address)
			if text := address.String(); inPool && leases[text].Holder == "" {
				leases[text] = v1alpha1.Lease{AssignedAddress: v1alpha1.AssignedAddress{Pool: pool, Address: text}, Holder: s.holder}
			}
		}
	}
	for _, lease := range a.Leases {
		if lease.Freed == nil {
			lease.Freed = &metav1.Time{Time: a.Now.Truncate(time.Second)}
		}
		if _, held := leases[lease.Address]; !held && a.Now.Before(a.reusable(lease)) {
			leases[lease.Address] = lease
		}
	}
	return inOrder(leases)
}

// reusable is when anyone may have a freed address.
func (a *allocation) reusable(lease v1alpha1.Lease) time.Time { return lease.Freed.Add(a.ReuseDelay) }

// Usage counts the addresses of one pool.
type Usage struct {
	// Held are those of services, Resting those that wait out the delay, and Foreign the others that a device uses.
	Held, Resting, Foreign, Free float64
}

// Usage counts a pool's addresses. used holds those that the devices use.
func (p Pool) Usage(leases []v1alpha1.Lease, used Set) (u Usage) {
	leased := Set{}
	for _, lease := range leases {
		address, _ := Parse(lease.Address)
		if _, inPool := p.spell(address); !inPool {
			continue
		}
		leased.Add(address)
		if lease.Freed == nil {
			u.Held++
		} else {
			u.Resting++
		}
	}
	for ip := range used {
		for _, r := range p {
			if address := (Address{ip, r.Domain}); r.Covers(ip) && used.MayHave(address) && !leased.MayHave(address) {
				u.Foreign++
			}
		}
	}
	u.Free = max(p.Size()-u.Held-u.Resting-u.Foreign, 0)
	return u
}
