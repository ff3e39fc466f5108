package operator

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/controllers/appfiles"
	"github.com/pacer-lb/pacer/internal/marathonwriter"
)

func (o *Operator) watchAppFiles(mgr manager.Manager) error {
	s, files := o.settings, o.settings.AppFiles
	if files.Dir == "" {
		return appfiles.SetupOff(mgr, s.Store.Namespace)
	}
	if err := appfiles.Setup(mgr, marathonwriter.Writer{Client: o.marathon}, appfiles.Options{
		Options: files.Options(s.Rollouts),
		Dir:     files.Dir, Namespace: s.Store.Namespace, Prune: files.Prune, PruneDelay: files.PruneDelay,
		Threshold: s.Changes.Threshold, DryRun: s.Changes.DryRun, Audit: o.audit, Report: o.health.Watch("app-files"),
	}); err != nil {
		return fmt.Errorf("set up the reconciler of app files: %w", err)
	}
	return nil
}
