package operator

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/settings"
)

func TestSysctlsAreSetPastOneThatIsMissing(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "net", "somaxconn")
	if os.Mkdir(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte("128\n"), 0o600) != nil {
		t.Fatal("cannot make the file")
	}
	err := setSysctls(root, []settings.Sysctl{{Name: "net.missing", Value: "1"}, {Name: "net.somaxconn", Value: "10000"}})
	if err == nil || !strings.Contains(err.Error(), "net/missing") {
		t.Errorf("got the error %v", err)
	}
	text, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(text) != "10000\n" || len(entries) != 1 {
		t.Errorf("got %q in %v", text, entries)
	}
}
