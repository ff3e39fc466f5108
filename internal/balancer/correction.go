package balancer

import "slices"

// Outstanding returns the changes that the service still needs, without those that only try a monitor.
func (r *Report) Outstanding() []Change {
	return slices.DeleteFunc(slices.Concat(r.Pending, r.Unproven), func(change Change) bool { return change.Trial })
}

// Differences returns the outstanding changes that are no corrections. Without any, the device has
// the service as F5's controller or an earlier release rightly left it.
func (r *Report) Differences() []Change {
	if len(r.Pending) == 0 {
		return nil
	}
	return slices.DeleteFunc(r.Outstanding(), func(change Change) bool { return change.Correction })
}

// SameObject reports whether two changes are made to one object.
func (c Change) SameObject(other Change) bool { return c.Kind == other.Kind && c.Name == other.Name }
