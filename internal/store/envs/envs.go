// Package envs keeps apps' environments, which may hold secrets, out of statuses and messages.
//
// In a stored Rollout status each env is a reference into the RolloutEnv of the same name. The reference
// is text where Marathon wants an object, so a definition that was not opened can never be deployed.
package envs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const referencePrefix = "rolloutenv:"

// ErrLost is wrapped by the error for a reference that leads nowhere.
var ErrLost = errors.New("delete the Rollout and apply it again, which keeps the tasks that run spec.app")

// Sealed is a status that holds no env, and the envs that it refers to.
type Sealed struct {
	Status v1alpha1.RolloutStatus
	// taken are the envs that Seal took out, and used all the references in the status.
	taken map[string]string
	used  map[string]bool
}

// Seal takes the envs out of a copy of status. References that it has already stay.
func Seal(status *v1alpha1.RolloutStatus) (*Sealed, error) {
	s := &Sealed{Status: *status.DeepCopy(), taken: map[string]string{}, used: map[string]bool{}}
	return s, replaceEnvs(&s.Status, func(env json.RawMessage) (json.RawMessage, error) {
		reference, ok := referenceIn(env)
		if !ok {
			env = terminal.EscapeJSON(env) // The store takes no bare control character.
			reference = fmt.Sprintf("%s%.12x", referencePrefix, sha256.Sum256(env))
			s.taken[reference] = string(env)
		}
		s.used[reference] = true
		return json.Marshal(reference)
	})
}

// Store adds the envs to the RolloutEnv of a stored Rollout. It must succeed before the status is stored.
func (s *Sealed) Store(ctx context.Context, store *objects.Client, ro *v1alpha1.Rollout) error {
	if len(s.taken) == 0 {
		return nil
	}
	stored, err := Seal(&ro.Status)
	if err != nil {
		return err
	}
	// The cache may still show a RolloutEnv that was deleted, so it cannot vouch for a new reference.
	referred := len(stored.taken) == 0 && maps.Equal(stored.used, s.used)
	kept, err := read(ctx, store, ro.Name, func(data map[string]string) bool { return referred && includes(data, s.taken) })
	if err != nil {
		return err
	}
	if kept.ResourceVersion == "" {
		kept.Data = s.taken
		return store.Create(ctx, kept)
	}
	return store.Edit(ctx, kept, func() error {
		data := maps.Clone(s.taken)
		maps.Copy(data, kept.Data)
		kept.Data = data
		return nil
	})
}

// DropUnused forgets the envs that the status does not refer to. It must wait until the status is stored.
func (s *Sealed) DropUnused(ctx context.Context, store *objects.Client, name string) error {
	kept := &v1alpha1.RolloutEnv{}
	if err := store.Fetch(ctx, name, kept); err != nil {
		return client.IgnoreNotFound(err)
	}
	return store.Edit(ctx, kept, func() error {
		maps.DeleteFunc(kept.Data, func(reference, _ string) bool { return !s.used[reference] })
		return nil
	})
}

// Open returns a copy of a Rollout whose status has its envs. One that an earlier release stored has them already.
func Open(ctx context.Context, store *objects.Client, ro *v1alpha1.Rollout) (*v1alpha1.Rollout, error) {
	opened := ro.DeepCopy()
	kept := &v1alpha1.RolloutEnv{}
	return opened, replaceEnvs(&opened.Status, func(env json.RawMessage) (_ json.RawMessage, err error) {
		reference, ok := referenceIn(env)
		if !ok {
			return env, nil
		}
		has := func(data map[string]string) bool { return data[reference] != "" }
		if !has(kept.Data) {
			if kept, err = read(ctx, store, ro.Name, has); err != nil {
				return nil, err
			}
		}
		if !has(kept.Data) {
			return nil, fmt.Errorf("the RolloutEnv %s has lost the env of a version; %w", ro.Name, ErrLost)
		}
		return json.RawMessage(kept.Data[reference]), nil
	})
}

// OpenDefaults is Open for the shared defaults alone, so that a Rollout without them needs no right to read envs.
func OpenDefaults(ctx context.Context, store *objects.Client, ro *v1alpha1.Rollout) (*v1alpha1.DefaultsStatus, error) {
	part := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: ro.Name}, Status: v1alpha1.RolloutStatus{Defaults: ro.Status.Defaults}}
	opened, err := Open(ctx, store, part)
	return opened.Status.Defaults, err
}

// DefaultsOf returns the Rollouts with their shared defaults opened, apart from any that has lost them.
func DefaultsOf(ctx context.Context, store *objects.Client, all []v1alpha1.Rollout) (opened []v1alpha1.Rollout, err error) {
	for _, ro := range all {
		if ro.Status.Defaults, err = OpenDefaults(ctx, store, &ro); err == nil {
			opened = append(opened, ro)
		} else if !errors.Is(err, ErrLost) {
			return nil, err
		}
	}
	return opened, nil
}

// Delete removes the envs of a Rollout that has gone.
func Delete(ctx context.Context, store *objects.Client, name string) error {
	kept := &v1alpha1.RolloutEnv{}
	err := store.Fetch(ctx, name, kept)
	if err == nil {
		err = store.Delete(ctx, kept)
	}
	return client.IgnoreNotFound(err)
}

// read asks the store itself unless the cache has enough. A missing object comes back empty.
func read(ctx context.Context, store *objects.Client, name string, enough func(data map[string]string) bool) (*v1alpha1.RolloutEnv, error) {
	kept := &v1alpha1.RolloutEnv{}
	if store.Fetch(ctx, name, kept) == nil && enough(kept.Data) {
		return kept, nil
	}
	kept = &v1alpha1.RolloutEnv{ObjectMeta: metav1.ObjectMeta{Namespace: store.Namespace, Name: name}}
	if err := store.Live().Get(ctx, client.ObjectKeyFromObject(kept), kept); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the RolloutEnv %s: %w", name, err)
	}
	return kept, nil
}

func includes(all, some map[string]string) bool {
	for reference := range some {
		if all[reference] == "" {
			return false
		}
	}
	return true
}

func referenceIn(env json.RawMessage) (reference string, ok bool) {
	err := json.Unmarshal(env, &reference)
	return reference, err == nil && strings.HasPrefix(reference, referencePrefix)
}

// replaceEnvs edits the env of every definition in a status.
func replaceEnvs(status *v1alpha1.RolloutStatus, replace func(json.RawMessage) (json.RawMessage, error)) error {
	for _, definition := range definitions(status) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(definition.Raw, &fields) != nil || fields["env"] == nil || string(fields["env"]) == "{}" {
			continue
		}
		var err error
		if fields["env"], err = replace(fields["env"]); err != nil {
			return err
		}
		if definition.Raw, err = json.Marshal(fields); err != nil {
			return err
		}
	}
	return nil
}

func definitions(status *v1alpha1.RolloutStatus) (all []*runtime.RawExtension) {
	for _, revision := range []*v1alpha1.Revision{status.Target, status.Stable, status.Previous} {
		if revision != nil {
			all = append(all, &revision.Definition)
		}
	}
	if d := status.Defaults; d != nil {
		for _, values := range []*runtime.RawExtension{d.Taken, d.Pending} {
			if values != nil {
				all = append(all, values)
			}
		}
	}
	return all
}
