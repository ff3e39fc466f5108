package bigipsim

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// site is a virtual server before the backends a and b.
type site struct {
	*session
	addr    string
	members [2]string // their URLs on the device
	sick    [2]atomic.Bool
}

func freeAddress(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer shut(l)
	return l.Addr().String()
}

func startSite(t *testing.T) *site {
	t.Helper()
	s := &site{session: start(t, Options{MonitorSecond: 10 * time.Millisecond})}
	s.ok("POST", "ltm/monitor/http", `{"name":"m","partition":"p","interval":2,"timeout":6000,"send":"GET /health HTTP/1.0\\r\\n\\r\\n","recv":"200 OK"}`)
	s.ok("POST", "ltm/pool", `{"name":"web","partition":"p","monitor":"m"}`)
	for i, name := range []string{"a", "b"} {
		backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/health" && s.sick[i].Load() {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = io.WriteString(w, name) // a probe may hang up first
		}))
		t.Cleanup(backend.Close)
		s.ok("POST", webPool+"/members", fmt.Sprintf(`{"name":%q,"partition":"p","ratio":%d}`, backend.Listener.Addr(), 3-2*i))
		s.members[i] = webPool + "/members/~p~" + backend.Listener.Addr().String()
		s.await(s.members[i], `"state":"up"`)
	}
	s.addr = freeAddress(t)
	s.ok("POST", "ltm/virtual", fmt.Sprintf(`{"name":"web","partition":"p","destination":%q,"pool":"web","profiles":["http"]}`, s.addr))
	return s
}

func (s *site) await(path, part string) {
	s.t.Helper()
	eventually(s.t, path+" has "+part, func() bool { return strings.Contains(s.get(path), part) })
}

// ask gives the name of the backend that answers, or "-".
func ask(conn net.Conn) string {
	if conn.SetDeadline(time.Now().Add(30*time.Second)) != nil {
		return "-"
	}
	if _, err := io.WriteString(conn, "GET / HTTP/1.1\r\nHost: x\r\n\r\n"); err != nil {
		return "-"
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "-"
	}
	defer shut(resp.Body)
	name, err := io.ReadAll(resp.Body)
	if err != nil {
		return "-"
	}
	return string(name)
}

func (s *site) connect() net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.addr)
	must(s.t, err)
	s.t.Cleanup(func() { shut(conn) })
	return conn
}

// spread checks where eight new connections go; the rest must be refused.
func (s *site) spread(what string, a, b int) {
	s.t.Helper()
	got := map[string]int{}
	for range 8 {
		if conn, err := net.Dial("tcp", s.addr); err == nil {
			got[ask(conn)]++
			shut(conn)
		}
	}
	equal(s.t, what, [2]int{got["a"], got["b"]}, [2]int{a, b})
}

func TestBalancing(t *testing.T) {
	s := startSite(t)
	s.spread("round-robin ignores ratios", 4, 4)
	s.ok("PATCH", webPool, `{"loadBalancingMode":"ratio-member"}`)
	s.spread("ratio", 6, 2)
	s.ok("PATCH", webPool, `{"loadBalancingMode":"least-connections-member"}`)
	s.SetConnections(netip.MustParseAddrPort(strings.TrimPrefix(s.members[0], webPool+"/members/~p~")), 9)
	s.spread("least connections", 0, 8)
}

func TestDraining(t *testing.T) {
	s := startSite(t)
	s.ok("PATCH", s.members[1], `{"session":"user-disabled"}`)
	s.ok("PATCH", webVirtual, `{"persist":[{"name":"source_addr"}]}`)
	open := s.connect()
	equal(t, "the enabled member", ask(open), "a")
	s.ok("PATCH", s.members[1], `{"session":"user-enabled"}`)
	s.ok("PATCH", s.members[0], `{"session":"user-disabled"}`)
	s.spread("disabled, with persistence", 8, 0)
	s.ok("PATCH", s.members[0], `{"state":"user-down"}`)
	s.spread("forced offline", 0, 8)
	equal(t, "the open connection", ask(open), "a")
	s.await(s.members[0]+"/stats", `"serverside.curConns":{"value":1}`)
	shut(open)
	s.await(s.members[0]+"/stats", `"serverside.curConns":{"value":0}`)

	open = s.connect()
	equal(t, "before the deletion", ask(open), "b")
	s.ok("DELETE", s.members[1], "")
	eventually(t, "the deletion cuts the connection", func() bool { return ask(open) == "-" })
}

