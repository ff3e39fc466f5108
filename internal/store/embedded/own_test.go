package embedded

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store/embedded/direct"
)

type lbs = v1alpha1.LoadBalancerService

// passedOn counts the writes that reach the API server.
type passedOn struct {
	client.Client
	count *int
}

func (p passedOn) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	*p.count++
	return p.Client.Create(ctx, obj, opts...)
}

func (p passedOn) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	*p.count++
	return p.Client.Update(ctx, obj, opts...)
}

func (p passedOn) Status() client.SubResourceWriter {
	return statusPassedOn{p.Client.Status(), p.count}
}

type statusPassedOn struct {
	client.SubResourceWriter
	count *int
}

func (p statusPassedOn) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	*p.count++
	return p.SubResourceWriter.Update(ctx, obj, opts...)
}

func someMembers(count int) (members []v1alpha1.Member) {
	for i := range count {
		members = append(members, v1alpha1.Member{Address: "10.0.0.1", Port: int32(1000 + i), TaskID: fmt.Sprint("web.", i)})
	}
	return members
}

// asServed returns a service as kubectl gets it, less what tells two of them apart.
func asServed(t *testing.T, api client.Client, name string) map[string]any {
	t.Helper()
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("LoadBalancerService"))
	must(t, client.IgnoreNotFound(api.Get(t.Context(), client.ObjectKey{Namespace: "edge", Name: name}, u)))
	entries := u.GetManagedFields()
	for i := range entries {
		if entries[i].Time == nil {
			t.Errorf("the entry of %s has no time", entries[i].Manager)
		}
		entries[i].Time = nil
	}
	slices.SortFunc(entries, func(a, b metav1.ManagedFieldsEntry) int {
		return strings.Compare(a.Manager+a.Subresource, b.Manager+b.Subresource)
	})
	u.SetManagedFields(entries)
	for _, field := range []string{"name", "uid", "resourceVersion", "creationTimestamp"} {
		unstructured.RemoveNestedField(u.Object, "metadata", field)
	}
	return u.Object
}

