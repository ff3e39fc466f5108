package embedded

import (
	"context"
	"maps"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/store/journals"
)

// The store itself writes the history entries for people's writes, as only it knows for certain who they are.

const evacuations, archives = "evacuations", "changearchives"

type managerKey struct{}

// withManager keeps the name that a write's client gives itself, as the API server would choose it.
func withManager(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		manager := r.URL.Query().Get("fieldManager")
		if manager == "" {
			manager, _, _ = strings.Cut(r.UserAgent(), "/")
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), managerKey{}, manager)))
	})
}

func clientOf(ctx context.Context) string {
	manager, _ := ctx.Value(managerKey{}).(string)
	return manager
}

// callerOf names who sent a request. It is empty for pacer's own loops, which write their own entries.
func callerOf(ctx context.Context) string {
	switch user, known := request.UserFrom(ctx); {
	case !known || !isAudited(user.GetName()):
		return ""
	case user.GetName() == adminUser:
		return adminUser + " with " + clientOf(ctx)
	default:
		return user.GetName()
	}
}

// noteWrite replaces whatever entries a caller has sent with true ones. old is nil for a new object.
func noteWrite(ctx context.Context, resource string, old runtime.Object, next *unstructured.Unstructured) error {
	who := callerOf(ctx)
	if who == "" {
		return nil
	}
	before, err := journaled(resource, old)
	if err != nil {
		return err
	}
	after, err := journaled(resource, next)
	if err != nil || after == nil {
		return err
	}
	stored, _ := journal.Recent(before)
	sent, _ := journal.Recent(after)
	if _, named := grantOf(ctx); !named && clientOf(ctx) == history.CLIManager && sent != stored && sent != "" {
		who = journal.LastAuthor(sent) // Whoever holds the data directory's kubeconfig is believed.
	}
	journals.NoteSpec(before, after, journal.Author{Name: who})
	journals.SetAnnotation(next, v1alpha1.ChangesAnnotation, after.GetAnnotations()[v1alpha1.ChangesAnnotation])
	if before == nil {
		return nil // A new object's status is not the caller's to set.
	}
	journals.NoteStatus(before, after)
	if _, status := journal.Recent(after); status != "" {
		return unstructured.SetNestedField(next.Object, status, "status", "changes")
	}
	unstructured.RemoveNestedField(next.Object, "status", "changes")
	return nil
}

// journaled returns nil for no object, or for one of a kind that has no history.
func journaled(resource string, obj runtime.Object) (metav1.Object, error) {
	if obj == nil {
		return nil, nil
	}
	switch resource {
	case services:
		return typed[v1alpha1.LoadBalancerService](obj)
	case balancers:
		return typed[v1alpha1.LoadBalancer](obj)
	case rollouts:
		return typed[v1alpha1.Rollout](obj)
	case evacuations:
		return typed[v1alpha1.Evacuation](obj)
	}
	return nil, nil
}

// deletions is an admission step that tells who deletes an object.
type deletions func(uid types.UID, who string)

func (deletions) Handles(operation admission.Operation) bool { return operation == admission.Delete }

func (tell deletions) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	obj, err := meta.Accessor(a.GetOldObject())
	if who := callerOf(ctx); err == nil && tell != nil && who != "" && !a.IsDryRun() {
		tell(obj.GetUID(), who)
	}
	return nil
}

// hideRecords leaves in a ChangeArchive, or in each of a list, the records that a named token may read.
func hideRecords(ctx context.Context, obj runtime.Object) error {
	grant, named := grantOf(ctx)
	if !named {
		return nil
	}
	hide := func(obj runtime.Object) error {
		archive, err := typed[v1alpha1.ChangeArchive](obj)
		if err != nil {
			return err
		}
		part := obj.(*unstructured.Unstructured)
		records, _ := part.Object["records"].([]any)
		visible := []any{}
		for i := range records {
			if grant.CoversRecord(&archive.Records[i]) {
				visible = append(visible, records[i])
			}
		}
		part.Object = maps.Clone(part.Object)
		part.Object["records"] = visible
		return nil
	}
	if _, single := obj.(*unstructured.Unstructured); single {
		return hide(obj)
	}
	return meta.EachListItem(obj, hide)
}
