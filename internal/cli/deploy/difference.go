package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/appdiff"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/envs"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Marathon reads an app as it runs.
type Marathon interface {
	Definition(ctx context.Context, id workload.AppID) ([]byte, error)
}

// baseline is what a dry run compares with.
type baseline struct {
	name       string
	definition []byte
	instances  int32
}

// showDifference prints how the Rollout's spec, which has the order applied, differs from what runs.
func (c *Client) showDifference(ctx context.Context, ro *v1alpha1.Rollout, order Order, preview *strategy.Preview) error {
	read := c.storedBaseline
	if order.Against != nil {
		read = c.liveBaseline
	}
	runs, err := read(ctx, ro, order)
	if runs == nil {
		return err
	}
	wanted, err := strategy.SpecOf(ro, preview.Defaults)
	if err != nil {
		return err
	}
	changes, err := appdiff.Between(runs.definition, wanted.JSON())
	if err != nil {
		return err
	}
	sizeIsKnown := ro.Status.Target != nil || ro.Spec.Autoscaling == nil && cmp.Or(ro.Spec.Instances, wanted.Instances) != nil
	if sizeIsKnown && runs.instances != preview.Wanted {
		size := appdiff.Change{Path: "instances", From: strconv.Itoa(int(runs.instances)), To: strconv.Itoa(int(preview.Wanted))}
		changes = append(changes, size)
	}
	if len(changes) == 0 {
		c.Out.Line("no difference from %s, beyond what Marathon fills in", runs.name)
		return nil
	}
	c.Out.Line("difference from %s:", runs.name)
	printChanges(c.Out, changes)
	return nil
}

// storedBaseline returns nil, and says why, if the store cannot tell what runs.
func (c *Client) storedBaseline(ctx context.Context, ro *v1alpha1.Rollout, order Order) (*baseline, error) {
	runs := cmp.Or(ro.Status.Stable, ro.Status.Target)
	if runs == nil {
		c.Notes.Line("note: the store has no definition of %s; to compare with Marathon's, add --against URL", order.App.ID)
		return nil, nil
	}
	opened, err := envs.Open(ctx, c.Store, &v1alpha1.Rollout{ObjectMeta: ro.ObjectMeta, Status: v1alpha1.RolloutStatus{Stable: runs}})
	if apierrors.IsForbidden(err) || errors.Is(err, envs.ErrLost) {
		c.Notes.Line("note: the difference from what runs is not shown: %v", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &baseline{"the running version " + runs.Name, opened.Status.Stable.Definition.Raw, ro.Status.Wanted}, nil
}

// liveBaseline returns nil, and says so, if Marathon does not have the app.
func (c *Client) liveBaseline(ctx context.Context, ro *v1alpha1.Rollout, order Order) (*baseline, error) {
	id := order.App.ID
	if runs := cmp.Or(ro.Status.Stable, ro.Status.Target); runs != nil && runs.App != "" {
		id = workload.AppID(runs.App)
	}
	data, err := order.Against.Definition(ctx, id)
	if errors.Is(err, workload.ErrAppGone) {
		c.Out.Line("Marathon has no app %s to compare with", id)
		return nil, nil
	}
	var app *strategy.Definition
	if err == nil {
		app, err = strategy.Parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("--against: cannot read %s from Marathon: %w", id, err)
	}
	return &baseline{fmt.Sprintf("%s in Marathon", id), app.JSON(), *cmp.Or(app.Instances, new(int32(1)))}, nil
}

func printChanges(out *terminal.Printer, changes []appdiff.Change) {
	for _, change := range changes {
		style := terminal.Yellow
		if change.From == "" {
			style = terminal.Green
		} else if change.To == "" {
			style = terminal.Red
		}
		out.Styled(style, "  %s", change)
	}
}
