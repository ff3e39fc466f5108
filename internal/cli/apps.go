package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/files"
	"github.com/pacer-lb/pacer/sources/marathon"
)

const fromUsage = "`source` of the apps: a file, a folder, - for standard input, or the URL of Marathon"

// listingPath lets people give the URL that they would hand to curl.
var listingPath = regexp.MustCompile(`/v2/apps/?(\?embed=[a-zA-Z.]+(&embed=[a-zA-Z.]+)*)?$`)

// loadApps returns the labelled apps that --from names, with their hosts resolved.
func loadApps(cmd *cobra.Command, from string, auth *settings.MarathonAuth, opts labels.Options) ([]*workload.App, error) {
	var apps []*workload.App
	var err error
	switch {
	case from == "":
		return nil, usageError{errors.New("--from is required")}
	case from == "-":
		apps, err = files.Read("standard input", cmd.InOrStdin())
	case strings.Contains(from, "://"):
		apps, err = fetchApps(cmd.Context(), auth.Config(listingPath.ReplaceAllString(from, "")), opts)
	default:
		apps, err = files.Load(from)
	}
	if err != nil {
		return nil, err
	}
	// Before the choice by labels, as the misspelt field may be the labels themselves.
	for _, app := range apps {
		for _, warning := range app.Warnings {
			cmd.PrintErrln("warning:", terminal.Escape(warning.Error()))
		}
	}
	apps = slices.DeleteFunc(apps, func(app *workload.App) bool {
		return !labels.Labelled(app, opts) && len(labels.WrongValues(app, opts)) == 0
	})
	marathon.NewResolver(marathon.ResolverOptions{}).Resolve(cmd.Context(), apps...)
	return apps, cmd.Context().Err()
}

// fetchApps reads what the operator would: the listing, and the definitions of older tasks.
func fetchApps(ctx context.Context, config marathon.Config, opts labels.Options) ([]*workload.App, error) {
	client, err := marathon.NewClient(config)
	if err != nil {
		return nil, usageError{err}
	}
	apps, err := client.Apps(ctx)
	if err != nil {
		return nil, fmt.Errorf("list apps: %w", err)
	}
	for _, app := range apps {
		if !labels.Labelled(app, opts) {
			continue
		}
		app.OldVersions = map[string]*workload.App{}
		for _, version := range app.NeededVersions() {
			if app.OldVersions[version], err = client.AppVersion(ctx, app.ID, version); err != nil {
				return nil, fmt.Errorf("read version %q of %q: %w", version, app.ID, err)
			}
		}
	}
	return apps, nil
}
