package strategy

import (
	"cmp"
	"fmt"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// restart is what Marathon does with an app's tasks when it is given a new definition.
type restart struct {
	// spared is how many old tasks it leaves running at first. It kills the others at once, and then one for each
	// new task that is healthy. No order of its victims holds for all its releases.
	spared int
	// most is how many tasks run at once.
	most int
}

func restartOf(next *Definition, wanted int) restart {
	if wanted == 0 {
		return restart{}
	}
	resident := LocalData(next.app) != ""
	upgrade := *cmp.Or(next.rules().UpgradeStrategy, &upgradeStrategy{})
	if resident {
		upgrade.MinimumHealthCapacity = cmp.Or(upgrade.MinimumHealthCapacity, new(0.5))
		upgrade.MaximumOverCapacity = cmp.Or(upgrade.MaximumOverCapacity, new(0.0))
	}
	least, most := upgrade.bounds(wanted)
	switch {
	case least < most:
	case resident:
		least-- // An extra task would have no volume.
	default:
		most++
	}
	return restart{spared: least, most: most}
}

// inPlace is how an app that cannot be copied gets a new definition.
type inPlace struct {
	restart
	cause string
	// alone says that every old task must have ended before a new one starts.
	alone bool
}

// inPlaceCause says why an app that keeps its id would be updated in place, or is empty.
func (c Change) inPlaceCause() string {
	if !c.KeepsID {
		return ""
	}
	for _, app := range c.Running {
		if data := LocalData(app); data != "" && app.ID == c.Next.ID {
			return "it has " + data
		}
	}
	if tie := tiedToID(c.Next); tie != "" {
		return "it has " + tie
	}
	if c.singleInstance() {
		return "it has the label " + singleInstanceLabel
	}
	// With several tasks, some make room for a copy and every one is drained. A lone task would be down twice.
	// A margin or another method is the user's own way to make room.
	port, own := c.Next.hostPort(), restartOf(c.Next, c.Wanted)
	if port != 0 && c.Method == v1alpha1.MethodCrossover && !c.HasMargin && c.Wanted == 1 && own.most == 1 {
		return fmt.Sprintf("its upgradeStrategy leaves no room for another task on the host port %d", port)
	}
	return ""
}

func (c Change) inPlace(cause string) inPlace {
	how := inPlace{restart: restartOf(c.Next, c.Wanted), cause: cause}
	how.alone = c.Method == v1alpha1.MethodDownThenUp || c.singleInstance()
	if how.alone {
		how.spared = 0
	}
	return how
}

// describe says what the update of so many running tasks costs.
func (how inPlace) describe(id workload.AppID, running, wanted int) *v1alpha1.InPlaceUpdate {
	spared := min(how.spared, running)
	var cost string
	switch drained := running - spared; {
	case running == 0:
		cost = "no task runs, so no capacity is lost"
	case spared == 0:
		cost = fmt.Sprintf("pacer drains %s first, and then there is an outage until a new one is up", terminal.Count(drained, "task"))
	case drained == 0:
		cost = fmt.Sprintf("Marathon keeps %d of %s healthy but kills each old one undrained, which cuts its open requests",
			spared, terminal.Count(wanted, "task"))
	default:
		cost = fmt.Sprintf("capacity falls to %d of %s. pacer drains %d first, and Marathon kills the other %[1]d undrained, "+
			"which cuts open requests", spared, terminal.Count(wanted, "task"), drained)
	}
	return &v1alpha1.InPlaceUpdate{
		Cause: how.cause, LeastServing: int32(spared), Undrained: int32(spared),
		Message: fmt.Sprintf("%s is updated in place, as %s: %s", id, how.cause, cost),
	}
}
