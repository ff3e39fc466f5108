// Package balancer is the vocabulary between the device reconciler and its drivers.
package balancer

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// MaxWeight is the weight of the heaviest member of a weighted service that has no split.
const MaxWeight = 100

// Service is what one LoadBalancerService asks of a device. It is never changed once made.
type Service struct {
	Name       string
	UID        string
	Generation int64
	// Origin is a Marathon framework id, or v1alpha1.OriginDeclared.
	Origin    string
	Group     string
	PortIndex int32
	// MarathonPod says that Group is a pod, which loses any tie with an app.
	MarathonPod bool

	// Settings are nil when none apply: the device then keeps its settings and follows the members.
	Settings *v1alpha1.Settings
	// Proposed are settings that wait for approval, or what can be told of invalid ones. They only help to find the service on the device.
	Proposed *v1alpha1.Settings
	// Protection is what invalid labels ask for to keep clients out. Settings are then the last good ones, if any.
	Protection *v1alpha1.Protection
	// AnyPort says that the port at the end of Proposed's name is in doubt.
	AnyPort bool
	// NoWildcard says that Settings come from labels, which the operator has not allowed to ask for every address.
	NoWildcard bool

	// Members are sorted, and each address and port comes once.
	Members []Member
	// Unusable are the members' addresses that pass the CRD's pattern but are none, such as 2001:::1.
	Unusable []string
	// KeepMembers says that Members may be incomplete, so none may leave the device.
	KeepMembers bool
	Weighted    bool
	// Split is nil unless the service has a Kubernetes side. Drivers then take their weights from Weigh.
	Split *Split
	// PodsListed says that Members has all the members from Kubernetes.
	PodsListed bool

	// Switch is nil unless a person has turned the service off or on.
	Switch *v1alpha1.Switch

	// Sample is nil unless a canary is being judged. Sampled is the device's last stored answer.
	Sample  *v1alpha1.Sample
	Sampled *v1alpha1.SampleStatus

	// Inheritance is nil unless the device had the service before the store was made.
	Inheritance *Inheritance

	Paused bool
	Absent bool
	// Deleted says that Absent was inferred from the deletion of a hand-written object.
	Deleted bool
	// Placement is what the device last reported owning.
	Placement *v1alpha1.Placement
	// Reported are the members that the device last listed as draining or not up.
	Reported []v1alpha1.MemberStatus
	// OnOtherHAProxy says that an HAProxy other than this device serves this generation.
	OnOtherHAProxy bool
}

// Member is one backend with everything that the spec says about it.
type Member struct {
	Address     netip.AddrPort
	TaskID      string
	Unconfirmed bool
	// Host is the task's agent, unless that is the address.
	Host string
	// CheckPort is the port that Settings.CheckPortIndex names, or 0.
	CheckPort uint16
	// Superseded says that another tool's deploy is about to kill its task; see standDown.
	Superseded bool
	// Unhealthy says that its task fails a check in Marathon, so it proves no new monitor.
	Unhealthy bool
	// Asks is nil unless its task asks for guards. Barred lists those that are not in force; see Behind.
	Asks   *v1alpha1.GuardSet
	Barred []v1alpha1.Guard
	// Successor says that it took the address of a task with other guards.
	Successor bool
	// Shared says that other tasks stand for its address too, so the kill of this one needs no drain.
	Shared bool
	// Weight is 1 unless the service is weighted. At 0 the member gets no new traffic.
	Weight int
	// Set names its member set, and Pod says that the set is from Kubernetes.
	Set string
	Pod bool
	// Standby says that only a split keeps traffic from the member, so it counts as up if it is healthy.
	Standby bool
	// Drain is empty for a member that should serve.
	Drain       v1alpha1.DrainMode
	DrainTokens []string
	// ByOperator says that a person asked for a drain, which then takes the place of turning the member off on the device.
	ByOperator bool
}

