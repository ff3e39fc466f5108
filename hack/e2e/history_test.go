package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

// chat takes what Slack's incoming webhooks take: a POST of JSON with a text.
type chat struct {
	mu    sync.Mutex
	lines []string
}

func (c *chat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct{ Text string }
	err := json.NewDecoder(r.Body).Decode(&body)
	if err != nil || body.Text == "" || r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
		http.Error(w, "invalid_payload", http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lines = append(c.lines, body.Text)
}

func (c *chat) heard(t *testing.T, count int, words ...string) (text string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(count, " messages"), func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		text = strings.Join(c.lines, "\n")
		if len(c.lines) != count {
			return fmt.Errorf("the webhook got:\n%s", text)
		}
		return contains(text, words...)
	})
	return text
}

func TestHistory(t *testing.T) {
	room := &chat{}
	webhook := httptest.NewServer(room)
	t.Cleanup(webhook.Close)
	s := startSite(t, harness.StackOptions{Args: []string{"--enable-rollouts", "--notify-url", webhook.URL + "/services/hunter0"}})
	r := s.running(t, "/shop/web", 1, "http", onBigIP)
	var printed string
	run := func(code int, args []string, words ...string) string {
		t.Helper()
		result := s.exits(t, code, args, words...)
		printed += result.Stdout + result.Stderr
		return result.Stdout
	}

	run(0, r.deployLine(t, "hunter1", "--dry-run"), "add --against URL")
	live := run(0, r.deployLine(t, "hunter1", "--dry-run", "--against", s.Marathon.URLs()[0]))
	_, difference, _ := strings.Cut(live, "difference from /shop/web in Marathon:\n")
	harness.Must(t, same("the difference", difference, "  + env.VERSION: (hidden)\n"))
	run(0, r.deployLine(t, "hunter1", "--wait"))
	run(0, r.deployLine(t, "hunter1", "--dry-run"), "no difference")
	r.app.Fields["mem"] = 96
	run(0, r.deployLine(t, "hunter2", "--dry-run", "--instances", "3"), "~ env.VERSION: (hidden)", "mem: ", "~ instances: 1 -> 3")
	run(0, r.deployLine(t, "hunter2", "--wait"))
	room.heard(t, 4, "started revision 2", "revision 3 (", "is complete")

	harness.Must(t, s.Pacer.Restart())
	run(1, r.steer("undo", "--to", "9"), "has no revision 9")

	backup := filepath.Join(t.TempDir(), "backup.json")
	run(0, []string{"backup", backup})
	s.Pacer.Kill()
	harness.Must(t, s.Pacer.Wipe())
	harness.Must(t, s.Pacer.Start())
	run(0, []string{"restore", backup})
	run(0, r.steer("status", "--wait"), "Complete")
	run(0, r.steer("undo", "--to", "1", "--wait"), "going back to revision 1", "RolledBack")
	r.runs(t, "", 1)
	printed += room.heard(t, 6, "rolling back to revision 1", "rolled back to revision 1")

	run(0, r.steer("history"), "found", "undo to 1", "env (1 variable)")
	run(0, r.steer("history", "--revision", "3"), "difference from revision 2", "~ env.VERSION: (hidden)")
	run(1, r.steer("history", "--revision", "9"), "has no revision 9")
	var history deploy.History
	harness.Must(t, json.Unmarshal([]byte(run(0, r.steer("history", "-o", "json"))), &history))
	harness.Must(t, same("the revisions", len(history.Revisions), 4))
	for _, revision := range history.Revisions[1:] {
		if !strings.Contains(revision.By, "@") || revision.Result != "Complete" || revision.FinishedAt == nil || revision.Stable != (revision.Number == 4) {
			t.Errorf("a revision is %+v", revision)
		}
	}
	if text := printed + s.Pacer.Output(); strings.Contains(text, "hunter") {
		t.Errorf("a value from env, or the webhook's URL, was shown:\n%s", text)
	}
	t.Log(printed)
}
