package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// Changes must come from events, so no verify runs after the first.
func TestAppLifecycle(t *testing.T) {
	s := startSite(t, harness.StackOptions{
		BigIP:          bigipsim.Options{Partitions: []string{"mesos", "edge"}},
		VerifyInterval: 10 * harness.Patience,
	})
	const id = "/shop/web"
	empty := s.BigIP.Dump()

	step(t, "create", func(t *testing.T) {
		s.publish(t, webApp(t, id, 2))
		s.serves(t, id)
		virtual, _ := s.BigIP.Virtual(s.path(id))
		pool, _ := s.BigIP.Pool(s.path(id))
		status := s.service(t, id).Status
		harness.Must(t, errors.Join(
			same("profiles", virtual.Profiles, []string{"/Common/http", "/Common/tcp"}),
			same("monitors", pool.Monitors, []string{s.path(id) + "_0_http"}),
			same("app and address", []string{status.App, status.Address}, []string{id, s.address(id)}),
		))
		harness.Eventually(t, "the status to count the members as up", func() error { return same("members", s.service(t, id).Status.Members, "2/2") })
	})

	step(t, "scale", func(t *testing.T) {
		s.BigIP.ResetRequests()
		load := harness.Traffic(t, harness.LoadOptions{Address: mustVirtual(t, s.BigIP, s.path(id)).Addr})
		s.scale(t, id, 4)
		s.serves(t, id)
		harness.Must(t, load.Stop().Err())
		s.scale(t, id, 2)
		s.serves(t, id)
		for _, write := range s.BigIP.Requests(bigipsim.ClassWrite) {
			if !strings.Contains(write.Path, "/members") && !strings.Contains(write.Path, "/ltm/node") {
				t.Errorf("scaling wrote more than members and nodes: %v", write)
			}
		}
		s.metricReaches(t, 1, "pacer_event_to_applied_seconds_count")
	})

	step(t, "replace a task", func(t *testing.T) {
		_, err := s.Marathon.ReplaceTask(s.Marathon.Tasks(id)[0].ID)
		harness.Must(t, err)
		s.follows(t, id)
		s.serves(t, id)
	})

	step(t, "relabel the port", func(t *testing.T) {
		old := s.path(id)
		s.relabel(t, id, "F5_0_PORT", strconv.Itoa(int(harness.Address(t).Port())))
		s.follows(t, id)
		s.serves(t, id)
		s.gone(t, old, old+"_0_http")
	})

	step(t, "relabel the address", func(t *testing.T) {
		at := harness.Address(t).Addr()
		s.relabel(t, id, "F5_0_BIND_ADDR", at.String())
		s.follows(t, id)
		s.serves(t, id)
		harness.Eventually(t, "the old virtual address to go", func() error {
			if all := s.BigIP.VirtualAddresses(); len(all) != 1 || all[0].Addr != at {
				return fmt.Errorf("the addresses are %v", all)
			}
			return nil
		})
	})

	step(t, "relabel the partition", func(t *testing.T) {
		s.relabel(t, id, "F5_PARTITION", "edge")
		s.follows(t, id)
		s.serves(t, id)
		harness.Eventually(t, "the old partition to be empty", func() error {
			if dump := s.BigIP.Dump(); strings.Contains(dump, "/mesos/") {
				return errors.New(dump)
			}
			return nil
		})
	})

	step(t, "delete", func(t *testing.T) {
		harness.Must(t, s.Marathon.Delete(id))
		harness.Eventually(t, "nodes and addresses to go too", func() error { return same("the device", s.BigIP.Dump(), empty) })
		s.servicesLeft(t, 0)
	})

	step(t, "iApp", func(t *testing.T) {
		at := harness.Address(t)
		harness.Must(t, s.Marathon.Deploy(marathonsim.App{ID: "/portal", Instances: 2, Labels: map[string]string{
			"F5_PARTITION":                     "mesos",
			"F5_0_IAPP_TEMPLATE":               "/Common/f5.http",
			"F5_0_IAPP_POOL_MEMBER_TABLE_NAME": "pool__members",
			"F5_0_IAPP_VARIABLE_pool__addr":    at.Addr().String(),
			"F5_0_IAPP_VARIABLE_pool__port":    strconv.Itoa(int(at.Port())),
			"F5_0_IAPP_OPTION_description":     "The portal",
			"F5_0_IAPP_TABLE_pool__hosts":      `{"columns": ["name"], "rows": [["portal.example.com"]]}`,
		}}))
		answers(t, at.String(), s.Marathon.Tasks("/portal"))
		harness.Eventually(t, "Ready", func() error { return s.reason("/portal", v1alpha1.ReasonApplied) })
		iapp := s.BigIP.IApps()[0]
		harness.Must(t, errors.Join(
			contains(iapp.Description, "The portal"),
			same("the table", iapp.Tables["pool__hosts"].Rows, [][]string{{"portal.example.com"}}),
		))
		harness.Must(t, s.Marathon.Scale("/portal", 3))
		answers(t, at.String(), s.Marathon.Tasks("/portal"))
		harness.Must(t, s.Marathon.Delete("/portal"))
		harness.Eventually(t, "the iApp and its nodes to go", func() error { return same("the device", s.BigIP.Dump(), empty) })
	})
}

