package marathonsim

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

const maxTaskIDLength = 255

type volumeSpec struct {
	ContainerPath string
	Persistent    *struct{ Size int }
	External      *struct {
		Name   string
		Shared bool
	}
}

func (s *spec) resident() bool {
	return s.Residency != nil || slices.ContainsFunc(s.Container.Volumes, func(v volumeSpec) bool { return v.Persistent != nil })
}

func (s *spec) exclusiveVolumes() (names []string) {
	for _, v := range s.Container.Volumes {
		if v.External != nil && !v.External.Shared {
			names = append(names, v.External.Name)
		}
	}
	return names
}

// checkRules validates what depends on an app's size or on other apps, so a scale meets it too. d is nil for a delete.
func (c *Cluster) checkRules(d *definition) *refusal {
	if d == nil {
		return nil
	}
	single, strategy := d.Labels["MARATHON_SINGLE_INSTANCE_APP"] == "true", d.UpgradeStrategy
	switch {
	case single && d.instances > 1:
		return invalid("/instances", "Single instance app may only have 0 or 1 instance")
	case single && strategy.MinimumHealthCapacity+strategy.MaximumOverCapacity > 0:
		return invalid("/upgradeStrategy", "both capacities of a single instance app must be 0")
	case d.resident() && strategy.MaximumOverCapacity > 0:
		return invalid("/upgradeStrategy/maximumOverCapacity", "must be 0 for a resident app")
	}
	if r := checkResidentUpdate(c.current(d.id), d); r != nil {
		return r
	}
	for _, name := range d.exclusiveVolumes() {
		for id, other := range c.apps {
			if id != d.id && other.def != nil && slices.Contains(other.def.exclusiveVolumes(), name) {
				return invalid("/container/volumes", fmt.Sprintf("Volume name '%s' in %s conflicts with volume(s) of same name in app(s): %s", name, d.id, id))
			}
		}
	}
	for name, secret := range d.Secrets {
		folder := path.Dir(canonicalID(secret.Source))
		if c.opts.Quirks.SecretFolders && folder != "/" && !strings.HasPrefix(d.id+"/", folder+"/") {
			return invalid("/secrets/"+name, fmt.Sprintf("Secret %s is not accessible", secret.Source))
		}
	}
	return nil
}

func (c *Cluster) authorizeKill(tasks []*task) *refusal {
	denied := func(id string) bool { return !strings.HasPrefix(id, c.opts.UpdatePrefix) }
	refused := slices.ContainsFunc(tasks, func(t *task) bool { return denied(t.app.id) })
	if c.opts.UpdatePrefix != "" && c.profile.killNeedsEveryApp() {
		for id := range c.apps {
			refused = refused || denied(id)
		}
	}
	if refused {
		return refuse(http.StatusForbidden, "Not Authorized to perform this action!")
	}
	return nil
}

// acceptedByMesos records the failure if the task's id is too long. Its instance then waits, as after any failure.
func (t *task) acceptedByMesos() bool {
	if len(t.id) <= maxTaskIDLength {
		return true
	}
	t.app.encoded = nil
	t.app.lastFailure = object{
		"appId": t.app.id, "taskId": t.id, "state": Errored, "message": "Task ID must not be greater than 255 characters",
		"host": "", "timestamp": now(), "version": t.version,
	}
	return false
}

// mayShare applies hostname:UNIQUE, which sees neither other apps nor tasks from before the last change of configuration.
func (t *task) mayShare(a *agent) bool {
	unique := slices.ContainsFunc(t.def.Constraints, func(rule []any) bool {
		return len(rule) > 1 && rule[0] == "hostname" && rule[1] == "UNIQUE"
	})
	return !unique || !slices.ContainsFunc(t.app.tasks, func(other *task) bool {
		return other.agent == a && !other.expunged && other.def.configAt == t.def.configAt
	})
}
