package explain

import "github.com/pacer-lb/pacer/internal/cli/finding"

// addressPool says what the service's pool has given it, if it names one.
func (w *walk) addressPool() []finding.Finding {
	spec, problem := &w.svc.Spec, w.svc.Status.AddressProblem
	pool := spec.Settings().AddressPool()
	switch {
	case pool == "":
		return nil
	case spec.AwaitsAddress() && problem != nil:
		return []finding.Finding{finding.Fail(LinkSpec, "%s", problem.Message)}
	case spec.AwaitsAddress():
		f := finding.Fail(LinkSpec, "the pool %s has given it no address yet", pool)
		return []finding.Finding{f.WithFix("every BIG-IP unit must have been read first; see pacer status")}
	case problem != nil:
		return []finding.Finding{finding.Warn(LinkSpec, "%s", problem.Message)}
	}
	return []finding.Finding{finding.Pass(LinkSpec, "the address %s is from the pool %s", spec.Address.Address, pool)}
}
