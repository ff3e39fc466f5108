package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/store/revisions"
)

// definitionsLimit keeps a backup one that Read takes, even if the escapes double every definition.
const definitionsLimit = sizeLimit / 4

// History is a Rollout's past revisions.
type History struct {
	App     string                  `json:"app"`
	Entries []v1alpha1.HistoryEntry `json:"entries"`
	// Definitions are JSON with its env, by hash.
	Definitions map[string]string `json:"definitions,omitempty"`
}

func historyOf(ro *v1alpha1.Rollout) *History {
	entries := history.Listed(ro)
	if len(entries) == 0 {
		return nil
	}
	var app struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(ro.Spec.App.Raw, &app) // It is needed only until pacer has seen a restored Rollout.
	id := cmp.Or(ro.Status.App, string(workload.ParseAppID(app.ID)))
	return &History{App: id, Entries: entries, Definitions: map[string]string{}}
}

// takeDefinitions reads every Rollout's newest definition first, so that it is the oldest ones that do not fit.
func (b *Backup) takeDefinitions(ctx context.Context, store *objects.Client, rollouts []v1alpha1.Rollout, room int) error {
	for age, more := 1, true; more; age++ {
		more = false
		for i, saved := range b.Rollouts {
			if saved.History == nil || age > len(saved.History.Entries) {
				continue
			}
			more = true
			entry := &saved.History.Entries[len(saved.History.Entries)-age]
			hash := history.Hash(entry.Revision)
			if saved.History.Definitions[hash] != "" {
				continue
			}
			revision, err := revisions.Load(ctx, store, &rollouts[i], entry)
			switch {
			case errors.Is(err, revisions.ErrLost):
			case apierrors.IsForbidden(err): // A Role from before there were histories still gets its backup.
				b.leftOut = err
			case err != nil:
				return fmt.Errorf("the rollout %s: %w", saved.Name, err)
			case len(revision.Definition.Raw) > room:
				b.leftOut = fmt.Errorf("together they are larger than %d MiB", definitionsLimit>>20)
				return nil
			default:
				room -= len(revision.Definition.Raw)
				saved.History.Definitions[hash] = string(revision.Definition.Raw)
			}
		}
	}
	return nil
}

// handTo gives a new Rollout the entries. They go in an annotation, as only the operator writes a status.
func (h *History) handTo(ro *v1alpha1.Rollout) {
	if h == nil {
		return
	}
	text, _ := json.Marshal(h.Entries) // They were read from JSON.
	metav1.SetMetaDataAnnotation(&ro.ObjectMeta, v1alpha1.RestoredHistoryAnnotation, string(text))
}

// restoreDefinitions stores those that the Rollouts list. It must follow the Rollouts, whose UIDs are in their names.
func (b *Backup) restoreDefinitions(ctx context.Context, store *objects.Client) (refused []Outcome, _ error) {
	for _, saved := range b.Rollouts {
		if saved.History == nil {
			continue
		}
		err := saved.History.store(ctx, store, saved.Name)
		if apierrors.IsForbidden(err) {
			refused = append(refused, Outcome{Object: "definitions of rollout " + saved.Name, Result: "skipped: " + err.Error()})
		} else if err != nil {
			return refused, fmt.Errorf("rollout %q: %w", saved.Name, err)
		}
	}
	return refused, nil
}

func (h *History) store(ctx context.Context, store *objects.Client, name string) error {
	ro := &v1alpha1.Rollout{}
	if err := store.Live().Get(ctx, client.ObjectKey{Namespace: store.Namespace, Name: name}, ro); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, entry := range history.Listed(ro) {
		definition := h.Definitions[history.Hash(entry.Revision)]
		if definition == "" {
			continue
		}
		_, err := revisions.Load(ctx, store, ro, &entry)
		if errors.Is(err, revisions.ErrLost) {
			revision := &v1alpha1.Revision{Name: entry.Revision, Definition: runtime.RawExtension{Raw: []byte(definition)}}
			err = revisions.Save(ctx, store, ro, h.App, revision)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
