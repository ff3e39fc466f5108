package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

func startWithDefaults(t *testing.T, text string, opts harness.StackOptions) site {
	t.Helper()
	opts.Args = append(opts.Args, "--enable-rollouts", "--defaults-dir", "defaults")
	s := newSite(t, opts)
	harness.Must(t, os.Mkdir(filepath.Join(s.Pacer.Dir, "defaults"), 0o700))
	s.writeFile(t, "defaults/all.yaml", text)
	harness.Must(t, s.Pacer.Start())
	return s
}

func (r *rolled) hasDefaults(t *testing.T, state v1alpha1.DefaultsState, env string) {
	t.Helper()
	r.reaches(t, "the defaults to be "+string(state), func(report *deploy.Report) error {
		app, _ := r.Marathon.App(report.Target)
		return errors.Join(contains(string(app.JSON), env), same("the phase", report.Phase, v1alpha1.PhaseComplete), same("the state", report.Defaults.State, string(state)))
	})
}

func TestAChangedDefaultIsRolledOutUnderLoad(t *testing.T) {
	s := startWithDefaults(t, "env: {REGION: east, VERSION: overridden}\n", harness.StackOptions{Args: []string{"--health-check", "--defaults-rate", "0.01"}})
	web := s.running(t, "/web", 2, "tcp", onBigIP).underLoad(t)
	s.Pacer.Run(t, web.deployLine(t, "1", "--wait")...)
	web.hasDefaults(t, v1alpha1.DefaultsCurrent, `"REGION":"east"`)

	s.writeFile(t, "defaults/all.yaml", "env: {REGION: west}\n")
	web.hasDefaults(t, v1alpha1.DefaultsCurrent, `"REGION":"west"`)
	web.runs(t, "1", 2)

	// The next turn is 100 minutes off, also after a restart that finds the file broken.
	s.writeFile(t, "defaults/all.yaml", "env: {REGION: north}\n")
	web.hasDefaults(t, v1alpha1.DefaultsWaiting, `"REGION":"west"`)
	s.writeFile(t, "defaults/all.yaml", "env: {REGION: sou")
	harness.Must(t, s.Pacer.Restart())
	harness.Eventually(t, "readiness to name the file", func() error { return contains(fmt.Sprint(s.Pacer.Probe("/readyz/defaults")), "all.yaml") })
	s.metricIs(t, 1, "pacer_defaults_rollouts", "state", "Waiting")
	harness.Must(t, contains(s.Pacer.Run(t, web.steer("status")...).Stdout, "waits for its turn"))
	preview := s.Pacer.Run(t, web.deployLine(t, "1", "--dry-run")...)
	harness.Must(t, errors.Join(contains(preview.Stdout, "would keep "+web.apps()[0]), contains(preview.Stderr, "would not take them yet")))

	preview = s.Pacer.Run(t, web.deployLine(t, "2", "--dry-run")...)
	deployed := s.Pacer.Run(t, web.deployLine(t, "2", "--wait")...)
	web.hasDefaults(t, v1alpha1.DefaultsCurrent, `"REGION":"north"`)
	web.runs(t, "2", 2)
	revision := "revision " + strings.TrimPrefix(web.apps()[0], "/web-")
	harness.Must(t, errors.Join(contains(preview.Stdout, revision), contains(deployed.Stdout, revision)))
	web.lostNothing(t)
}

// Real processes need most of a minute of CPU for 200 apps, so controllers/rollout has that many on a fake clock.
var defaultsApps = flag.Int("defaults-apps", 24, "how many apps a changed default crosses")

