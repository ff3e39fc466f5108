package httpapi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACredentialFileGivesOneHeaderHoweverItWasSaved(t *testing.T) {
	read := func(text string) (string, error) {
		path := filepath.Join(t.TempDir(), "credentials")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return BasicFile("--flag", path, "user:password").Header(t.Context())
	}
	const header = "Basic dTpwIHE="
	for text, want := range map[string]string{
		"u:p q": header, "u:p q\n": header, "u:p q\rnext": header, "\ufeffu:p q\r\nnext\r\n": header, " u:p q \t\n": header,
		"\xff\xfeu\x00:\x00p\x00 \x00q\x00": header, "": "", " \nu:p q": "",
	} {
		if got, err := read(text); got != want || err != nil {
			t.Errorf("%q gives %q and %v, want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"s3cret", `{"uid":"u","private_key":"s3cret"}`, "{\n\"secret\": \"s3cret\"}"} {
		got, err := read(text)
		if got != "" || err == nil || !strings.Contains(err.Error(), "--flag: the first line") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gives %q and %v, want a refusal that quotes nothing", text, got, err)
		}
	}
}
