package deploy

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/terminal"
)

func TestAStalledRolloutShowsItsFix(t *testing.T) {
	for _, wait := range []bool{false, true} {
		ro := &v1alpha1.Rollout{}
		ro.Name = "shop-web"
		ro.Status = v1alpha1.RolloutStatus{Phase: v1alpha1.PhaseStalled, Stable: &v1alpha1.Revision{Name: "a"}, Target: &v1alpha1.Revision{Name: "b"}}
		var out strings.Builder
		c := &Client{Session: &session.Session{Out: terminal.New(&out), Wait: wait}}
		err := c.Show(t.Context(), ro)
		if text := out.String(); err == nil || !strings.Contains(text, "fix: go back") || !strings.Contains(text, "pacer rollout abort shop-web") {
			t.Errorf("with Wait %v: got %v and %s", wait, err, text)
		}
	}
}
