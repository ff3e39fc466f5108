package e2e

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
)

// loseStore starts pacer on an empty store. HAProxy keeps its files, as a BIG-IP keeps its objects.
func (s site) loseStore(t *testing.T) {
	t.Helper()
	harness.Must(t, s.Pacer.Stop())
	harness.Must(t, os.RemoveAll(filepath.Join(s.Pacer.DataDir(), "etcd")))
	harness.Must(t, s.Pacer.Start())
}

func (s site) becomes(t *testing.T, id, reason string, words ...string) {
	t.Helper()
	harness.Eventually(t, id+" to be "+reason, func() error { return s.reason(id, reason, words...) })
}

// balancerUnderTest is what a test needs of either driver.
type balancerUnderTest struct {
	site
	prefix string
	group  map[string]string
	// config is the device's configuration, as text.
	config func(*testing.T) string
}

func onEachDriver(t *testing.T, test func(*testing.T, balancerUnderTest)) {
	t.Parallel()
	t.Run(onBigIP, func(t *testing.T) {
		s := startSite(t, harness.StackOptions{})
		test(t, balancerUnderTest{s, "F5_0_", map[string]string{"F5_PARTITION": harness.Partition}, func(*testing.T) string { return s.BigIP.Dump() }})
	})
	t.Run(onHAProxy, func(t *testing.T) {
		s := newProxySite(t, harness.StackOptions{NoBigIP: true})
		harness.Must(t, s.Pacer.Start())
		test(t, balancerUnderTest{s.site, "HAPROXY_0_", map[string]string{"HAPROXY_GROUP": "external"}, func(t *testing.T) string {
			text, err := os.ReadFile(filepath.Join(s.Pacer.DataDir(), "haproxy", "haproxy.cfg"))
			harness.Must(t, err)
			return string(text)
		}})
	})
}

// run deploys an app of two tasks, and returns its address once it is served.
func (b balancerUnderTest) run(t *testing.T, id string) string {
	t.Helper()
	at, labels := harness.Address(t), maps.Clone(b.group)
	labels[b.prefix+"BIND_ADDR"], labels[b.prefix+"PORT"] = at.Addr().String(), strconv.Itoa(int(at.Port()))
	harness.Must(t, b.Marathon.Deploy(marathonsim.App{ID: id, Instances: 2, Labels: labels}))
	b.becomes(t, id, v1alpha1.ReasonApplied)
	return at.String()
}

