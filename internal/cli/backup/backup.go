// Package backup saves and restores the parts of pacer's objects that Marathon cannot give back.
package backup

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/google/renameio/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	kind = "PacerBackup"
	// version rises when an older release would misread a backup. Every later release reads every earlier version.
	version = 1
)

// Backup is the stored format. It has no timestamp, so the same state gives the same bytes.
type Backup struct {
	Kind          string    `json:"kind"`
	Version       int       `json:"version"`
	PausedDevices []string  `json:"pausedDevices,omitempty"`
	Services      []Service `json:"services,omitempty"`
	Rollouts      []Rollout `json:"rollouts,omitempty"`
	// Evacuations are those that people asked for. Mesos gives the others back.
	Evacuations []Evacuation `json:"evacuations,omitempty"`

	// leftOut says why some definitions of the histories are not in it.
	leftOut error
}

// Evacuation is a request to clear a host.
type Evacuation struct {
	Metadata
	Spec v1alpha1.EvacuationSpec `json:"spec"`
}

// Metadata has the labels and annotations by which kubectl, Flux and Argo CD know what they applied.
type Metadata struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Service is what people and rollouts wrote in one LoadBalancerService.
type Service struct {
	Metadata
	// Source lets an object that is restored before its app is read be retired if the app has gone.
	Source   *v1alpha1.Source   `json:"source,omitempty"`
	Declared *v1alpha1.Settings `json:"declared,omitempty"`
	// Kubernetes comes with Generated, which Marathon cannot give back once the service has outlived its app.
	Kubernetes *v1alpha1.KubernetesSide `json:"kubernetes,omitempty"`
	Shift      *v1alpha1.Shift          `json:"shift,omitempty"`
	Generated  *v1alpha1.Settings       `json:"generated,omitempty"`
	// MemberSets are those that no app feeds, and Weights those of the sets that apps do.
	MemberSets []v1alpha1.MemberSet `json:"memberSets,omitempty"`
	Weights    map[string]int32     `json:"weights,omitempty"`
	Drain      []v1alpha1.Drain     `json:"drain,omitempty"`
	Paused     bool                 `json:"paused,omitempty"`
	// Switch is kept only while it disables the service, so that a restore never enables one.
	Switch *v1alpha1.Switch `json:"switch,omitempty"`
}

// Rollout is a Rollout without its progress and its one-off request.
type Rollout struct {
	Metadata
	Spec v1alpha1.RolloutSpec `json:"spec"`
	// GivenUp says that spec.app was aborted, undone or missed its deadline.
	GivenUp bool `json:"givenUp,omitempty"`
	// KeepsID says that the policy in force was Keep, which the spec need not say.
	KeepsID bool     `json:"keepsID,omitempty"`
	History *History `json:"history,omitempty"`
}

// Take reads a backup from the store.
func Take(ctx context.Context, store *objects.Client) (*Backup, error) {
	estate, err := find.Read(ctx, store)
	if err != nil {
		return nil, err
	}
	rollouts, err := find.Rollouts(ctx, store)
	if err != nil {
		return nil, err
	}
	evacuations, err := find.Evacuations(ctx, store)
	if err != nil {
		return nil, err
	}
	// An empty backup from the wrong place would replace a good one.
	if len(estate.Balancers)+len(estate.Services)+len(rollouts) == 0 {
		return nil, fmt.Errorf("the namespace %s has none of pacer's objects; check --namespace", store.Namespace)
	}
	b := &Backup{Kind: kind, Version: version}
	for i := range estate.Balancers {
		// Only a member of a fleet can make its LoadBalancer, so a restore could not bring back its pause.
		if estate.Balancers[i].Spec.Paused && !estate.Balancers[i].InFleet() {
			b.PausedDevices = append(b.PausedDevices, estate.Balancers[i].Name)
		}
	}
	for i := range estate.Services {
		if s, worth := serviceOf(&estate.Services[i]); worth {
			b.Services = append(b.Services, s)
		}
	}
	for i := range rollouts {
		ro := &rollouts[i]
		ro.Spec.Request = nil
		givenUp := ro.Status.Setback != nil && !ro.Status.Setback.Unconfirmed()
		keepsID := ro.Status.IDPolicy == v1alpha1.IDKeep
		b.Rollouts = append(b.Rollouts, Rollout{metadataOf(ro), ro.Spec, givenUp, keepsID, historyOf(ro)})
	}
	if err := b.takeDefinitions(ctx, store, rollouts, definitionsLimit); err != nil {
		return nil, err
	}
	for i := range evacuations {
		if e := &evacuations[i]; e.Spec.Mesos == nil {
			b.Evacuations = append(b.Evacuations, Evacuation{metadataOf(e), e.Spec})
		}
	}
	return b, nil
}

