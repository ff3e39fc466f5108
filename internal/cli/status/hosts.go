package status

import (
	"fmt"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/agent"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Hosts names those that are being cleared. It warns of tasks that will stay until someone acts, and of unknown hosts.
func Hosts(all []v1alpha1.Evacuation, now time.Time) []finding.Finding {
	reports := agent.Reports(all, now)
	if len(reports) == 0 {
		return nil
	}
	var blocked, others []string
	for _, r := range reports {
		note := fmt.Sprintf("%s (%s, %s)", r.Host, r.State, terminal.Count(r.Tasks, "task"))
		if r.State == v1alpha1.ReasonBlocked || r.State == v1alpha1.ReasonUnknownHost {
			blocked = append(blocked, note)
		} else {
			others = append(others, note)
		}
	}
	f := finding.New("hosts", finding.OK, "%d under maintenance", len(reports)).Noting(append(blocked, others...)...)
	if len(blocked) > 0 {
		f.Level, f.Fix = finding.Warning, "see pacer agent status"
	}
	return []finding.Finding{f}
}
