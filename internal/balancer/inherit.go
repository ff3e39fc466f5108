package balancer

import (
	"cmp"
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
}

// Inheritance lists the members whose state Marathon does not account for.
func (h Holding) Inheritance() v1alpha1.InheritedService {
	split := slices.ContainsFunc(h.Members, func(m HeldMember) bool { return m.Pod })
	// The keys say whether the side is that of the pods.
	sideServes := map[bool]bool{}
	for _, m := range h.Members {
		sideServes[m.Pod] = sideServes[m.Pod] || m.Drain == ""
	}
	inherited := v1alpha1.InheritedService{Service: h.Service}
	for _, m := range h.Members {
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
	return inherited
}

// Inheritance is what a new store withholds of a service that the device had before.
type Inheritance struct {
	Had *v1alpha1.InheritedService
	// asked is the service as the store has it.
	asked *Service
	// members says what is withheld of the members.
	members []string
}

// Inheriting returns what to ask of a device that had the service before the store was made, or s if had is nil.
// The lost store may have held declared settings, a pause, drains or weights, so only the list of members follows
// the new one. Settings that are declared in the new store apply: a person has put them there.
func (s *Service) Inheriting(had *v1alpha1.InheritedService, declared bool) *Service {
	if had == nil || s.Absent {
		return s
	}
	svc := *s
	svc.Members, svc.Inheritance = slices.Clone(s.Members), &Inheritance{Had: had, asked: s}
	if !declared && svc.Settings != nil {
		svc.Settings, svc.Proposed = nil, svc.Settings
	}
	found := make(map[string]v1alpha1.InheritedMember, len(had.Members))
	for _, m := range had.Members {
		found[m.Member] = m
	}
	svc.keepDrains(found)
	if !svc.Weighted {
		svc.keepWeights(found)
	}
	return &svc
}

func (s *Service) inheritsAs(other *Service) bool {
	if s.Inheritance == nil || other.Inheritance == nil {
		return s.Inheritance == other.Inheritance
	}
	return s.Inheritance.Had == other.Inheritance.Had
}

func (s *Service) keepDrains(found map[string]v1alpha1.InheritedMember) {
	for i := range s.Members {
		m := &s.Members[i]
		if drain := found[m.Address.String()].Drain; drain != "" && m.Drain == "" && m.Weight > 0 {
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
	if s.Weighted {
		s.Inheritance.members = append(s.Inheritance.members, "give all members the same weight")
	}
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
		texts = append(texts, withValues(change))
	}
	if refusal != nil && len(texts) == 0 {
		texts = append(texts, "try settings that are refused: "+refusal.Message)
	}
	return append(texts, in.members...)
}

func withValues(change Change) string {
	if change.Action != Update {
		return change.String()
	}
	var fields []string
	for _, field := range change.Fields {
		fields = append(fields, fmt.Sprintf("%s from %q to %q", field.Name, field.Before, field.After))
	}
	return "update " + change.Object() + " (" + strings.Join(fields, ", ") + ")"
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
