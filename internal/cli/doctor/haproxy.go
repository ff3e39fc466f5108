package doctor

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// checkHAProxy reads with the operator's own driver, which starts nothing until a service is applied.
func checkHAProxy(ctx context.Context, s *settings.Run) []Subject {
	if !s.DrivesHAProxy() {
		return nil
	}
	subject := Subject{Kind: "haproxy", Name: s.HAProxy.Name}
	driver, err := haproxy.New(s.HAProxy.Config(s.Labels.HAProxyGroups, s.Store.DataDir, s.Changes, nil))
	if err != nil {
		subject.add(finding.Fail("settings", "%v", err).WithFix("correct that setting"))
		return []Subject{subject}
	}
	subject.add(finding.Pass("settings", "%s accepts them", s.HAProxy.Binary))
	if file := s.HAProxy.ConfigFile; file != "" {
		f := finding.Pass("folder", "pacer can replace %s", file)
		if err := writable(filepath.Dir(file)); err != nil {
			f = finding.Fail("folder", "%v", err).WithFix("let pacer's user write in the folder of --haproxy-config")
		}
		subject.add(f)
	}

	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	err = driver.Verify(ctx)
	version := driver.Facts().Version
	services := terminal.Count(len(driver.Survey().Orphans), "service")
	err = errors.Join(err, driver.Close(ctx, false))
	switch {
	case err != nil:
		subject.add(finding.Fail("process", "%v", err).
			WithFix("check --haproxy-config and --haproxy-master-socket, and that pacer's user may use both"))
	case version != "":
		subject.add(finding.Pass("process", "HAProxy %s answers, with %s of pacer's", version, services))
	case s.HAProxy.MasterSocket != "":
		subject.add(finding.Warn("process", "nothing listens on %s", s.HAProxy.MasterSocket).
			WithFix("once pacer has written the file, run haproxy -W -S %s -f %s", s.HAProxy.MasterSocket, s.HAProxy.ConfigFile))
	default:
		subject.add(finding.Pass("process", "pacer will start it"))
	}
	return []Subject{subject}
}