func TestANewStoreUndoesNoDecision(t *testing.T) {
	onEachDriver(t, func(t *testing.T, s balancerUnderTest) {
		const allowed = "127.0.0.0"
		at := map[string]string{}
		for _, id := range []string{"/guarded", "/drained", "/paused", "/plain"} {
			at[id] = s.run(t, id)
		}
		s.run(t, "/unlabelled")
		declare := func(id string, change func(*v1alpha1.Listener)) {
			s.editService(t, id, func(spec *v1alpha1.LoadBalancerServiceSpec) {
				spec.Declared = spec.Generated.DeepCopy()
				change(spec.Declared.Listener)
			})
			s.becomes(t, id, v1alpha1.ReasonApplied)
		}
		declare("/guarded", func(listener *v1alpha1.Listener) { listener.AllowedSources = []string{allowed + "/8"} })
		declare("/unlabelled", func(*v1alpha1.Listener) {})
		harness.Must(t, s.Marathon.SetLabels("/unlabelled", map[string]string{"team": "shop"}))
		disabled := s.Marathon.Tasks("/drained")[0]
		s.Pacer.Run(t, "member", "disable", "/drained", disabled.ID)
		s.Pacer.Run(t, "pause", "/paused")
		moved := harness.Address(t)
		s.relabel(t, "/paused", s.prefix+"BIND_ADDR", moved.Addr().String(), s.prefix+"PORT", strconv.Itoa(int(moved.Port())))
		backup := filepath.Join(s.Pacer.Dir, "backup.json")
		s.Pacer.Run(t, "backup", backup)

		decisionsStand := func(t *testing.T) {
			t.Helper()
			harness.Must(t, s.Pacer.WaitVerifies(2))
			harness.Must(t, contains(s.config(t), allowed, "unlabelled"))
			for id, address := range at {
				answers(t, address, slices.DeleteFunc(s.Marathon.Tasks(id), func(task marathonsim.Task) bool { return task.ID == disabled.ID }))
			}
		}
		withholds := func(t *testing.T) {
			t.Helper()
			s.becomes(t, "/guarded", v1alpha1.ReasonNewStore, allowed, "pacer accept")
			s.becomes(t, "/drained", v1alpha1.ReasonNewStore, "enable member "+disabled.Addrs[0])
			s.becomes(t, "/paused", v1alpha1.ReasonNewStore)
			s.becomes(t, "/plain", v1alpha1.ReasonApplied)
		}

		step(t, "the device keeps what it has, and follows tasks", func(t *testing.T) {
			s.loseStore(t)
			withholds(t)
			for _, id := range []string{"/guarded", "/drained", "/paused"} {
				harness.Must(t, s.Marathon.Scale(id, 3))
			}
			at["/new"] = s.run(t, "/new")
			decisionsStand(t)
			s.exits(t, 2, []string{"status"}, "NOT OK", "it is new", "pacer restore or pacer accept")
			s.exits(t, 1, []string{"member", "enable", "/drained", disabled.ID}, "before the store was lost")
			s.exits(t, 1, []string{"backup", backup}, "may hold what it has lost")
			s.exits(t, 0, []string{"accept", "--dry-run"}, allowed, "enable member", "orphan unlabelled", "nothing was accepted")
		})

		step(t, "a restart accepts nothing", func(t *testing.T) {
			harness.Must(t, s.Pacer.Restart())
			decisionsStand(t)
			withholds(t)
			harness.Must(t, same("/new is inherited", s.service(t, "/new").Status.Inherited(), false))
		})

		step(t, "a restore ends the hold on all that it explains", func(t *testing.T) {
			s.Pacer.Run(t, "restore", backup)
			harness.Eventually(t, "the hold to end", func() error {
				balancers, err := s.Pacer.Balancers()
				return errors.Join(err, same("inherited", balancers[0].Status.Inherited, nil))
			})
			s.becomes(t, "/guarded", v1alpha1.ReasonApplied)
			s.becomes(t, "/paused", v1alpha1.ReasonPaused)
			decisionsStand(t)
		})

		step(t, "a person accepts one app, and then all", func(t *testing.T) {
			s.loseStore(t)
			withholds(t)
			s.exits(t, 0, []string{"accept", "/drained"}, "Accepted 1 service")
			answers(t, at["/drained"], s.Marathon.Tasks("/drained"))
			harness.Must(t, contains(s.config(t), allowed))

			s.exits(t, 0, []string{"accept"}, allowed)
			answers(t, moved.String(), s.Marathon.Tasks("/paused"))
			for _, word := range []string{allowed, "unlabelled"} {
				harness.Eventually(t, word+" to go", func() error { return same("it is there", strings.Contains(s.config(t), word), false) })
			}
		})
	})
}

func TestANewStoreRedeploysNoUndoneRelease(t *testing.T) {
	s := startSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	web := s.running(t, "/web", 1, "http", onBigIP)
	worker := s.running(t, "/worker", 1, "http")
	apps := []*rolled{web, worker}
	for _, r := range apps {
		s.exits(t, 0, r.deployLine(t, "bad", "--method", "brutal"))
		s.exits(t, 0, r.steer("undo"))
	}
	var git v1alpha1.RolloutList
	harness.Must(t, s.Pacer.Client().List(t.Context(), &git))

	s.loseStore(t)
	before := s.Marathon.AppIDs()
	for _, saved := range git.Items {
		ro := &v1alpha1.Rollout{Spec: saved.Spec}
		ro.Name, ro.Spec.Request = saved.Name, nil
		harness.Must(t, s.Pacer.Client().Create(t.Context(), ro, client.FieldOwner("git")))
	}
	for _, r := range apps {
		r.reaches(t, "the rollout to wait", func(report *deploy.Report) error { return same("the reason", report.Reason, v1alpha1.ReasonNewStore) })
	}
	harness.Must(t, same("Marathon's apps", s.Marathon.AppIDs(), before))

	s.exits(t, 0, []string{"accept", "/worker"}, "1 rollout")
	worker.reaches(t, "the rollout to end", func(report *deploy.Report) error { return same("the phase", report.Phase, v1alpha1.PhaseComplete) })
	worker.runs(t, "bad", 1)
	web.runs(t, "", 1)
}
