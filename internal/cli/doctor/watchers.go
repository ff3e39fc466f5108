package doctor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/defaults"
	"github.com/pacer-lb/pacer/sources/files"
	"github.com/pacer-lb/pacer/sources/marathon"
	"github.com/pacer-lb/pacer/sources/zookeeper"
)

// checkWatchers reads once from each watcher that is on.
func checkWatchers(ctx context.Context, s *settings.Run) []Subject {
	type watcher struct {
		name, fix string
		read      func(context.Context, *settings.Run) (found string, err error)
	}
	var on []watcher
	if len(s.Maintenance.Mesos.URLs) > 0 {
		on = append(on, watcher{"mesos", "check --mesos, and the credentials and CA for it", readMesos})
	}
	if s.AppFiles.Dir != "" {
		on = append(on, watcher{"app-files", "pacer check lists every problem", readAppFiles})
	}
	if s.Defaults.Dir != "" {
		on = append(on, watcher{"defaults", "correct --defaults-dir, or that file", readDefaults})
	}
	if s.Autoscaler.ZooKeeper != "" {
		on = append(on, watcher{"zookeeper", "check --zookeeper", readZooKeeper})
	}
	if s.Prometheus.Given() {
		on = append(on, watcher{"prometheus", "check --prometheus, and the credentials and CA for it", readPrometheus})
	}
	if len(on) == 0 {
		return nil
	}
	return []Subject{{"watchers", "that are on", each(on, func(w watcher) finding.Finding {
		found, err := w.read(ctx, s)
		if err != nil {
			return finding.Fail(w.name, "%v", err).WithFix("%s", w.fix)
		}
		return finding.Pass(w.name, "%s", found)
	})}}
}

func readMesos(ctx context.Context, s *settings.Run) (string, error) {
	login, err := marathon.NewClient(s.MarathonAuth.Config(s.Marathon.URLs...))
	if err != nil {
		return "", err
	}
	client, err := s.Mesos(login)
	if err != nil {
		return "", err
	}
	machines, err := client.Machines(ctx)
	return terminal.Count(len(machines), "machine") + " in the schedule", err
}

func readAppFiles(_ context.Context, s *settings.Run) (string, error) {
	reader := files.Tree{Root: s.AppFiles.Dir}
	reader.Options = s.AppFiles.Options(s.Rollouts)
	if s.Defaults.Dir != "" {
		reader.Defaults, _ = defaults.Read(s.Defaults.Dir) // Their own check reports a failure.
	}
	found, err := reader.Read(time.Now())
	if err != nil {
		return "", err
	}
	for _, problem := range found.Problems {
		if problem.Level == appfile.Error {
			return "", errors.New(problem.String())
		}
	}
	return terminal.Count(len(found.Apps), "app"), nil
}

func readDefaults(_ context.Context, s *settings.Run) (string, error) {
	_, err := defaults.Read(s.Defaults.Dir)
	return "the files are valid", err
}

func readZooKeeper(ctx context.Context, s *settings.Run) (string, error) {
	ensemble, err := zookeeper.ParseEnsemble(s.Autoscaler.ZooKeeper)
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var first sync.Once
	err = context.Canceled
	source := zookeeper.New(zookeeper.Options{Ensemble: ensemble, Changed: func(string) {}, Report: func(outcome error) {
		first.Do(func() { err = outcome })
		stop()
	}})
	ended := source.Start(ctx)
	return "a server answers", cmp.Or(ended, err)
}

func readPrometheus(ctx context.Context, s *settings.Run) (string, error) {
	client, err := s.Prometheus.Client()
	if err != nil {
		return "", err
	}
	_, err = client.Query(ctx, "vector(1)")
	return "it answers a query", err
}
