package settings

import (
	"strings"
	"testing"
)

func TestThePageNeedsTLSAwayFromLoopback(t *testing.T) {
	for _, c := range []struct {
		ui   UI
		want string
	}{
		{UI{Address: Off}, ""},
		{UI{Address: "127.0.0.1:8700"}, ""},
		{UI{Address: "localhost:8700"}, ""},
		{UI{Address: "[::1]:8700"}, ""},
		{UI{Address: ":8700"}, "give --ui-tls-cert"},
		{UI{Address: "0.0.0.0:8700"}, "give --ui-tls-cert"},
		{UI{Address: "pacer.example.com:8700"}, "give --ui-tls-cert"},
		{UI{Address: "8700"}, "HOST:PORT"},
		{UI{Address: ":8700", CertFile: "a"}, "need each other"},
		{UI{Address: Off, CertFile: "a", KeyFile: "a"}, "needs --ui-address"},
		{UI{Address: ":8700", CertFile: "missing.pem", KeyFile: "missing.pem"}, "missing.pem"},
		{UI{Address: Off, RunbookURL: "javascript:x"}, "--ui-runbook-url"},
	} {
		if c.ui.RunbookURL == "" {
			c.ui.RunbookURL = defaultRunbook
		}
		if err := c.ui.Validate(); (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %v, want %q", c.ui, err, c.want)
		}
	}
}
