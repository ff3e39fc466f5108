package cli

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const fromUsage = "`source` of the apps: a file, a folder, - for standard input, or the URL of Marathon"

// listingPath lets people give the URL that they would hand to curl.
var listingPath = regexp.MustCompile(`/v2/apps/?(\?embed=[a-zA-Z.]+(&embed=[a-zA-Z.]+)*)?$`)

// appSource is what --from names or, with none, the Marathon at urls.
func appSource(cmd *cobra.Command, from string, auth *settings.MarathonAuth, urls ...string) (source find.AppSource, err error) {
	source = find.AppSource{Path: from, Stdin: cmd.InOrStdin(), Notes: terminal.New(cmd.ErrOrStderr())}
	switch {
	case strings.Contains(from, "://"):
		urls = []string{listingPath.ReplaceAllString(from, "")}
	case from != "":
		return source, nil
	case len(urls) == 0:
		return source, usageError{errors.New("--from is required")}
	}
	source.Marathon, err = marathon.NewClient(auth.Config(urls...))
	return source, asUsage(err)
}

// loadApps returns the apps that --from names, if their labels ask for a service or look meant to.
func loadApps(
	cmd *cobra.Command, from string, auth *settings.MarathonAuth, opts labels.Options,
) ([]*workload.App, workload.PodSight, error) {
	source, err := appSource(cmd, from, auth)
	if err != nil {
		return nil, workload.PodsUnread, err
	}
	apps, pods, err := source.List(cmd.Context())
	if err != nil {
		return nil, pods, err
	}
	apps, err = source.Choose(cmd.Context(), apps, func(app *workload.App) bool {
		return labels.Labelled(app, opts) || len(labels.WrongValues(app, opts)) > 0
	})
	return apps, pods, err
}
