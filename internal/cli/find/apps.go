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
// Pods are among them.
func (s AppSource) Read(ctx context.Context, wanted func(*workload.App) bool) ([]*workload.App, error) {
	apps, _, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	return s.Choose(ctx, apps, wanted)
}

// List is the first half of Read. Files with no pod in them, such as a saved /v2/apps, say nothing of pods.
func (s AppSource) List(ctx context.Context) ([]*workload.App, workload.PodSight, error) {
	if s.Marathon == nil {
		apps, err := files.Load(s.Path, s.Stdin)
		if !slices.ContainsFunc(apps, (*workload.App).IsPod) {
			return apps, workload.PodsUnasked, err
		}
		return apps, workload.PodsListed, err
	}
	apps, err := s.Marathon.Apps(ctx)
	if err != nil {
		return nil, workload.PodsUnread, fmt.Errorf("list apps: %w", err)
	}
	pods, err := s.Marathon.ListPods(ctx)
	if err != nil {
		s.Notes.Line("warning: pods are left out, as they cannot be listed: %v", err)
	}
	return append(apps, pods...), marathon.SightAfter(err), nil
}

// Choose is the second half.
func (s AppSource) Choose(ctx context.Context, apps []*workload.App, wanted func(*workload.App) bool) (_ []*workload.App, err error) {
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
			if app.OldVersions[version], err = s.Marathon.EarlierVersion(ctx, app, version); err != nil {
				return nil, fmt.Errorf("read version %q of %q: %w", version, app.ID, err)
			}
		}
	}
	return apps, ctx.Err()
}