func TestOneChangedDefaultCrossesManyApps(t *testing.T) {
	const maxRolling, spacing = 3, 100 * time.Millisecond
	apps := *defaultsApps
	s := startWithDefaults(t, "env: {REGION: east}\n", harness.StackOptions{
		Marathon: marathonsim.Options{NoTraffic: true}, VerifyInterval: time.Minute,
		Args: []string{"--defaults-rate", fmt.Sprint(int(time.Minute / spacing)), "--defaults-max-rolling", fmt.Sprint(maxRolling)},
	})
	definition := func(name, cmd string) []byte { return fmt.Appendf(nil, `{"id": "/%s", "cmd": %q}`, name, cmd) }
	var names []string
	for i := range apps {
		ro := &v1alpha1.Rollout{}
		ro.Name, ro.Spec.IDPolicy = fmt.Sprintf("app-%03d", i), v1alpha1.IDVersioned
		ro.Spec.App.Raw, names = definition(ro.Name, "serve"), append(names, ro.Name)
		harness.Must(t, s.Pacer.Client().Create(t.Context(), ro))
	}
	s.metricIs(t, float64(apps), "pacer_rollouts", "phase", "Complete")

	// Marathon sees a turn from the creation of the new version to the deletion of the old.
	var mu sync.Mutex
	var started []string
	var urgent string
	name := regexp.MustCompile(`app-\d+`)
	s.Marathon.SetFault(func(request marathonsim.Request) marathonsim.Fault {
		var app struct{ ID string }
		if request.Method == http.MethodPost && request.Path == "/v2/apps" && json.Unmarshal([]byte(request.Body), &app) == nil {
			mu.Lock()
			defer mu.Unlock()
			own, ids := name.FindString(app.ID), s.Marathon.AppIDs()
			var others []string
			for i, id := range ids[1:] {
				if other := name.FindString(id); other == name.FindString(ids[i]) && other != own && other != urgent {
					others = append(others, other)
				}
			}
			if own != urgent && len(others) >= maxRolling {
				t.Errorf("%s began beside %v, after %v", own, others, started)
			}
			// A creation may be repeated after the crash.
			if !slices.Contains(started, own) {
				started = append(started, own)
			}
		}
		return marathonsim.Fault{}
	})
	reach := func(n int) {
		harness.Eventually(t, "turns to begin", func() error {
			mu.Lock()
			defer mu.Unlock()
			return same(fmt.Sprint("whether ", len(started), " is enough"), len(started) >= n, true)
		})
	}
	// The first turns cannot finish, so the urgent deploy finds every place taken.
	for _, name := range names {
		s.Marathon.Hold("/"+name, marathonsim.Hold{Staging: true})
	}
	s.writeFile(t, "defaults/all.yaml", "env: {REGION: west}\n")
	reach(maxRolling)
	mu.Lock()
	urgent = slices.Max(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(started, name) }))
	mu.Unlock()
	harness.Must(t, s.Marathon.Release("/"+urgent))
	s.writeFile(t, "urgent.json", string(definition(urgent, "serve --fixed")))
	s.Pacer.Run(t, "deploy", filepath.Join(s.Pacer.Dir, "urgent.json"), "--wait", "--timeout", rolloutTimeout)
	for _, name := range names {
		harness.Must(t, s.Marathon.Release("/"+name))
	}
	reach(apps / 2)
	s.Pacer.Kill()
	harness.Must(t, s.Pacer.Start())
	reach(apps)
	s.metricIs(t, float64(apps), "pacer_defaults_rollouts", "state", "Current")

	var all v1alpha1.RolloutList
	harness.Must(t, s.Pacer.Client().List(t.Context(), &all))
	var turns []time.Time
	for _, ro := range all.Items {
		app, _ := s.Marathon.App(ro.Status.Stable.App)
		harness.Must(t, contains(string(app.JSON), `"REGION":"west"`))
		if at := ro.Status.Defaults.TurnAt; at != nil {
			turns = append(turns, at.Time)
		}
	}
	slices.SortFunc(turns, time.Time.Compare)
	for i, at := range turns[1:] {
		if gap := at.Sub(turns[i]); gap < spacing {
			t.Errorf("turn %d began %s after the one before", i+1, gap)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	place := slices.Index(started, urgent)
	t.Logf("%d turns in %s; the urgent deploy was start %d", len(turns), turns[len(turns)-1].Sub(turns[0]), place+1)
	if len(turns) != apps-1 || place != maxRolling || len(s.Marathon.AppIDs()) != apps {
		t.Errorf("want %d turns and the urgent deploy to overtake; Marathon has %d apps", apps-1, len(s.Marathon.AppIDs()))
	}
}
