package render

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
)

func podFile(id, labels string) string {
	return fmt.Sprintf(`{"id":%q,"labels":{%s},"containers":[
		{"name":"web","endpoints":[{"name":"http"}]},{"name":"side","endpoints":[{"name":"metrics"}]}]}`, id, labels)
}

func TestPodsInFiles(t *testing.T) {
	const own = `"F5_PARTITION":"mesos","F5_0_BIND_ADDR":"192.0.2.1","F5_0_PORT":"80"`
	const route = own + `,"F5_0_VHOST":"shop.example.com"`
	app := func(id, labels string) string { return fmt.Sprintf(`{"id":%q,"cmd":"run","labels":{%s}}`, id, labels) }
	for _, c := range []struct{ name, file, objects, report string }{
		{"an endpoint with no label", podFile("/p", own), "/p=p_80", ""},
		{"the second endpoint", podFile("/p", `"HAPROXY_GROUP":"a","HAPROXY_1_PORT":"81"`), "/p=p_81", ""},
		{"no port", podFile("/p", `"F5_PARTITION":"mesos"`), "", "error: /p port 0: F5_0_PORT is not set, and a pod has no service port"},
		{"no label", podFile("/p", ""), "", ""},
		{"in a group", `{"id":"/g","pods":[` + podFile("p", own) + `]}`, "/g/p=g_p_80", ""},
		{"a status", `[{"id":"/p","instances":[],"spec":` + podFile("/p", own) + `}]`, "/p=p_80", ""},
		{"an app's address", podFile("/p", own) + app("/z", own), "/p=p_80 /z=z_80", "error: /p port 0: F5_0_BIND_ADDR"},
		{"an app's route", podFile("/p", route) + app("/z", route), "/p=p_80 /z=z_80", "error: /p port 0: "},
		{"an app's name", podFile("/p", own+`,"PACER_0_NAME":"a"`) + app("/a", own), "/a=a_80", "error: /p port 0: the name a_80 goes to /a"},
		{"an app's group", podFile("/p", own+`,"PACER_GROUP":"/z"`), "/p=p_80", `warning: /p port 0: PACER_GROUP="/z" has no effect`},
		{"a Rollout's id", podFile("/p", own) + app("/p-1", own+`,"PACER_GROUP":"/p"`), "/p=p_80", `warning: /p-1 port 0: the pod "/p"`},
	} {
		var listing appfile.Listing
		if err := listing.Add("apps.json", []byte(c.file)); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		opts := labels.Options{Partitions: []string{"mesos"}}
		if !strings.Contains(c.file, "F5_") {
			opts.HAProxyGroups = []string{"*"}
		}
		objects, reports := Objects(listing.Apps, opts)
		var got []string
		for _, object := range objects {
			got = append(got, object.Spec.Source.Group+"="+object.Spec.Generated.Name)
			if len(object.Spec.MemberSets) != 1 {
				t.Errorf("%s: the member sets are %v", c.name, object.Spec.MemberSets)
			}
		}
		if strings.Join(got, " ") != c.objects || len(reports) != min(len(c.report), 1) || !strings.Contains(fmt.Sprint(reports), c.report) {
			t.Errorf("%s: got %v and %v", c.name, got, reports)
		}
	}
}

func TestPodsAreNotRolledOut(t *testing.T) {
	for _, file := range []string{podFile("/p", ""), `{"id":"/p","instances":[],"spec":` + podFile("/p", "") + `}`} {
		if _, err := strategy.Parse([]byte(file)); !errors.Is(err, strategy.ErrPod) {
			t.Errorf("a Rollout gives %v", err)
		}
		if _, err := appfile.ReadDefinition("pod.json", []byte(file)); !strings.Contains(fmt.Sprint(err), strategy.ErrPod.Error()) {
			t.Errorf("a file gives %v", err)
		}
	}
}
