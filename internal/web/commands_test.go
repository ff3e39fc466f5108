package web

import (
	"os/exec"
	"testing"
)

func TestAShellReadsEachWordBack(t *testing.T) {
	for _, word := range []string{"", "plain", "two words", "it's", "$HOME", "`date`", "a;b", "*", "~", "a\nb", `\`, "=ls"} {
		out, err := exec.Command("sh", "-c", shell("printf", "[%s]", word)).Output()
		if err != nil || string(out) != "["+word+"]" {
			t.Errorf("%q comes back as %s: %v", word, out, err)
		}
	}
}

func TestAnAddressLosesItsCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:secret@marathon:8443/service/marathon/?token=x": "https://marathon:8443/service/marathon",
		"/run/haproxy.sock": "", "-o/etc/hosts": "",
	} {
		if got := webAddress(text); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}
