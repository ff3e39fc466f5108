package find

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/files"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// AppSource is where a command's --from has it read apps.
type AppSource struct {
	// Marathon is nil for the file or folder at Path, where - means Stdin.
	Marathon *marathon.Client
	Path     string
	Stdin    io.Reader
	Notes    *terminal.Printer
}

// Read returns the wanted apps as the operator would have them: with their hosts resolved, and the definitions of older tasks.
func (s AppSource) Read(ctx context.Context, wanted func(*workload.App) bool) (apps []*workload.App, err error) {
	if s.Marathon == nil {
		apps, err = files.Load(s.Path, s.Stdin)
	} else if apps, err = s.Marathon.Apps(ctx); err != nil {
		err = fmt.Errorf("list apps: %w", err)
	}
	if err != nil {
		return nil, err
	}
	// Before the choice by labels, as the misspelt field may be the labels themselves.
	for _, app := range apps {
		for _, warning := range app.Warnings {
			s.Notes.Line("warning: %v", warning)
		}
	}
	apps = slices.DeleteFunc(apps, func(app *workload.App) bool { return !wanted(app) })
	marathon.NewResolver(marathon.ResolverOptions{}).Resolve(ctx, apps...)
	if s.Marathon == nil {
		return apps, ctx.Err()
	}
	for _, app := range apps {
		app.OldVersions = map[string]*workload.App{}
		for _, version := range app.NeededVersions() {
			if app.OldVersions[version], err = s.Marathon.AppVersion(ctx, app.ID, version); err != nil {
				return nil, fmt.Errorf("read version %q of %q: %w", version, app.ID, err)
			}
		}
	}
	return apps, ctx.Err()
}
