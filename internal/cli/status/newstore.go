package status

import (
	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// newStore warns even if nothing is withheld yet, as the next change of a label will be.
func newStore(estate *find.Estate) []finding.Finding {
	var names []string
	for i := range estate.Services {
		if estate.Services[i].Status.Inherited() {
			names = append(names, estate.Services[i].Name)
		}
	}
	detail := "it is new, so the settings of " + terminal.Count(len(names), "service") + " stay until pacer restore or pacer accept"
	return listed("store", names, detail, finding.FixFor(v1alpha1.ReasonNewStore))
}