// ServiceOf reads what an object asks of the named device.
func ServiceOf(obj *v1alpha1.LoadBalancerService, device string) *Service {
	spec := &obj.Spec
	svc := &Service{
		Name: obj.Name, UID: string(obj.UID), Generation: obj.Generation, Origin: v1alpha1.OriginDeclared,
		Settings: spec.WithAddress(spec.Settings()), Paused: spec.Paused, Absent: spec.State == v1alpha1.StateAbsent,
		Switch: spec.Switch, Sample: spec.Sample,
	}
	if svc.Settings == nil {
		svc.Proposed, svc.AnyPort = proposed(spec)
	}
	if spec.Source != nil {
		svc.Origin, svc.Group, svc.PortIndex = spec.Source.Marathon, spec.Source.Group, spec.Source.PortIndex
		svc.Protection, svc.MarathonPod = spec.Source.Protection, spec.Source.Pod
		svc.NoWildcard = spec.Declared == nil && !spec.Source.AllowWildcard
	}
	if report := obj.Status.Device(device); report != nil {
		svc.Placement, svc.Reported = report.Placement, report.Members
		svc.Sampled = report.Sample
	}
	svc.OnOtherHAProxy = slices.ContainsFunc(obj.Status.Devices, func(other v1alpha1.DeviceStatus) bool {
		onHAProxy := other.Placement != nil && other.Placement.Partition == "" // Only a BIG-IP has partitions.
		return other.Name != device && other.AppliedGeneration == obj.Generation && onHAProxy
	})
	svc.KeepMembers = incomplete(spec)
	svc.PodsListed = slices.ContainsFunc(spec.MemberSets, v1alpha1.MemberSet.FromKubernetes)
	sets := spec.MemberSets
	if svc.PodsListed && spec.Side() == nil {
		sets = withPodsDraining(sets)
	}
	weights, weighted := memberWeights(sets)
	svc.Weighted = weighted || spec.Side() != nil
	if side := spec.Side(); side != nil {
		svc.Split = splitOf(spec)
		svc.Settings = byRatio(svc.Settings, side.Percent)
		weights = slices.Repeat([]int{1}, len(weights))
	}
	svc.Members, svc.Unusable = members(sets, weights)
	markDrains(svc.Members, spec.Drain)
	return svc
}

func proposed(spec *v1alpha1.LoadBalancerServiceSpec) (settings *v1alpha1.Settings, anyPort bool) {
	if spec.AwaitsAddress() {
		return spec.Settings(), false
	}
	if spec.Generated != nil || spec.Source == nil || spec.Source.Lookup == nil {
		return spec.Generated, false
	}
	lookup := spec.Source.Lookup
	bigIP := &v1alpha1.BigIPSettings{Partition: lookup.Partition, IApp: lookup.IApp}
	return &v1alpha1.Settings{Name: lookup.Name, BigIP: bigIP}, lookup.AnyPort
}

// withPodsDraining is for a side that has been detached, whose pods would serve as tasks do until the spec drains them.
func withPodsDraining(sets []v1alpha1.MemberSet) []v1alpha1.MemberSet {
	sets = slices.Clone(sets)
	for i, set := range sets {
		if set.FromKubernetes() {
			sets[i].Members = slices.Clone(set.Members)
			for j := range set.Members {
				sets[i].Members[j].Draining = true
			}
		}
	}
	return sets
}

// incomplete is also true before anyone has listed members, as when Git applies settings to an empty store.
func incomplete(spec *v1alpha1.LoadBalancerServiceSpec) bool {
	listed := false
	for _, set := range spec.MemberSets {
		if set.Incomplete {
			return true
		}
		if set.FromKubernetes() { // It says nothing of the other side, so it is enough only if it takes all the traffic.
			listed = listed || (spec.Side() != nil && spec.Side().Percent == 100 &&
				slices.ContainsFunc(set.Members, func(m v1alpha1.Member) bool { return !m.Draining }))
		} else {
			listed = listed || spec.MembersFrom() == nil || set.FromApp()
		}
	}
	return !listed
}

func splitOf(spec *v1alpha1.LoadBalancerServiceSpec) *Split {
	split := &Split{Percent: spec.Side().Percent, Canaries: map[string]int32{}}
	for _, set := range spec.MemberSets {
		if set.Weight != nil && !set.FromKubernetes() {
			split.Canaries[set.Name] = *set.Weight
		}
	}
	return split
}

// byRatio sets aside, while both sides have a share, the modes that balance by load and so would not hold it.
func byRatio(settings *v1alpha1.Settings, percent int32) *v1alpha1.Settings {
	if settings == nil || percent == 0 || percent == 100 {
		return settings
	}
	settings = settings.DeepCopy()
	settings.Balance = v1alpha1.BalanceRoundRobin
	if h := settings.HAProxy; h != nil && slices.Contains([]string{"leastconn", "first"}, strings.TrimSpace(h.Algorithm)) {
		h.Algorithm = ""
	}
	return settings
}

func members(sets []v1alpha1.MemberSet, weights []int) (all []Member, unusable []string) {
	for i, set := range sets {
		all = slices.Grow(all, len(set.Members))
		for _, m := range set.Members {
			if m.Superseded && m.Draining { // Its deployer has killed it.
				continue
			}
			addr, err := netip.ParseAddr(m.Address)
			if err != nil {
				unusable = append(unusable, m.Address)
				continue
			}
			member := Member{
				Address: netip.AddrPortFrom(addr.Unmap(), uint16(m.Port)),
				TaskID:  m.TaskID, Unconfirmed: m.Unconfirmed, Weight: weights[i], Set: set.Name, Pod: set.FromKubernetes(),
				Unhealthy: m.Unhealthy, Asks: guardsOf(m, set), Successor: m.Successor, Host: m.Host, Superseded: m.Superseded,
				CheckPort: uint16(m.CheckPort), Shared: m.Shared,
			}
			if m.Draining {
				member.Drain = v1alpha1.DrainOffline
			}
			all = append(all, member)
		}
	}
	return sortedOnce(all), unusable
}

