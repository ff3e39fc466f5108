package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSecretAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	for name, content := range map[string]string{
		"clean": "p w", "LF": "p w\n", "CRLF": "p w\r\n", "CR": "p w\r", "BOM": "\xef\xbb\xbfp w\r\n", "UTF-16": "\xff\xfep\x00 \x00w\x00\r\x00\n\x00",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Secret(path); got != "p w" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestTheLimitIsNamed(t *testing.T) {
	if _, err := Decode(strings.NewReader(strings.Repeat("x", SmallLimit+1)), SmallLimit); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestEveryKindOfLineEndIsANewline(t *testing.T) {
	if text, err := Decode(strings.NewReader("a\rb\r\nc\n"), SmallLimit); string(text) != "a\nb\nc\n" {
		t.Errorf("got %q, %v", text, err)
	}
}
