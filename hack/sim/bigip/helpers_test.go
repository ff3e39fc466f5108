package bigipsim

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
	"time"
)

// session is a logged-in client of a device, over real HTTPS.
type session struct {
	*Device
	t      testing.TB
	client *http.Client
	header http.Header
}

type answer struct {
	status int
	body   string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// start gives a device with the partitions p and q, and rd2 in route domain 2.
func start(t testing.TB, opts Options) *session {
	t.Helper()
	opts.Partitions, opts.Log = append(opts.Partitions, "p", "q", "rd2%2"), log.New(io.Discard, "", 0)
	d, err := Start(opts)
	must(t, err)
	t.Cleanup(d.Close)
	return (&session{Device: d, t: t, client: d.Client()}).as("admin", "admin")
}

func loginBody(name, password string) string {
	return fmt.Sprintf(`{"username":%q,"password":%q,"loginProviderName":"tmos"}`, name, password)
}

func (s *session) as(name, password string) *session {
	s.t.Helper()
	var reply struct{ Token struct{ Token string } }
	must(s.t, json.Unmarshal([]byte(s.ok("POST", "/"+loginPath, loginBody(name, password))), &reply))
	return s.with(tokenHeader, reply.Token.Token)
}

func (s *session) with(name, value string) *session {
	next := *s
	next.header = http.Header{}
	for k, v := range s.header {
		next.header[k] = v
	}
	next.header.Set(name, value)
	return &next
}

func (s *session) try(method, path, body string) (answer, error) {
	if path[0] != '/' {
		path = "/mgmt/tm/" + path
	}
	req, err := http.NewRequest(method, s.URL()+path, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	req.Header = s.with("Content-Type", "application/json").header
	resp, err := s.client.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer shut(resp.Body)
	out, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, string(out)}, err
}

// want checks the status, and that the body has each part, or lacks it after a "!".
func (s *session) want(method, path, body string, status int, parts ...string) string {
	s.t.Helper()
	got, err := s.try(method, path, body)
	must(s.t, err)
	if got.status != status {
		s.t.Fatalf("%s %s %s: got %d %s, want %d", method, path, body, got.status, got.body, status)
	}
	if got.body != "" && got.body[0] != '<' && !json.Valid([]byte(got.body)) {
		s.t.Fatalf("%s %s: invalid JSON %s", method, path, got.body)
	}
	for _, part := range parts {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(got.body, part) == lacks {
			s.t.Fatalf("%s %s %s: reply %s: contains %s is %t", method, path, body, got.body, part, lacks)
		}
	}
	return got.body
}

func (s *session) ok(method, path, body string, parts ...string) string {
	s.t.Helper()
	return s.want(method, path, body, http.StatusOK, parts...)
}

func (s *session) get(path string, parts ...string) string {
	s.t.Helper()
	return s.ok("GET", path, "", parts...)
}

// seed makes the service /p/web.
func (s *session) seed() *session {
	s.t.Helper()
	s.ok("POST", "ltm/monitor/http", `{"name":"m","partition":"p"}`)
	s.ok("POST", "ltm/pool", `{"name":"web","partition":"p","monitor":"/p/m","members":[{"name":"10.1.0.1%0:80","partition":"p"}]}`)
	s.ok("POST", "ltm/virtual", `{"name":"web","partition":"p","destination":"/p/10.0.0.1%0:80","ipProtocol":"tcp","pool":"/p/web","profiles":[{"name":"http","partition":"Common"}]}`)
	return s
}

const (
	webPool    = "ltm/pool/~p~web"
	webVirtual = "ltm/virtual/~p~web"
	webMember  = webPool + "/members/~p~10.1.0.1%250:80"
	portal     = `{"name":"portal","partition":"p","template":"/Common/f5.http","description":"d",
		"variables":[{"name":"pool__port","value":"80"},{"name":"pool__addr","value":"10.0.0.9"},{"name":"monitor__monitor","value":"/#create_new#"}],
		"tables":[{"name":"pool__members","columnNames":["addr","port"],"rows":[{"row":["10.1.0.9","80"]}]}]}`
	portalPath = "sys/application/service/~p~portal.app~portal"
)
