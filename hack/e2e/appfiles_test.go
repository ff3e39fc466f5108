package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

// checkout publishes trees as git-sync does: each in a new folder, behind a link that is swapped.
type checkout struct {
	dir       string
	files     map[string]string
	revisions int
}

func (c *checkout) root() string { return filepath.Join(c.dir, "current") }

func (c *checkout) publish(t *testing.T) {
	t.Helper()
	c.revisions++
	revision := filepath.Join(c.dir, strconv.Itoa(c.revisions))
	for name, text := range c.files {
		harness.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(revision, name)), 0o750))
		harness.Must(t, os.WriteFile(filepath.Join(revision, name), []byte(text), 0o600))
	}
	harness.Must(t, os.Symlink(revision, c.root()+".new"))
	harness.Must(t, os.Rename(c.root()+".new", c.root()))
}

// settles waits until the Rollout has finished with an image, and returns its tasks.
func (r *rolled) settles(t *testing.T, image string) []string {
	t.Helper()
	var id string
	r.reaches(t, r.app.ID+" to run "+image, func(report *deploy.Report) error {
		if err := same("the phase and the versions", fmt.Sprintf("%s %d", report.Phase, len(r.apps())), "Complete 1"); err != nil {
			return err
		}
		id = r.apps()[0]
		app, _ := r.Marathon.App(id)
		var definition struct {
			Container struct{ Docker struct{ Image string } }
		}
		harness.Must(t, json.Unmarshal(app.JSON, &definition))
		return same("the image", definition.Container.Docker.Image, "registry.example.com/"+image)
	})
	r.servedBy(t, r.Marathon.Tasks(id))
	return taskIDs(r.Marathon.Tasks(id))
}

func TestAppFiles(t *testing.T) {
	const shop, images = "shop/marathon-prod.yaml", "shop/deployments.json"
	tree := &checkout{dir: t.TempDir(), files: map[string]string{}}
	flags := []string{"--apps-dir", tree.root(), "--apps-cluster", "prod", "--apps-registry", "registry.example.com"}
	s, balancers := newRolloutSite(t, harness.StackOptions{Args: append([]string{"--enable-rollouts", "--prune", "--prune-delay", "1s"}, flags...)})
	harness.Must(t, s.Pacer.Start())
	web := s.running(t, "/shop.web", 2, "http", balancers...).underLoad(t)
	api := s.running(t, "/shop.api", 2, "http", onBigIP).underLoad(t)

	instance := func(name string, r *rolled) string {
		text, err := yaml.Marshal(map[string]any{name: map[string]any{
			"instances": 2, "cpus": 0.1, "mem": 32, "labels": r.app.Labels, "healthChecks": r.app.Fields["healthChecks"],
		}})
		harness.Must(t, err)
		return string(text)
	}
	mark := func(webImage string) {
		tree.files[images] = fmt.Sprintf(`{"v2": {"deployments": {"prod.web": {"docker_image": %q}, "prod.api": {"docker_image": "shop:1"}}}}`, webImage)
	}
	jobs := []string{"a", "b", "c"}
	jobsLeft := func() int {
		return len(slices.DeleteFunc(s.Marathon.AppIDs(), func(id string) bool { return !strings.HasPrefix(id, "/jobs/") }))
	}
	for _, name := range jobs {
		tree.files["jobs/"+name+".json"] = `{"id": "/jobs/` + name + `", "cmd": "work", "instances": 1}`
	}
	tree.files[shop] = instance("web", web) + instance("api", api)
	mark("shop:1")
	tree.publish(t)
	s.exits(t, 0, append([]string{"check"}, flags...), "rollout shop.web runs /shop.web", "rollout jobs-a")
	web.settles(t, "shop:1")
	webApps := web.apps()
	apiTasks := api.settles(t, "shop:1")
	harness.Eventually(t, "the jobs to start", func() error { return same("the jobs in Marathon", jobsLeft(), len(jobs)) })
	// A store that dropped nulls would let shared defaults in, and be written to at every pass.
	stored := &v1alpha1.Rollout{}
	harness.Must(t, s.Pacer.Client().Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "shop.api"}, stored))
	harness.Must(t, contains(string(stored.Spec.App.Raw), `"networks":null`))

	step(t, "an image starts to roll, past a broken file", func(t *testing.T) {
		good := tree.files["jobs/a.json"]
		tree.files["jobs/a.json"] = "{\n\"id\": \"/jobs/a\",\n\"cmd\""
		mark("shop:2")
		tree.publish(t)
		harness.Eventually(t, "the new version to start", func() error {
			return same("the other version has started", !slices.Equal(web.apps(), webApps), true)
		})

		const fault = "jobs/a.json:3: bad JSON"
		s.exits(t, 1, append([]string{"check"}, flags...), fault)
		s.balancerCondition(t, v1alpha1.ConditionAppFilesValid, "InvalidFile", fault)
		s.metricIs(t, 1, "pacer_app_file_problems", "level", "error")
		harness.Eventually(t, "readiness and the Rollout to name the file", func() error {
			ro := &v1alpha1.Rollout{}
			err := s.Pacer.Client().Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "jobs-a"}, ro)
			return errors.Join(err, contains(ro.Annotations[v1alpha1.FileProblemAnnotation], fault), contains(fmt.Sprint(s.Pacer.Probe("/readyz/app-files")), fault))
		})
		tree.files["jobs/a.json"] = good
	})

	step(t, "many prunes wait for a release", func(t *testing.T) {
		for _, name := range jobs {
			delete(tree.files, "jobs/"+name+".json")
		}
		tree.publish(t)
		s.balancerCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonRemovalHeld)
		harness.Must(t, same("the jobs in Marathon", jobsLeft(), len(jobs)))
		s.exits(t, 0, []string{"release"}, "3 apps and 3 tasks, no longer in the app files", "/jobs/b", "Released.")
		s.metricIs(t, 0, "pacer_app_file_apps", "state", "missing")
		harness.Eventually(t, "the jobs to go", func() error { return same("the jobs in Marathon", jobsLeft(), 0) })
		s.metricIs(t, 0, "pacer_app_file_apps", "state", "pruning")
	})

	step(t, "the image has rolled its instance alone", func(t *testing.T) {
		web.settles(t, "shop:2")
		harness.Must(t, same("the other instance's tasks", api.settles(t, "shop:1"), apiTasks))
	})

	step(t, "an instance that left while pacer was down is drained and removed", func(t *testing.T) {
		api.lostNothing(t)
		slow := make(chan error, 1)
		go func() {
			once := http.Client{Timeout: harness.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
			// A GET that is cut would be retried.
			reply, err := once.Post("http://"+api.listeners[0].String()+"/?sleep=6000", "text/plain", nil)
			if err == nil {
				err = errors.Join(same("the status of a request in flight", reply.StatusCode, http.StatusOK), reply.Body.Close())
			}
			slow <- err
		}()
		harness.Must(t, s.Pacer.Stop())
		tree.files[shop] = instance("web", web)
		tree.publish(t)
		harness.Must(t, s.Pacer.Start())
		harness.Eventually(t, "the app and its Rollout to go", func() error {
			var list v1alpha1.RolloutList
			if err := s.Pacer.Client().List(t.Context(), &list); err != nil {
				return err
			}
			return same("its apps, and all Rollouts", [2]int{len(api.apps()), len(list.Items)}, [2]int{0, 1})
		})
		harness.Must(t, <-slow)
		s.servicesLeft(t, len(balancers))
		harness.Eventually(t, "the tree to be healthy", func() error { return s.Pacer.Probe("/readyz/app-files") })
	})
	web.lostNothing(t)
}

