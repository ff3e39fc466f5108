package strategy

import "github.com/pacer-lb/pacer/api/v1alpha1"

// MostTasks returns how many tasks of both versions the app's own rules allow during the change, unless a margin says otherwise.
func (c Change) MostTasks() int {
	upgrade := c.Next.rules().UpgradeStrategy
	switch {
	case singleInstance(c.Next.app):
		return c.Wanted
	case upgrade == nil || c.Method != v1alpha1.MethodCrossover:
		return 2 * c.Wanted
	}
	least, most := upgrade.bounds(c.Wanted)
	return max(most, least+1)
}
