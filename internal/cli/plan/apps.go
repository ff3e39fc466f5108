package plan

import (
	"context"
	"fmt"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// ReadMarathon fills in the apps and the framework id. Set Stored and Labels first.
func (in *Input) ReadMarathon(ctx context.Context, client *marathon.Client) error {
	// The client names Marathon as it does for the operator: by its URLs, if it withholds its id.
	var framework string
	client.AdmitOnly(func(_ context.Context, id string) error {
		framework = id
		return nil
	})
	apps, err := client.Apps(ctx)
	if err != nil {
		return fmt.Errorf("list apps: %w", err)
	}
	in.TakeApps(ctx, apps)
	in.Framework = framework
	in.guess = marathon.GuessID(client.Endpoints())
	for _, app := range in.Apps {
		app.OldVersions = map[string]*workload.App{}
		for _, version := range app.NeededVersions() {
			if app.OldVersions[version], err = client.AppVersion(ctx, app.ID, version); err != nil {
				return fmt.Errorf("read version %q of %q: %w", version, app.ID, err)
			}
		}
	}
	return nil
}

// TakeApps keeps the apps that are labelled or that the store names, and resolves their hosts.
// They count as the apps of the Marathon that the store's services came from, if that is one.
// Set Stored and Labels first.
func (in *Input) TakeApps(ctx context.Context, apps []*workload.App) {
	named, frameworks := map[string]bool{}, map[string]bool{}
	for i := range in.Stored.Services {
		spec := &in.Stored.Services[i].Spec
		if from := spec.MembersFrom(); from != nil {
			named[from.App] = true
		}
		if spec.Source != nil {
			named[spec.Source.Group] = true
		}
		if spec.Source != nil && spec.Generated != nil {
			in.Framework = spec.Source.Marathon
			frameworks[in.Framework] = true
		}
	}
	for i := range in.Stored.Balancers {
		for _, orphan := range in.Stored.Balancers[i].Status.Orphans {
			named[orphan.Group] = true
		}
	}
	if len(frameworks) > 1 {
		in.Framework = ""
	}
	for _, app := range apps {
		if labels.Labelled(app, in.Labels) || named[labels.Group(app)] {
			in.Apps = append(in.Apps, app)
		}
	}
	marathon.NewResolver(marathon.ResolverOptions{}).Resolve(ctx, in.Apps...)
}
