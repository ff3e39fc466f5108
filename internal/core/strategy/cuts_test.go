package strategy

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestOneConnectIsAdvisedOnlyWhenConnectionsWereCut(t *testing.T) {
	for connections, want := range map[int64]bool{0: false, 3: true} {
		text := describeCuts([]v1alpha1.Cut{{Connections: &connections}})
		if strings.Contains(text, "/Common/oneconnect") != want {
			t.Errorf("with %d connections: %s", connections, text)
		}
	}
}
