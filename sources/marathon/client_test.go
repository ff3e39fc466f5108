package marathon

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

func TestBadSettingsNameTheirFlagAndNoSecret(t *testing.T) {
	urls := []string{"http://127.0.0.1:1"}
	for _, c := range []struct {
		want   string
		config Config
	}{
		{"--marathon: at least", Config{}},
		{"--marathon: URL 1", Config{URLs: []string{"marathon:8080"}}},
		{"--marathon: URL 1", Config{URLs: []string{"http://a:8080,http://b:8080"}}},
		{"--marathon: URL 2", Config{URLs: []string{urls[0], "http://u:s3cret%@host"}}},
		{"--marathon: URL 1", Config{URLs: []string{"http://u:1/s3cret@host"}}},
		{"--marathon-auth-credential-file: the first line", Config{URLs: urls, CredentialFile: tempFile(t, "s3cret")}},
		{"--marathon-auth-credential-file: open", Config{URLs: urls, CredentialFile: t.TempDir() + "/none"}},
		{"--dcos-auth-token: ", Config{URLs: urls, DCOSToken: "s3cret\nmore"}},
		{"--dcos-auth-token-file: the token is empty", Config{URLs: urls, DCOSTokenFile: tempFile(t, "\n")}},
		{"--dcos-auth-credentials: want a JSON", Config{URLs: urls, DCOSCredentials: "s3cret"}},
		{"--dcos-auth-credentials: scheme", Config{URLs: urls, DCOSCredentials: `{"uid":"a","scheme":"none"}`}},
		{"--dcos-auth-credentials-file: private_key", Config{URLs: urls, DCOSCredentialsFile: tempFile(t, `{"uid":"a","scheme":"RS256","private_key":"s3cret"}`)}},
		{"--marathon-ca-cert: ", Config{URLs: urls, CACertFile: tempFile(t, "s3cret")}},
		{"--marathon-insecure-skip-verify", Config{URLs: urls, CACertFile: "ca", InsecureSkipVerify: true}},
	} {
		if _, err := NewClient(c.config); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func TestAnAppIsPresentGoneOrUnknown(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		cluster := startCluster(t, sim.Options{Version: version, PathPrefix: "/service/marathon"}, "/shop/web", "/a/versions/b", "/a/versions/b2")
		client := clientFor(t, Config{URLs: []string{cluster.URL() + "/"}})
		for _, id := range []workload.AppID{"/shop/web", "/a/versions/b"} {
			if app, err := client.App(t.Context(), id); err != nil || app.ID != id || len(app.Tasks) != 2 {
				t.Errorf("%s: got %+v, %v", id, app, err)
			}
		}
		for _, id := range []workload.AppID{"/shop", "/shop/web/tasks", "/shop/*", "/shop/web?x=1"} {
			if _, err := client.App(t.Context(), id); !errors.Is(err, workload.ErrAppGone) {
				t.Errorf("%s should be gone, got %v", id, err)
			}
		}
		for _, fault := range []sim.Fault{
			sim.ProxyNotFound, {Status: 404, Body: `{"message":"no route s3cret"}`}, {Status: 404, Body: `{"message":"App '/other' does not exist"}`},
			{Status: 200, Body: `{}`}, {Status: 200, Body: `{"app":{"id":"/other"}}`}, {Status: 200, HTML: true},
			{Status: 500, Body: "s3cret"}, {Truncate: true}, {Reset: true},
		} {
			cluster.SetFault(failing("/", fault))
			for _, id := range []workload.AppID{"/shop/web", "/a/versions/b"} {
				if _, err := client.App(t.Context(), id); err == nil || errors.Is(err, workload.ErrAppGone) || strings.Contains(err.Error(), "s3cret") {
					t.Errorf("%s under %+v: got %v", id, fault, err)
				}
			}
			if apps, err := client.Apps(t.Context()); err == nil {
				t.Errorf("listing under %+v: got %d apps", fault, len(apps))
			}
		}
	})
}

func TestFailoverSticksToTheEndpointThatWorks(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]sim.Fault{"refusal": {}, "hang": {}, "503": {Status: 503}, "proxy's 404": sim.ProxyNotFound, "cut short": {Truncate: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := startCluster(t, sim.Options{Endpoints: 3}, "/web")
			noError(t, cluster.SetDown(0, name == "refusal"))
			cluster.Hang(0, name == "hang")
			cluster.SetFault(func(r sim.Request) sim.Fault { return map[int]sim.Fault{0: fault}[r.Endpoint] })
			client := clientFor(t, Config{URLs: cluster.URLs(), Timeout: timeoutIf(name == "hang", 3*time.Second)})
			_, err := client.App(t.Context(), "/web")
			noError(t, err)

			noError(t, cluster.SetDown(0, false))
			cluster.SetFault(nil)
			cluster.Hang(0, false)
			_, err = client.Apps(t.Context())
			noError(t, err)
			for _, r := range cluster.Requests() {
				if r.Path == "/v2/apps" && r.Endpoint == 0 {
					t.Error("went back to the endpoint that had failed")
				}
			}
		})
	}
}