// sortedOnce returns the members by address, without repeats. It sorts their positions, as a member is large to move.
func sortedOnce(all []Member) (sorted []Member) {
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		if byAddress := all[a].Address.Compare(all[b].Address); byAddress != 0 {
			return byAddress
		}
		return cmp.Or(cmp.Compare(rank(all[a]), rank(all[b])), cmp.Compare(a, b))
	})
	sorted = slices.Grow(sorted, len(all))
	for _, i := range order {
		if len(sorted) == 0 || sorted[len(sorted)-1].Address != all[i].Address {
			sorted = append(sorted, all[i])
		}
	}
	return sorted
}

// rank puts the confirmed, serving copy of a repeated member first.
func rank(m Member) int {
	if m.Unconfirmed || m.Drain != "" {
		return 1
	}
	return 0
}

// memberWeights gives the weight of one member of each set, so that a set's share holds whatever its size.
func memberWeights(sets []v1alpha1.MemberSet) (weights []int, weighted bool) {
	weighted = slices.ContainsFunc(sets, func(set v1alpha1.MemberSet) bool { return set.Weight != nil })
	sizes := make([]int, len(sets))
	left, sharing := 100.0, 0
	for i, set := range sets {
		for _, m := range set.Members {
			if !m.Unconfirmed && !m.Draining {
				sizes[i]++
			}
		}
		if set.Weight == nil {
			sharing += sizes[i]
		} else if sizes[i] > 0 {
			left -= float64(*set.Weight)
		}
	}
	shares := make([]float64, len(sets))
	heaviest := 0.0
	for i, set := range sets {
		shares[i] = max(left, 0) / float64(max(sharing, 1))
		if set.Weight != nil {
			shares[i] = float64(*set.Weight) / float64(max(sizes[i], 1))
		}
		if sizes[i] > 0 {
			heaviest = max(heaviest, shares[i])
		}
	}
	weights = make([]int, len(sets))
	for i, share := range shares {
		switch {
		case !weighted || heaviest == 0: // With nobody else to take it, traffic goes to whoever is there.
			weights[i] = 1
		case share > 0:
			weights[i] = min(MaxWeight, max(1, int(math.Round(MaxWeight*share/heaviest))))
		}
	}
	return weights, weighted
}

func markDrains(members []Member, drains []v1alpha1.Drain) {
	if len(drains) == 0 {
		return
	}
	byTask, byAddress := map[string]*Member{}, map[netip.AddrPort]*Member{}
	for i := range members {
		byTask[members[i].TaskID], byAddress[members[i].Address] = &members[i], &members[i]
	}
	for _, drain := range drains {
		member := byTask[drain.TaskID]
		if drain.TaskID == "" {
			address, _ := netip.ParseAddrPort(drain.Member)
			member = byAddress[address]
		}
		if member == nil || (member.Shared && strategy.PrecedesKill(drain)) {
			continue
		}
		if member.Drain != v1alpha1.DrainOffline {
			member.Drain = cmp.Or(drain.Mode, v1alpha1.DrainOffline)
		}
		member.DrainTokens = append(member.DrainTokens, drain.Token)
		member.ByOperator = member.ByOperator || drain.RequestedBy == v1alpha1.RequestedByOperator
	}
}

// Repeats reports whether the request says nothing newer than one that a driver already has.
func (s *Service) Repeats(old *Service) bool {
	if old.UID != s.UID || old.Deleted != s.Deleted {
		return false
	}
	return old.Generation > s.Generation || (old.Generation == s.Generation && s.inheritsAs(old))
}

// Compare orders services by kind, group and port index, which breaks ties that history does not.
func (s *Service) Compare(other *Service) int {
	if s.MarathonPod != other.MarathonPod {
		return s.rank() - other.rank()
	}
	return cmp.Or(cmp.Compare(s.Group, other.Group), cmp.Compare(s.PortIndex, other.PortIndex), cmp.Compare(s.Name, other.Name))
}

// CompareForName puts first the service that gets a free name: the last, as with F5's controller, but an app before any pod.
func (s *Service) CompareForName(other *Service) int {
	return cmp.Or(s.rank()-other.rank(), other.Compare(s))
}

func (s *Service) rank() int {
	if s.MarathonPod {
		return 1
	}
	return 0
}

// Before reports whether s wins a tie with other.
func (s *Service) Before(other *Service) bool { return s.Compare(other) < 0 }
