package bigipsim

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// askFor gives the body or the redirect that a host answers with, or "-".
func askFor(conn net.Conn, host string) string {
	if conn.SetDeadline(time.Now().Add(30*time.Second)) != nil {
		return "-"
	}
	if _, err := fmt.Fprintf(conn, "GET /x HTTP/1.1\r\nHost: %s\r\nX-Forwarded-For: forged\r\n\r\n", host); err != nil {
		return "-"
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "-"
	}
	defer shut(resp.Body)
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return "-"
	}
	if location := resp.Header.Get("Location"); location != "" {
		return fmt.Sprint(resp.StatusCode, " ", location)
	}
	return string(body)
}

func TestRoutingOnOneConnection(t *testing.T) {
	s := startSite(t)
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.Header["X-Forwarded-For"]) }))
	t.Cleanup(echo.Close)
	s.ok("POST", "ltm/pool", fmt.Sprintf(`{"name":"echo","partition":"p","members":["/p/%s"]}`, echo.Listener.Addr()))
	s.ok("POST", "ltm/profile/http", `{"name":"xff","partition":"p","insertXforwardedFor":"enabled"}`)
	s.ok("PATCH", webVirtual, `{"profiles":["xff"]}`)
	s.withPolicy(ruleJSON("web", 0, toWeb, hostIs("web")), ruleJSON("echo", 1, `"forward":true,"pool":"echo"`, hostIs("echo")),
		ruleJSON("shut", 2, `"forward":true,"reset":true`, hostIs("shut")))
	equal(t, "no rule and no pool", askFor(s.connect(), "other"), "-")

	conn := s.connect()
	first := askFor(conn, "web")
	member := s.members[first[0]-'a']
	s.ok("PATCH", member, `{"session":"user-disabled","state":"user-down"}`)
	equal(t, "kept alive on a drained member", askFor(conn, "web"), first)
	equal(t, "no rule, after one that matched", askFor(conn, "other"), first)
	s.get(member+"/stats", `"serverside.curConns":{"value":1}`)
	equal(t, "another pool", askFor(conn, "echo"), "[forged 127.0.0.1]")
	s.get(member+"/stats", `"serverside.curConns":{"value":0}`)
	equal(t, "balanced anew", askFor(conn, "web"), map[string]string{"a": "b", "b": "a"}[first])
	equal(t, "a reset rule", askFor(conn, "shut"), "-")

	equal(t, "before the member hangs up", askFor(s.connect(), "echo"), "[forged 127.0.0.1]")
	echo.CloseClientConnections()
	s.await("ltm/pool/~p~echo/members/stats", `"serverside.curConns":{"value":0}`)

	s.ok("PATCH", webVirtual, `{"policies":[],"rules":["_sys_https_redirect"]}`)
	equal(t, "the stock iRule", askFor(s.connect(), "web:80"), "302 https://web/x")
}

func TestSNI(t *testing.T) {
	s := startSite(t)
	must(t, s.AddTLSProfile(TLSProfile{Path: "a", ServerName: "a.example", Default: true}))
	must(t, s.AddTLSProfile(TLSProfile{Path: "wild", ServerName: "*.example"}))
	must(t, s.AddTLSProfile(TLSProfile{Path: "b", Names: []string{"b.example"}, Default: true}))
	s.ok("POST", "ltm/profile/client-ssl", `{"name":"heir","partition":"p","defaultsFrom":"b","serverName":"b.example","sniDefault":"false"}`)
	s.ok("PATCH", webVirtual, `{"profiles":["http","a","wild","heir"]}`)
	served := func(name string) string {
		conn := tls.Client(s.connect(), &tls.Config{ServerName: name, InsecureSkipVerify: true}) //nolint:gosec // the test reads the certificate itself
		if ask(conn) == "-" {
			return "-"
		}
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	for name, want := range map[string]string{"a.example": "a", "B.example": "b", "c.example": "wild", "d.c.example": "a", "other": "a", "": "a"} {
		equal(t, name, served(name), "/Common/"+want+".crt")
	}
	s.SetQuirks(Quirks{SNIWildcardAnyDepth: true})
	equal(t, "two labels deep", served("d.c.example"), "/Common/wild.crt")
	s.ok("PATCH", "ltm/profile/client-ssl/b", `{"certKeyChain":[{"name":"new","cert":"wild.crt","key":"wild.key"}]}`)
	equal(t, "after the parent's certificate changed", served("b.example"), "/Common/wild.crt")
	s.ok("PATCH", "ltm/profile/client-ssl/a", `{"sniRequire":"true"}`)
	equal(t, "a name is required", served(""), "-")
}
