package v1alpha1

// The lengths at which the lists in a status are cut. A list that is this long may leave items out.
const (
	// MaxListedMembers bounds DeviceStatus.Members. Draining members do not count, and are all listed.
	MaxListedMembers = 100
	// MaxListedOrphans bounds LoadBalancerStatus.Orphans, for each origin.
	MaxListedOrphans = 500
	// MaxDrainingTasks bounds RolloutStatus.Draining. Further tasks are drained as these go.
	MaxDrainingTasks = 500
)

// MembersAtLimit reports whether Members is so long that it may leave out members that are not up.
func (d *DeviceStatus) MembersAtLimit() bool {
	counted := 0
	for i := range d.Members {
		if len(d.Members[i].DrainTokens) == 0 {
			counted++
		}
	}
	return counted >= MaxListedMembers
}

// MaxListedDrift is how many objects a LoadBalancer's status.drift lists.
const MaxListedDrift = 20
