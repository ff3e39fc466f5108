package embedded

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	apiaudit "k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	// fieldsNote carries the changed fields from a request's admission to its audit event.
	fieldsNote = "pacer.dev/fields"
	// dryRunNote marks the event of a request that changes nothing.
	dryRunNote = "pacer.dev/dry-run"
	// maxAuditText bounds what a caller can put in a line.
	maxAuditText = 600
)

// trail puts the writes of people and their pipelines in the audit log, with those that were refused.
// It is the API server's audit policy and backend, and an admission step.
type trail struct {
	audit *audit.Log
	log   *zap.Logger
}

var (
	_ apiaudit.Backend              = trail{}
	_ admission.ValidationInterface = trail{}
)

func isAudited(user string) bool {
	return user == adminUser || strings.HasPrefix(user, v1alpha1.TokenRequester)
}

func (trail) EvaluatePolicyRule(r authorizer.Attributes) apiaudit.RequestAuditConfig {
	if r.GetUser() == nil || !isAudited(r.GetUser().GetName()) || !r.IsResourceRequest() || r.IsReadOnly() {
		return apiaudit.RequestAuditConfig{Level: auditinternal.LevelNone}
	}
	unanswered := []auditinternal.Stage{auditinternal.StageRequestReceived}
	return apiaudit.RequestAuditConfig{Level: auditinternal.LevelMetadata, OmitStages: unanswered}
}

func (t trail) ProcessEvents(events ...*auditinternal.Event) bool {
	for _, event := range events {
		if event.ObjectRef != nil && event.ResponseStatus != nil && !isAcceptedDryRun(event) && !isReport(event) {
			t.record(entryOf(event))
		}
	}
	return true
}

// isReport is true of a member's routine writes, which would drown the others. Only a member's token may write a status.
func isReport(event *auditinternal.Event) bool {
	return event.ObjectRef.Subresource == "status" && event.User.Username != adminUser && event.ResponseStatus.Code != http.StatusForbidden
}

func isAcceptedDryRun(event *auditinternal.Event) bool {
	code := event.ResponseStatus.Code
	return event.Annotations[dryRunNote] != "" && (code < http.StatusBadRequest || code == http.StatusConflict)
}

func entryOf(event *auditinternal.Event) audit.Entry {
	object, status := event.ObjectRef, event.ResponseStatus
	entry := audit.Entry{Who: event.User.Username, Result: audit.Done}
	// The last address is the connection's own. A client can write the others.
	entry.Why = "a request from " + event.SourceIPs[len(event.SourceIPs)-1]
	entry.Action = balancer.Action(strings.Replace(event.Verb, "patch", "update", 1))
	entry.Kind = terminal.Clip(strings.TrimSuffix(object.Resource, "s"), maxAuditText)
	entry.Name = terminal.Clip(object.Name, maxAuditText)
	_ = json.Unmarshal([]byte(event.Annotations[fieldsNote]), &entry.Fields) // A request that is turned away early has none.
	switch {
	case status.Code >= http.StatusInternalServerError:
		entry.Result, entry.Error = audit.Unknown, http.StatusText(int(status.Code))
	case status.Code == http.StatusForbidden:
		entry.Result, entry.Error = audit.Refused, terminal.Clip(status.Message, maxAuditText)
	case status.Code >= http.StatusBadRequest: // Other messages may quote the object, and so its env.
		entry.Result, entry.Error = audit.Refused, cmp.Or(string(status.Reason), http.StatusText(int(status.Code)))
	}
	return entry
}

func (t trail) record(entry audit.Entry) {
	entry.Target = "store"
	if err := t.audit.Record(entry); err != nil {
		t.log.Error("Cannot record a write to the store", zap.Error(err))
	}
}

func (trail) Run(<-chan struct{}) error { return nil }
func (trail) Shutdown()                 {}
func (trail) String() string            { return "pacer" }

func (trail) Handles(admission.Operation) bool { return true }

// Validate refuses nothing. It notes what only admission sees.
func (trail) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if !isAudited(a.GetUserInfo().GetName()) {
		return nil
	}
	if a.IsDryRun() {
		apiaudit.AddAuditAnnotation(ctx, dryRunNote, "true")
	}
	if a.GetOperation() == admission.Update && a.GetSubresource() != "status" {
		text, _ := json.Marshal(changedFields(specOf(a.GetOldObject()), specOf(a.GetObject()))) // It has no type that can fail.
		apiaudit.AddAuditAnnotation(ctx, fieldsNote, string(text))
	}
	return nil
}

func specOf(obj runtime.Object) map[string]any {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // With an error there is no spec to show.
	spec, _ := content["spec"].(map[string]any)
	return spec
}

// changedFields names the fields of a spec that differ.
func changedFields(old, next map[string]any) (fields []balancer.Field) {
	names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(next)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !reflect.DeepEqual(old[name], next[name]) {
			fields = append(fields, balancer.Field{Name: name, Before: shownValue(old, name), After: shownValue(next, name)})
		}
	}
	return fields
}

// shownValue is empty for all that could hold a secret.
func shownValue(spec map[string]any, name string) string {
	switch value := spec[name].(type) {
	case bool, int64:
		return fmt.Sprint(value)
	case string:
		if name == "method" || name == "state" {
			return value
		}
	case map[string]any:
		if name == "request" {
			return fmt.Sprint(value["action"])
		}
	}
	return ""
}
