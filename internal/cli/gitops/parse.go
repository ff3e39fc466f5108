package gitops

import (
	"encoding/json"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document"
)

const serviceKind = "LoadBalancerService"

var scheme = runtime.NewScheme()

func init() { utilruntime.Must(v1alpha1.AddToScheme(scheme)) }

var rules = document.Rules{MaxValues: 4_000_000, MaxDepth: 256, ManyJSON: true, YesAndNo: true}

// parse returns the services in a file, and how many objects it has of any kind.
func parse(path string, text []byte) (files []*File, objects int, err error) {
	docs, err := rules.Decode(path, text)
	if err != nil && !errors.Is(err, document.ErrEmpty) {
		return nil, 0, document.InFile(path, err)
	}
	var errs []error
	for _, doc := range docs {
		roots := []*document.Value{doc}
		if items := doc.Get("items"); items != nil && strings.HasSuffix(doc.Get("kind").Str(), "List") {
			roots = items.Items
		}
		for _, root := range roots {
			objects++
			f, err := readService(root)
			errs = append(errs, err)
			if f != nil && err == nil {
				files = append(files, f)
			}
		}
	}
	return files, objects, errors.Join(errs...)
}

// readService returns nil for an object of another kind, which a folder for kubectl may well hold.
func readService(root *document.Value) (*File, error) {
	text, _ := json.Marshal(root.Plain(false)) // A document holds nothing that JSON cannot.
	var head metav1.TypeMeta
	err := strictjson.UnmarshalCaseSensitivePreserveInts(text, &head)
	ours := head.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
	switch {
	case err != nil || head.APIVersion == "" || head.Kind == "":
		return nil, root.Errorf("expected an object with apiVersion and kind")
	case head.Kind == serviceKind && head.APIVersion != v1alpha1.GroupVersion.String():
		return nil, root.Nearest("apiVersion").Errorf("apiVersion must be %s", v1alpha1.GroupVersion)
	case ours && !scheme.Recognizes(v1alpha1.GroupVersion.WithKind(head.Kind)):
		return nil, root.Nearest("kind").Errorf("pacer has no kind %q", head.Kind)
	case head.Kind != serviceKind:
		return nil, nil
	}

	f := &File{path: root.File, line: root.Line}
	unknown, err := strictjson.UnmarshalStrict(text, &f.object)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, root.Nearest(wrong.Field).Errorf("%s cannot be this %s: want %s", wrong.Field, wrong.Value, wrong.Type.Kind())
	} else if err != nil {
		return nil, root.Errorf("%v", err)
	}
	for i, err := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			unknown[i] = root.Nearest(field.FieldPath()).Errorf("%v", err)
		}
	}
	return f, errors.Join(append(unknown, check(root, &f.object))...)
}

// check refuses what pacer writes itself, as applying it would fight the operator.
func check(root *document.Value, obj *v1alpha1.LoadBalancerService) error {
	switch {
	case len(validation.IsDNS1123Subdomain(obj.Name)) > 0:
		return root.Nearest("metadata.name").Errorf("metadata.name %q must be lower-case letters, digits, dashes and dots", obj.Name)
	case obj.Spec.Generated != nil:
		return root.Nearest("spec.generated").Errorf(
			"spec.generated is pacer's to write; reviewed settings go in spec.declared, as pacer export puts them")
	case obj.Spec.Source != nil:
		return root.Nearest("spec.source").Errorf("spec.source is pacer's to write; remove it")
	case obj.Spec.Address != nil:
		return root.Nearest("spec.address").Errorf(
			"spec.address is pacer's to write; to choose an address, set spec.declared.listener.address")
	case obj.Spec.Shift != nil:
		return root.Nearest("spec.shift").Errorf("spec.shift is for pacer shift to write; a file's split goes in spec.kubernetes")
	case len(staticSets(&obj.Spec)) < len(obj.Spec.MemberSets):
		return root.Nearest("spec.memberSets").Errorf(
			"a member set whose name starts with / or kubernetes: is pacer's to write; remove it")
	}
	return nil
}
