package harness

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Prometheus is a real server on loopback.
type Prometheus struct {
	URL   string
	child *Child
}

// StartPrometheus starts a server for the length of a test, or skips the test. It scrapes the targets five times a second.
func StartPrometheus(t testing.TB, targets ...netip.AddrPort) *Prometheus {
	t.Helper()
	program, dir := Need(t, "prometheus"), t.TempDir()
	config := "global: {scrape_interval: 200ms}\nscrape_configs:\n"
	for i, target := range targets {
		if !target.Addr().IsLoopback() {
			t.Fatalf("scrape %s: not a loopback address", target)
		}
		config += fmt.Sprintf("- {job_name: job%d, static_configs: [{targets: [%q]}]}\n", i, target)
	}
	file := filepath.Join(dir, "prometheus.yml")
	Must(t, os.WriteFile(file, []byte(config), 0o600))
	address, err := LocalAddress()
	Must(t, err)

	var output strings.Builder
	cmd := exec.Command(program, "--config.file", file, "--storage.tsdb.path", dir, "--web.listen-address", address.String())
	cmd.Env = cleanEnv(nil)
	cmd.Stdout, cmd.Stderr = &output, &output
	p := &Prometheus{URL: "http://" + address.String()}
	p.child, err = StartChild(cmd)
	Must(t, err)
	t.Cleanup(p.Kill)
	Eventually(t, "Prometheus to serve", func() error {
		if p.child.Exited() {
			return Final(fmt.Errorf("it ended: %s", &output))
		}
		_, err := Get(p.URL + "/-/ready")
		return err
	})
	return p
}

// Kill ends the server at once.
func (p *Prometheus) Kill() { p.child.Kill() }
