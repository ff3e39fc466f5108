package mesos

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "credentials")
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func machines(t *testing.T, config Config) ([]Machine, error) {
	t.Helper()
	c, err := NewClient(config)
	must(t, err)
	return c.Machines(t.Context())
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want …%s… and no secret", err, want)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheScheduleIsReadFromTheLeader(t *testing.T) {
	sim, err := marathonsim.Start(marathonsim.Options{MesosMasters: 3, HostNames: true, NoTraffic: true, MesosAuth: "ops:s3cret"})
	must(t, err)
	t.Cleanup(sim.Close)
	config := Config{URLs: sim.MesosURLs(), CredentialFile: file(t, "\ufeffops:s3cret \r\n")}
	if got, err := machines(t, config); len(got) > 0 || err != nil {
		t.Fatalf("with no maintenance: %v, %v", got, err)
	}

	agents, start := sim.Agents(), time.Unix(1_800_000_000, 123_456_789).UTC()
	must(t, sim.ScheduleMaintenance(
		marathonsim.Window{Hosts: []string{agents[0].Host}, Start: start, Duration: time.Hour}, marathonsim.Window{Hosts: []string{agents[1].IP}, Start: start}))
	got, err := machines(t, config)
	must(t, err)
	want := []Machine{{Hostname: agents[0].Host, IP: agents[0].IP, Start: start, End: start.Add(time.Hour)}, {Hostname: agents[1].Host, IP: agents[1].IP, Start: start}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	_, err = machines(t, Config{URLs: config.URLs})
	fails(t, err, "check --mesos-auth-credential-file")
	sim.SetMesosLeaderless(true)
	_, err = machines(t, config)
	fails(t, err, "no leader")
}

func TestCredentialsGoOnlyToConfiguredHosts(t *testing.T) {
	var seen atomic.Int32
	leader := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		seen.Add(1)
		fmt.Fprint(w, "{}")
	})
	leader = strings.Replace(leader, "127.0.0.1", "localhost", 1)
	standby := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", strings.TrimPrefix(leader, "http:")+r.URL.Path)
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	config := Config{URLs: []string{standby}, CredentialFile: file(t, "ops:s3cret")}
	_, err := machines(t, config)
	if fails(t, err, "they go only to hosts named in --mesos"); seen.Load() > 0 {
		t.Error("the credentials went to a host that is not configured")
	}
	config.URLs = append(config.URLs, leader)
	_, err = machines(t, config)
	must(t, err)
}

func TestTLSIsVerifiedAndNeverLeft(t *testing.T) {
	var leaked atomic.Bool
	plain := serve(t, func(http.ResponseWriter, *http.Request) { leaked.Store(true) })
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch prefix, rest, _ := strings.Cut(r.URL.Path[1:], "/"); prefix {
		case "standby":
			w.Header().Set("Location", "//"+r.Host+"/"+rest)
			w.WriteHeader(http.StatusTemporaryRedirect)
		case "downgrade":
			w.Header().Set("Location", plain+"/"+rest)
			w.WriteHeader(http.StatusTemporaryRedirect)
		default:
			if _, secret, _ := r.BasicAuth(); secret != "s3cret" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprint(w, "{}")
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	config := Config{URLs: []string{server.URL + "/standby"}, CredentialFile: file(t, "ops:s3cret")}
	_, err := machines(t, config)
	fails(t, err, "SHA-256 fingerprint")
	fails(t, err, "--mesos-ca-cert")
	config.InsecureSkipVerify = true
	_, err = machines(t, config)
	must(t, err)
	config.InsecureSkipVerify, config.CACertFile = false, file(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	_, err = machines(t, config)
	must(t, err)

	config.URLs = []string{server.URL + "/downgrade"}
	_, err = machines(t, config)
	if fails(t, err, "redirected away from TLS"); leaked.Load() {
		t.Error("a request went out in the clear")
	}
}

func TestARefusedTokenIsRenewed(t *testing.T) {
	gateway := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "token=new" || !strings.HasPrefix(r.URL.Path, "/mesos/master/") {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "{}")
	})
	_, err := machines(t, Config{URLs: []string{gateway + "/mesos/"}, Login: &login{"token=old"}})
	must(t, err)
}

// login has a new token once its first is refused.
type login struct{ header string }

func (l *login) Header(context.Context) (string, error) { return l.header, nil }

func (l *login) Refused(header string) bool {
	l.header = map[string]string{"token=old": "token=new"}[header]
	return true
}

func TestOnlyMesosCanSayThatNothingIsScheduled(t *testing.T) {
	for _, body := range []string{"", "null", "[]", "<html>", `{"error":"s3cret"}`, `{"windows":[{"machine_ids":[{"ip":"10.0.0.1"}]}],"down_machines":[]}`, `{"windows":[`} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		_, err := machines(t, Config{URLs: []string{url}})
		fails(t, err, "maintenance s")
	}
}

func TestAMachineWithNoWindowIsReadTwice(t *testing.T) {
	draining := `{"draining_machines":[{"id":{"hostname":"A"}}],"down_machines":[{"ip":"10.0.0.2"}]}`
	for second, want := range map[string][]Machine{"{}": nil, draining: {{IP: "10.0.0.2", Down: true}, {Hostname: "a"}}} {
		replies := map[string][]string{"status": {draining, second}, "schedule": {"{}", "{}"}}
		got, err := readMachines(func(name string) ([]byte, error) {
			next := replies[path.Base(name)]
			replies[path.Base(name)] = next[1:]
			return []byte(next[0]), nil
		})
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for want, config := range map[string]Config{
		"URL 1 must look like":    {URLs: []string{"zk://master:2181/mesos"}},
		"URL 2 holds credentials": {URLs: []string{"http://a:5050", "http://ops:s3cret@b:5050"}},
		"principal:secret":        {URLs: []string{"http://a:5050"}, CredentialFile: file(t, "s3cret")},
		"the first line":          {URLs: []string{"http://a:5050"}, CredentialFile: file(t, `{"principal":"ops","secret":"s3cret"}`)},
		"--mesos-ca-cert":         {URLs: []string{"http://a:5050"}, CACertFile: file(t, "junk")},
	} {
		_, err := NewClient(config)
		fails(t, err, want)
	}
}