func TestAFailureReadsTheSameEachTime(t *testing.T) {
	cluster := startCluster(t, sim.Options{Endpoints: 2})
	cluster.SetFault(failing("/", sim.Fault{Reset: true}))
	client := clientFor(t, Config{URLs: cluster.URLs()})
	_, first := client.Apps(t.Context())
	_, second := client.Apps(t.Context())
	if first == nil || fmt.Sprint(first) != fmt.Sprint(second) || !strings.Contains(first.Error(), cluster.URLs()[1]) {
		t.Errorf("got %v, then %v", first, second)
	}
}

func TestTLSIsVerifiedByDefault(t *testing.T) {
	cluster := startCluster(t, sim.Options{TLS: true})
	_, err := clientFor(t, Config{URLs: cluster.URLs()}).Info(t.Context())
	if err == nil || ReasonOf(err) != httpapi.Untrusted || !strings.Contains(err.Error(), "fingerprint") || !strings.Contains(err.Error(), "--marathon-ca-cert") {
		t.Errorf("got %v", err)
	}
	for _, config := range []Config{{InsecureSkipVerify: true}, {CACertFile: tempFile(t, string(cluster.CACert()))}} {
		config.URLs = cluster.URLs()
		_, err := clientFor(t, config).Info(t.Context())
		noError(t, err)
	}
}

func TestTheStreamFollowsTheLeader(t *testing.T) {
	open := func(config Config) error {
		stream, err := clientFor(t, config).Events(t.Context(), eventTypes, time.Minute)
		if err == nil {
			err = stream.Close()
		}
		return err
	}
	refused := func(err error, want string) {
		t.Helper()
		if err == nil || ReasonOf(err) != httpapi.RedirectRefused || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
	noError(t, open(Config{URLs: startCluster(t, sim.Options{Endpoints: 2}).URLs()[:1]}))

	cluster, file := startCluster(t, sim.Options{Endpoints: 2, BasicAuth: "u:p"}), tempFile(t, "u:p")
	noError(t, open(Config{URLs: cluster.URLs(), CredentialFile: file}))
	if n := requestsTo(cluster, "/v2/events"); n != 2 {
		t.Errorf("%d requests, want the redirect and the stream", n)
	}
	refused(open(Config{URLs: cluster.URLs()[:1], CredentialFile: file}), "only to hosts named in --marathon")

	cluster = startCluster(t, sim.Options{Endpoints: 2, TLS: true, Quirks: sim.Quirks{RedirectToHTTP: true}})
	ca := tempFile(t, string(cluster.CACert()))
	refused(open(Config{URLs: cluster.URLs()[:1], CACertFile: ca}), "from TLS to plain")
	noError(t, open(Config{URLs: cluster.URLs(), CACertFile: ca}))
}

// timeoutIf is short only for a case that must run into it.
func timeoutIf(expected bool, short time.Duration) time.Duration {
	if expected {
		return short
	}
	return patience
}

func stubMarathon(t *testing.T, timeout time.Duration, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return clientFor(t, Config{URLs: []string{server.URL}, Timeout: timeout})
}

func TestEndlessRepliesAreCutOff(t *testing.T) {
	t.Parallel()
	for want, handler := range map[string]http.HandlerFunc{
		"more than 5 times": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) },
		"limit of 256 MiB": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(workload.MaxListingBytes+1))
		},
		"timed out": func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, `{"apps":[`)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
	} {
		if _, err := stubMarathon(t, timeoutIf(want == "timed out", time.Second), handler).Apps(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func publishedSample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../../shared/contracts/marathon-samples/" + name)
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("the published samples are not here")
	}
	noError(t, err)
	return string(data)
}

func TestClientReadsPublishedReplies(t *testing.T) {
	var body atomic.Value
	reply := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body.Load()) }
	for name, wrap := range map[string]string{
		"apps-1.5-bridge-f5-labels.json": `{"apps":%s}`, "apps-1.5-mesos-http.json": "%s",
		"apps-legacy-docker-bridge.json": "%s", "apps-list-legacy-host-ports.json": "%s",
	} {
		body.Store(fmt.Sprintf(wrap, publishedSample(t, name)))
		client := stubMarathon(t, patience, reply) // Each sample is from a cluster of its own.
		if apps, err := client.Apps(t.Context()); err != nil || len(apps) == 0 || apps[0].Err != nil || len(apps[0].ServicePorts()) == 0 {
			t.Errorf("%s: got %v, %v", name, apps, err)
		}
	}
	client := stubMarathon(t, patience, reply)
	body.Store(publishedSample(t, "app-definition.json"))
	if app, err := client.AppVersion(t.Context(), "/foo", "2015-09-30T09:09:17.614Z"); err != nil || app.Err != nil {
		t.Errorf("app-definition.json: got %+v, %v", app, err)
	}
	body.Store(publishedSample(t, "info.json"))
	if info, err := client.Info(t.Context()); err != nil || info.FrameworkID == "" || info.Version == "" || info.Leader == "" {
		t.Errorf("info.json: got %+v, %v", info, err)
	}
}
