package marathonsim

import (
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"time"
)

func resident(instances int, minimum float64) App {
	app := web(instances)
	app.Fields = object{
		"cmd":             "serve",
		"container":       object{"type": "MESOS", "volumes": []object{{"containerPath": "data", "persistent": object{"size": 1}}}},
		"upgradeStrategy": object{"minimumHealthCapacity": minimum, "maximumOverCapacity": 0},
	}
	return app
}

func TestARestartKeepsEachVolumeAndItsHost(t *testing.T) {
	for minimum, spared := range map[float64]int{0: 0, 0.5: 2, 1: 3} {
		s := start(t, Options{NoTraffic: true}, resident(4, minimum))
		places := func() (all []string) {
			for _, task := range s.Tasks("/shop/web") {
				all = append(all, task.Volume+" on "+task.Host)
			}
			return slices.Sorted(slices.Values(all))
		}
		before, first := places(), s.Tasks("/shop/web")[0].Version
		old := func() int {
			return len(slices.DeleteFunc(s.Tasks("/shop/web"), func(task Task) bool { return task.Version != first }))
		}
		s.Hold("/", Hold{Unhealthy: true})
		must(t, s.SetLabels("/shop/web", map[string]string{"k": "v"}))
		equal(t, fmt.Sprint("old tasks while held, at ", minimum), old(), spared)
		equal(t, "tasks while held", len(s.Tasks("/shop/web")), 4)
		must(t, s.Release("/"))
		equal(t, "old tasks at the end", old(), 0)
		equal(t, "the volumes and hosts", fmt.Sprint(places()), fmt.Sprint(before))
		equal(t, "volumes", len(s.Volumes("/shop/web")), 4)
	}
}

func TestWhatIsReservedCannotChange(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, resident(1, 0))
	s.call(422, "PUT", webURL, `{"mem":999}`)
	s.call(422, "PUT", webURL, `{"container":{"type":"MESOS","volumes":[{"containerPath":"data","persistent":{"size":2}}]}}`)
	s.call(422, "PUT", webURL+"?partialUpdate=false", `{"cmd":"x"}`)
	s.call(200, "PUT", webURL, `{"cmd":"other"}`)
}

func TestARestartResetsConnections(t *testing.T) {
	s := start(t, Options{}, resident(1, 0))
	conn, err := net.Dial("tcp", s.Tasks("/shop/web")[0].Addrs[0])
	must(t, err)
	defer func() { _ = conn.Close() }()
	must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	_, err = io.WriteString(conn, "GET /?sleep=10000 HTTP/1.0\r\n\r\n")
	must(t, err)
	must(t, s.SetLabels("/shop/web", map[string]string{"k": "v"}))
	answer, _ := io.ReadAll(conn)
	equal(t, "the answer of a killed task", string(answer), "")
}
