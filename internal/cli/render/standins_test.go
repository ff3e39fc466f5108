package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/appfile"
)

func TestFilesAsPeopleWriteThem(t *testing.T) {
	const twoMappings = "container: {docker: {network: BRIDGE, portMappings: [{containerPort: 80}, {containerPort: 53, %s}]}}"
	for _, c := range []struct {
		fields, labels, names, said string
		notes                       int
	}{
		{fields: "portDefinitions: [{port: 0}]", names: "a_10001", notes: 1},
		{fields: "ports: [0, 10001]", names: "a_10002 a_10001", notes: 1},
		{fields: "cmd: run", names: "a_10001", notes: 1},
		{fields: fmt.Sprintf(twoMappings, "servicePort: 7"), names: "a_10001 a_7", notes: 1},
		{fields: fmt.Sprintf(twoMappings, "name: b"), labels: "F5_1_PORT: 10001", names: "a_10002 a_10001", notes: 1},
		{fields: "portDefinitions: [{port: 0}]", labels: "F5_0_PORT: 80", names: "a_80"},
		{fields: "portDefinitions: []", said: "has no service port"},
		{fields: "networks: [{mode: container}]", said: "has no service port"},
		{fields: "ports: [0], tasks: []", said: "the service port is 0"},
		{fields: fmt.Sprintf(twoMappings, "protocol: udp"), labels: "F5_0_PORT: 53, F5_1_PORT: 53", names: "a_53_tcp a_53"},
		{fields: "ports: [1, 2]", labels: "F5_0_PORT: 53, F5_1_PORT: 53", names: "a_53", said: "with the label PACER_0_NAME"},
		{fields: "ports: [1, 2]", labels: "PACER_1_NAME: 3d", names: "a_1", said: "digit; give it another with the label PACER_1_NAME"},
	} {
		var listing appfile.Listing
		text := fmt.Sprintf("{id: /a, %s, labels: {F5_PARTITION: mesos, %s}}\n---\n{id: /b, ports: [10000]}\n", c.fields, c.labels)
		if err := listing.Add("apps.yaml", []byte(text)); err != nil {
			t.Fatal(err)
		}
		apps, standIns := WithStandIns(listing.Apps)
		objects, reports := Objects(apps, mesos)
		notes := standIns.Notes(objects)
		var names []string
		for _, object := range objects {
			names = append(names, object.Spec.Generated.Name)
			if pin := object.Spec.Generated.AppPort; pin != nil && pin.ServicePort > 10000 && !strings.Contains(c.fields, fmt.Sprint(pin.ServicePort)) {
				t.Errorf("%s: appPort has the stand-in %d", c.fields, pin.ServicePort)
			}
		}
		if strings.Join(names, " ") != c.names || len(notes) != c.notes ||
			!strings.Contains(fmt.Sprint(reports), c.said) || (len(reports) == 0) != (c.said == "") {
			t.Errorf("%s %s: got %q, %q and %v", c.fields, c.labels, names, notes, reports)
		}
	}
}
