package gitops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document/bounded"
)

const serviceKind = "LoadBalancerService"

var scheme = runtime.NewScheme()

func init() { utilruntime.Must(v1alpha1.AddToScheme(scheme)) }

// document is one object in a file.
type document struct {
	path string
	root *yaml.Node
}

// parse returns the services in a file, and how many objects it has of any kind.
func parse(path string, text []byte) (files []*File, documents int, err error) {
	if err := bounded.YAML(text); err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	var errs []error
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		if err = decoder.Decode(&node); err == nil {
			err = checkKeys(&node)
		}
		switch {
		case errors.Is(err, io.EOF):
			return files, documents, errors.Join(errs...)
		case err != nil:
			return nil, 0, fmt.Errorf("%s: %w", path, err)
		case node.Content[0].ShortTag() == "!!null":
			continue
		}
		roots := node.Content
		if kind, items := child(roots[0], "kind"), child(roots[0], "items"); kind != nil && items != nil && strings.HasSuffix(kind.Value, "List") {
			roots = items.Content
		}
		for _, root := range roots {
			documents++
			f, err := document{path, root}.service()
			if errs = append(errs, err); f != nil && err == nil {
				files = append(files, f)
			}
		}
	}
}

// checkKeys finds repeated keys. The library's own check compares each key with every other.
func checkKeys(node *yaml.Node) error {
	lines := map[string]int{}
	for i, part := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && part.Kind == yaml.ScalarNode {
			if line, seen := lines[part.Value]; seen {
				return fmt.Errorf("line %d: mapping key %.80q already defined at line %d", part.Line, part.Value, line)
			}
			lines[part.Value] = part.Line
		}
		if err := checkKeys(part); err != nil {
			return err
		}
	}
	return nil
}

// service returns nil for an object of another kind, which a folder for kubectl may well hold.
func (d document) service() (*File, error) {
	// kubectl's own converter decides what a bare word such as "no" means.
	text, err := yaml.Marshal(d.root)
	if err == nil {
		text, err = kubeyaml.YAMLToJSON(text)
	}
	if err != nil {
		return nil, d.fault("", "%v", err)
	}
	var head metav1.TypeMeta
	err = strictjson.UnmarshalCaseSensitivePreserveInts(text, &head)
	switch ours := head.GroupVersionKind().Group == v1alpha1.GroupVersion.Group; {
	case err != nil || head.APIVersion == "" || head.Kind == "":
		return nil, d.fault("", "expected an object with apiVersion and kind")
	case head.Kind == serviceKind && head.APIVersion != v1alpha1.GroupVersion.String():
		return nil, d.fault("apiVersion", "apiVersion must be %s", v1alpha1.GroupVersion)
	case ours && !scheme.Recognizes(v1alpha1.GroupVersion.WithKind(head.Kind)):
		return nil, d.fault("kind", "pacer has no kind %q", head.Kind)
	case head.Kind != serviceKind:
		return nil, nil
	}

	f := &File{path: d.path, line: d.root.Line}
	unknown, err := strictjson.UnmarshalStrict(text, &f.object)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, d.fault(wrong.Field, "%s cannot be this %s: want %s", wrong.Field, wrong.Value, wrong.Type.Kind())
	} else if err != nil {
		return nil, d.fault("", "%v", err)
	}
	for i, err := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			unknown[i] = d.fault(field.FieldPath(), "%v", err)
		}
	}
	return f, errors.Join(append(unknown, d.check(&f.object))...)
}

// check refuses what pacer writes itself, as applying it would fight the operator.
func (d document) check(obj *v1alpha1.LoadBalancerService) error {
	switch {
	case len(validation.IsDNS1123Subdomain(obj.Name)) > 0:
		return d.fault("metadata.name", "metadata.name %q must be lower-case letters, digits, dashes and dots", obj.Name)
	case obj.Spec.Generated != nil:
		return d.fault("spec.generated", "spec.generated is pacer's to write; reviewed settings go in spec.declared, as pacer export puts them")
	case obj.Spec.Source != nil:
		return d.fault("spec.source", "spec.source is pacer's to write; remove it")
	case obj.Spec.Shift != nil:
		return d.fault("spec.shift", "spec.shift is for pacer shift to write; a file's split goes in spec.kubernetes")
	case len(staticSets(&obj.Spec)) < len(obj.Spec.MemberSets):
		return d.fault("spec.memberSets", "a member set whose name starts with / or kubernetes: is pacer's to write; remove it")
	}
	return nil
}

// fault gives the line of a field such as spec.monitors[0].path, or of the nearest one that is there.
func (d document) fault(field, format string, args ...any) error {
	node, line := d.root, d.root.Line
	for step := range strings.FieldsFuncSeq(field, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
			node, line = node.Content[i], node.Content[i].Line
		} else if i := keyIndex(node, step); i >= 0 {
			node, line = node.Content[i+1], node.Content[i].Line
		} else {
			break
		}
	}
	return fmt.Errorf("%s:%d: %s", d.path, line, fmt.Sprintf(format, args...))
}

func child(node *yaml.Node, key string) *yaml.Node {
	if i := keyIndex(node, key); i >= 0 {
		return node.Content[i+1]
	}
	return nil
}

func keyIndex(node *yaml.Node, key string) int {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return i
		}
	}
	return -1
}
