package balancer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// Holding is a service that has this installation's mark on a device.
type Holding struct {
	Service string
	Members []HeldMember
}

// HeldMember is a member as people or pacer have left it, whatever its health.
type HeldMember struct {
	Address netip.AddrPort
	Drain   v1alpha1.DrainMode
	Weight  int
	Pod     bool
	// Down says that its monitor has failed it, so that it carries no share.
	Down bool
}

// Inheritance lists the members whose state Marathon does not account for.
func (h Holding) Inheritance() v1alpha1.InheritedService {
	split := slices.ContainsFunc(h.Members, func(m HeldMember) bool { return m.Pod })
	// The keys say whether the side is that of the pods.
	sideServes := map[bool]bool{}
	for _, m := range h.Members {
		sideServes[m.Pod] = sideServes[m.Pod] || m.Drain == ""
	}
	inherited := v1alpha1.InheritedService{Service: h.Service, Percent: h.podShare()}
	var addresses []netip.AddrPort
	for _, m := range h.Members {
		if !m.Pod {
			addresses = append(addresses, m.Address)
		}
		member := v1alpha1.InheritedMember{Member: m.Address.String()}
		// Weigh keeps a split's weights, and a side that stands by must stay able to take over.
		if !split || sideServes[m.Pod] {
			member.Drain = m.Drain
		}
		if !split && m.Weight > 1 {
			member.Weight = int32(m.Weight)
		}
		if member.Drain != "" || member.Weight != 0 {
			inherited.Members = append(inherited.Members, member)
		}
	}
	slices.SortFunc(inherited.Members, func(a, b v1alpha1.InheritedMember) int { return strings.Compare(a.Member, b.Member) })
	inherited.Checksum = checksumOf(addresses)
	return inherited
}

// podShare is the percentage of new traffic that goes to Kubernetes. With no member up, it is what the weights would give.
func (h Holding) podShare() int32 {
	serving := slices.DeleteFunc(slices.Clone(h.Members), func(m HeldMember) bool { return m.Drain != "" })
	anyUp := slices.ContainsFunc(serving, func(m HeldMember) bool { return !m.Down })
	var all, pods int
	for _, m := range serving {
		if m.Down && anyUp {
			continue
		}
		all += m.Weight
		if m.Pod {
			pods += m.Weight
		}
	}
	return percentOf(pods, all)
}

func checksumOf(addresses []netip.AddrPort) string {
	slices.SortFunc(addresses, netip.AddrPort.Compare)
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, addresses)))
}

// Inheritance is what a new store withholds of a service that the device had before.
type Inheritance struct {
	Had *v1alpha1.InheritedService
	// asked is the service as the store has it.
	asked *Service
	// restored says that its declared settings and static members are a backup's.
	restored bool
	// oldWeights says that its weights are a backup's, and not the device's.
	oldWeights bool
	// members says what is withheld of the members.
	members []string
}

// FromOtherDevice stands for what another device has inherited. One that lacks the service does not get it meanwhile.
var FromOtherDevice = &v1alpha1.InheritedService{}

// Inheriting is ServiceOf for a device that had the service before the store was made, unless had is nil.
// The lost store may have held declared settings, a pause, drains, weights or a shift, so only the list of members
// follows the new one. Settings that a person has declared there apply, but those of a backup may be out of date.
func Inheriting(obj *v1alpha1.LoadBalancerService, device string, had *v1alpha1.InheritedService) *Service {
	asked := ServiceOf(obj, device)
	if had == nil || asked.Absent {
		return asked
	}
	in := &Inheritance{Had: had, asked: asked, restored: obj.IsRestored()}
	svc := ServiceOf(in.keepShare(obj), device)
	svc.Inheritance = in
	declared := obj.Spec.Declared != nil && !in.restored && had != FromOtherDevice
	if !declared && svc.Settings != nil {
		svc.Settings, svc.Proposed = nil, svc.Settings
	}
	if in.restored && obj.Spec.MembersFrom() == nil {
		svc.keepStaticMembers()
	}
	found := make(map[string]v1alpha1.InheritedMember, len(had.Members))
	for _, m := range had.Members {
		found[m.Member] = m
	}
	in.oldWeights = obj.WeightsAreRestored() && svc.Split == nil && svc.reweighs(found)
	if in.oldWeights {
		svc.keepWeights(found)
		in.members = append(in.members, "go back to the backup's weights")
	}
	svc.keepDrains(found)
	if !svc.Weighted {
		svc.keepWeights(found)
		if svc.Weighted {
			in.members = append(in.members, "give all members the same weight")
		}
	}
	return svc
}