func TestDirectWritesMatchTheAPIServers(t *testing.T) {
	s, api := start(t, t.TempDir())
	ctx := t.Context()
	var passed int
	own := s.Direct().Client(passedOn{api, &passed})
	informer := cache.NewSharedIndexInformer(s.Direct().Services, &lbs{}, 0, nil)
	watching, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() { informer.RunWithContext(watching); close(stopped) }()
	defer func() { stop(); <-stopped }()

	type write func(c client.Client, svc *lbs) error
	create := func(edit func(*lbs)) write {
		return func(c client.Client, svc *lbs) error {
			svc.Spec.Source = &v1alpha1.Source{Group: "/web"}
			svc.Spec.Generated = service(t, "", valid).Spec.Declared
			svc.Spec.MemberSets = []v1alpha1.MemberSet{{Name: "/web", Members: someMembers(4)}}
			edit(svc)
			return c.Create(ctx, svc, client.FieldOwner("pacer-app"))
		}
	}
	spec := func(manager string, edit func(*lbs)) write {
		return func(c client.Client, svc *lbs) error {
			edit(svc)
			return c.Update(ctx, svc, client.FieldOwner(manager))
		}
	}
	members := func(manager string, edit func([]v1alpha1.Member) []v1alpha1.Member) write {
		return spec(manager, func(svc *lbs) { svc.Spec.MemberSets[0].Members = edit(svc.Spec.MemberSets[0].Members) })
	}
	status := func(manager, text string) write {
		return func(c client.Client, svc *lbs) error {
			must(t, yaml.UnmarshalStrict([]byte(text), &svc.Status))
			svc.Spec.Paused = true // A write of status must ignore it.
			return c.Status().Update(ctx, svc, client.FieldOwner(manager))
		}
	}
	apply := func(spec string) write {
		return func(c client.Client, svc *lbs) error {
			text := fmt.Sprintf("{apiVersion: pacer.dev/v1alpha1, kind: LoadBalancerService, metadata: {name: %s}, spec: %s}", svc.Name, spec)
			return c.Patch(ctx, svc, client.RawPatch(types.ApplyPatchType, []byte("---\n"+text)), client.FieldOwner("kubectl"))
		}
	}
	type list = []v1alpha1.Member
	invalid, conflict := metav1.StatusReasonInvalid, metav1.StatusReasonConflict
	for _, step := range []struct {
		name    string
		write   write
		refusal metav1.StatusReason
		// unusual is left to the API server, as is all that is invalid.
		unusual bool
	}{
		{name: "create with a bad member", write: create(func(svc *lbs) { svc.Spec.MemberSets[0].Members[2].Port = 0 }), refusal: invalid},
		{name: "create with a bad label", write: create(func(svc *lbs) { svc.Labels = map[string]string{"a b": ""} }), refusal: invalid},
		{name: "create", write: create(func(svc *lbs) { svc.Status.App = "dropped" })},
		{name: "create again", write: create(func(svc *lbs) { svc.ObjectMeta = metav1.ObjectMeta{Namespace: "edge", Name: svc.Name} }),
			refusal: metav1.StatusReasonAlreadyExists},
		{name: "first status", write: status("pacer-device", `{observedGeneration: 1, devices: [{name: a, reason: Applied, up: 4}]}`)},
		{name: "another's status", write: status("pacer-app", `{observedGeneration: 2, source: {held: true}}`)},
		{name: "a device twice", write: status("pacer-device", `{devices: [{name: a}, {name: a}]}`), refusal: invalid},
		{name: "replace a member", write: members("pacer-app", func(m list) list { m[2].Port = 2000; return m })},
		{name: "remove the last", write: members("one", func(m list) list { return m[:3] })},
		{name: "only reorder", write: members("two", func(m list) list { slices.Reverse(m); return m })},
		{name: "remove the first", write: members("pacer-app", func(m list) list { return m[1:] })},
		{name: "a bad address", write: members("pacer-app", func(m list) list { m[1].Address = "host"; return m }), refusal: invalid},
		{name: "no members", write: members("pacer-app", func(list) list { return nil })},
		{name: "members again", write: members("pacer-app", func(list) list { return someMembers(3) })},
		{name: "too many of a known member", refusal: invalid,
			write: members("pacer-app", func(m list) list { return slices.Repeat(m[:1], v1alpha1.MaxMembers+1) })},
		{name: "a weight", write: spec("pacer-rollout", func(svc *lbs) { svc.Spec.MemberSets[0].Weight = new(int32(30)) })},
		{name: "a set twice", refusal: invalid,
			write: spec("pacer-app", func(svc *lbs) { svc.Spec.MemberSets = slices.Repeat(svc.Spec.MemberSets, 2) })},
		{name: "a drain", write: spec("pacer-rollout", func(svc *lbs) { svc.Spec.Drain = []v1alpha1.Drain{{Token: "t", TaskID: "web.1"}} })},
		{name: "a drain against a rule", write: spec("pacer-rollout", func(svc *lbs) { svc.Spec.Drain[0].TaskID = "" }), refusal: invalid},
		{name: "settings against a rule", write: spec("pacer-app", func(svc *lbs) { svc.Spec.Generated.BigIP = nil }), refusal: invalid},
		{name: "unprintable text", write: members("pacer-app", func(m list) list { m[2].TaskID = "\x7f"; return m }),
			refusal: metav1.StatusReasonForbidden},
		{name: "only an annotation", write: spec("pacer-app", func(svc *lbs) { svc.Annotations = map[string]string{"a": "b"} })},
		{name: "no change", write: spec("pacer-app", func(*lbs) {}), unusual: true},
		{name: "an old version", write: spec("pacer-app", func(svc *lbs) { svc.ResourceVersion, svc.Spec.Paused = "2", true }), refusal: conflict},
		{name: "apply over pacer's part", write: apply(`{memberSets: [{name: /web, members: []}]}`), refusal: conflict},
		{name: "apply", write: apply(`{declared: ` + valid + `, memberSets: [{name: static, members: [{address: 10.0.0.9, port: 80}]}]}`)},
		{name: "a member beside it", write: members("pacer-app", func(m list) list { return m[1:] })},
		{name: "apply less", write: apply(`{paused: false}`)},
		{name: "status beside a spelt-out default", write: status("pacer-device", `{observedGeneration: 9, devices: [{name: b}]}`)},
		{name: "apply nothing", write: apply(`{}`)},
		{name: "retire", write: spec("pacer-app", func(svc *lbs) { svc.Spec.MemberSets, svc.Spec.Drain, svc.Spec.State = nil, nil, "Absent" })},
		{name: "a finalizer", write: spec("pacer-app", func(svc *lbs) { svc.Finalizers = []string{"example.com/a"} }), unusual: true},
		{name: "no finalizer", write: spec("pacer-app", func(svc *lbs) { svc.Finalizers = nil }), unusual: true},
	} {
		passed = 0
		for name, c := range map[string]client.Client{"by-api": api, "direct": own} {
			svc := &lbs{ObjectMeta: metav1.ObjectMeta{Namespace: "edge", Name: name}}
			must(t, client.IgnoreNotFound(s.Direct().Reader(api).Get(ctx, client.ObjectKeyFromObject(svc), svc)))
			err := step.write(c, svc)
			if apierrors.ReasonForError(err) != step.refusal || (err == nil) != (step.refusal == "") {
				t.Fatalf("%s, %s: got %v, want the refusal %q", step.name, name, err, step.refusal)
			}
			if err == nil {
				eventually(t, "the feed has the reply to "+step.name, func() bool {
					cached, found, _ := informer.GetStore().GetByKey("edge/" + name)
					return found && sameService(t, cached.(*lbs), svc)
				})
			}
		}
		if diff := cmp.Diff(asServed(t, api, "by-api"), asServed(t, api, "direct")); diff != "" {
			t.Fatalf("%s (-by the API, +direct):\n%s", step.name, diff)
		}
		if want := step.unusual || step.refusal == invalid || step.refusal == metav1.StatusReasonForbidden; (passed > 0) != want {
			t.Errorf("%s: %d writes were passed to the API server", step.name, passed)
		}
	}

	must(t, api.Delete(ctx, service(t, "direct", valid)))
	eventually(t, "the feed has the deletion", func() bool { return len(informer.GetStore().ListKeys()) == 1 })
}

