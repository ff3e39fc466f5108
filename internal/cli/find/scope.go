package find

import "slices"

// Scope returns the partitions and the HAProxy groups that the stored devices serve.
func (e *Estate) Scope() (partitions, groups []string) {
	for i := range e.Balancers {
		status := &e.Balancers[i].Status
		partitions, groups = append(partitions, status.Partitions...), append(groups, status.Groups...)
	}
	slices.Sort(partitions)
	slices.Sort(groups)
	return slices.Compact(partitions), slices.Compact(groups)
}
