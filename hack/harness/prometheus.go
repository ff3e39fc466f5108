package harness

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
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
	jobs := map[string][]netip.AddrPort{}
	for i, target := range targets {
		jobs[fmt.Sprintf("job%d", i)] = []netip.AddrPort{target}
	}
	return startPrometheus(t, jobs, nil)
}

// StartMonitoring is StartPrometheus with the job names and the alert rules that docs/reference/metrics.md gives.
func StartMonitoring(t testing.TB, pacer netip.AddrPort, fleet ...netip.AddrPort) *Prometheus {
	t.Helper()
	return startPrometheus(t, map[string][]netip.AddrPort{"pacer": {pacer}, "pacer-haproxy": fleet}, ruleFiles(t))
}

func startPrometheus(t testing.TB, jobs map[string][]netip.AddrPort, rules []string) *Prometheus {
	t.Helper()
	program, dir := Need(t, "prometheus"), t.TempDir()
	config := "global: {scrape_interval: 200ms, evaluation_interval: 1s}\nrule_files:\n"
	for _, name := range rules {
		config += fmt.Sprintf("- %q\n", name)
	}
	config += "scrape_configs:\n"
	for job, targets := range jobs {
		config += fmt.Sprintf("- job_name: %s\n  static_configs:\n", job)
		for _, target := range targets {
			if !target.Addr().IsLoopback() {
				t.Fatalf("scrape %s: not a loopback address", target)
			}
			config += fmt.Sprintf("  - targets: [%q]\n", target)
		}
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

// Sample is one series of a query's answer.
type Sample struct{ Metric map[string]string }

// Query returns the answer to an instant query.
func (p *Prometheus) Query(query string) ([]Sample, error) {
	body, err := Get(p.URL + "/api/v1/query?query=" + url.QueryEscape(query))
	if err != nil {
		return nil, err
	}
	var answer struct{ Data struct{ Result []Sample } }
	err = json.Unmarshal([]byte(body), &answer)
	return answer.Data.Result, err
}

// Kill ends the server at once.
func (p *Prometheus) Kill() { p.child.Kill() }
