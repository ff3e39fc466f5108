package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// recording is what the old controller was given, and what it sent to a device.
type recording struct {
	Apps        json.RawMessage
	LaterPhases []struct {
		Phase string
		Apps  json.RawMessage
	}
	requests []byte
}

// legacySite returns a site as the old controller left it after its first sync.
func legacySite(t *testing.T, args ...string) (site, recording) {
	t.Helper()
	var r recording
	apps, err := os.ReadFile(harness.Shared(t, "contracts", "legacy-apps.json"))
	harness.Must(t, err)
	harness.Must(t, json.Unmarshal(apps, &r))
	r.requests, err = os.ReadFile(harness.Shared(t, "contracts", "legacy-requests.jsonl"))
	harness.Must(t, err)

	s := newSite(t, harness.StackOptions{BigIP: bigipsim.Options{NoTraffic: true}, Marathon: marathonsim.Options{NoTraffic: true}, Args: args})
	r.replay(t, s.BigIP, "cold-sync")
	harness.Must(t, s.Marathon.Load(r.Apps))
	return s, r
}

func (r recording) replay(t *testing.T, device *bigipsim.Device, phase string) {
	t.Helper()
	harness.Must(t, device.Replay(bytes.NewReader(r.requests), phase))
}

// inventory names every object, which is all that the old controller goes by.
func inventory(device *bigipsim.Device) (names []string) {
	for _, virtual := range device.Virtuals() {
		names = append(names, "virtual "+virtual.FullPath)
	}
	for _, pool := range device.Pools() {
		names = append(names, "pool "+pool.FullPath)
		for _, member := range pool.Members {
			names = append(names, "member "+member.FullPath)
		}
	}
	for _, monitor := range device.Monitors() {
		names = append(names, "monitor "+monitor.FullPath)
	}
	for _, node := range device.Nodes() {
		names = append(names, "node "+node.FullPath)
	}
	for _, iapp := range device.IApps() {
		names = append(names, "iapp "+iapp.FullPath)
	}
	return names
}

func (s site) allReady(t *testing.T, reason string) {
	t.Helper()
	for _, id := range s.Marathon.AppIDs() {
		harness.Eventually(t, id+" to be "+reason, func() error { return s.reason(id, reason) })
	}
}

func TestTakeover(t *testing.T) {
	s, r := legacySite(t)
	// theirs goes on under the old controller, to compare with.
	theirs, err := harness.StartBigIP(bigipsim.Options{NoTraffic: true})
	harness.Must(t, err)
	t.Cleanup(theirs.Close)
	r.replay(t, theirs, "cold-sync")
	asTheirs := func() error { return same("the objects", inventory(s.BigIP), inventory(theirs)) }

	step(t, "only a monitor changes at the start", func(t *testing.T) {
		harness.Must(t, s.Pacer.Start())
		s.allReady(t, v1alpha1.ReasonApplied)
		var writes []string
		for _, request := range s.BigIP.Writes() {
			if strings.Contains(request.Path, "/ltm/") && !strings.Contains(request.Path+request.Body, "_trial-") {
				writes = append(writes, request.Method+" "+request.Path)
			}
		}
		harness.Must(t, same("the writes", writes, []string{"PATCH /mgmt/tm/ltm/monitor/http/~mesos~shop_web_443_0_http"}))
		harness.Must(t, asTheirs())
		s.rest(t)
		s.staysQuiet(t, 3)
	})
	step(t, "task-replaced", func(t *testing.T) {
		r.replay(t, theirs, r.LaterPhases[0].Phase)
		harness.Must(t, s.Marathon.Load(r.LaterPhases[0].Apps))
		harness.Eventually(t, "what the old controller made", asTheirs)
	})
	step(t, "app-deleted", func(t *testing.T) {
		r.replay(t, theirs, r.LaterPhases[1].Phase)
		harness.Must(t, s.Marathon.Delete("/shop/web"))
		harness.Eventually(t, "what the old controller left", asTheirs)
	})
	step(t, "adopted objects stay owned across a restart", func(t *testing.T) {
		harness.Must(t, s.Pacer.Stop())
		// Neither has had a write, so neither carries pacer's mark.
		harness.Must(t, s.Marathon.Delete("/cache"))
		harness.Must(t, s.Pacer.Start())
		s.gone(t, "/mesos/cache_10001")
		harness.Must(t, s.Marathon.Delete("/portal"))
		harness.Eventually(t, "an empty partition", func() error { return same("the objects", inventory(s.BigIP), nil) })
	})
}

func TestWhitelistedObjectsAreNeverDeleted(t *testing.T) {
	s, _ := legacySite(t)
	s.byHand(t, http.MethodPatch, "ltm/pool", "/mesos/cache_10001",
		`{"metadata":[{"name":"user_agent","value":"marathon-bigip-ctlr-1.3.1"},{"name":"cccl-whitelist","value":"1"}]}`)
	harness.Must(t, s.Pacer.Start())
	s.allReady(t, v1alpha1.ReasonApplied)
	harness.Must(t, s.Marathon.Delete("/cache"))
	s.servicesLeft(t, 2)
	harness.Must(t, s.Pacer.WaitVerifies(1))
	if _, ok := s.BigIP.Pool("/mesos/cache_10001"); !ok {
		t.Error("the whitelisted pool was deleted")
	}
}

func TestDryRunBesideTheOldController(t *testing.T) {
	s, r := legacySite(t, "--dry-run")
	harness.Must(t, s.Pacer.Start())
	s.servicesLeft(t, 3)
	s.balancerCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonDryRun, "0 services")

	harness.Must(t, s.Marathon.Load(r.LaterPhases[0].Apps))
	s.metricIs(t, 1, "pacer_device_pending_services")
	harness.Eventually(t, "the change to be shown", func() error {
		return errors.Join(s.reason("/shop/web", v1alpha1.ReasonDryRun), contains(fmt.Sprint(s.service(t, "/shop/web").Status.Devices), "127.1.0.5"))
	})
	r.replay(t, s.BigIP, r.LaterPhases[0].Phase)
	s.metricIs(t, 0, "pacer_device_pending_services")

	harness.Must(t, s.Marathon.Delete("/shop/web"))
	s.metricIs(t, 1, "pacer_device_pending_services")
	r.replay(t, s.BigIP, r.LaterPhases[1].Phase)
	s.metricIs(t, 0, "pacer_device_pending_services")

	harness.Must(t, s.Pacer.Stop())
	harness.Must(t, noWrites(s.BigIP))
	for _, request := range s.Marathon.Requests() {
		if request.Method != http.MethodGet {
			t.Errorf("Marathon got %s %s", request.Method, request.Path)
		}
	}
}

func TestManagerRole(t *testing.T) {
	s := newSite(t, harness.StackOptions{})
	s.BigIP.AddUser("manager", "secret", bigipsim.Manager, harness.Partition)
	s.setFlag("--username", "--username", "manager")
	s.setFlag("--password", "--password", "secret")
	harness.Must(t, s.Pacer.Start())
	s.publish(t, webApp(t, "/kept", 2), webApp(t, "/dropped", 2))
	s.serves(t, "/kept")

	// Only a mark that the device kept can tell an empty store that the objects are pacer's.
	path := s.path("/dropped")
	harness.Must(t, errors.Join(s.Pacer.Stop(), s.Pacer.Wipe(), s.Marathon.Delete("/dropped")))
	harness.Must(t, s.Pacer.Start())
	s.gone(t, path, path+"_0_http")
	s.scale(t, "/kept", 3)
	s.serves(t, "/kept")
}