func serviceOf(obj *v1alpha1.LoadBalancerService) (s Service, worth bool) {
	spec := &obj.Spec
	s = Service{Metadata: metadataOf(obj), Source: spec.Source, Declared: spec.Declared, Drain: spec.Drain, Paused: spec.Paused}
	s.Weights = map[string]int32{}
	if spec.Kubernetes != nil {
		s.Kubernetes, s.Shift, s.Generated = spec.Kubernetes, spec.Shift, spec.Generated
	}
	for _, set := range spec.MemberSets {
		if set.FromKubernetes() {
			continue // By the time of a restore, other pods may have these addresses.
		}
		if !set.FromApp() {
			s.MemberSets = append(s.MemberSets, set)
		} else if set.Weight != nil {
			s.Weights[set.Name] = *set.Weight
		}
	}
	if spec.Switch.Disables() {
		s.Switch = spec.Switch
	}
	worth = s.Switch != nil || s.Declared != nil || s.Kubernetes != nil || s.Paused || len(s.MemberSets)+len(s.Weights)+len(s.Drain) > 0
	return s, worth && spec.State != v1alpha1.StateAbsent
}

func metadataOf(obj metav1.Object) Metadata {
	annotations := maps.Clone(obj.GetAnnotations())
	delete(annotations, v1alpha1.EventTimeAnnotation)
	delete(annotations, v1alpha1.RestoredAnnotation)
	delete(annotations, v1alpha1.RestoredIDPolicyAnnotation)
	delete(annotations, v1alpha1.RestoredHistoryAnnotation)
	delete(annotations, v1alpha1.RestoredWeightsAnnotation)
	delete(annotations, v1alpha1.AskedAnnotation)
	delete(annotations, v1alpha1.RequestedByAnnotation)
	for _, key := range v1alpha1.RecordAnnotations {
		delete(annotations, key)
	}
	return Metadata{Name: obj.GetName(), Labels: obj.GetLabels(), Annotations: annotations}
}

// Save takes a backup and writes it to a file, or for - to stdout.
func Save(ctx context.Context, s *session.Session, path string, stdout io.Writer) error {
	saved, err := Take(ctx, s.Store)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := render.WriteJSON(&text, saved); err != nil {
		return err
	}
	if path == "-" {
		_, err = text.WriteTo(stdout)
	} else {
		if err := MayReplace(ctx, s.Store, path); err != nil {
			return err
		}
		err = renameio.WriteFile(path, text.Bytes(), 0o600)
	}
	if err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	if saved.leftOut != nil {
		s.Notes.Line("note: some earlier definitions are left out, so after a restore undo --to cannot go to them: %v", saved.leftOut)
	}
	s.Notes.Line("Saved %s, %s and %s.", terminal.Count(len(saved.Services), "service"),
		terminal.Count(len(saved.PausedDevices), "paused device"), terminal.Count(len(saved.Rollouts), "rollout"))
	return nil
}

// MayReplace keeps a nightly job from replacing the last good backup with that of a store which has lost everything.
func MayReplace(ctx context.Context, store *objects.Client, path string) error {
	if info, _ := os.Stat(path); info == nil || info.Size() == 0 {
		return nil
	}
	balancers, err := store.Balancers(ctx)
	if err != nil {
		return err
	}
	for i := range balancers {
		if lb := &balancers[i]; len(lb.Status.Inherited) > 0 && !lb.Acceptance().Restored {
			return fmt.Errorf("the store is new, so %s may hold what it has lost: "+
				"run pacer restore or pacer accept, or name another file", path)
		}
	}
	return nil
}