func TestAppFileSamples(t *testing.T) {
	root, err := harness.Root()
	harness.Must(t, err)
	result, err := harness.Exec(nil, "check", "--apps-dir", filepath.Join(root, "config", "samples", "app-files"), "--apps-cluster", "prod", "--strict")
	harness.Must(t, err)
	harness.Must(t, same("the exit code and the problems", fmt.Sprint(result.Code, result.Stderr), "0"))
	harness.Must(t, contains(result.Stdout, "/shop.web by crossover", "/shop.worker by downthenup", "/tools/clock"))
}

func TestCheckReadsSharedDefaults(t *testing.T) {
	apps, shared := t.TempDir(), t.TempDir()
	write := func(dir, text string) {
		harness.Must(t, os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(text), 0o600))
	}
	check := func(code int, want string, flags ...string) {
		t.Helper()
		result, err := harness.Exec(nil, append([]string{"check"}, flags...)...)
		harness.Must(t, err)
		harness.Must(t, errors.Join(same("the exit code", result.Code, code), contains(result.Stdout+result.Stderr, want)))
	}
	write(apps, "id: /a\ncmd: run\nlabels: {F5_0_BIND_ADDR: 192.0.2.1, F5_0_PORT: http}\n")
	write(shared, "labels: {F5_PARTITION: mesos}\n")
	check(0, "rollout a runs /a", "--apps-dir", apps)
	check(0, "the shared defaults are valid", "--defaults-dir", shared)
	check(1, "a.yaml:3: F5_0_PORT", "--apps-dir", apps, "--defaults-dir", shared)
	write(shared, "mem: 1\nlables: {}\n")
	check(1, `a.yaml:2: "lables" is not a field`, "--defaults-dir", shared)
}
