package gitops

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/core/holds"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// folderAnnotation names the folder in which pacer prune last found a service's file. It is a stored format.
const folderAnnotation = "pacer.dev/folder"

// markOf names the service too, so that a copy of its manifest under another name is not the folder's.
func markOf(folder, service string) string { return service + " in " + folder }

// PruneOptions say whose services Prune may delete.
type PruneOptions struct {
	// Name tells the folder from any other whose files go to the same store.
	Name   string
	DryRun bool
	// Force deletes even a large part of the folder's services.
	Force bool
}

// pruning sorts the stored services by what Prune does to them.
type pruning struct {
	unmarked, gone []*v1alpha1.LoadBalancerService
	// kept says of each service whose file is gone why it stays.
	kept []string
	// owned counts the services that carry the folder's mark, and filed those of them that still have a file.
	owned, filed int
}

func (d *Folder) planPruning(estate *find.Estate, name string) (p pruning) {
	stale := FromStore(estate).Stale
	for i := range estate.Services {
		obj := &estate.Services[i]
		owned, filed := obj.Annotations[folderAnnotation] == markOf(name, obj.Name), d.files[obj.Name] != nil
		if owned {
			p.owned++
		}
		switch why := whyKept(obj, stale); {
		case owned && filed:
			p.filed++
		case filed && obj.Spec.Declared != nil:
			p.unmarked = append(p.unmarked, obj)
		case !owned:
		case why != "":
			p.kept = append(p.kept, obj.Name+", as "+why)
		default:
			p.gone = append(p.gone, obj)
		}
	}
	return p
}

// whyKept says why the loss of its file must not delete a service, or is empty.
func whyKept(obj *v1alpha1.LoadBalancerService, stale bool) string {
	s := serviceOf(obj)
	outlived := obj.Status.Source != nil && obj.Status.Source.Gone
	switch {
	case obj.Spec.Paused:
		return "it is paused"
	case obj.Spec.State == v1alpha1.StateAbsent:
		return "the devices are removing it"
	case s != nil && s.handWritten:
		return ""
	case obj.Spec.Side() != nil && obj.Spec.ShiftStands(): // Its file knew nothing of the move, and so went with the app's.
		return "pacer shift has given it a Kubernetes side; write its file with pacer export, or delete it by hand"
	case obj.Status.Source != nil && obj.Status.Source.Held:
		return "its removal is held; see pacer release"
	case stale:
		return "pacer cannot read Marathon now"
	case s != nil && !outlived: // It would come back, without the guards that only its file had.
		return "its app still asks for it; delete the app, or put the file back"
	}
	return ""
}

// check refuses what looks like a wrong or incomplete checkout.
func (p pruning) check() error {
	if len(p.gone) > 0 && (p.filed == 0 || holds.Default.Exceeded(len(p.gone), p.owned)) {
		return fmt.Errorf("this would delete %d of the folder's %s, so nothing was changed; check --dir, and if it is right give --force",
			len(p.gone), terminal.Count(p.owned, "service"))
	}
	return nil
}

// Prune marks the services that have a file in the folder, and deletes those with its mark that have none any more.
func (d *Folder) Prune(ctx context.Context, s *session.Session, opts PruneOptions) error {
	estate, err := find.Read(ctx, s.Store)
	if err != nil {
		return err
	}
	p := d.planPruning(estate, opts.Name)
	for _, kept := range p.kept {
		s.Out.Line("kept %s", kept)
	}
	var refusal error
	if !opts.Force {
		refusal = p.check()
	}
	if opts.DryRun || refusal != nil {
		for _, obj := range p.gone {
			s.Out.Line("would delete %s", obj.Name)
		}
		return refusal
	}
	var errs []error
	for _, obj := range p.unmarked {
		errs = append(errs, s.Store.Edit(ctx, obj, func() error {
			metav1.SetMetaDataAnnotation(&obj.ObjectMeta, folderAnnotation, markOf(opts.Name, obj.Name))
			return nil
		}))
	}
	for _, obj := range p.gone {
		// Its app may have come back since it was read.
		if err := s.Store.Delete(ctx, obj, client.Preconditions{UID: &obj.UID, ResourceVersion: &obj.ResourceVersion}); err != nil {
			errs = append(errs, fmt.Errorf("delete %s: %w", obj.Name, err))
			continue
		}
		s.Out.Line("deleted %s", obj.Name)
	}
	s.Notes.Line("%s now has %s.", opts.Name, terminal.Count(p.filed+len(p.unmarked), "service"))
	return errors.Join(errs...)
}
