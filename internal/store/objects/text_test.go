package objects

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
)

func TestControlCharactersAreNotStored(t *testing.T) {
	store := fakestore.New(t, nil)
	c := New(store, store, "default", "test")
	ro := &v1alpha1.Rollout{}
	ro.Namespace, ro.Name, ro.Spec.App.Raw = "default", "a", []byte(`{"env":{"KEY":"secret\u007f"}}`)
	if err := c.Create(t.Context(), ro); err == nil || !strings.Contains(err.Error(), "U+007F") || strings.Contains(err.Error(), "secret") {
		t.Errorf("Create: %v", err)
	}

	lb := &v1alpha1.LoadBalancer{}
	lb.Namespace, lb.Name = "default", "unit"
	if err := c.Create(t.Context(), lb); err != nil {
		t.Fatal(err)
	}
	var versions []string
	for range 2 {
		if err := c.EditStatus(t.Context(), lb, func() error { lb.Status.Groups = []string{"a\x1b\u009bb"}; return nil }); err != nil {
			t.Fatal(err)
		}
		versions = append(versions, lb.ResourceVersion)
	}
	if got := lb.Status.Groups[0]; got != "a\ufffd\ufffdb" || versions[0] != versions[1] {
		t.Errorf("stored %q in the versions %v", got, versions)
	}
	if c.Edit(t.Context(), lb, func() error { lb.Annotations = map[string]string{"a": "\x7f"}; return nil }) == nil {
		t.Error("an edit was taken")
	}
}
