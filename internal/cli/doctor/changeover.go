package doctor

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// migrateRequests is the kernel setting by which a listener that closes hands its queue to the one beside it.
const migrateRequests = "/proc/sys/net/ipv4/tcp_migrate_req"

// ownHAProxyRuns reports whether the changeover is past, so that the ports in use are pacer's.
func ownHAProxyRuns(ctx context.Context, s *settings.Run) bool {
	_, err := s.HAProxy.Config(nil, s.Store.DataDir, s.Changes, nil).Master().Processes(ctx)
	return err == nil
}

// checkChangeover tries the ports of the configuration that a new HAProxy would get.
func checkChangeover(ctx context.Context, s *settings.Run, config []byte) Subject {
	subject := Subject{Kind: "changeover", Name: "on this host"}
	trials, err := haproxy.TryPorts(ctx, s.HAProxy.Config(nil, s.Store.DataDir, s.Changes, nil), conf.Listeners(string(config)))
	if err != nil {
		subject.add(finding.Fail("socket", "%v", err).
			WithFix("give --haproxy-inherit-from the old HAProxy's stats socket, where pacer's user can reach it"))
		return subject
	}
	holders := map[haproxy.Holder]int{}
	var problems []string
	for _, trial := range trials {
		if trial.Err != nil {
			problems = append(problems, trial.Err.Error())
		} else {
			holders[trial.Holder]++
		}
	}
	summary := fmt.Sprintf("%s: %d free, %d to inherit, %d to share",
		terminal.Count(len(trials), "port"), holders[haproxy.Nobody], holders[haproxy.Offerer], holders[haproxy.Sharer])
	switch {
	case len(problems) == 0:
		subject.add(finding.Pass("ports", "%s", summary))
	case s.HAProxy.SharesPorts():
		subject.add(finding.Fail("ports", "%s", summary).WithNotes(problems...).WithFix("run pacer as the old HAProxy's user"))
	default:
		subject.add(finding.Warn("ports", "%s", summary).WithNotes(problems...).
			WithFix("if marathon-lb has them, add --haproxy-inherit-from or --haproxy-share-ports, or stop it first"))
	}
	migrates, _ := os.ReadFile(migrateRequests) // A kernel without the file does not.
	if holders[haproxy.Sharer] > 0 && strings.TrimSpace(string(migrates)) != "1" {
		subject.add(finding.Warn("kernel", "connections that wait at a shared port are reset when the old HAProxy stops").
			WithFix("use --haproxy-inherit-from, or set net.ipv4.tcp_migrate_req=1"))
	}
	return subject
}
