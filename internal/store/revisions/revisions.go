// Package revisions keeps the definitions in a Rollout's history, each in an object of its own, as ten may not fit in one.
//
// They are seldom read, so no cache holds them.
package revisions

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// rolloutKey is an annotation with the Rollout's name, and a label with its digest, as a name may be too long for a label.
const rolloutKey = "pacer.dev/rollout"

const maxStem = 200

// ErrLost is wrapped by the error for an entry whose RolloutRevision is gone.
var ErrLost = errors.New("its definition is no longer stored")

// Save stores a version whose definition has its env. It must succeed before a status lists the version.
func Save(ctx context.Context, store *objects.Client, ro *v1alpha1.Rollout, app string, revision *v1alpha1.Revision) error {
	kept := &v1alpha1.RolloutRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: store.Namespace, Name: nameOf(ro, revision.Name),
			Labels: map[string]string{rolloutKey: digest(ro.Name)}, Annotations: map[string]string{rolloutKey: ro.Name},
		},
		App: app, Revision: history.Hash(revision.Name), Definition: string(terminal.EscapeJSON(revision.Definition.Raw)),
	}
	if err := store.Create(ctx, kept); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("store the definition of revision %s: %w", revision.Name, err)
	}
	return nil
}

// Load returns the version of an entry in a Rollout's history, with its env.
func Load(ctx context.Context, store *objects.Client, ro *v1alpha1.Rollout, entry *v1alpha1.HistoryEntry) (*v1alpha1.Revision, error) {
	kept := &v1alpha1.RolloutRevision{}
	err := store.Live().Get(ctx, client.ObjectKey{Namespace: store.Namespace, Name: nameOf(ro, entry.Revision)}, kept)
	if apierrors.IsNotFound(err) {
		err = ErrLost
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read revision %d: %w", entry.Number, err)
	}
	return &v1alpha1.Revision{Name: entry.Revision, Definition: runtime.RawExtension{Raw: []byte(kept.Definition)}}, nil
}

// DropUnlisted deletes the definitions that a Rollout's history does not list. It must wait until the status is stored.
func DropUnlisted(ctx context.Context, store *objects.Client, ro *v1alpha1.Rollout) error {
	all, err := list(ctx, store, client.MatchingLabels{rolloutKey: digest(ro.Name)})
	if err != nil {
		return err
	}
	for _, kept := range all {
		names := func(entry v1alpha1.HistoryEntry) bool { return nameOf(ro, entry.Revision) == kept.Name }
		if slices.ContainsFunc(ro.Status.History, names) {
			continue
		}
		if err := store.Delete(ctx, &v1alpha1.RolloutRevision{ObjectMeta: kept.ObjectMeta}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the RolloutRevision %s: %w", kept.Name, err)
		}
	}
	return nil
}

// Delete removes the definitions of a Rollout that has gone.
func Delete(ctx context.Context, store *objects.Client, rollout string) error {
	return DropUnlisted(ctx, store, &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: rollout}})
}

// Owners names the Rollouts that have definitions stored, whether or not they still exist.
func Owners(ctx context.Context, store *objects.Client) ([]string, error) {
	all, err := list(ctx, store, client.HasLabels{rolloutKey})
	var names []string
	for _, kept := range all {
		names = append(names, kept.Annotations[rolloutKey])
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func list(ctx context.Context, store *objects.Client, among client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	var all metav1.PartialObjectMetadataList
	all.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("RolloutRevisionList"))
	if err := store.Live().List(ctx, &all, client.InNamespace(store.Namespace), among); err != nil {
		return nil, fmt.Errorf("list RolloutRevisions: %w", err)
	}
	return all.Items, nil
}

// nameOf has the UID in it, so that a Rollout which is made anew inherits nothing.
func nameOf(ro *v1alpha1.Rollout, revision string) string {
	stem := strings.TrimRight(ro.Name[:min(len(ro.Name), maxStem)], ".-")
	return stem + "-" + digest(string(ro.UID)+"/"+history.Hash(revision))
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }
