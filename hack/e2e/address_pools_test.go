package e2e

import (
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func TestAddressPools(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("a pool needs several loopback addresses")
	}
	at := harness.Address(t)
	host := func(n int) string { return strings.TrimSuffix(at.Addr().String(), "1") + fmt.Sprint(n) }
	pool := func(last int) string { return "public=" + host(1) + "-" + host(last) }
	s := newSite(t, harness.StackOptions{Args: []string{
		"--address-pool", pool(9), "--app-limit", "/shop=pool:public", "--app-limit", "/shop=host:*.shop.example",
		"--enable-rollouts", "--rollout-prefix", "/shop",
	}})
	pooled := func(id string, labels ...string) marathonsim.App {
		app := harness.WebApp(id, 1, at)
		delete(app.Labels, "F5_0_BIND_ADDR")
		app.Labels["F5_0_ADDRESS_POOL"] = "public"
		for _, label := range labels {
			name, value, _ := strings.Cut(label, "=")
			app.Labels[name] = value
		}
		return app
	}
	listener := func(address string) string { return fmt.Sprint(address, ":", at.Port()) }
	given := map[string]string{}
	has := func(t *testing.T, id, address string) {
		t.Helper()
		harness.Eventually(t, id+" to have "+address, func() error {
			service, err := s.Pacer.Service(id)
			if err != nil || service.Spec.Address == nil {
				return fmt.Errorf("no address yet (%w)", err)
			}
			return same("the addresses", []string{service.Spec.Address.Address, service.Status.Address}, []string{address, listener(address)})
		})
	}

	step(t, "only unused addresses are given", func(t *testing.T) {
		harness.Must(t, s.BigIP.AddPartition("other", 0))
		for collection, body := range map[string]string{
			"ltm/virtual":          `{"name":"theirs","partition":"other","destination":"/other/` + listener(host(1)) + `"}`,
			"net/self":             `{"name":"self","address":"` + host(2) + `/8","vlan":"/Common/external"}`,
			"ltm/node":             `{"name":"database","address":"` + host(3) + `"}`,
			"ltm/snatpool":         `{"name":"snat","members":["/Common/` + host(4) + `"]}`,
			"ltm/snat-translation": `{"name":"out","address":"` + host(5) + `"}`,
			"ltm/nat":              `{"name":"nat","originatingAddress":"192.0.2.1","translationAddress":"` + host(6) + `"}`,
		} {
			s.byHand(t, http.MethodPost, collection, "", body)
		}
		named := harness.WebApp("/zz-named", 1, netip.MustParseAddrPort(listener(host(7))))
		harness.Must(t, s.Marathon.Deploy(pooled("/shop/web"), pooled("/blog"), named))
		harness.Must(t, s.Pacer.Start())
		for _, id := range []string{"/shop/web", "/blog", named.ID} {
			s.follows(t, id)
		}
		given["/shop/web"], given["/blog"] = host(8), host(9)
		if s.service(t, "/blog").Spec.Address.Address == host(8) {
			given["/shop/web"], given["/blog"] = host(9), host(8)
		}
		for id, address := range given {
			has(t, id, address)
			answers(t, listener(address), s.Marathon.Tasks(id))
		}
		explained, err := s.Pacer.Exec("explain", given["/blog"]) // Its verdict waits for the monitor.
		harness.Must(t, err)
		harness.Must(t, contains(explained.Stdout, given["/blog"]+" is from the pool public"))
	})

	step(t, "an app outside its limit is not served", func(t *testing.T) {
		app := webApp(t, "/shop/rogue", 1)
		harness.Must(t, s.Marathon.Deploy(app))
		s.becomes(t, app.ID, v1alpha1.ReasonOutsideLimit, "--app-limit of /shop")
		s.gone(t, s.path(app.ID))
		harness.Must(t, s.Marathon.Delete(app.ID))
	})

	step(t, "a freed address rests through a restart, and goes back to its app", func(t *testing.T) {
		harness.Must(t, s.Marathon.Delete("/blog"))
		s.servicesLeft(t, 2)
		harness.Must(t, s.Pacer.Restart())
		harness.Must(t, s.Marathon.Deploy(pooled("/late")))
		s.becomes(t, "/late", v1alpha1.ReasonPoolFull, "1 freed lately")
		s.metricIs(t, 1, "pacer_address_pool_waiting_services", "pool", "public")
		harness.Must(t, s.Marathon.Deploy(pooled("/blog")))
		has(t, "/blog", given["/blog"])
	})

	step(t, "plan foretells a new address, and export leaves it out", func(t *testing.T) {
		s.setFlag("--address-pool", "--address-pool", pool(10))
		result, err := s.Pacer.Exec(append([]string{"plan"}, s.Pacer.Args...)...)
		harness.Must(t, err)
		harness.Must(t, contains(result.Stdout, "/late", host(10)))

		dir := t.TempDir()
		s.Pacer.Run(t, "export", "--dir", dir)
		text, err := os.ReadFile(filepath.Join(dir, s.service(t, "/blog").Name+".yaml"))
		harness.Must(t, err)
		if !strings.Contains(string(text), "addressPool: public") || strings.Contains(string(text), given["/blog"]) {
			t.Errorf("export wrote:\n%s", text)
		}
	})

	step(t, "a lost store and a smaller pool move nothing", func(t *testing.T) {
		s.setFlag("--address-pool", "--address-pool", "public="+host(9)+"-"+host(10))
		given["/late"] = host(10)
		s.loseStore(t)
		for id, address := range given {
			has(t, id, address)
		}
		s.Pacer.Run(t, "accept")
		for id, address := range given {
			s.follows(t, id)
			answers(t, listener(address), s.Marathon.Tasks(id))
		}
	})

	step(t, "a rollout keeps the address", func(t *testing.T) {
		r := &rolled{site: s, app: pooled("/shop/web", "F5_0_CONNECTION_LIMIT=500")}
		r.app.Fields = map[string]any{}
		s.Pacer.Run(t, r.deployLine(t, "2", "--wait")...)
		has(t, "/shop/web", given["/shop/web"])
		answers(t, listener(given["/shop/web"]), r.runs(t, "2", 1))
	})
}

