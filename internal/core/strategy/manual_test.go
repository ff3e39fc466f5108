package strategy

import (
	"os"
	"regexp"
	"testing"

	"sigs.k8s.io/yaml"
)

// The first example is a whole Rollout, and the others add to its spec.
func TestTheManualsExamplesAreValid(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/rollouts.md")
	if err != nil {
		t.Fatal(err)
	}
	manifest := ""
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		manifest += string(block[1])
	}
	w := newWorld(t, "", 1)
	if err := yaml.UnmarshalStrict([]byte(manifest), &w.ro); err != nil {
		t.Fatal(err)
	}
	if preview, err := PreviewOf(&w.ro, w.opts, w.now); err != nil || preview.Wanted != 4 || w.ro.Spec.Drain.PreKill == nil {
		t.Errorf("got %+v, %v", preview, err)
	}
}
