package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestAVolumeSurvivesADeploy(t *testing.T) {
	s, balancers := newRolloutSite(t, harness.StackOptions{Args: []string{"--enable-rollouts"}})
	harness.Must(t, s.Pacer.Start())
	tests := map[string]func(*testing.T){}
	for _, balancer := range balancers {
		tests[balancer] = func(t *testing.T) { volumeSurvives(t, s.site, "/"+balancer+"/ledger", balancer) }
	}
	sideBySide(t, tests)
}

func volumeSurvives(t *testing.T, s site, id, balancer string) {
	at := harness.Address(t)
	volume := map[string]any{"containerPath": "data", "mode": "RW", "persistent": map[string]int{"size": 512}}
	r := &rolled{site: s, app: marathonsim.App{ID: id, Instances: 1, Network: marathonsim.HostNetwork, Fields: map[string]any{
		"container": map[string]any{"type": "MESOS", "volumes": []any{volume}},
	}}}
	r.app.Labels, r.listeners = labelsFor(balancer, at, "http"), append(r.listeners, at)
	harness.Must(t, s.Marathon.Deploy(r.app))
	first := s.Marathon.Tasks(id)
	r.servedBy(t, first)
	keep := func(version, flag string) []string { return r.deployLine(t, version, "--id-policy", "keep", flag) }

	const cost = `is updated in place, as it has the persistent volume "data": pacer drains 1 task first, and then there is an outage`
	s.exits(t, 0, keep("2", "--dry-run"), cost)
	slow := make(chan error, 1)
	go func() { slow <- answeredBy(fmt.Sprintf("http://%s/?sleep=4000", at), first[0].ID) }()
	s.exits(t, 0, keep("2", "--wait"), cost, "Complete: new 1/1 happy")
	harness.Must(t, <-slow)
	second := r.runs(t, "2", 1)[0]

	label, value := "F5_0_SSL_PROFILE", "Common/missing"
	if balancer == onHAProxy {
		label, value = "HAPROXY_0_SSL_CERT", t.TempDir()+"/missing.pem"
	}
	r.app.Labels[label] = value
	s.exits(t, 1, keep("3", "--wait"), "would refuse the new version's settings")
	harness.Must(t, same("the task after a refusal", r.runs(t, "2", 1)[0].ID, second.ID))
	s.exits(t, 0, r.steer("abort", "--wait"))
	delete(r.app.Labels, label)
	s.exits(t, 0, keep("2", "--wait"))

	r.app.Fields["mem"] = 4096
	s.exits(t, 1, keep("3", "--dry-run"), "Marathon refuses to change mem")
	s.exits(t, 0, r.steer("undo", "--wait"))
	for _, task := range []marathonsim.Task{second, r.runs(t, "", 1)[0]} {
		harness.Must(t, same("the app, host and volume", [3]string{task.AppID, task.Host, task.Volume}, [3]string{id, first[0].Host, first[0].Volume}))
	}
	if volumes := s.Marathon.Volumes(id); !slices.Equal(volumes, []string{first[0].Volume}) {
		t.Errorf("the app has the volumes %v", volumes)
	}
}

func answeredBy(url, taskID string) error {
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	answer, err := client.Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Body.Close() }()
	body, err := io.ReadAll(answer.Body)
	if err != nil {
		return err
	}
	return contains(string(body), taskID)
}
