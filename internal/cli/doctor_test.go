package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// varying is what differs between runs: ports, fingerprints, and the system's words for a certificate that it does not know.
var varying = regexp.MustCompile(`127[.-]0[.-]0[.-]1[:-]\d+|([0-9A-F]{2}:){31}[0-9A-F]{2}|x509: .*`)

func TestDoctorText(t *testing.T) {
	newMarathon := func(opts marathonsim.Options) *marathonsim.Cluster {
		opts.NoTraffic = true
		cluster, err := marathonsim.Start(opts)
		must(t, err)
		t.Cleanup(cluster.Close)
		return cluster
	}
	var devices []*bigipsim.Device
	newDevice := func() *bigipsim.Device {
		device, err := bigipsim.Start(bigipsim.Options{Partitions: []string{"mesos", "routed%2"}, NoTraffic: true})
		must(t, err)
		t.Cleanup(device.Close)
		device.AddUser("admin", "hunter2", bigipsim.Administrator)
		device.AddUser("ops", "hunter2", bigipsim.Manager, "mesos")
		devices = append(devices, device)
		return device
	}
	good, messy, locked, secure := newMarathon(marathonsim.Options{}), newMarathon(marathonsim.Options{Version: "1.4"}),
		newMarathon(marathonsim.Options{BasicAuth: "a:b"}), newMarathon(marathonsim.Options{TLS: true})
	app := func(id, label, value string) marathonsim.App {
		return marathonsim.App{ID: id, Instances: 1, Labels: map[string]string{"F5_PARTITION": "mesos", label: value}}
	}
	must(t, good.Deploy(app("/web", "F5_0_PORT", "80")))
	must(t, messy.Deploy(app("/bad", "F5_0_PORT", "abc"), app("/slip", "F5_0_PROT", "80"), app("/other", "F5_PARTITION", "Mesos")))
	messy.SetFault(func(req marathonsim.Request) (fault marathonsim.Fault) {
		if req.Path == "/v2/events" {
			fault.Status = 403
		}
		return fault
	})
	single, active, standby := newDevice(), newDevice(), newDevice()
	must(t, bigipsim.Pair(active, standby, "pair", true))
	first, second := newDevice(), newDevice()
	must(t, bigipsim.Pair(first, second, "pair", false))
	second.SetActive(true)
	second.SetFolderGroup("mesos", "none")
	pinned := func(units ...*bigipsim.Device) (flags string) {
		var prints []string
		for _, unit := range units {
			flags, prints = flags+" --hostname "+unit.URL(), append(prints, unit.Fingerprint())
		}
		return flags + " --bigip-cert-fingerprint " + strings.Join(prints, ",")
	}

	var text strings.Builder
	t.Run("in an empty directory", func(t *testing.T) {
		t.Chdir(t.TempDir())
		for _, tc := range []struct{ name, flags string }{
			{"all is well", "-m " + good.URL() + pinned(single)},
			{"nothing is trusted", "-m " + secure.URL() + " --hostname " + single.URL()},
			{"nothing is verified, with --strict", "--strict --insecure-skip-verify -m " + secure.URL() + " --hostname " + active.URL()},
			{"wrong credentials and paths", "-m " + locked.URL() + " -m " + good.URL() + "/ui" + pinned(single) + " --password hunter2x --data-dir /dev/null/data --audit-log missing/audit"},
			{"a manager, two Marathons and bad labels", "-m " + messy.URL() + " -m " + good.URL() + pinned(single) + " --username ops --partition routed"},
			{"a pair that syncs by itself", "-m " + good.URL() + pinned(active, standby) + " --partition typo"},
			{"only the standby of a sync group", "-m " + good.URL() + pinned(standby) + " --bigip-sync-group pair"},
			{"two active units, and a partition outside the group", "-m " + good.URL() + pinned(first, second) + " --bigip-sync-group pair"},
		} {
			var out strings.Builder
			code := Execute(t.Context(), Process{Args: strings.Fields("doctor --partition mesos --username admin --password hunter2 " + tc.flags), Stdout: &out, Stderr: &out})
			fmt.Fprintf(&text, "### %s: exit code %d\n%s", tc.name, code, &out)
		}
		if files, err := os.ReadDir("."); err != nil || len(files) > 0 {
			t.Errorf("doctor left %v, %v", files, err)
		}
	})
	golden(t, "doctor", varying.ReplaceAllString(text.String(), "…"))
	if strings.Contains(text.String(), "hunter2") {
		t.Error("doctor printed the password")
	}
	if !strings.Contains(strings.ReplaceAll(strings.ToLower(text.String()), ":", ""), single.Fingerprint()) {
		t.Error("doctor did not print the fingerprint to pin")
	}
	for _, device := range devices {
		if writes, tokens := device.Writes(), device.LiveTokens(); len(writes) > 0 || tokens > 0 {
			t.Errorf("doctor made the writes %v and kept %d tokens", writes, tokens)
		}
	}
}