func TestOnlyOneConnectMovesAnOpenConnection(t *testing.T) {
	for profiles, moves := range map[string]bool{`["http"]`: false, `["http","oneconnect"]`: true} {
		s := startSite(t)
		s.ok("PATCH", webVirtual, `{"profiles":`+profiles+`}`)
		conn := s.connect()
		first := ask(conn)
		s.ok("PATCH", s.members[first[0]-'a'], `{"session":"user-disabled"}`)
		second := ask(conn)
		equal(t, "answered", second != "-", true)
		equal(t, "moved with "+profiles, second != first, moves)
		shut(conn)
	}
}

func TestMonitors(t *testing.T) {
	s := startSite(t)
	s.sick[0].Store(true)
	s.ok("PATCH", "ltm/monitor/http/~p~m", `{"timeout":10}`)
	s.await(s.members[0], `"state":"down"`)
	s.ok("PATCH", "ltm/monitor/http/~p~m", `{"timeout":6000}`)
	s.await(s.members[1], `"state":"up"`)
	s.spread("down", 0, 8)
	s.ok("DELETE", s.members[0], "")
	s.ok("POST", webPool+"/members", `{"name":"`+strings.TrimPrefix(s.members[0], webPool+"/members/~p~")+`","partition":"p"}`, "checking")
	s.spread("checking", 0, 8)
	s.ok("PATCH", "ltm/monitor/http/~p~m", `{"recv":""}`)
	s.await(s.members[0], `"state":"up"`) // with no receive string, a 500 passes
}

func TestVirtualSettings(t *testing.T) {
	s := startSite(t)
	s.ok("PATCH", webVirtual, `{"disabled":true}`)
	s.spread("disabled", 0, 0)
	s.ok("PATCH", webVirtual, `{"enabled":true,"source":"192.0.2.0/24"}`)
	s.spread("another source", 0, 0)
	s.ok("PATCH", webVirtual, `{"source":"127.0.0.0/8","connectionLimit":1,"profiles":["http","clientssl"]}`)
	config := s.client.Transport.(*http.Transport).TLSClientConfig
	if ask(tls.Client(s.connect(), config)) == "-" {
		t.Fatal("no answer over TLS")
	}
	s.ok("PATCH", webVirtual, `{"profiles":["http"]}`)
	s.spread("at the limit", 0, 0)
	s.ok("DELETE", webVirtual, "")
	s.spread("deleted", 0, 0)
}

func TestOnlyTheActiveUnitListens(t *testing.T) {
	s, peer := startSite(t), start(t, Options{})
	must(t, Pair(s.Device, peer.Device, "ha", true))
	for _, member := range s.members {
		(&site{session: peer}).await(member, `"state":"up"`)
	}
	total := func(d *session) int { return d.Pools()[0].Members[0].TotalConnections }
	s.spread("before", 4, 4)
	equal(t, "through the standby", total(peer), 0)
	for _, l := range s.listeners {
		held, err := l.socket.(*net.TCPListener).File() // as by a child process that has yet to exec
		must(t, err)
		t.Cleanup(func() { shut(held) })
	}
	s.Failover()
	s.spread("after", 4, 4)
	equal(t, "through each unit", [2]int{total(s.session), total(peer)}, [2]int{4, 4})
}

func TestUDP(t *testing.T) {
	s := start(t, Options{})
	backend, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer shut(backend)
	addr := freeAddress(t)
	s.ok("POST", "ltm/pool", fmt.Sprintf(`{"name":"dns","partition":"p","members":["/p/%s"]}`, backend.LocalAddr()))
	s.ok("POST", "ltm/virtual", fmt.Sprintf(`{"name":"dns","partition":"p","destination":%q,"ipProtocol":"udp","pool":"dns"}`, addr))
	client, err := net.Dial("udp", addr)
	must(t, err)
	defer shut(client)
	must(t, client.SetDeadline(time.Now().Add(30*time.Second)))
	must(t, backend.SetDeadline(time.Now().Add(30*time.Second)))
	_, err = io.WriteString(client, "ping")
	must(t, err)
	buf := make([]byte, 16)
	n, from, err := backend.ReadFrom(buf)
	must(t, err)
	_, err = backend.WriteTo(append(buf[:n], '!'), from)
	must(t, err)
	n, err = client.Read(buf)
	must(t, err)
	equal(t, "echo", string(buf[:n]), "ping!")
}
