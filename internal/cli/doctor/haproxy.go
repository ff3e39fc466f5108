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
		subject.add(finding.New("settings", finding.Failed, "%v", err).Fixed("correct that setting"))
		return []Subject{subject}
	}
	subject.add(finding.New("settings", finding.OK, "%s accepts them", s.HAProxy.Binary))
	if file := s.HAProxy.ConfigFile; file != "" {
		f := finding.New("folder", finding.OK, "pacer can replace %s", file)
		if err := writable(filepath.Dir(file)); err != nil {
			f = finding.New("folder", finding.Failed, "%v", err).Fixed("let pacer's user write in the folder of --haproxy-config")
		}
		subject.add(f)
	}

	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	err = driver.Verify(ctx)
	version, survey := driver.Facts().Version, driver.Survey()
	switch err = errors.Join(err, driver.Close(ctx, false)); {
	case err != nil:
		subject.add(finding.New("process", finding.Failed, "%v", err).
			Fixed("check --haproxy-config and --haproxy-master-socket, and that pacer's user may use both"))
	case version != "":
		subject.add(finding.New("process", finding.OK, "HAProxy %s answers, with %s of pacer's", version, terminal.Count(len(survey.Orphans), "service")))
	case s.HAProxy.MasterSocket != "":
		subject.add(finding.New("process", finding.Warning, "nothing listens on %s", s.HAProxy.MasterSocket).
			Fixed("once pacer has written the file, run haproxy -W -S %s -f %s", s.HAProxy.MasterSocket, s.HAProxy.ConfigFile))
	default:
		subject.add(finding.New("process", finding.OK, "pacer will start it"))
	}
	return []Subject{subject}
}
