package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Shell runs lines of the manual in p's directory, with only pacer and tools on PATH, and ends the test if one fails.
func (p *Pacer) Shell(t testing.TB, commands string, tools []string, env ...string) string {
	t.Helper()
	binary, err := Binary()
	Must(t, err)
	path := t.TempDir()
	Must(t, os.Symlink(binary, filepath.Join(path, "pacer")))
	for _, tool := range tools {
		Must(t, os.Symlink(Need(t, tool), filepath.Join(path, tool)))
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	cmd.Dir, cmd.Env = p.Dir, append([]string{"PATH=" + path, "HOME=" + path, "PACER_DATA_DIR=" + p.DataDir()}, env...)
	out, err := cmd.CombinedOutput()
	if t.Logf("$ %s\n%s", commands, out); err != nil {
		t.Fatal(err)
	}
	return string(out)
}
