package settings

import (
	"time"

	"github.com/pacer-lb/pacer/internal/core/addresses"
	"github.com/pacer-lb/pacer/internal/core/limits"
)

// Addresses says which addresses pacer gives out, and which apps may ask for what.
type Addresses struct {
	ReuseDelay time.Duration

	pools, limits []string
	// layout is nil for a command that has none.
	layout *HAProxyLayout
}

func (a *Addresses) declare(s *Set) {
	s.list(&a.pools, "address-pool", "`NAME=RANGE` of addresses for F5_n_ADDRESS_POOL, as a CIDR or FIRST-LAST; repeats")
	s.duration(&a.ReuseDelay, "address-reuse-delay", addresses.DefaultReuseDelay, time.Second,
		"how long a freed address is kept for the app that had it")
	s.list(&a.limits, "app-limit",
		"`PREFIX=GRANT`: the apps under a path get only what is granted, as pool:NAME, address:RANGE, host:NAME or none; repeats")
}

// Validate implements Group.
func (a *Addresses) Validate() error {
	pools, err := addresses.ParsePools(a.pools)
	if err != nil {
		return named("address-pool", err)
	}
	parsed, err := limits.Parse(a.limits)
	if err == nil {
		err = parsed.CheckPools(pools)
	}
	return named("app-limit", err)
}

// Pools returns the address pools. Validate has reported any error.
func (a *Addresses) Pools() addresses.Pools {
	pools, _ := addresses.ParsePools(a.pools)
	return pools
}

// Follow has the limits guard the shared ports of a layout, and not the default ones.
func (a *Addresses) Follow(layout *HAProxyLayout) { a.layout = layout }

// Limits returns the limits of apps. Validate has reported any error.
func (a *Addresses) Limits() limits.Limits {
	sharedPorts := []int32{80, 443}
	if a.layout != nil {
		sharedPorts = a.layout.SharedPorts()
	}
	parsed, _ := limits.Parse(a.limits, sharedPorts...)
	return parsed
}
