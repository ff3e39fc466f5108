package addresses

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

const maxHolderLength = 128

// Service is all that allocation reads of one object. While it stays the same, the object's changes need no new pass.
type Service struct {
	name, holder string
	// pool is the one that the settings in force name. settled says that there are such settings.
	pool             string
	settled, retired bool
	partition        string
	port             int32
	udp              bool
	hosts            []string

	assigned *v1alpha1.AssignedAddress
	// named are the addresses in its settings, whether or not those are in force, and served those that the devices report.
	named, served []Address
	// reported names the devices that have looked for the service.
	reported  []string
	inherited bool
}

// Read returns the part of an object that bears on addresses.
func Read(obj *v1alpha1.LoadBalancerService) *Service {
	spec := &obj.Spec
	settings := spec.Settings()
	s := &Service{
		name: obj.Name, holder: holderOf(obj), pool: settings.AddressPool(), assigned: spec.Address.DeepCopy(),
		settled: settings != nil, retired: spec.State == v1alpha1.StateAbsent,
	}
	if settings != nil && settings.BigIP != nil && settings.Listener != nil {
		s.partition, s.port, s.udp = settings.BigIP.Partition, settings.Listener.Port, settings.Mode == v1alpha1.ModeUDP
		for _, route := range settings.Routes {
			s.hosts = append(s.hosts, route.Host)
		}
	}
	s.readNamed(spec.Generated)
	s.readNamed(spec.Declared)
	for _, next := range cmp.Or(spec.Upcoming, &v1alpha1.Upcoming{}).Services {
		s.readNamed(&next.Settings)
	}
	for i := range obj.Status.Devices {
		s.readReport(&obj.Status.Devices[i])
	}
	return s
}

// holderOf is the same for all ports of an app, and for all its versions.
func holderOf(obj *v1alpha1.LoadBalancerService) string {
	holder := obj.Name
	if from := obj.Spec.MembersFrom(); from != nil {
		holder = from.App
	}
	if len(holder) > maxHolderLength {
		return fmt.Sprintf("%.16x", sha256.Sum256([]byte(holder)))
	}
	return holder
}

func (s *Service) readNamed(settings *v1alpha1.Settings) {
	var texts []string
	if settings != nil && settings.Listener != nil {
		texts = append(texts, settings.Listener.Address)
	}
	if settings != nil && settings.BigIP != nil && settings.BigIP.IApp != nil {
		// Only its template knows which variable is the address.
		texts = append(texts, slices.Sorted(maps.Values(settings.BigIP.IApp.Variables))...)
	}
	for _, text := range texts {
		if address, err := Parse(text); err == nil {
			s.named = append(s.named, address)
		}
	}
}

func (s *Service) readReport(report *v1alpha1.DeviceStatus) {
	refused := report.Reason == v1alpha1.ReasonConflict || report.Reason == v1alpha1.ReasonRefused
	if report.Placement != nil || report.AppliedGeneration > 0 || refused {
		s.reported = append(s.reported, report.Name)
	}
	s.inherited = s.inherited || report.Inherited
	for _, text := range report.Addresses {
		host, _, _ := net.SplitHostPort(text)
		if address, err := Parse(host); err == nil {
			address.Domain = cmp.Or(address.Domain, "0") // A report leaves out only that one.
			s.served = append(s.served, address)
		}
	}
}

// Concerns reports whether the service names a pool, or has an address that is or was a pool's.
func (s *Service) Concerns(pools Pools) bool {
	inPool := func(a Address) bool { return pools.of(a) != "" }
	return s.pool != "" || s.assigned != nil || slices.ContainsFunc(s.addresses(), inPool)
}

func (s *Service) addresses() []Address {
	all := slices.Concat(s.named, s.served)
	if own, ok := s.address(); ok {
		all = slices.Insert(all, 0, own)
	}
	return all
}

// address returns the assigned one.
func (s *Service) address() (Address, bool) {
	if s.assigned == nil {
		return Address{}, false
	}
	address, err := Parse(s.assigned.Address)
	return address, err == nil
}

// placed reports whether the service has an address from the pool that it names.
func (s *Service) placed() bool {
	_, ok := s.address()
	return ok && s.assigned.Pool == s.pool
}

func (s *Service) waiting() bool { return s.pool != "" && !s.retired && !s.placed() }

func (s *Service) assign(a Address) {
	s.assigned = &v1alpha1.AssignedAddress{Pool: s.pool, Address: a.String()}
}

// fitsBeside reports whether a device can serve both on one address, which belongs to one partition.
func (s *Service) fitsBeside(other *Service) bool {
	routed := len(s.hosts) > 0 && len(other.hosts) > 0
	return s.partition == other.partition && (s.port != other.port || s.udp != other.udp || routed)
}
