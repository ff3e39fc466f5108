package render

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/sources/files"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	mesos  = labels.Options{Partitions: []string{"mesos"}}
)

// printed returns the objects as YAML, and then the reports as comments.
func printed(t interface{ Fatal(...any) }, apps []*workload.App, opts labels.Options) string {
	var out strings.Builder
	objects, reports := Objects(apps, opts)
	if err := WriteYAML(&out, objects); err != nil {
		t.Fatal(err)
	}
	for _, report := range reports {
		fmt.Fprintln(&out, "#", report)
	}
	return out.String()
}

func TestGolden(t *testing.T) {
	const golden = "testdata/estate/want.yaml"
	apps, err := files.Load("testdata/estate/apps.yaml")
	if err != nil {
		t.Fatal(err)
	}
	got := printed(t, apps, mesos)
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Error(diff)
	}
}
