package e2e

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/store"
)

func TestServiceDisableHoldsOnBothDrivers(t *testing.T) {
	kubectl := harness.Need(t, "kubectl")
	s := newProxySite(t, harness.StackOptions{})
	harness.Must(t, s.Pacer.Start())
	edge, proxied := webApp(t, "/edge", 2), harness.Address(t)
	edge.Labels = map[string]string{
		"HAPROXY_GROUP": "external", "HAPROXY_0_BIND_ADDR": proxied.Addr().String(), "HAPROXY_0_PORT": strconv.Itoa(int(proxied.Port())),
	}
	harness.Must(t, s.Marathon.Deploy(edge))
	s.publish(t, webApp(t, "/web", 2))
	addresses := map[string]string{"/web": s.address("/web"), "/edge": proxied.String()}
	serves := func(t *testing.T) {
		t.Helper()
		for id, address := range addresses {
			answers(t, address, s.Marathon.Tasks(id))
		}
	}
	saysWhy := func() error {
		return errors.Join(s.reason("/web", v1alpha1.ReasonDisabled, "session leak"), s.reason("/edge", v1alpha1.ReasonDisabled, "session leak"))
	}
	refuses := func(t *testing.T) {
		t.Helper()
		for _, address := range addresses {
			if task, err := harness.Get("http://" + address); err == nil {
				t.Fatalf("%s was answered by %s", address, task)
			}
		}
	}
	serves(t)
	dir, before, after := filepath.Join(s.Pacer.Dir, "git"), filepath.Join(s.Pacer.Dir, "before.json"), filepath.Join(s.Pacer.Dir, "after.json")
	s.Pacer.Run(t, "export", "--dir", dir)
	s.Pacer.Run(t, "backup", before)

	step(t, "it is down when the command returns", func(t *testing.T) {
		for id := range addresses {
			s.exits(t, 0, []string{"service", "disable", id, "--reason", "session leak"}, "disabled; open connections stay")
		}
		refuses(t)
		harness.Must(t, saysWhy())
		s.Pacer.Run(t, "backup", after)
	})

	step(t, "Git's files and an older backup leave it down", func(t *testing.T) {
		apply := exec.CommandContext(t.Context(), kubectl, "apply", "--server-side", "--force-conflicts", "--recursive", "-f", dir)
		apply.Env = []string{"HOME=" + s.Pacer.Dir, "KUBECONFIG=" + store.KubeconfigPath(s.Pacer.DataDir())}
		if out, err := apply.CombinedOutput(); err != nil {
			t.Fatalf("kubectl apply: %v\n%s", err, out)
		}
		s.Pacer.Run(t, "restore", before)
		harness.Must(t, same("the switch disables", s.service(t, "/web").Spec.Switch.Disables(), true))
		refuses(t)
	})

	step(t, "and so does a lost store", func(t *testing.T) {
		s.Pacer.Kill()
		entries, err := os.ReadDir(s.Pacer.DataDir())
		harness.Must(t, err)
		for _, entry := range entries {
			if entry.Name() != "haproxy" {
				harness.Must(t, os.RemoveAll(filepath.Join(s.Pacer.DataDir(), entry.Name())))
			}
		}
		harness.Must(t, s.Pacer.Start())
		harness.Must(t, s.Pacer.WaitVerifies(2))
		refuses(t)
		s.Pacer.Run(t, "restore", after)
		harness.Eventually(t, "the reason to return", saysWhy)
		refuses(t)
	})

	step(t, "until it is enabled", func(t *testing.T) {
		for id := range addresses {
			s.exits(t, 0, []string{"service", "enable", id})
		}
		serves(t)
	})
}

func TestWhatAPersonDisabledOnABigIPShowsAndStays(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	s.publish(t, webApp(t, "/web", 2))
	s.serves(t, "/web")
	path := s.path("/web")
	pool, _ := s.BigIP.Pool(path)
	member := pool.Members[0]
	s.byHand(t, http.MethodPatch, "ltm/pool/"+strings.ReplaceAll(path, "/", "~")+"/members", member.FullPath, `{"session":"user-disabled"}`)
	harness.Eventually(t, "the member to show", func() error {
		return hasCondition(s.service(t, "/web").Status.Conditions, v1alpha1.ConditionDegraded, v1alpha1.ReasonDisabledByHand, member.Addr.String())
	})
	s.byHand(t, http.MethodPatch, "ltm/virtual", path, `{"disabled":true,"vlansEnabled":true,"vlans":["/Common/external"]}`)
	harness.Eventually(t, "the listener to show", func() error { return s.reason("/web", v1alpha1.ReasonDisabled, "pacer service enable") })
	status, statusErr := s.Pacer.Exec("status")
	explain, explainErr := s.Pacer.Exec("explain", "/web")
	harness.Must(t, errors.Join(statusErr, explainErr, contains(status.Stdout, "Disabled"),
		contains(explain.Stdout, "has it disabled", "only VLANs [/Common/external]", "turned off on the device")))

	s.exits(t, 0, []string{"service", "enable", "/web"}, "enabled, with 1 of 2 members up")
	s.exits(t, 0, []string{"member", "enable", "/web", member.Addr.String()}, "taking over")
	s.serves(t, "/web")
	harness.Must(t, same("VLANs", mustVirtual(t, s.BigIP, path).VLANs, []string{"/Common/external"}))
}
