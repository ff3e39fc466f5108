package conf

import (
	"strings"
	"testing"
)

func TestRetrySettingsOfATemplateStand(t *testing.T) {
	services := []*Service{{Name: "a", Proxy: &Proxy{Name: "a", HTTP: true, Algorithm: "roundrobin"}}}
	var renderer Renderer
	for _, c := range []struct {
		template            string
		redispatch, retryOn bool
	}{
		{DefaultTemplate, false, true},
		{"defaults\n  timeout connect 5s\n", true, true},
		{"defaults\r\n\tno  option redispatch\r\n\tretry-on none\r\n", false, false},
		{"defaults\n  # option redispatch\n  # retry-on none\n", true, true},
		{"defaults\nbackend own\n  option redispatch\n  retry-on 503\n", true, true},
		{"defaults first\n  retry-on 503\ndefaults second\n  option redispatch\n", false, true},
	} {
		text, _ := renderer.Render(File{Frame: Frame{Template: c.template}, Services: services})
		_, section, _ := strings.Cut(string(text), "\nbackend a\n")
		for line, want := range map[string]bool{"option redispatch": c.redispatch, "retry-on": c.retryOn, "disable-l7-retry": true} {
			if strings.Contains(section, line) != want {
				t.Errorf("under the template %q, %s should be written: %t\n%s", c.template, line, want, section)
			}
		}
	}
}
