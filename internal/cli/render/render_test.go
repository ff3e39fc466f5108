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
	apps, err := files.Load("testdata/estate/apps.yaml", nil)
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

func TestAnAddressIsSharedByServicesWithDifferentSources(t *testing.T) {
	app := func(id workload.AppID, source string) *workload.App {
		return &workload.App{ID: id, Ports: []int{80}, Labels: map[string]string{
			"F5_PARTITION": "mesos", "F5_0_BIND_ADDR": "192.0.2.1", "F5_0_ALLOWED_SOURCES": source,
		}}
	}
	_, reports := Objects([]*workload.App{app("/a", "10.1.0.0/16"), app("/b", "10.2.0.0/16"), app("/c", "10.1.0.0/16")}, mesos)
	if len(reports) != 1 || reports[0].App != "/c" || !strings.Contains(reports[0].Message, "goes to /a") {
		t.Errorf("got %v, want only /c to lose, as on a device", reports)
	}
}