func mustVirtual(t *testing.T, device *bigipsim.Device, path string) bigipsim.Virtual {
	t.Helper()
	virtual, ok := device.Virtual(path)
	if !ok {
		t.Fatalf("there is no virtual server %s", path)
	}
	return virtual
}

func TestTwoPartitionsShareAgents(t *testing.T) {
	s := startSite(t, harness.StackOptions{BigIP: bigipsim.Options{Partitions: []string{"mesos", "edge"}}, Args: []string{"--shared-nodes"}})
	harness.Must(t, s.BigIP.AddPartition("other", 0))
	inner, outer, foreign := webApp(t, "/inner", 3), webApp(t, "/outer", 3), webApp(t, "/foreign", 1)
	outer.Labels["F5_PARTITION"], foreign.Labels["F5_PARTITION"] = "edge", "other"
	harness.Must(t, s.Marathon.Deploy(foreign))
	s.publish(t, inner, outer)
	s.serves(t, "/inner")
	s.serves(t, "/outer")
	s.servicesLeft(t, 2)
	harness.Must(t, same("objects in a partition that is not pacer's", s.BigIP.Dump(s.path("/foreign")), ""))

	path := s.path("/inner")
	harness.Must(t, s.Marathon.Delete("/inner"))
	s.gone(t, path)
	s.rest(t)
	s.serves(t, "/outer")
}

func TestDrift(t *testing.T) {
	s := startSite(t, harness.StackOptions{})
	web := webApp(t, "/web", 3)
	web.Labels["F5_0_SSL_PROFILE"] = "Common/clientssl"
	s.publish(t, web, webApp(t, "/plain", 2))
	path := s.path("/plain")

	step(t, "F08 device defaults", func(t *testing.T) {
		harness.Eventually(t, "the members to be up", func() error {
			return same("members", s.service(t, "/web").Status.Members+" "+s.service(t, "/plain").Status.Members, "3/3 2/2")
		})
		s.rest(t)
		// The resource version covers the status too: at rest nothing is stored.
		version := func(service v1alpha1.LoadBalancerService) string { return service.ResourceVersion }
		before := s.stored(t, version)
		lb, err := s.balancerOf(s.BigIP)
		harness.Must(t, err)
		s.staysQuiet(t, 4)
		harness.Must(t, same("the stored services", s.stored(t, version), before))
		after, err := s.balancerOf(s.BigIP)
		harness.Must(t, errors.Join(err, same("the LoadBalancer", after, lb)))
		s.metricIs(t, 0, "pacer_drift_total")
	})

	pool, _ := s.BigIP.Pool(path)
	members := "ltm/pool/" + strings.ReplaceAll(path, "/", "~") + "/members"
	for _, edit := range []struct{ name, method, collection, path, body string }{
		{"balance mode", http.MethodPatch, "ltm/pool", path, `{"loadBalancingMode":"fastest-node"}`},
		{"monitor interval", http.MethodPatch, "ltm/monitor/http", path + "_0_http", `{"interval":1}`},
		{"member deleted", http.MethodDelete, members, pool.Members[0].FullPath, ""},
		{"virtual server deleted", http.MethodDelete, "ltm/virtual", path, ""},
	} {
		step(t, "repair "+edit.name, func(t *testing.T) {
			want := s.BigIP.Dump(path, path+"_0_http")
			s.byHand(t, edit.method, edit.collection, edit.path, edit.body)
			harness.Eventually(t, "the repair", func() error { return same("the device", s.BigIP.Dump(path, path+"_0_http"), want) })
			s.serves(t, "/plain")
		})
	}

	step(t, "F04 repeated drift", func(t *testing.T) {
		for range 3 {
			s.byHand(t, http.MethodDelete, "ltm/virtual", path, "")
			// pacer may put the virtual server back first, and the pool is then in use.
			_, _ = s.BigIP.Admin(http.MethodDelete, "ltm/pool/"+strings.ReplaceAll(path, "/", "~"), "")
			s.serves(t, "/plain")
			harness.Must(t, s.Pacer.WaitVerifies(0))
		}
		s.balancerCondition(t, v1alpha1.ConditionDegraded, v1alpha1.ReasonRepeatedDrift, path)
		s.metricReaches(t, 4, "pacer_drift_total")
	})
}