func TestAddressPoolsOnAPair(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("a pool needs several loopback addresses")
	}
	for name, args := range map[string][]string{"each unit written": nil, "a sync group": {"--bigip-sync-group", "ha"}} {
		t.Run(name, func(t *testing.T) {
			at := harness.Address(t)
			host := func(n int) string { return strings.TrimSuffix(at.Addr().String(), "1") + fmt.Sprint(n) }
			s, standby := newPair(t, false, append(args, "--address-pool", "public="+host(1)+"-"+host(3))...)
			deploy := func(id string) {
				app := harness.WebApp(id, 1, at)
				delete(app.Labels, "F5_0_BIND_ADDR")
				app.Labels["F5_0_ADDRESS_POOL"] = "public"
				harness.Must(t, s.Marathon.Deploy(app))
			}
			withSelfIP := site{Stack: &harness.Stack{BigIP: standby}}
			if len(args) > 0 {
				withSelfIP = s // The simulator syncs every self IP, as if it floated.
			}
			withSelfIP.byHand(t, http.MethodPost, "net/self", "", `{"name":"self","address":"`+host(2)+`/8","vlan":"/Common/external"}`)
			deploy("/web")
			harness.Must(t, s.Pacer.Start())
			s.follows(t, "/web")
			s.unitFollows(t, standby)

			// The standby's absence holds nothing up, and its self IP stays taken.
			harness.Must(t, standby.SetDown(bigipsim.Refusing))
			deploy("/second")
			s.follows(t, "/second")
			deploy("/third")
			s.becomes(t, "/third", v1alpha1.ReasonPoolFull, "1 otherwise used")

			harness.Must(t, s.Pacer.Restart())
			s.becomes(t, "/third", v1alpha1.ReasonUnreachable, "self IPs are unknown")
			harness.Must(t, standby.SetDown(bigipsim.Reachable))
			s.becomes(t, "/third", v1alpha1.ReasonPoolFull, "1 otherwise used")
		})
	}
}
