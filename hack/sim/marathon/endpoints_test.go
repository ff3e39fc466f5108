package marathonsim

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

func TestOnlyLoopback(t *testing.T) {
	for _, opts := range []Options{{Listen: ":0"}, {Listen: "0.0.0.0:0"}, {AgentList: []Agent{{IP: "0.0.0.0"}}}} {
		c, err := Start(opts)
		if err == nil {
			c.Close()
		}
		equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "not a loopback address"), true)
	}
}

func TestStandbys(t *testing.T) {
	for version, want := range map[string][2]int{"1.6": {200, 503}, "1.7": {302, 502}} {
		s := start(t, Options{Version: version, Endpoints: 3, LeaderWait: time.Millisecond, FrameworkID: "f"})
		standby := s.URLs()[0]
		info := s.get(standby+"/v2/info").has("frameworkId", "f", "leader", strings.TrimPrefix(s.URL(), "http://"))
		equal(t, "leader header", info.header.Get("X-Marathon-Leader"), s.URL())
		equal(t, "proxied", info.header.Get("X-Marathon-Via") != "", true)

		resp, err := s.open("GET", standby+"/v2/events?event_type=x", "", "Accept", eventStream)
		must(t, err)
		must(t, resp.Body.Close())
		equal(t, "events on a standby", resp.StatusCode, want[0])
		if want[0] == 302 {
			equal(t, "location", resp.Header.Get("Location"), s.URL()+"/v2/events?event_type=x")
		}

		must(t, s.SetDown(2, true))
		_, err = s.try("GET", "/ping", "")
		equal(t, "a leader that is down fails", err != nil, true)
		s.call(502, "GET", standby+"/ping", "")
		must(t, s.SetDown(2, false))
		s.LoseLeader()
		equal(t, "HTML", strings.HasPrefix(s.call(want[1], "GET", standby+"/v2/leader", "").body, "<html>"), true)
		s.Failover()
		equal(t, "new leader", s.URL(), standby)
		s.get(s.URLs()[2] + "/ping")
	}
}

func TestFailoverLosesHealth(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, web(2), App{ID: "mesos", Instances: 1, HealthPath: "/", HealthProtocol: "MESOS_HTTP"})
	must(t, s.SetHealth(s.Tasks("/shop/web")[1].ID, Unhealthy))
	r := s.subscribe("")
	s.Failover()
	_, err := io.ReadAll(r)
	must(t, err)
	s.get(webURL).has("app.tasks.0.healthCheckResults", "[]", "app.tasksHealthy", "0")
	s.get("/v2/apps/mesos").has("app.tasksHealthy", "1")
	s.RestoreHealth()
	s.get(webURL).has("app.tasksHealthy", "1", "app.tasksUnhealthy", "1")
}

func TestHang(t *testing.T) {
	s := start(t, Options{Endpoints: 2})
	s.Hang(0, true)
	answered := make(chan error, 1)
	go func() {
		_, err := s.try("GET", s.URLs()[0]+"/ping", "")
		answered <- err
	}()
	s.get("/ping")
	select {
	case <-answered:
		t.Fatal("a hung endpoint answered")
	case <-time.After(50 * time.Millisecond):
	}
	s.Hang(0, false)
	must(t, <-answered)
}

func TestFaults(t *testing.T) {
	s := start(t, Options{NoTraffic: true}, web(1))
	with := func(f Fault) { s.SetFault(func(Request) Fault { return f }) }
	with(ProxyNotFound)
	equal(t, "HTML", strings.HasPrefix(s.call(404, "DELETE", webURL, "").body, "<html>"), true)
	with(Fault{Truncate: true})
	_, err := s.try("GET", webURL, "")
	equal(t, "truncated", err, io.ErrUnexpectedEOF)
	with(LoseReply)
	_, err = s.try("PUT", webURL+"?force=true", `{"instances":2}`)
	equal(t, "reply lost", err != nil, true)
	s.SetFault(nil)
	last := s.get(webURL).has("app.instances", "2")

	log := s.Requests()
	equal(t, "requests", len(log), 4)
	equal(t, "lost write", fmt.Sprint(log[2].Method, log[2].Path, log[2].Query, log[2].Status), "PUT"+webURL+"map[force:[true]] 0")
	equal(t, "bytes", log[3].Bytes, len(last.body))
}

func TestBasicAuth(t *testing.T) {
	s := start(t, Options{BasicAuth: "u:p:q"})
	equal(t, "challenge", strings.HasPrefix(s.call(401, "GET", "/ping", "").header.Get("WWW-Authenticate"), "Basic"), true)
	s.call(200, "GET", "/ping", "", "Authorization", "Basic dTpwOnE=")
	s.SetBasicAuth("u:new")
	s.call(401, "GET", "/ping", "", "Authorization", "Basic dTpwOnE=")
}

