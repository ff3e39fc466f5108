package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// manualPage is a page of the manual, from which a test takes its examples.
type manualPage string

func readManual(t *testing.T, name string) manualPage {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs/reference", name))
	harness.Must(t, err)
	return manualPage(strings.ReplaceAll(string(text), "\\\n", " "))
}

// example returns the first code block that holds a text.
func (p manualPage) example(t *testing.T, holding string) string {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```[a-z]+\n(.*?)```").FindAllStringSubmatch(string(p), -1) {
		if strings.Contains(block[1], holding) {
			return block[1]
		}
	}
	t.Fatalf("no example holds %q", holding)
	return ""
}

// shell runs commands in pacer's directory, as a user on its host would, and stops at the first that fails.
func (s site) shell(t *testing.T, commands string, tools ...string) string {
	t.Helper()
	return s.Pacer.Shell(t, commands, tools, "KUBECONFIG="+filepath.Join(s.Pacer.DataDir(), "kubeconfig"))
}

// TestTheWatchersPage runs the examples of docs/reference/watchers.md, with all four watchers in one pacer.
func TestTheWatchersPage(t *testing.T) {
	const tree = "config/samples/app-files"
	page := readManual(t, "watchers.md")
	s := newSite(t, harness.StackOptions{
		BigIP: bigipsim.Options{NoTraffic: true}, Marathon: marathonsim.Options{NoTraffic: true, Agents: 6, MesosMasters: 1},
	})
	zookeeper := harness.StartZooKeeper(t)
	zookeeper.Set(t, "/autoscaling/shop/main/instances", "4")
	harness.Must(t, errors.Join(os.CopyFS(filepath.Join(s.Pacer.Dir, tree), os.DirFS("../../"+tree)), os.Mkdir(filepath.Join(s.Pacer.Dir, "defaults"), 0o750)))
	s.writeFile(t, tree+"/shop/marathon-prod.yaml", page.example(t, "deploy_group:"))
	s.writeFile(t, "defaults/site.yaml", page.example(t, "# defaults/site.yaml"))
	harness.Must(t, contains(s.shell(t, page.example(t, "pacer check")), "/shop.web"))

	s.Pacer.Args = append(s.Pacer.Args, "--enable-rollouts", "--apps-dir", tree, "--apps-cluster", "prod", "--defaults-dir", "defaults",
		"--zookeeper", zookeeper.Address.String(), "--evacuate-prefix", "/shop", "--mesos", s.Marathon.MesosURLs()[0])
	doctor := slices.Concat([]string{"doctor"}, s.Pacer.Args)
	harness.Must(t, contains(s.shell(t, "pacer "+strings.Join(doctor, " ")), "0 machines in the schedule", "2 apps", "the files are valid", "a server answers"))
	nobody := harness.Address(t).String()
	s.exits(t, 2, append(doctor, "--zookeeper", nobody), "ZooKeeper at "+nobody, "pacer check lists", "correct --defaults-dir")
	harness.Must(t, s.Pacer.Start())
	runs := func(t *testing.T, name string, size int) (app string) {
		t.Helper()
		harness.Eventually(t, fmt.Sprint(name, " to run ", size, " tasks"), func() error {
			var ro v1alpha1.Rollout
			if err := s.Pacer.Client().Get(t.Context(), client.ObjectKey{Name: name}, &ro); err != nil || ro.Status.Target == nil {
				return errors.Join(errors.New("it has no target"), err)
			}
			app = ro.Status.Target.App
			return errors.Join(same("the phase", ro.Status.Phase, v1alpha1.PhaseComplete), same("the tasks", len(s.Marathon.Tasks(app)), size))
		})
		return app
	}
	web := runs(t, "shop.web", 3)

	step(t, "all four are healthy", func(t *testing.T) {
		for _, probe := range regexp.MustCompile("`(/readyz/[a-z-]+)`").FindAllStringSubmatch(string(page), -1) {
			harness.Eventually(t, probe[1], func() error { return s.Pacer.Probe(probe[1]) })
		}
	})
	step(t, "the defaults are merged under the file", func(t *testing.T) {
		app, _ := s.Marathon.App(web)
		var definition struct {
			Mem int
			Env map[string]string
		}
		harness.Must(t, json.Unmarshal(app.JSON, &definition))
		harness.Must(t, errors.Join(same("mem", definition.Mem, 256), same("REGION", definition.Env["REGION"], "east")))
	})
	step(t, "the autoscaler sets the size", func(t *testing.T) {
		ro := &v1alpha1.Rollout{}
		harness.Must(t, yaml.UnmarshalStrict([]byte(page.example(t, "autoscaling:")), ro))
		ro.Name, ro.Spec.App.Raw = "main", []byte(`{"id": "/shop.main", "cmd": "serve"}`)
		harness.Must(t, s.Pacer.Client().Create(t.Context(), ro))
		runs(t, "main", 4)
	})
	step(t, "an agent is drained", func(t *testing.T) {
		host := s.Marathon.Tasks(web)[0].Host
		commands := slices.DeleteFunc(strings.Split(page.example(t, "pacer agent drain"), "\n"), func(line string) bool { return !strings.HasPrefix(line, "pacer agent") })
		harness.Must(t, errors.Join(s.Marathon.Pin(web, otherAgents(s, host)...), s.Marathon.Pin(runs(t, "main", 4), otherAgents(s, host)...),
			s.Marathon.Pin(runs(t, "tools-clock", 1), otherAgents(s, host)...)))
		s.shell(t, strings.ReplaceAll(strings.Join(commands, "\n"), "10.0.0.7", host))
		if slices.ContainsFunc(s.Marathon.Tasks(runs(t, "shop.web", 3)), func(task marathonsim.Task) bool { return task.Host == host }) {
			t.Errorf("a task is still on %s", host)
		}
	})
	step(t, "a Rollout is taken from the tree and handed back", func(t *testing.T) {
		harness.Must(t, contains(s.shell(t, page.example(t, "kubectl label"), "kubectl"), "shop.web unlabeled", "shop.web labeled"))
		harness.Must(t, same("the app", runs(t, "shop.web", 3), web))
	})
}

func otherAgents(s site, host string) (hosts []string) {
	for _, agent := range s.Marathon.Agents() {
		if agent.Host != host {
			hosts = append(hosts, agent.Host)
		}
	}
	return hosts
}
