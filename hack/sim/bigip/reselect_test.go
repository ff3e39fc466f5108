package bigipsim

import (
	"fmt"
	"net"
	"testing"
)

func TestAFailedConnectIsReselected(t *testing.T) {
	s := startSite(t)
	s.ok("PATCH", webPool, `{"monitor":"default"}`)
	s.ok("DELETE", s.members[1], "")
	gone := freeAddress(t)
	s.ok("POST", webPool+"/members", fmt.Sprintf(`{"name":%q,"partition":"p"}`, gone))
	s.spread("with no reselects", 4, 0)
	s.ok("PATCH", webPool, `{"reselectTries":1}`)
	s.spread("with one", 8, 0)
	s.ok("PATCH", webVirtual, `{"persist":[{"name":"source_addr"}]}`)
	s.spread("with persistence", 8, 0)
	s.await(webPool+"/members/~p~"+gone+"/stats", `"serverside.curConns":{"value":0}`)

	s.ok("PATCH", s.members[0], `{"session":"user-disabled","state":"user-down"}`)
	if conn, err := net.Dial("tcp", s.addr); err == nil {
		defer shut(conn)
		equal(t, "with only a member that is forced offline to go to", ask(conn), "-")
	}
}