func TestDCOS(t *testing.T) {
	s := start(t, Options{DCOS: true, TLS: true, PathPrefix: "/service/marathon"})
	account, err := s.AddServiceAccount("lb")
	must(t, err)
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(account.PrivateKey))
	must(t, err)
	login := func(status int, uid string, life time.Duration, extra string) answer {
		t.Helper()
		signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{"uid": uid, "exp": time.Now().Add(life).Unix()}).SignedString(key)
		must(t, err)
		return s.call(status, "POST", account.LoginEndpoint, fmt.Sprintf(`{"uid":"lb","token":%q%s}`, signed, extra))
	}
	login(401, "other", time.Hour, "").has("code", "ERR_INVALID_CREDENTIALS")
	login(401, "lb", -time.Hour, "")
	login(400, "lb", time.Hour, `,"password":"p"`)
	s.call(401, "GET", "/ping", "", "Authorization", "token="+login(200, "lb", time.Hour, `,"exp":1`).at("token"))

	granted := login(200, "lb", time.Hour, "")
	token := granted.at("token")
	equal(t, "cookie", strings.HasPrefix(granted.header.Get("Set-Cookie"), "dcos-acs-auth-cookie="+token), true)
	origin := strings.TrimSuffix(s.URL(), "/service/marathon")
	s.call(200, "GET", "/ping", "", "Authorization", "token="+token)
	s.call(404, "GET", origin+"/ping", "", "Authorization", "token="+token)
	s.call(200, "GET", origin+"/mesos/maintenance/status", "", "Authorization", "token="+token)
	s.call(401, "GET", "/ping", "", "Authorization", "Bearer "+token)
	s.ExpireTokens()
	s.call(401, "GET", "/ping", "", "Authorization", "token="+token)
}

func TestMaintenance(t *testing.T) {
	s := start(t, Options{NoTraffic: true, MesosMasters: 2, MesosAuth: "u:p:q", Agents: 2})
	standby, leader, host := s.MesosURLs()[0], s.MesosURLs()[1], s.Agents()[0].Host
	const status, schedule = "/master/maintenance/status", "/maintenance/schedule"
	auth := []string{"Authorization", "Basic dTpwOnE="}
	equal(t, "location", s.call(307, "GET", standby+status, "").header.Get("Location"), strings.TrimPrefix(leader, "http:")+status)
	equal(t, "status", s.get(leader+status).body, "{}")
	s.call(401, "GET", leader+schedule, "")
	s.call(405, "POST", leader+status, "")

	must(t, s.ScheduleMaintenance(Window{Hosts: []string{host}, Start: time.Unix(4102444800, 1)}))
	equal(t, "exact start", strings.Contains(s.call(200, "GET", leader+schedule, "", auth...).body, `{"start":{"nanoseconds":4102444800000000001}}`), true)
	s.get(leader+status).has("draining_machines.0.id.ip", host)
	must(t, s.Deploy(web(1)))
	equal(t, "placed before the window", s.Tasks("/shop/web")[0].Host, host)
	must(t, s.ScheduleMaintenance(Window{Hosts: []string{host}, Start: time.Now()}))
	must(t, s.Scale("/shop/web", 3))
	s.get(webURL).has("app.tasks.0.host", host, "app.tasks.1.host", "127.1.0.2", "app.tasks.2.host", "127.1.0.2")

	machines := fmt.Sprintf(`[{"hostname":%q,"ip":%[1]q}]`, host)
	s.call(200, "POST", leader+"/machine/down", machines, auth...)
	s.get(leader+status).has("draining_machines", absent, "down_machines.0.ip", host)
	eventually(t, "its task is replaced", func() bool { return s.Tasks("/shop/web")[0].Host != host })
	s.call(200, "POST", leader+"/machine/up", machines, auth...)
	equal(t, "status", s.get(leader+status).body, "{}")
	s.SetMesosLeaderless(true)
	equal(t, "body", s.call(503, "GET", leader+status, "").body, "No leader elected")
}

func TestTasksServeUntilKilled(t *testing.T) {
	for _, network := range []Network{BridgeNetwork, HostNetwork, ContainerNetwork} {
		s := start(t, Options{}, App{ID: "a", Instances: 1, Network: network, ServicePorts: []int{0, 0}})
		task := s.Tasks("a")[0]
		must(t, s.SetServing(task.ID, false))
		_, err := s.try("GET", "http://"+task.Addrs[1], "")
		equal(t, "refused", errors.Is(err, syscall.ECONNREFUSED), true)
		must(t, s.SetServing(task.ID, true))
		equal(t, "body", s.get("http://"+task.Addrs[1]+"/?sleep=1").body, task.ID+"\n")

		conn, err := net.DialTimeout("tcp", task.Addrs[0], patience)
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(patience)))
		_, err = io.WriteString(conn, "GET /?sleep=60000 HTTP/1.1\r\nHost: a\r\n\r\n")
		must(t, err)
		must(t, s.KillTask(task.ID))
		_, err = conn.Read(make([]byte, 1))
		equal(t, fmt.Sprint(err), errors.Is(err, syscall.ECONNRESET), true)
		must(t, conn.Close())
	}
}