func (s *Service) inheritsAs(other *Service) bool {
	a, b := s.Inheritance, other.Inheritance
	if a == nil || b == nil {
		return a == b
	}
	return a.Had == b.Had && a.restored == b.restored && a.oldWeights == b.oldWeights
}

// keepShare returns the object with the device's split. That of a file or a backup may be from before a shift.
func (in *Inheritance) keepShare(obj *v1alpha1.LoadBalancerService) *v1alpha1.LoadBalancerService {
	side := obj.Spec.Side().DeepCopy()
	if side == nil || v1alpha1.NearShare(in.Had.Percent, side.Percent) {
		return obj
	}
	in.members = append(in.members, fmt.Sprintf("shift the share for Kubernetes from %d%% to %d%%", in.Had.Percent, side.Percent))
	side.Percent = in.Had.Percent
	kept := *obj
	kept.Spec.Kubernetes, kept.Spec.Shift = side, nil
	return &kept
}

// keepStaticMembers lets no member join or leave if a backup lists others than the device has.
func (s *Service) keepStaticMembers() {
	var addresses []netip.AddrPort
	for _, m := range s.Members {
		if !m.Pod {
			addresses = append(addresses, m.Address)
		}
	}
	if len(addresses) == 0 || checksumOf(addresses) == s.Inheritance.Had.Checksum {
		return
	}
	for i := range s.Members {
		s.Members[i].Unconfirmed = s.Members[i].Unconfirmed || !s.Members[i].Pod
	}
	s.KeepMembers = true
	s.Inheritance.members = append(s.Inheritance.members, "go back to the backup's static members")
}

func (s *Service) keepDrains(found map[string]v1alpha1.InheritedMember) {
	for i := range s.Members {
		m := &s.Members[i]
		if drain := found[m.Address.String()].Drain; drain != "" && m.Drain == "" && m.Weight > 0 && !m.Superseded {
			m.Drain = drain
			s.Inheritance.members = append(s.Inheritance.members, EnableMember(m.Address.String()))
		}
	}
}

// EnableMember is how a status names the withheld return of a member to service.
func EnableMember(address string) string { return "enable member " + address }

// keepWeights gives a new task the weight of the others of its set.
func (s *Service) keepWeights(found map[string]v1alpha1.InheritedMember) {
	ofSet := map[string]int32{}
	for _, m := range s.Members {
		ofSet[m.Set] = max(ofSet[m.Set], found[m.Address.String()].Weight)
	}
	for i := range s.Members {
		m := &s.Members[i]
		m.Weight = int(cmp.Or(found[m.Address.String()].Weight, ofSet[m.Set], 1))
		s.Weighted = s.Weighted || m.Weight > 1
	}
}

// reweighs reports whether the service gives a member that the device had another weight.
func (s *Service) reweighs(found map[string]v1alpha1.InheritedMember) bool {
	return slices.ContainsFunc(s.Members, func(m Member) bool {
		had, known := found[m.Address.String()]
		if m.Weight == 0 {
			return had.Drain == ""
		}
		return (known || len(found) == 0) && m.Weight != int(max(had.Weight, 1))
	})
}

// Withheld says what the end of the service's inheritance would change on the device.
func (s *Service) Withheld(driver Driver) []string {
	in := s.Inheritance
	if in == nil {
		return nil
	}
	if s.Settings != nil || in.asked.Settings == nil {
		return in.members
	}
	changes, refusal := driver.Compare(in.asked)
	var texts []string
	for _, change := range changes {
		texts = append(texts, change.describe(Field.withValues))
	}
	if refusal != nil && len(texts) == 0 {
		texts = append(texts, "try settings that are refused: "+refusal.Message)
	}
	return append(texts, in.members...)
}

// AccountedFor reports whether the store explains all that the device has of an inherited service.
// A pause explains settings that differ, and no member.
func (s *Service) AccountedFor(driver Driver, devicePaused bool) bool {
	switch in := s.Inheritance; {
	case in == nil || len(in.members) > 0 || (s.KeepMembers && len(in.Had.Members) > 0):
		return false
	case s.Paused || devicePaused:
		return true
	default:
		return in.asked.Settings != nil && len(s.Withheld(driver)) == 0
	}
}
