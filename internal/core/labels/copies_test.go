package labels

import (
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestACopyOfAVersionStandsOnItsOwn(t *testing.T) {
	for _, c := range []struct {
		id, extra string
		copied    bool
	}{
		{"/shop/web-1a2b3c4d", "PACER_APP=/shop/web-1a2b3c4d", false},
		{"/shop/web-1a2b3c4d", "OTHER=1", false},
		{"/shop/web-blue", "HAPROXY_APP_ID=/shop/web", false},
		{"/staging/web-1a2b3c4d", "PACER_APP=/shop/web-1a2b3c4d", true},
		{"/staging/web", "OTHER=1", true},
		{"/staging/web-blue", "HAPROXY_APP_ID=/shop/web", true},
	} {
		app := newApp(t, c.id, `"ports":[20000]`, c.extra, "PACER_GROUP=/shop/web", "PACER_REVISION=1a2b3c4d",
			"PACER_0_NAME=shop_web", "PACER_0_PORT=10000", "HAPROXY_GROUP=external", "HAPROXY_DEPLOYMENT_GROUP=web")
		got := Services([]*workload.App{app}, both)[0]
		group, name := "/shop/web", "shop_web_10000"
		if c.copied {
			group, name = c.id, flatten(c.id)+"_20000"
		}
		warned := len(got.Problems) == 1 && got.Problems[0].Reason == reasonCopiedVersion
		if got.Group != group || got.Settings == nil || got.Settings.Name != name || warned != c.copied {
			t.Errorf("%s with %s gives %+v, %+v", c.id, c.extra, got, got.Settings)
		}
	}
}

func TestACopyThatKeptTheRevisionInItsIDGivesNoMembers(t *testing.T) {
	var apps []*workload.App
	for _, id := range []string{"/shop/web-1a2b3c4d", "/a-staging/web-1a2b3c4d"} {
		apps = append(apps, newApp(t, id, `"ports":[1]`, "PACER_GROUP=/shop/web", "PACER_REVISION=1a2b3c4d"))
	}
	sets := ServicesFrom(apps, apps[0].ID, mesos)[0].MemberSets
	if len(sets) != 1 || sets[0].Name != string(apps[0].ID) {
		t.Errorf("the member sets are %+v", sets)
	}
}
