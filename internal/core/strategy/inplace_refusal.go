package strategy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// With no copy, Marathon sees a definition only after the first drain. What it is known to refuse is refused here.

// reservation is what Marathon has set aside on an agent for a resident task.
type reservation struct {
	CPUs, Mem, Disk, GPUs float64
	RequirePorts          bool
	// sizes are those of the persistent volumes, by their path.
	sizes map[string]float64
}

func (d *Definition) reservation() reservation {
	fields := struct {
		reservation
		Container struct {
			Volumes []struct {
				ContainerPath string
				Persistent    *struct{ Size float64 }
			}
		}
	}{reservation: reservation{CPUs: 1, Mem: 128, sizes: map[string]float64{}}}
	_ = json.Unmarshal(d.canonical, &fields) // Marathon refuses a field of the wrong kind, and says so better.
	for _, volume := range fields.Container.Volumes {
		if volume.Persistent != nil {
			fields.sizes[volume.ContainerPath] = volume.Persistent.Size
		}
	}
	return fields.reservation
}

// differsIn names the first part that has changed, or is empty.
func (r reservation) differsIn(next reservation) string {
	switch {
	case !maps.Equal(r.sizes, next.sizes):
		return "the persistent volumes"
	case r.CPUs != next.CPUs:
		return "cpus"
	case r.Mem != next.Mem:
		return "mem"
	case r.Disk != next.Disk:
		return "disk"
	case r.GPUs != next.GPUs:
		return "gpus"
	case r.RequirePorts != next.RequirePorts:
		return "requirePorts"
	}
	return ""
}

// marathonRefusal says why Marathon would refuse next in place of running, which may be nil. It is empty if none is known.
func marathonRefusal(running, next *Definition) string {
	resident := LocalData(next.app) != ""
	if running != nil && (resident || LocalData(running.app) != "") {
		if part := running.reservation().differsIn(next.reservation()); part != "" {
			return fmt.Sprintf("Marathon refuses to change %s of an app that has or gets a persistent volume; "+
				"keep that as it is in %s, or move the data to an app with another id", part, next.ID)
		}
	}
	upgrade := *cmp.Or(next.rules().UpgradeStrategy, &upgradeStrategy{})
	above := func(value *float64) bool { return value != nil && *value > 0 }
	switch {
	case resident && above(upgrade.MaximumOverCapacity):
		return "Marathon refuses a maximumOverCapacity above 0 for an app with a persistent volume"
	case singleInstance(next.app) && restartOf(next, 1) != restart{most: 1}:
		return "Marathon refuses the label " + singleInstanceLabel + " unless minimumHealthCapacity and maximumOverCapacity are 0"
	}
	return ""
}

// inPlaceRefusal says why the own app cannot be updated to a revision in place, or is empty.
func (in *intent) inPlaceRefusal(revision *v1alpha1.Revision, c Change) string {
	cause := in.inPlaceCause(revision, c)
	if cause == "" || in.ownApp() == nil {
		return ""
	}
	if why := marathonRefusal(in.ownDefinition(), c.Next); why != "" {
		return why
	}
	if in.isNew(revision) && overlaps(c.Method) {
		return fmt.Sprintf("the method %s needs a copy of %s, but %s; use crossover or downthenup",
			c.Method, in.status.App, cause)
	}
	return ""
}

// isNew reports whether a revision has neither run nor begun. No method stands in the way of going back or carrying on.
func (in *intent) isNew(revision *v1alpha1.Revision) bool {
	status := &in.status
	begun := status.InPlace != nil && status.InPlace.Revision == revision.Name
	stable := status.Stable != nil && hashOf(status.Stable.Name) == hashOf(revision.Name)
	return !begun && !stable && in.spec != nil && in.spec.Hash == hashOf(revision.Name)
}
