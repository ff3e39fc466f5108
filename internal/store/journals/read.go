// Package journals reads the history that package journal describes, and records it in the writes that are made anyway.
package journals

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/journal"
)

const noArchive = "older changes and deleted objects are left out, as the ChangeArchives cannot be read: "

// Read returns the history of what a word stands for, or with no word of everything that the reader may see.
func Read(ctx context.Context, live client.Reader, namespace, word string, since time.Time) (journal.Report, error) {
	objects, notes, err := readObjects(ctx, live, namespace)
	if err != nil {
		return journal.Report{}, err
	}
	var archive v1alpha1.ChangeArchiveList
	if err := live.List(ctx, &archive, client.InNamespace(namespace)); isUnavailable(err) {
		notes = append(notes, noArchive+err.Error())
	} else if err != nil {
		return journal.Report{}, fmt.Errorf("list the ChangeArchives: %w", err)
	}
	book := journal.NewBook(objects, archive.Items)
	subjects := book.All()
	if word != "" {
		subjects = book.Find(word)
	}
	if at := book.CutAt(); !at.IsZero() && !at.Before(since) && (word == "" || len(subjects) == 0) {
		notes = append(notes, "the archive is full, and has dropped objects that last changed up to "+at.UTC().Format(time.RFC3339))
	}
	switch {
	case len(subjects) > 0:
	case word == "":
		return journal.Report{}, fmt.Errorf("the namespace %s has none of pacer's objects; check --namespace", namespace)
	default:
		problem := fmt.Sprintf("no app, service, rollout, device or agent %q is known, now or in the history", word)
		return journal.Report{}, errors.New(strings.Join(append([]string{problem}, notes...), "; "))
	}
	report := book.Report(subjects, since)
	report.Notes = append(report.Notes, notes...)
	return report, nil
}

func readObjects(ctx context.Context, live client.Reader, namespace string) (objects []metav1.Object, notes []string, _ error) {
	for _, kind := range []struct {
		list client.ObjectList
		// refused is the note for a reader who may not list the kind. With none, that is an error.
		refused string
	}{
		{&v1alpha1.LoadBalancerServiceList{}, ""},
		{&v1alpha1.LoadBalancerList{}, ""},
		{&v1alpha1.RolloutList{}, "you may not read Rollouts, so their own changes are left out"},
		{&v1alpha1.EvacuationList{}, "you may not read Evacuations, so drains of whole agents are left out"},
	} {
		err := live.List(ctx, kind.list, client.InNamespace(namespace))
		switch {
		case err == nil:
			err = meta.EachListItem(kind.list, func(obj runtime.Object) error {
				objects = append(objects, obj.(metav1.Object))
				return nil
			})
		case kind.refused != "" && apierrors.IsForbidden(err):
			notes, err = append(notes, kind.refused), nil
		case kind.refused != "" && isUnavailable(err):
			err = nil
		}
		if err != nil {
			return nil, nil, fmt.Errorf("list pacer's objects: %w", err)
		}
	}
	return objects, notes, nil
}

// OfService returns the history of one service. Among others, a LoadBalancer adds the service's drift and a Rollout its own changes.
func OfService(ctx context.Context, live client.Reader, svc *v1alpha1.LoadBalancerService, others ...client.Object,
) (journal.Report, error) {
	var (
		objects  []metav1.Object
		subjects []journal.Subject
		archive  []v1alpha1.ChangeArchive
		notes    []string
	)
	for _, obj := range append([]client.Object{svc}, others...) {
		objects = append(objects, obj)
		subject, known := journal.SubjectOf(obj)
		if !known || subject.Object == journal.OfDevice {
			continue
		}
		subjects = append(subjects, subject)
		var part v1alpha1.ChangeArchive
		switch err := live.Get(ctx, client.ObjectKey{Namespace: svc.Namespace, Name: journal.PartOf(subject)}, &part); {
		case err == nil:
			archive = append(archive, part)
		case apierrors.IsNotFound(err):
		case isUnavailable(err):
			notes = append(notes, noArchive+err.Error())
		default:
			return journal.Report{}, fmt.Errorf("read the ChangeArchive %s: %w", journal.PartOf(subject), err)
		}
	}
	report := journal.NewBook(objects, archive).Report(subjects, time.Time{})
	report.Notes = append(report.Notes, notes[:min(len(notes), 1)]...)
	return report, nil
}

// isUnavailable reports whether a Role or a missing CRD is in the way.
func isUnavailable(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}
