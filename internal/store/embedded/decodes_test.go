package embedded

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

func storedObject(name string) []byte {
	return fmt.Appendf(nil, `{"apiVersion":"pacer.dev/v1alpha1","kind":"LoadBalancer","metadata":{"name":%q}}`, name)
}

func TestSharedDecodesAreCopies(t *testing.T) {
	codec := &sharedDecodes{Codec: unstructured.UnstructuredJSONScheme}
	for _, into := range []runtime.Object{nil, &unstructured.Unstructured{}, nil} {
		obj, _, err := codec.Decode(storedObject("a"), nil, into)
		must(t, err)
		got := obj.(*unstructured.Unstructured)
		if got.GetName() != "a" || (into != nil && obj != into) {
			t.Errorf("decoded %v into %v", obj, into)
		}
		got.SetName("changed by its reader")
	}
	if len(codec.recent) != 1 {
		t.Errorf("one object was decoded %d times", len(codec.recent))
	}
	if _, _, err := codec.Decode([]byte("{"), nil, nil); err == nil {
		t.Error("damaged data gave no error")
	}
}

func TestSharedDecodesAreBounded(t *testing.T) {
	for padding, want := range map[int]int{0: maxDecodes, maxDecodedBytes / 3: 2, maxDecodedBytes: 1} {
		codec := &sharedDecodes{Codec: unstructured.UnstructuredJSONScheme}
		for i := range want + 2 {
			_, err := runtime.Decode(codec, storedObject(fmt.Sprint(i, strings.Repeat("x", padding))))
			must(t, err)
		}
		if len(codec.recent) != want {
			t.Errorf("%d objects of over %d bytes are kept, want %d", len(codec.recent), padding, want)
		}
	}
}
