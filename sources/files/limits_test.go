package files

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestAnAppOfTooManyPortsIsUnreadableAlone(t *testing.T) {
	app := func(id string, ports int) string {
		return fmt.Sprintf(`{"id":%q,"ports":[%s1]}`, id, strings.Repeat("1,", ports-1))
	}
	apps, err := Load("-", strings.NewReader(app("a", 5000)+app("b", 700)))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(fmt.Sprint(apps[0].Err), "past the limit of 500000") || apps[1].Err != nil {
		t.Errorf("got %v and %v", apps[0].Err, apps[1].Err)
	}
}

func TestTasksAreCountedOverAllApps(t *testing.T) {
	app := `{"id":"/a","tasks":[` + strings.Repeat("{},", 170_000) + `{}]}`
	listing := `{"apps":[` + strings.Repeat(app+",", 2) + app + `]}`
	_, fromFile := Load("-", strings.NewReader(listing))
	_, fromMarathon := workload.DecodeApps(strings.NewReader(listing))
	for _, err := range []error{fromFile, fromMarathon} {
		if !strings.Contains(fmt.Sprint(err), "limit of 500000 tasks") {
			t.Errorf("got %v", err)
		}
	}
}

func BenchmarkAYAMLMapOfManyKeys(b *testing.B) {
	b.Chdir(b.TempDir())
	text := []byte("id: a\nenv:\n")
	for i := range 100_000 {
		text = fmt.Appendf(text, "  k%d: v\n", i)
	}
	if err := os.WriteFile("a.yaml", text, 0o600); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := Load("a.yaml", nil); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAppsWithAbsoluteAndRelativeIDsShareAList(t *testing.T) {
	const group = `{"apps": [{"id": "/z"}, {"id": "a"}, null], "other": [{"id": "/no"}], "id": "/shop"} [{"id": "/b"}, {"id": "c"}]`
	apps, err := Load("-", strings.NewReader(group))
	var ids []string
	for _, app := range apps {
		ids = append(ids, string(app.ID))
	}
	if got := strings.Join(ids, " "); err != nil || got != "/b /c /shop/a /z" {
		t.Errorf("got %s, %v", got, err)
	}
}
