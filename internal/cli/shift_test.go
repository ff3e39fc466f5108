package cli

import (
	"io"
	"strings"
	"testing"
)

func TestShiftRefusesBadFlagsBeforeItConnects(t *testing.T) {
	for args, want := range map[string]string{
		"--kubernetes=101":                   "from 0 to 100",
		"--kubernetes=2.5":                   "whole percentage",
		"--kubernetes=":                      "whole percentage",
		"--service=web":                      "NAMESPACE/NAME:PORT",
		"--service=shop/web:":                "NAMESPACE/NAME:PORT",
		"--service=shop/web:70000":           "NAMESPACE/NAME:PORT",
		"--service=shop/web --ip-family=six": "IPv4 or IPv6",
		"--node-ports":                       "need --service",
		"--detach --kubernetes=0":            "neither",
	} {
		cmd := newShiftCommand()
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		cmd.SetArgs(append([]string{"/web", "--data-dir", t.TempDir()}, strings.Fields(args)...))
		if err := cmd.Execute(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
