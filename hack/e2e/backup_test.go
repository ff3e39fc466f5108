package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestBackupAndRestore(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	s.publish(t, append(webApps(t, 3, 2), webApp(t, "/other/app", 1))...)
	s.createStatic(t, "saved")
	s.editService(t, "/app-0", func(spec *v1alpha1.LoadBalancerServiceSpec) {
		spec.Declared = spec.Generated.DeepCopy()
		spec.Declared.Balance, spec.MemberSets[0].Weight = "ratio-member", new(int32(100))
	})
	rollout := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Paused: true}}
	rollout.Name, rollout.Spec.App.Raw = "next", []byte(`{"id":"/next","cmd":"a < b","cpus":0.1}`)
	harness.Must(t, s.Pacer.Client().Create(t.Context(), rollout))
	s.Pacer.Run(t, "member", "disable", "/app-1", s.Marathon.Tasks("/app-1")[0].ID)
	s.Pacer.Run(t, "pause", "/app-2")
	s.follows(t, "/app-0")

	file := filepath.Join(s.Pacer.Dir, "backup.json")
	s.exits(t, 0, []string{"backup", file}, "Saved 4 services, 0 paused devices and 1 rollout.")
	saved, err := os.ReadFile(file)
	harness.Must(t, err)
	s.createStatic(t, "unsaved")
	s.rest(t)
	device := s.BigIP.Dump()

	// The store is lost, and pacer comes back for fewer apps, writing nothing yet.
	s.Pacer.Kill()
	harness.Must(t, s.Pacer.Wipe())
	args := append(slices.Clone(s.Pacer.Args), "--app-prefix", "/app-0", "--app-prefix", "/app-1", "--app-prefix", "/app-2")
	s.Pacer.Args = append(slices.Clone(args), "--dry-run")
	harness.Must(t, s.Pacer.Start())
	s.servicesLeft(t, 3)

	step(t, "a bad backup or a dry run writes nothing", func(t *testing.T) {
		before := s.stored(t, revision)
		for text, want := range map[string]string{
			strings.Replace(string(saved), `"port": 9`, `"port": 99999`, 1):   "nothing was restored",
			strings.Replace(string(saved), `"version": 1`, `"version": 2`, 1): "newer pacer",
		} {
			s.writeFile(t, "bad.json", text)
			s.exits(t, 1, []string{"restore", filepath.Join(s.Pacer.Dir, "bad.json")}, want)
		}
		s.exits(t, 0, []string{"restore", file, "--dry-run"}, "service saved created", "dry run")
		harness.Must(t, same("the objects", s.stored(t, revision), before))
	})

	step(t, "a restore brings back all that was saved, once", func(t *testing.T) {
		s.exits(t, 0, []string{"restore", file}, "service saved created", "rollout next created", s.service(t, "/app-0").Name+" updated")
		harness.Must(t, same("a new backup", s.Pacer.Run(t, "backup").Stdout, string(saved)))
		harness.Must(t, same("unchanged objects", strings.Count(s.Pacer.Run(t, "restore", file).Stdout, " unchanged\n"), 5))
		s.Pacer.Args = args
		harness.Must(t, s.Pacer.Restart())
		s.follows(t, "/app-0", "/app-1")
		s.staysQuiet(t, 1)
		harness.Must(t, same("the device", s.BigIP.Dump(), device))
	})

	step(t, "what was not saved is an orphan, and another installation's must be named", func(t *testing.T) {
		s.balancerShows(t, "orphans", func(status v1alpha1.LoadBalancerStatus) error { return same("orphans", len(status.Orphans), 2) })
		s.exits(t, 0, []string{"release", "--orphans", "--dry-run"}, "unsaved  pool /mesos/unsaved", "dry run")
		harness.Must(t, noWrites(s.BigIP))
		result := s.exits(t, 0, []string{"release", "--orphans"}, "Retired 1 orphan.", "may still serve other-app-0-")
		harness.Must(t, same("what is left", s.BigIP.Dump("/mesos/unsaved"), ""))
		s.serves(t, "/other/app")
		words := strings.Fields(result.Stderr)
		s.exits(t, 0, []string{"release", words[slices.Index(words, "serve")+1]}, "Retired 1 orphan.")
		harness.Must(t, same("what is left", s.BigIP.Dump(s.path("/other/app")), ""))
	})

	step(t, "a restore before Marathon is read keeps the members", func(t *testing.T) {
		s.Pacer.Run(t, "pause")
		s.Pacer.Run(t, "backup", file)
		harness.Must(t, s.Marathon.SetDown(0, true))
		s.Pacer.Kill()
		harness.Must(t, s.Pacer.Wipe())
		harness.Must(t, s.Pacer.Start())
		device := s.BigIP.Dump(s.path("/app-0"), s.path("/app-1"))
		s.exits(t, 0, []string{"restore", file}, "device bigip-")
		s.balancerCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonPaused)
		s.Pacer.Run(t, "resume")
		s.follows(t, "/app-0")

		harness.Must(t, s.Marathon.SetDown(0, false))
		harness.Eventually(t, "the members to be listed", func() error { return same("member sets", len(s.service(t, "/app-1").Spec.MemberSets), 1) })
		s.follows(t, "/app-0", "/app-1")
		harness.Must(t, same("the device", s.BigIP.Dump(s.path("/app-0"), s.path("/app-1")), device))
	})
}
