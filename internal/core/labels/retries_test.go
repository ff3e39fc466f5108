package labels

import (
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestRetries(t *testing.T) {
	for label, opts := range map[string]Options{"F5_0_RETRIES": {Partitions: []string{"mesos"}}, "HAPROXY_0_RETRIES": external} {
		read := func(labels ...string) Service {
			labels = append(labels, "F5_PARTITION=mesos", "HAPROXY_GROUP=external")
			return Services([]*workload.App{newApp(t, "/web", `"ports":[10000]`, labels...)}, opts)[0]
		}
		if got := read().Settings.Retries; got != nil {
			t.Errorf("without %s, the settings name %d retries", label, *got)
		}
		for want, value := range map[int32]string{0: "0", 5: " 5 ", 10: "10"} {
			got := read(label + "=" + value)
			if len(got.Problems) > 0 || got.Settings.Retries == nil || *got.Settings.Retries != want {
				t.Errorf("%s=%q: %+v", label, value, got)
			}
		}
		for _, value := range []string{"", "-1", "11", "1.5", "off", "3\n  disabled"} {
			got := read(label + "=" + value)
			if got.Settings != nil || len(got.Problems) != 1 || got.Problems[0].Label != label {
				t.Errorf("%s=%q is not refused: %+v", label, value, got)
			}
		}
	}
}