func sameService(t *testing.T, a, b *lbs) bool {
	t.Helper()
	text := func(svc *lbs) string {
		data, err := json.Marshal([]any{svc.UID, svc.ResourceVersion, svc.Generation, svc.Annotations, svc.Spec, svc.Status})
		must(t, err)
		return string(data)
	}
	return text(a) == text(b)
}

// Package direct validates only the fields that changed, and applies one default. This is what makes that enough.
func TestTheSchemaSuitsDirectWrites(t *testing.T) {
	kinds, err := loadKinds(nil)
	must(t, err)
	i := slices.IndexFunc(kinds.wanted, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == direct.CRDName })
	versions := kinds.wanted[i].Spec.Versions
	if len(versions) != 1 {
		t.Fatalf("there are %d versions", len(versions))
	}
	cutDown := []string{"", ".spec", ".spec.memberSets", ".spec.memberSets[]", ".spec.memberSets[].members"}
	var walk func(path string, schema *apiextensionsv1.JSONSchemaProps)
	walk = func(path string, schema *apiextensionsv1.JSONSchemaProps) {
		ties := len(schema.XValidations) + len(schema.AllOf) + len(schema.AnyOf) + len(schema.OneOf)
		if slices.Contains(cutDown, path) && (ties > 0 || schema.MinItems != nil) || path == ".spec" && len(schema.Required) > 0 {
			t.Errorf("%s has a rule that needs more than the changed fields", path)
		}
		if strings.HasSuffix(path, "memberSets[].members") && (*schema.XListType != "atomic" || *schema.MaxItems != v1alpha1.MaxMembers) {
			t.Errorf("%s is not an atomic list of MaxMembers at most", path)
		}
		if slices.ContainsFunc(schema.XValidations, func(v apiextensionsv1.ValidationRule) bool { return strings.Contains(v.Rule, "oldSelf") }) {
			t.Errorf("%s has a rule that needs the old value", path)
		}
		if d := schema.Default; d != nil && string(d.Raw) != "0" && (path != ".status" || string(d.Raw) != `{"observedGeneration":-1}`) {
			t.Errorf("%s has the default %s", path, d.Raw)
		}
		for name, property := range schema.Properties {
			walk(path+"."+name, &property)
		}
		if schema.Items != nil {
			walk(path+"[]", schema.Items.Schema)
		}
	}
	walk("", versions[0].Schema.OpenAPIV3Schema)
}
