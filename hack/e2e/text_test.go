package e2e

import (
	"fmt"
	"path/filepath"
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

// The first release stored any text, so its backups may hold some.
func TestABackupWithAControlCharacterRestoresWhole(t *testing.T) {
	s := startSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	rollout := &v1alpha1.Rollout{}
	rollout.Name, rollout.Spec.App.Raw = "old", []byte(`{"id":"/old","cmd":"serve","instances":1,"env":{"KEY":"PLACE"}}`)
	rollout.Spec.Paused = true
	harness.Must(t, s.Pacer.Client().Create(t.Context(), rollout))
	saved := strings.NewReplacer("PLACE", `a\u007fb`, `"old"`, `"restored"`, "/old", "/restored", `"paused": true`, `"paused": false`).
		Replace(s.Pacer.Run(t, "backup").Stdout)
	s.writeFile(t, "backup.json", saved)

	s.exits(t, 0, []string{"restore", "--overwrite", filepath.Join(s.Pacer.Dir, "backup.json")}, "rollout restored created", "U+007F")
	harness.Eventually(t, "the rollout to begin", func() error {
		kept := &v1alpha1.RolloutEnvList{}
		harness.Must(t, s.Pacer.Client().List(t.Context(), kept))
		return same("an env that is kept", strings.Contains(fmt.Sprint(kept.Items), `"a\u007fb"`), true)
	})
}
