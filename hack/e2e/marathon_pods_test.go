package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func webPod(id string, instances int, onBigIP, onHAProxy netip.AddrPort) string {
	return fmt.Sprintf(`{"id":%q,"scaling":{"instances":%d},"networks":[{"mode":"container/bridge"}],
		"labels":{"F5_PARTITION":"mesos","F5_0_BIND_ADDR":"%s","F5_0_PORT":"%d","F5_0_MODE":"http",
			"HAPROXY_GROUP":"external","HAPROXY_0_BIND_ADDR":"%s","HAPROXY_0_PORT":"%d","HAPROXY_0_MODE":"http"},
		"containers":[
			{"name":"web","endpoints":[{"name":"http","containerPort":8080}],"healthCheck":{"http":{"endpoint":"http"},"intervalSeconds":2}},
			{"name":"log","endpoints":[{"name":"metrics","containerPort":9100}],"healthCheck":{"exec":{}}}]}`,
		id, instances, onBigIP.Addr(), onBigIP.Port(), onHAProxy.Addr(), onHAProxy.Port())
}

func TestMarathonPods(t *testing.T) {
	s := newProxySite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	onBigIP, onHAProxy, contested := harness.Address(t), harness.Address(t), harness.Address(t)
	servedBy := func(t *testing.T, instances []marathonsim.Task) {
		t.Helper()
		answers(t, onBigIP.String(), instances)
		answers(t, onHAProxy.String(), instances)
	}
	harness.Must(t, s.Marathon.DeployPod(webPod("/api", 2, onBigIP, onHAProxy)))
	harness.Must(t, s.Marathon.DeployPod(webPod("/a-rival", 1, contested, harness.Address(t))))
	harness.Must(t, s.Marathon.Deploy(harness.WebApp("/web", 1, contested)))
	harness.Must(t, s.Pacer.Start())

	step(t, "pods are served, and lose a tie with an app", func(t *testing.T) {
		servedBy(t, s.Marathon.PodInstances("/api"))
		s.follows(t, "/web")
		s.serves(t, "/web")
		s.servicesLeft(t, 5)
	})
	step(t, "members follow the size, a sidecar's health and a relaunch", func(t *testing.T) {
		harness.Must(t, s.Marathon.DeployPod(webPod("/api", 3, onBigIP, onHAProxy)))
		instances := s.Marathon.PodInstances("/api")
		servedBy(t, instances)
		harness.Must(t, s.Marathon.SetPodHealth(instances[1].ID, "log", nil))
		harness.Must(t, s.Marathon.SetPodHealth(instances[0].ID, "log", new(false)))
		servedBy(t, instances[1:])
		harness.Must(t, s.Marathon.SetPodState(instances[0].ID, marathonsim.Failed))
		servedBy(t, instances)
	})
	step(t, "commands know them", func(t *testing.T) {
		url := s.Marathon.URLs()[0]
		s.writeFile(t, "app.json", `{"id":"/api","cmd":"run"}`)
		tree := t.TempDir()
		harness.Must(t, os.WriteFile(filepath.Join(tree, "pod.json"), []byte(webPod("/api", 1, onBigIP, onHAProxy)), 0o600))
		for want, args := range map[string][]string{
			"the pod's endpoint 0":  {"explain", "/api", "--marathon", url},
			"pod: true":             {"render", "--from", url, "--partition", "mesos"},
			"/api port 0 asks for":  append([]string{"doctor", "--marathon", url, "--partition", "mesos"}, harness.BigIPFlags(s.BigIP)...),
			"/api is a pod, which ": {"deploy", filepath.Join(s.Pacer.Dir, "app.json")},
			"this is a pod, which ": {"check", "--apps-dir", tree},
		} {
			result, err := s.Pacer.Exec(args...)
			harness.Must(t, errors.Join(err, contains(result.String(), want)))
		}
		host := s.Marathon.PodInstances("/api")[0].Host
		s.Pacer.Run(t, "agent", "drain", host)
		harness.Eventually(t, "the pod to block its host", func() error {
			result, err := s.Pacer.Exec("agent", "status", host)
			if strings.Contains(result.Stdout, "no longer lists") {
				return harness.Final(errors.New(result.Stdout))
			}
			return errors.Join(err, contains(result.Stdout, "/api", "it is a pod"))
		})
		s.Pacer.Run(t, "agent", "undrain", host)
	})
	exported := t.TempDir()
	keepsFiles := func(t *testing.T, args ...string) {
		t.Helper()
		s.Pacer.Run(t, append([]string{"export", "--dir", exported, "--prune"}, args...)...)
		files, err := filepath.Glob(filepath.Join(exported, "api-*"))
		harness.Must(t, errors.Join(err, same("the pod's files", len(files), 2)))
	}
	step(t, "a restart that may not read pods keeps them, and follows apps", func(t *testing.T) {
		s.Pacer.Run(t, "export", "--dir", exported)
		s.Marathon.SetFault(func(r marathonsim.Request) (fault marathonsim.Fault) {
			if strings.HasPrefix(r.Path, "/v2/pods") {
				fault.Status = http.StatusForbidden
			}
			return fault
		})
		harness.Must(t, s.Pacer.Restart())
		s.balancerCondition(t, v1alpha1.ConditionMarathonFresh, "Fresh", "permission to read pods")
		s.scale(t, "/web", 2)
		plan, err := s.Pacer.Exec(append([]string{"plan"}, s.Pacer.Args...)...)
		harness.Must(t, errors.Join(err, contains(plan.String(), "pods are left out", "so the service stays as it is")))
		harness.Must(t, s.Pacer.WaitVerifies(1))
		s.servicesLeft(t, 5)
		servedBy(t, s.Marathon.PodInstances("/api"))
		keepsFiles(t, "--from", s.Marathon.URLs()[0], "--partition", "mesos")
	})
	step(t, "and so does a lost store", func(t *testing.T) {
		s.loseStore(t)
		harness.Must(t, s.Pacer.WaitVerifies(2))
		s.servicesLeft(t, 1)
		servedBy(t, s.Marathon.PodInstances("/api"))
		keepsFiles(t)
		s.exits(t, 0, []string{"release", "--orphans"}, "No orphan to retire.", "(/api), as pacer cannot list pods")
		s.Marathon.SetFault(nil)
		s.servicesLeft(t, 5)
		s.Pacer.Run(t, "accept")
	})
	step(t, "a listing that lacks a pod removes nothing, and a deletion does", func(t *testing.T) {
		s.Marathon.Hide("/api")
		s.Marathon.SetFault(nil)
		harness.Must(t, s.Marathon.DeletePod("/a-rival"))
		s.servicesLeft(t, 3)
		servedBy(t, s.Marathon.PodInstances("/api"))
		s.Marathon.Hide()
		harness.Must(t, s.Marathon.DeletePod("/api"))
		s.servicesLeft(t, 1)
	})
}
