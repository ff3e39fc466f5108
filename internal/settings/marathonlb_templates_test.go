package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// templateDir returns a directory whose templates/ has the files.
func templateDir(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	equal(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700), nil)
	for name, text := range files {
		equal(t, os.WriteFile(filepath.Join(dir, "templates", name), []byte(text), 0o600), nil)
	}
	return dir
}

func TestAVariableWinsOverTheSandboxAndThatOverTheFolder(t *testing.T) {
	head := func(timeout string) string {
		return "backend {backend}\n  balance {balance}\n  mode {mode}\n  timeout server " + timeout + "\n"
	}
	windows := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(head("2h"), "\n", "\r\n"))) {
		windows = append(windows, byte(unit), byte(unit>>8))
	}
	inContainer(t, nil)
	t.Chdir(templateDir(t, map[string]string{"HAPROXY_BACKEND_HEAD": head("1h"), "HAPROXY_HEAD.txt": "", "README": ""}))
	r := mustRead(t, "sse --group a", nil, "")
	equal(t, r.Labels.Options().Templates, map[string]string{"BACKEND_HEAD": head("1h")})
	equal(t, r.MarathonLB.Warnings, []string{`"templates/HAPROXY_HEAD.txt" is not read, as no template has that name`})
	equal(t, len(mustRead(t, "--haproxy-group a", nil, "").Labels.Options().Templates), 0)

	t.Setenv("MESOS_SANDBOX", templateDir(t, map[string]string{"HAPROXY_BACKEND_HEAD": string(windows)}))
	equal(t, mustRead(t, "sse --group a", nil, "").Labels.Options().Templates["BACKEND_HEAD"], head("2h"))
	t.Setenv("HAPROXY_BACKEND_HEAD", strings.ReplaceAll(head("3h"), "\n", `\n`))
	equal(t, mustRead(t, "sse --group a", nil, "").Labels.Options().Templates["BACKEND_HEAD"], head("3h"))

	t.Setenv("HAPROXY_BACKEND_HTTP_OPTIONS", "  http-request lua.check_token")
	if err := read(t, &Run{}, "sse --group a", nil, ""); err == nil || !strings.Contains(err.Error(), "HAPROXY_BACKEND_HTTP_OPTIONS") {
		t.Errorf("a guard that cannot be translated gives %v", err)
	}
}

func TestAFolderOfTemplatesThatCannotBeListedIsNamedInFull(t *testing.T) {
	// Root may read any folder, so a file stands in for one that is closed.
	dir := t.TempDir()
	equal(t, os.WriteFile(filepath.Join(dir, "templates"), nil, 0o600), nil)
	fails := func(want string) {
		t.Helper()
		if err := read(t, &Run{}, "sse --group a", nil, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	inContainer(t, variables{"MESOS_SANDBOX": dir})
	fails("cannot list " + filepath.Join(dir, "templates") + " (not a directory)")
	t.Chdir(dir)
	fails(dir + " (not a directory), and a template there may be a guard: let this user read both, or start pacer in another directory")
}
