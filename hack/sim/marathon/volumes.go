package marathonsim

import (
	"maps"
	"slices"
)

// volume is a resident instance's reservation. It outlives its tasks, and ties the next one to its agent.
type volume struct {
	id    string
	agent *agent
	user  *task
}

func (a *app) freeVolume() *volume {
	if i := slices.IndexFunc(a.volumes, func(v *volume) bool { return v.user.expunged }); i >= 0 {
		return a.volumes[i]
	}
	return nil
}

// takeVolume gives a placed resident task the volume that an earlier one left, or else an empty one.
func (t *task) takeVolume() {
	if !t.def.resident() {
		return
	}
	t.volume = t.app.freeVolume()
	if t.volume == nil {
		t.volume = &volume{id: t.app.id + "#" + newUUID(), agent: t.agent}
		t.app.volumes = append(t.app.volumes, t.volume)
	}
	t.volume.user = t
}

func (a *app) volumeIDs() (ids []string) {
	for _, v := range a.volumes {
		ids = append(ids, v.id)
	}
	return ids
}

func (s *spec) persistentSizes() map[string]int {
	sizes := map[string]int{}
	for _, v := range s.Container.Volumes {
		if v.Persistent != nil {
			sizes[v.ContainerPath] = v.Persistent.Size
		}
	}
	return sizes
}

// checkResidentUpdate refuses a change to what is reserved, also one that makes an app resident or ends that.
func checkResidentUpdate(old, next *definition) *refusal {
	switch {
	case old == nil || !old.resident() && !next.resident():
	case !maps.Equal(old.persistentSizes(), next.persistentSizes()):
		return invalid("/", "Persistent volumes can not be changed!")
	case old.CPUs != next.CPUs || old.Mem != next.Mem || old.Disk != next.Disk || old.RequirePorts != next.RequirePorts:
		return invalid("/", "Resident Tasks may not change resource requirements!")
	}
	return nil
}

// Volumes returns the ids of an app's local persistent volumes.
func (c *Cluster) Volumes(appID string) (ids []string) {
	c.do(func() {
		if a := c.apps[canonicalID(appID)]; a != nil {
			ids = a.volumeIDs()
		}
	})
	return ids
}

// DestroyedVolumes returns the ids of the volumes that went with their apps.
func (c *Cluster) DestroyedVolumes() (ids []string) {
	c.do(func() { ids = slices.Clone(c.lostVolumes) })
	return ids
}
