package render

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/addresses"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// PoolNote says what an address from a pool is worth without a store or a device.
const PoolNote = "note: addresses from pools are those that an empty device would give; pacer plan shows the real ones"

// assignFromPools puts the addresses in the listeners, so that clashes are judged with them.
func assignFromPools(services []labels.Service, pools addresses.Pools) {
	in := &addresses.Input{Pools: pools, Used: addresses.Set{}}
	for _, s := range services {
		in.Services = append(in.Services, addresses.Read(&v1alpha1.LoadBalancerService{
			ObjectMeta: metav1.ObjectMeta{Name: s.Name},
			Spec:       v1alpha1.LoadBalancerServiceSpec{Source: &v1alpha1.Source{Group: s.Group}, Generated: s.Settings},
		}))
	}
	outcomes := addresses.Allocate(in).Outcomes
	for i := range services {
		s, outcome := &services[i], outcomes[services[i].Name]
		if s.Settings.AddressPool() == "" {
			continue
		}
		if outcome.Problem != nil {
			s.Problems = append(s.Problems, *outcome.Problem)
		}
		if outcome.Address == nil {
			s.Settings = nil
		} else {
			s.Settings.Listener.Address = outcome.Address.Address
		}
	}
}

// takeAssigned moves an address that assignFromPools gave out of the settings, to where the operator stores it.
func takeAssigned(s *v1alpha1.Settings) *v1alpha1.AssignedAddress {
	if s.AddressPool() == "" {
		return nil
	}
	assigned := &v1alpha1.AssignedAddress{Pool: s.AddressPool(), Address: s.Listener.Address}
	s.Listener.Address = ""
	return assigned
}

// UsesPools reports whether any object has an address from a pool.
func UsesPools(objects []v1alpha1.LoadBalancerService) bool {
	for i := range objects {
		if objects[i].Spec.Address != nil {
			return true
		}
	}
	return false
}
