package doctor

import (
	"context"
	"strings"

	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/settings"
)

// checkPools makes the reads that giving out an address needs, and counts what is left of each pool.
func checkPools(ctx context.Context, s *settings.Run) []Subject {
	pools := s.Labels.Addresses.Pools()
	if len(pools) == 0 {
		return nil
	}
	subject := Subject{Kind: "pools", Name: strings.Join(pools.Names(), ", ")}
	if !s.DrivesBigIP() {
		subject.add(finding.Warn("pool", "only a BIG-IP takes addresses from pools").WithFix("remove --address-pool"))
		return []Subject{subject}
	}
	config := s.BigIPConfig(nil)
	config.Timeout = min(config.Timeout, maxWait)
	drivers, err := bigip.New(config)
	if err != nil {
		return nil // The check of the BIG-IP says why.
	}
	used, err := balancer.UsedAddresses(ctx, balancer.AddressListers(drivers))
	for _, driver := range drivers {
		_ = driver.Close(ctx, false) // The token expires by itself.
	}
	if err != nil {
		subject.add(finding.Fail("pool", "no address would be given out: %v", err).
			WithFix("every unit must answer, and let the user read virtual addresses, nodes, self IPs, SNATs and NATs"))
		return []Subject{subject}
	}
	for _, name := range pools.Names() {
		free := pools[name].Usage(nil, used).Free
		f := finding.Pass("pool", "%s has %.0f of %.0f addresses unused on the device", name, free, pools[name].Size())
		if free == 0 {
			f.Level, f.Fix = finding.Warning, "add a range with --address-pool "+name+"=RANGE"
		}
		subject.add(f)
	}
	return []Subject{subject}
}
