package oncall

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Tombstone returns the object that retires an orphan. It goes once the devices confirm.
func Tombstone(orphan v1alpha1.Orphan) *v1alpha1.LoadBalancerService {
	svc := &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{State: v1alpha1.StateAbsent}}
	svc.Name = orphan.Service
	if orphan.Origin != v1alpha1.OriginDeclared {
		svc.Spec.Source = &v1alpha1.Source{Marathon: orphan.Origin, Group: orphan.Group}
	}
	return svc
}

// RetireOrphans removes the named orphans from the devices, or with no names all that are surely this installation's.
func (d *Desk) RetireOrphans(ctx context.Context, names []string, dryRun bool) error {
	estate, err := find.Read(ctx, d.Store)
	if err != nil {
		return err
	}
	if len(estate.Balancers) == 0 {
		return d.errNoDevice()
	}
	chosen, err := d.chooseOrphans(estate, names)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		d.Out.Line("No orphan to retire.")
		return nil
	}
	for _, orphan := range chosen {
		d.Out.Line("%s  %s  origin %s", orphan.Service, orphan.Object, orphan.Origin)
	}
	if dryRun {
		d.Notes.Line("note: this is a dry run, so nothing was retired")
		return nil
	}
	for _, orphan := range chosen {
		if err := d.bury(ctx, orphan); err != nil {
			return err
		}
	}
	for _, orphan := range chosen {
		if err := d.await(ctx, func() (string, error) { return d.lingering(ctx, orphan.Service) }); err != nil {
			return err
		}
	}
	if d.Timeout > 0 {
		d.Out.Line("Retired %s.", terminal.Count(len(chosen), "orphan"))
	}
	return nil
}

func (d *Desk) chooseOrphans(estate *find.Estate, names []string) (chosen []v1alpha1.Orphan, err error) {
	listed := orphansOf(estate.Balancers)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		i := slices.IndexFunc(listed, func(orphan v1alpha1.Orphan) bool { return orphan.Service == name })
		if i < 0 {
			return nil, fmt.Errorf("no device lists an orphan named %q; see pacer release --orphans --dry-run", name)
		}
		chosen = append(chosen, listed[i])
	}
	if len(names) > 0 {
		return chosen, nil
	}
	// pacer retires its own Marathon's orphans or holds them. The rest are outside its prefixes, or another Marathon's.
	var held []string
	for _, hold := range holdsOf(estate.Balancers) {
		held = append(held, hold.Examples...)
	}
	for _, orphan := range listed {
		switch {
		case orphan.Origin == v1alpha1.OriginDeclared || slices.Contains(held, orphan.Service):
			chosen = append(chosen, orphan)
		case orphan.Group == "": // The drivers leave it out for a pool that holds pods.
			d.Notes.Line("note: Kubernetes may still serve %s, which can outlive its app; restore it, or to retire it, name it", orphan.Service)
		default:
			d.Notes.Line("note: another installation may still serve %s (%s of the Marathon %s); to retire it, name it",
				orphan.Service, orphan.Group, orphan.Origin)
		}
	}
	return chosen, nil
}

func (d *Desk) bury(ctx context.Context, orphan v1alpha1.Orphan) error {
	tombstone := Tombstone(orphan)
	tombstone.Namespace = d.Store.Namespace
	// A name that is taken is a tombstone already, or a service that has come back. The wait tells which.
	if err := d.Store.Create(ctx, tombstone); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("retire %s: %w", orphan.Service, err)
	}
	return nil
}

// lingering says why a tombstone is still there.
func (d *Desk) lingering(ctx context.Context, name string) (string, error) {
	var svc v1alpha1.LoadBalancerService
	switch err := d.Store.Fetch(ctx, name, &svc); {
	case apierrors.IsNotFound(err):
		return "", nil
	case err != nil:
		return "", err
	case svc.Spec.State != v1alpha1.StateAbsent:
		return "", fmt.Errorf("%s is a service again, so it was not retired", name)
	}
	return fmt.Sprintf("the devices to remove %s (%s)", name, svc.Status.Reason), nil
}

// orphansOf returns each orphan once, though both units of a pair list it.
func orphansOf(balancers []v1alpha1.LoadBalancer) []v1alpha1.Orphan {
	var orphans []v1alpha1.Orphan
	seen := map[[2]string]bool{}
	for i := range balancers {
		for _, orphan := range balancers[i].Status.Orphans {
			if key := [2]string{orphan.Service, orphan.Origin}; !seen[key] {
				seen[key], orphans = true, append(orphans, orphan)
			}
		}
	}
	return orphans
}
