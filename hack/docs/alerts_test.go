package docs

import (
	"os/exec"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestTheAlertRulesPassTheirOwnTests(t *testing.T) {
	cmd := exec.Command(harness.Need(t, "promtool"), "test", "rules", "../../config/alerts/pacer.rules_test.yaml")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
