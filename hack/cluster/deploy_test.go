package cluster_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestKustomizeOverlay(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	s.Marathon.SetBasicAuth("")
	r := s.release(t)
	dir := t.TempDir()
	harness.Must(t, os.CopyFS(filepath.Join(dir, "config"), os.DirFS("../../config")))
	for name, text := range map[string]string{
		"kustomization.yaml": fmt.Sprintf(`
namespace: %s
resources: [config/default]
images: [{name: pacer, newName: registry.example.com/pacer, newTag: v1}]
configMapGenerator: [{name: pacer-config, files: [pacer.yaml]}]
`, r.namespace),
		"pacer.yaml": fmt.Sprintf("{marathon: [%q], partition: [%s], hostname: %q, username: admin, bigip-cert-fingerprint: %q}",
			s.Marathon.URL(), harness.Partition, s.BigIP.URL(), s.BigIP.Fingerprint()),
	} {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	s.Kubectl(t, "apply", "-k", dir)
	leading(t, r.start(t))
	s.deploy(t, "/web", harness.Partition)
	s.Kubectl(t, "get", "crd", "loadbalancerservices.pacer.dev", "--as=system:serviceaccount:"+r.namespace+":pacer")
}

func TestMarathonAppDefinition(t *testing.T) {
	t.Parallel()
	s := harness.New(t, harness.StackOptions{})
	definition := []byte(read(t, "config/deploy/marathon-app.json"))
	harness.Must(t, s.Marathon.DeployJSON(definition))

	var app struct {
		Cmd       string
		Env       map[string]string
		Container struct {
			Volumes []struct{ ContainerPath string }
		}
	}
	harness.Must(t, json.Unmarshal(definition, &app))
	p := s.Pacer
	password, ca := filepath.Join(p.Dir, "password"), filepath.Join(p.Dir, "ca.pem")
	harness.Must(t, os.WriteFile(password, []byte("admin\n"), 0o600))
	harness.Must(t, os.WriteFile(ca, s.BigIP.CertPEM(), 0o600))
	ours := map[string]string{
		"PACER_MARATHON": s.Marathon.URL(), "PACER_HOSTNAME": s.BigIP.URL(), "PACER_PARTITION": harness.Partition,
		"PACER_USERNAME": "admin", "PACER_PASSWORD_FILE": password, "PACER_BIGIP_CA_CERT": ca,
	}
	for name := range app.Env {
		if ours[name] == "" {
			t.Fatalf("the test has no value for %s", name)
		}
		p.Env = append(p.Env, name+"="+ours[name])
	}
	// The harness looks for the store in a place of its own.
	harness.Must(t, os.Mkdir(filepath.Join(p.Dir, app.Container.Volumes[0].ContainerPath), 0o700))
	harness.Must(t, os.Symlink(app.Container.Volumes[0].ContainerPath, p.DataDir()))
	p.Args = strings.Fields(strings.NewReplacer("exec ./pacer", "", ":$PORT0", p.Metrics.String(), ":$PORT1", p.Probes.String()).Replace(app.Cmd))
	harness.Must(t, p.Start())
	harness.Must(t, p.Probe("/healthz"))
	(&site{Stack: s}).deploy(t, "/web", harness.Partition)

	// Mesos mounts the volume in the sandbox, which is the working directory.
	if volumes := s.Marathon.Volumes("/pacer"); len(volumes) != 1 {
		t.Fatalf("the app has the persistent volumes %v, want one", volumes)
	}
	_, err := os.Stat(filepath.Join(p.Dir, app.Container.Volumes[0].ContainerPath, "etcd"))
	harness.Must(t, err)
}

func TestSystemdUnit(t *testing.T) {
	t.Parallel()
	text := read(t, "config/deploy/pacer.service")
	if !strings.Contains(text, "\nRestart=always\n") || strings.Contains(text, "RestartPreventExitStatus") {
		t.Error("the unit must restart after any exit: a Go program that crashes has the exit code of a wrong setting")
	}
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip("needs systemd")
	}
	binary, err := harness.Binary()
	harness.Must(t, err)
	unit := filepath.Join(t.TempDir(), "pacer.service")
	harness.Must(t, os.WriteFile(unit, []byte(strings.ReplaceAll(text, "/usr/local/bin/pacer", binary)), 0o644))
	// A misspelt key is only a warning, so any mention of the unit counts.
	if out, err := exec.Command(analyze, "verify", unit).CombinedOutput(); err != nil || strings.Contains(string(out), "pacer.service") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, out)
	}
}
