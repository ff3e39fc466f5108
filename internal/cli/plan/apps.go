package plan

import (
	"context"

	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// ReadApps fills in the framework id, and the apps that are labelled or that the store names. Set Stored and Labels first.
// Apps from files count as those of the Marathon that the store's services came from, if that is one.
func (in *Input) ReadApps(ctx context.Context, source find.AppSource) (err error) {
	named, frameworks := map[string]bool{}, map[string]bool{}
	for i := range in.Stored.Services {
		spec := &in.Stored.Services[i].Spec
		named[objects.GroupOf(&in.Stored.Services[i])] = true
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
	if client := source.Marathon; client != nil {
		in.guess = marathon.GuessID(client.Endpoints())
		// The client names Marathon as it does for the operator: by its URLs, if it withholds its id.
		client.AdmitOnly(func(_ context.Context, id string) error {
			in.Framework = id
			return nil
		})
	}
	in.Apps, err = source.Read(ctx, func(app *workload.App) bool { return labels.Labelled(app, in.Labels) || named[labels.Group(app)] })
	return err
}
