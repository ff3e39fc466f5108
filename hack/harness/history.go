package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/journal"
)

// History waits until pacer history has each of some entries, given as the start of KIND|WHO|WHAT|WHY, and no note of a gap.
func (p *Pacer) History(t testing.TB, of string, want ...string) (report journal.Report) {
	t.Helper()
	Eventually(t, "the history of "+of, func() error {
		result, err := p.Exec("history", of, "-o", "json")
		if err != nil {
			return err
		}
		report = journal.Report{}
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || len(report.Notes) > 0 {
			return fmt.Errorf("no whole history: %s", result)
		}
		var text strings.Builder
		for _, entry := range report.Entries {
			fmt.Fprintf(&text, "\n%s|%s|%s|%s", entry.Kind, entry.Who, entry.What, entry.Why)
		}
		for _, entry := range want {
			if !strings.Contains(text.String(), "\n"+entry) {
				return fmt.Errorf("%q is not in:%s", entry, &text)
			}
		}
		return nil
	})
	return report
}
