package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestCredentials(t *testing.T) {
	s := newSite(t, harness.StackOptions{BigIP: bigipsim.Options{TokenLimit: 5}})
	stranger, err := harness.StartBigIP(bigipsim.Options{})
	harness.Must(t, err)
	stranger.Close()
	s.writeFile(t, "ca.pem", string(stranger.CertPEM()))
	s.writeFile(t, "password", "admin\n")
	s.setFlag("--bigip-cert-fingerprint", "--bigip-ca-cert", "ca.pem")
	s.setFlag("--password", "--password-file", "password")
	harness.Must(t, s.Pacer.Start())
	logins := func() int { return len(s.BigIP.Requests(bigipsim.ClassLogin)) }

	step(t, "an untrusted certificate", func(t *testing.T) {
		s.balancerCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonUntrusted, "--bigip-ca-cert", "--bigip-cert-fingerprint", "--insecure-skip-verify")
		harness.Must(t, contains(strings.ToLower(strings.ReplaceAll(s.Pacer.Output(), ":", "")), s.BigIP.Fingerprint()))
		harness.Must(t, same("requests to the untrusted device", len(s.BigIP.Requests()), 0))
	})

	step(t, "the CA file is read again", func(t *testing.T) {
		s.writeFile(t, "ca.pem", string(s.BigIP.CertPEM()))
		s.publish(t, webApps(t, 6, 2)...)
	})

	step(t, "F16 one token serves every sync", func(t *testing.T) {
		harness.Must(t, s.Pacer.WaitVerifies(2))
		harness.Must(t, errors.Join(same("logins", logins(), 1), same("live tokens", s.BigIP.LiveTokens(), 1)))
	})

	step(t, "F16 the token expires during a sync", func(t *testing.T) {
		var once sync.Once
		s.BigIP.SetFault(func(r bigipsim.Request) bigipsim.Fault {
			if r.Class == bigipsim.ClassWrite {
				once.Do(s.BigIP.ExpireTokens)
			}
			return bigipsim.NoFault
		})
		for _, id := range s.Marathon.AppIDs() {
			harness.Must(t, s.Marathon.Scale(id, 3))
		}
		s.follows(t, s.Marathon.AppIDs()...)
		harness.Must(t, errors.Join(same("logins", logins(), 2), same("live tokens", s.BigIP.LiveTokens(), 1)))
	})

	step(t, "F16 a refused login backs off", func(t *testing.T) {
		harness.Must(t, s.BigIP.SetPassword("admin", "rotated-secret"))
		s.BigIP.ResetRequests()
		s.BigIP.ExpireTokens()
		s.balancerCondition(t, v1alpha1.ConditionStalled, v1alpha1.ReasonLoginRefused, "admin")
		harness.Must(t, s.Marathon.Scale("/app-0", 4))
		harness.Eventually(t, "three logins", func() error { return same("logins", min(logins(), 3), 3) })
		tries := s.BigIP.Requests(bigipsim.ClassLogin)
		if gap := tries[2].Time.Sub(tries[0].Time); gap.Seconds() < 2 {
			t.Errorf("three refused logins came within %s", gap)
		}
	})

	step(t, "the password file is read again", func(t *testing.T) {
		s.writeFile(t, "password", "rotated-secret\r\n")
		s.follows(t, "/app-0")
		s.balancerCondition(t, v1alpha1.ConditionReady, v1alpha1.ReasonVerified)
		if strings.Contains(s.Pacer.Output(), "rotated-secret") {
			t.Error("the log holds the password")
		}
	})
}

func TestSaveAndAudit(t *testing.T) {
	s := newSite(t, harness.StackOptions{Args: []string{"--audit-log", "audit.log"}})
	harness.Must(t, s.Marathon.Deploy(webApps(t, 10, 2)...))
	harness.Must(t, s.Pacer.Start())
	s.follows(t, s.Marathon.AppIDs()...)

	step(t, "saves are batched, and none comes at rest", func(t *testing.T) {
		writes := s.BigIP.Requests(bigipsim.ClassWrite)
		took := writes[len(writes)-1].Time.Sub(writes[0].Time)
		s.rest(t)
		// A busy machine may open lulls among the ten services, and each of two seconds brings a save.
		if saves := s.BigIP.Saves(); saves < 1 || saves > 2+int(took.Seconds()/2) {
			t.Errorf("ten new services took %s and %d saves", took, saves)
		}
		s.staysQuiet(t, 3)
		before := s.BigIP.Dump()
		harness.Must(t, s.BigIP.Reload())
		harness.Must(t, same("the device after a reboot", s.BigIP.Dump(), before))
	})

	step(t, "every write has an audit line", func(t *testing.T) {
		first, second := s.path("/app-0"), s.path("/app-1")
		s.relabel(t, "/app-0", "F5_0_BALANCE", "least-sessions")
		harness.Must(t, s.Marathon.Delete("/app-1"))
		s.follows(t, "/app-0")
		s.gone(t, second)
		harness.Must(t, s.Pacer.Stop())

		text, err := os.ReadFile(filepath.Join(s.Pacer.Dir, "audit.log"))
		harness.Must(t, err)
		lines := map[string][]audit.Entry{}
		for line := range strings.Lines(string(text)) {
			var entry audit.Entry
			harness.Must(t, json.Unmarshal([]byte(line), &entry))
			if entry.Time.IsZero() || entry.Target == "" || entry.Why == "" || entry.Result != audit.Done {
				t.Errorf("an incomplete line: %s", line)
			}
			key := fmt.Sprint(entry.Action, " ", entry.Object())
			lines[key] = append(lines[key], entry)
		}
		for _, name := range append(inventory(s.BigIP), "virtual "+second) {
			if kind, _, _ := strings.Cut(name, " "); (kind == "pool" || kind == "virtual") && lines["create "+name] == nil {
				t.Errorf("no line says create %s", name)
			}
		}
		changed := balancer.Field{Name: "loadBalancingMode", Before: "round-robin", After: "least-sessions"}
		if !slices.ContainsFunc(lines["update pool "+first], func(e audit.Entry) bool { return slices.Contains(e.Fields, changed) }) {
			t.Errorf("no line has %v:\n%s", changed, text)
		}
		harness.Must(t, errors.Join(
			same("lines for the deleted pool", len(lines["delete pool "+second]), 1),
			same("lines for saves", len(lines["save config sys/config"]), s.BigIP.Saves()),
		))
	})
}
