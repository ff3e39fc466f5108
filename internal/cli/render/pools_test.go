package render

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/addresses"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestPoolsGiveAddresses(t *testing.T) {
	var apps []*workload.App
	for id, more := range map[string]string{
		"/a":       `"F5_0_ADDRESS_POOL": " public ", "F5_1_ADDRESS_POOL": "public", "F5_1_PORT": "443"`,
		"/full":    `"F5_0_ADDRESS_POOL": "public"`,
		"/named":   `"F5_0_ADDRESS_POOL": "public", "F5_0_BIND_ADDR": "192.0.2.1"`,
		"/sources": `"F5_0_ADDRESS_POOL": "public", "F5_0_ALLOWED_SOURCES": "2001:db8::/32"`,
		"/unknown": `"F5_0_ADDRESS_POOL": "Public"`,
	} {
		const form = `{"id": %q, "portDefinitions": [{"port": 1}, {"port": 2}], "labels": {"F5_PARTITION": "mesos", "F5_0_PORT": "80", %s}}`
		app := &workload.App{}
		if err := json.Unmarshal(fmt.Appendf(nil, form, id, more), app); err != nil {
			t.Fatal(err)
		}
		apps = append(apps, app)
	}
	pools, _ := addresses.ParsePools([]string{"public=192.0.2.0/30"})
	objects, reports := Objects(apps, labels.Options{Partitions: []string{"mesos"}, AddressPools: pools})
	var given []string
	for _, obj := range objects {
		if assigned := obj.Spec.Address; assigned != nil {
			given = append(given, obj.Spec.Source.Group+" "+assigned.Address+obj.Spec.Generated.Listener.Address)
		}
	}
	if got := strings.Join(given, ", "); got != "/a 192.0.2.2, /a 192.0.2.2" {
		t.Errorf("the pool gave %s", got)
	}
	wanted := []string{"pool public is full", "has no effect", "same IP version", "--address-pool gives public"}
	if len(reports) != len(wanted) {
		t.Fatalf("got %v", reports)
	}
	for i, want := range wanted {
		if !strings.Contains(reports[i].Message, want) {
			t.Errorf("got %q, want %q", reports[i], want)
		}
	}
}
