package labels

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestUnread(t *testing.T) {
	for name, want := range map[string]string{
		"F5_PARTITION":                  "",
		"F5_1_PORT":                     "",
		"F5_0_IAPP_VARIABLE_pool__addr": "",
		"HAPROXY_0_PORT":                "",
		"APP_0_PORT":                    "",
		"f5_partition":                  "did you mean F5_PARTITION?",
		"F5_PARTITON":                   "did you mean F5_PARTITION?",
		"G5_PARTITION":                  "did you mean F5_PARTITION?",
		"F5_BIND_ADDR":                  "did you mean F5_0_BIND_ADDR?",
		"F5_1_BIND_ADDRESS":             "did you mean F5_1_BIND_ADDR?",
		"F5_01_PORT":                    "did you mean F5_1_PORT?",
		"F5_0_iapp_variable_x":          "did you mean F5_0_IAPP_VARIABLE_x?",
		"F5_2_PORT":                     "the app's ports end at 1",
		"F5_0_PERSISTENCE_PROFILE":      "is not a label that pacer reads",
	} {
		var got string
		for _, problem := range Unread(&workload.App{Ports: []int{80, 81}, Labels: map[string]string{name: "x"}}) {
			got += problem.Message
		}
		if !strings.HasSuffix(got, want) || (want == "") != (got == "") {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
