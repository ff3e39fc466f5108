package e2e

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func TestControlCharactersReachNoObjectTerminalOrLog(t *testing.T) {
	const control = "\x1b[2J\x7f\u009b"
	s := startSite(t, harness.StackOptions{})
	s.publish(t, webApp(t, "/web", 1))
	s.relabel(t, "/web", "F5_0_SSL_PROFILE", "Common/a"+control, "F5_0_"+control, "a")
	harness.Eventually(t, "the refusal", func() error { return s.reason("/web", v1alpha1.ReasonInvalidLabel, "U+001B") })

	byHand := staticOnHAProxy("by-hand", harness.Address(t), nil)
	byHand.Annotations = map[string]string{"note": control}
	if err := s.Pacer.Client().Create(t.Context(), byHand); err == nil || !strings.Contains(err.Error(), "U+007F") {
		t.Errorf("a hand-written object: %v", err)
	}
	services, err := s.Pacer.Services()
	harness.Must(t, err)
	_, err = yaml.Marshal(services) // As kubectl does.
	harness.Must(t, err)

	shown := s.Pacer.Output()
	for _, args := range [][]string{{"status"}, {"explain", "/web"}, {"explain", "/web", "-o", "json"}, {"render", "--partition", "mesos", "--from", control}} {
		result, err := s.Pacer.Exec(args...)
		harness.Must(t, err)
		shown += result.Stdout + result.Stderr
	}
	if strings.ContainsFunc(shown, terminal.IsControl) {
		t.Errorf("shown: %q", shown)
	}
}
