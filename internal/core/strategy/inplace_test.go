package strategy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func parsed(t *testing.T, definition string) *Definition {
	t.Helper()
	d, err := Parse([]byte(definition))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestWhatCannotBeCopiedAndWhatThatCosts(t *testing.T) {
	const (
		secret   = `"secrets":{"a":{"source":"web/key"}}`
		external = `"container":{"volumes":[{"external":{"name":"disk"}}]}`
		hostPort = `,"requirePorts":true`
	)
	for name, c := range map[string]struct {
		fields string
		size   int
		method v1alpha1.Method
		margin bool
		// want is empty for an app that is copied.
		want string
	}{
		"one volume":           {fields: persistent, size: 1, want: `volume "data": pacer drains 1 task first, and then there is an outage`},
		"four volumes":         {fields: persistent, size: 4, want: "falls to 2 of 4 tasks. pacer drains 2 first, and Marathon kills the other 2"},
		"volumes one by one":   {fields: persistent + "," + upgrade(1, 0), size: 4, want: "falls to 3 of 4"},
		"volumes all at once":  {fields: persistent, size: 4, method: "downthenup", want: "drains 4 tasks first"},
		"a secret":             {fields: secret, size: 3, want: `"web/key" under its own id: Marathon keeps 3 of 3 tasks healthy`},
		"a secret, no surge":   {fields: secret + "," + upgrade(1, 0), size: 3, want: "keeps 3 of 3"},
		"an external volume":   {fields: external + "," + upgrade(0, 0), size: 1, want: `external volume "disk"`},
		"a single instance":    {fields: single, size: 1, want: "MARATHON_SINGLE_INSTANCE_APP: pacer drains 1 task"},
		"a port with no room":  {fields: upgrade(0.6, 0) + hostPort, size: 3},
		"one task on a port":   {fields: upgrade(0, 0) + hostPort, size: 1, want: "host port 10000: pacer drains 1 task first"},
		"a port with room":     {fields: upgrade(0.6, 0.5) + hostPort, size: 3},
		"a port and a margin":  {fields: upgrade(0, 0) + hostPort, size: 1, margin: true},
		"a port and a canary":  {fields: upgrade(0, 0) + hostPort, size: 1, method: "canary"},
		"no surge and no port": {fields: upgrade(0.75, 0), size: 4},
		"a shared secret":      {fields: `"secrets":{"a":{"source":"key"}}`, size: 1},
	} {
		change := Change{Next: parsed(t, with(1, c.fields)), Method: "crossover", Wanted: c.size, KeepsID: true, HasMargin: c.margin}
		if c.method != "" {
			change.Method = c.method
		}
		got := ""
		if cause := change.inPlaceCause(); cause != "" {
			got = change.inPlace(cause).describe("/web", c.size, c.size).Message
		}
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") || Refusal(change) != "" {
			t.Errorf("%s: got %q and the refusal %q, want …%s…", name, got, Refusal(change), c.want)
		}
	}
}

func TestALongIDIsUpdatedInPlace(t *testing.T) {
	change := Change{Next: parsed(t, fmt.Sprintf(`{"id":"/%s"}`, strings.Repeat("a", 190))), KeepsID: true}
	if cause := change.inPlaceCause(); !strings.Contains(cause, "longer than 185") || Refusal(change) != "" {
		t.Errorf("the cause is %q and the refusal %q", cause, Refusal(change))
	}
}

func TestAVolumeUnderAnotherIDIsNeverReplaced(t *testing.T) {
	version := &workload.App{ID: "/web-1a2b3c4d", Residency: &struct{}{}}
	if why := Refusal(Change{Next: parsed(t, definition(1)), Running: []*workload.App{version}, KeepsID: true}); why == "" {
		t.Error("it is not refused")
	}
}

func TestWhatMarathonWouldRefuseInPlace(t *testing.T) {
	for _, c := range []struct{ running, next, want string }{
		{persistent, persistent, ""},
		{persistent + `,"cpus":1.0,"mem":128,"disk":0`, persistent, ""},
		{persistent, persistent + `,"mem":256`, "change mem"},
		{persistent, strings.Replace(persistent, `"size":1`, `"size":2`, 1), "change the persistent volumes"},
		{persistent, `"mem":128`, "change the persistent volumes"},
		{`"mem":128`, persistent, "change the persistent volumes"},
		{persistent, persistent + "," + upgrade(0.5, 0.5), "maximumOverCapacity above 0"},
		{`"mem":1`, single, "unless minimumHealthCapacity and maximumOverCapacity are 0"},
		{`"mem":1`, `"mem":2`, ""},
	} {
		got := marathonRefusal(parsed(t, with(1, c.running)), parsed(t, with(2, c.next)))
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("from %s to %s: got %q, want …%s…", c.running, c.next, got, c.want)
		}
	}
}
