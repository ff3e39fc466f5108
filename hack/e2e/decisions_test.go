package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/hack/harness"
)

func TestAnOldBackupOrASecondUndoDeploysNothing(t *testing.T) {
	s := startSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	app, saved := webApp(t, "/web", 1), filepath.Join(s.Pacer.Dir, "backup.json")
	deploy := func(t *testing.T, secret string, instances int) {
		t.Helper()
		app.Instances, app.Fields = instances, map[string]any{"env": map[string]string{"PASSWORD": secret}}
		s.writeFile(t, "web.json", string(s.Marathon.JSON(app)))
		s.Pacer.Run(t, "deploy", filepath.Join(s.Pacer.Dir, "web.json"), "--id-policy", "versioned", "--wait", "--timeout", rolloutTimeout)
	}
	running := func() string {
		ids := s.Marathon.AppIDs()
		return fmt.Sprint(ids, len(s.Marathon.Tasks(ids[0])))
	}
	stays := func(t *testing.T, want string) {
		t.Helper()
		harness.Consistently(t, "the version and size", time.Second, func() error { return same("what runs", running(), want) })
	}
	deploy(t, "hunter1", 1)
	lastNight := running()
	s.Pacer.Run(t, "backup", saved)
	deploy(t, "hunter2", 2)
	today := running()

	step(t, "on the same store", func(t *testing.T) {
		s.exits(t, 0, []string{"restore", saved}, "rollout web unchanged", "kept its version", "--overwrite")
		stays(t, today)
	})

	step(t, "on a new store", func(t *testing.T) {
		s.Pacer.Kill()
		harness.Must(t, s.Pacer.Wipe())
		harness.Must(t, s.Pacer.Start())
		s.exits(t, 0, []string{"restore", saved}, "rollout web created")
		s.exits(t, 1, []string{"rollout", "status", "web", "--wait"}, "the backup asks for revision")
		s.exits(t, 1, []string{"rollout", "resume", "web", "--wait"}, "the backup asks for revision")
		stays(t, today)
		s.Pacer.Run(t, "rollout", "retry", "web", "--wait", "--timeout", rolloutTimeout)
		stays(t, lastNight)
	})

	step(t, "a second undo", func(t *testing.T) {
		s.Pacer.Run(t, "rollout", "undo", "web", "--wait", "--timeout", rolloutTimeout)
		undone := running()
		s.exits(t, 1, []string{"rollout", "undo", "web"}, "already undone")
		stays(t, undone)
		if strings.Contains(s.Pacer.Output(), "hunter") {
			t.Error("the log holds an app's env")
		}
	})
}

// No cluster is needed: the share that is asked of a Service is the same whether or not it can be read.
func TestApplyingTheFilesAgainUndoesNoDecision(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	s.publish(t, webApp(t, "/web", 2))
	dir := filepath.Join(s.Pacer.Dir, "services")
	file := filepath.Join(dir, s.service(t, "/web").Name+".yaml")
	apply := func(t *testing.T, oldAndNew ...string) {
		t.Helper()
		text, err := os.ReadFile(file)
		harness.Must(t, err)
		obj := &unstructured.Unstructured{}
		harness.Must(t, yaml.Unmarshal([]byte(strings.NewReplacer(oldAndNew...).Replace(string(text))), obj))
		harness.Must(t, s.Pacer.Client().Apply(t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("git"), client.ForceOwnership))
	}
	shareIs := func(t *testing.T, percent int) {
		t.Helper()
		s.exits(t, 0, []string{"shift", "/web", "-o", "json"}, fmt.Sprintf(`"wanted": %d,`, percent))
	}
	s.Pacer.Run(t, "shift", "/web", "--service", "shop/web", "--kubernetes", "50", "--force")
	s.Pacer.Run(t, "export", "--dir", dir)
	s.Pacer.Run(t, "shift", "/web", "--kubernetes", "10", "--force")
	apply(t)
	shareIs(t, 10)

	s.exits(t, 0, []string{"shift", "/web", "--kubernetes", "0", "--force"}, "says 50%")
	s.Pacer.Run(t, "member", "disable", "/web", s.Marathon.Tasks("/web")[0].ID)
	s.Pacer.Run(t, "pause", "/web")
	apply(t)
	shareIs(t, 0)
	spec := s.service(t, "/web").Spec
	harness.Must(t, same("the pause and the drains", fmt.Sprint(spec.Paused, len(spec.Drain)), "true 1"))
	s.exits(t, 2, []string{"diff", "--dir", dir}, "pacer shift overrides the file")
	s.exits(t, 2, []string{"status", "--strict"}, "pacer shift overrides the files of 1 service")

	s.Pacer.Run(t, "export", "--dir", dir)
	apply(t)
	harness.Eventually(t, "the shift to end", func() error { return same("an override", s.service(t, "/web").Spec.Shift != nil, false) })
	apply(t, "percent: 0", "percent: 50")
	shareIs(t, 50)
}
