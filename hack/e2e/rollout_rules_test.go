package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

// refusedSettings deploys a version whose TLS the balancer lacks.
func refusedSettings(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 2, "http", balancer)
	label, value := "F5_0_SSL_PROFILE", "Common/missing"
	if balancer == onHAProxy {
		label, value = "HAPROXY_0_SSL_CERT", t.TempDir()+"/missing.pem"
	}
	r.app.Labels[label] = value
	s.exits(t, 1, r.deployLine(t, "2", "--method", "downthenup", "--wait"), "would refuse the new version's settings", "missing")
	if left := taskIDs(s.Marathon.Tasks(id)); !slices.Equal(left, taskIDs(r.first)) {
		t.Errorf("the old version has %v left", left)
	}
	r.servedBy(t, r.first)

	delete(r.app.Labels, label)
	r.app.Labels[strings.SplitN(label, "SSL", 2)[0]+"MODE"] = "tcp"
	s.exits(t, 0, r.deployLine(t, "3", "--method", "crossover", "--wait"))
	r.runs(t, "3", 2)
}

// refusedMove deploys a version that leaves its balancer for the other one, which cannot take it at first.
func refusedMove(t *testing.T, s site, id, from string) {
	r := s.running(t, id, 1, "http", from)
	to, label, value := onBigIP, "F5_0_PROFILES", "/Common/missing"
	if from == onBigIP {
		to, label, value = onHAProxy, "HAPROXY_0_SSL_CERT", t.TempDir()+"/missing.pem"
	}
	at := harness.Address(t)
	r.app.Labels = labelsFor(to, at, "http")
	r.app.Labels[label] = value
	s.exits(t, 1, r.deployLine(t, "2", "--wait"), "would refuse the new version's settings", "missing")
	r.servedBy(t, r.first)

	delete(r.app.Labels, label)
	s.exits(t, 0, r.deployLine(t, "3", "--wait"))
	r.listeners[0] = at
	r.runs(t, "3", 1)
}

// stagingCopy starts a version's own JSON under another id.
func stagingCopy(t *testing.T, s site, id, balancer string) {
	r := s.running(t, id, 1, "http", balancer)
	s.exits(t, 0, r.deployLine(t, "2", "--wait"))
	version, _ := s.Marathon.App(r.apps()[0])
	copyID := "/staging" + version.ID
	definition := strings.Replace(string(version.JSON), fmt.Sprintf(`"id":%q`, version.ID), fmt.Sprintf(`"id":%q`, copyID), 1)
	harness.Must(t, s.Marathon.DeployJSON([]byte(definition)))
	s.exits(t, 0, r.deployLine(t, "3", "--wait"))
	r.runs(t, "3", 1)
	harness.Must(t, same("the copy's tasks", len(s.Marathon.Tasks(copyID)), 1))
}
