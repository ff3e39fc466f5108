package marathon

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	sim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

const loginPath = "/acs/api/v1/auth/login"

func expectAccess(t *testing.T, client *Client, want bool) {
	t.Helper()
	_, err := client.Apps(t.Context())
	if (err == nil) != want || err != nil && (ReasonOf(err) != httpapi.Unauthorized || strings.Contains(err.Error(), "s3cret")) {
		t.Errorf("access should be %v, got %v", want, err)
	}
}

func accountJSON(t *testing.T, cluster *sim.Cluster) string {
	t.Helper()
	account, err := cluster.AddServiceAccount("pacer")
	noError(t, err)
	text, err := json.MarshalIndent(account, "", "  ")
	noError(t, err)
	return string(text)
}

func TestBasicAuth(t *testing.T) {
	cluster := startCluster(t, sim.Options{BasicAuth: "ops:s3cret:é/"})
	withUser := func(user string) []string { return []string{strings.Replace(cluster.URL(), "//", "//"+user+"@", 1)} }
	expectAccess(t, clientFor(t, Config{URLs: withUser("ops:s3cret%3A%C3%A9%2F")}), true)
	expectAccess(t, clientFor(t, Config{URLs: withUser("ops:s3cret")}), false)

	file := tempFile(t, "")
	client := clientFor(t, Config{URLs: withUser("ops:s3cret"), CredentialFile: file, DCOSToken: "unused"})
	expectAccess(t, client, false)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("ops:s3cret:é/\r\n")
	noError(t, err)
	for _, text := range []string{"ops:s3cret:é/", "ops:s3cret:é/\r", "\ufeffops:s3cret:é/\r\nignored\r\n", utf16} {
		rewrite(t, file, text)
		expectAccess(t, client, true)
	}
	if shown := client.Endpoints()[0]; shown != cluster.URL() {
		t.Errorf("the endpoint is shown as %s", shown)
	}
}

func TestDCOSToken(t *testing.T) {
	cluster := startCluster(t, sim.Options{DCOS: true, PathPrefix: "/marathon"})
	file := tempFile(t, cluster.IssueToken()+"\r\n")
	fixed := clientFor(t, Config{URLs: cluster.URLs(), DCOSToken: cluster.IssueToken()})
	filed := clientFor(t, Config{URLs: cluster.URLs(), DCOSTokenFile: file})
	expectAccess(t, fixed, true)
	expectAccess(t, filed, true)
	cluster.ExpireTokens()
	expectAccess(t, fixed, false)
	expectAccess(t, filed, false)
	rewrite(t, file, cluster.IssueToken())
	expectAccess(t, filed, true)
}

func TestParallelRequestsShareOneLogin(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{DCOS: true, TLS: true, PathPrefix: "/marathon"})
	client := clientFor(t, Config{URLs: cluster.URLs(), DCOSCredentials: accountJSON(t, cluster), CACertFile: tempFile(t, string(cluster.CACert()))})
	for want := 1; want <= 2; want++ {
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() { expectAccess(t, client, true) })
		}
		all.Wait()
		if n := requestsTo(cluster, loginPath); n != want {
			t.Errorf("%d logins, want %d", n, want)
		}
		cluster.ExpireTokens()
	}

	cluster.ClearLogs()
	cluster.SetFault(failing("/v2", sim.Fault{Status: 401}))
	expectAccess(t, client, false)
	if logins, tries := requestsTo(cluster, loginPath), requestsTo(cluster, "/v2/apps"); logins != 1 || tries != 2 {
		t.Errorf("a lasting 401 cost %d logins and %d tries", logins, tries)
	}
}

func TestTheTokenIsRenewedEarly(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{DCOS: true, TokenLifetime: 10 * time.Minute})
	client := clientFor(t, Config{URLs: cluster.URLs(), DCOSCredentials: accountJSON(t, cluster)})
	expectAccess(t, client, true)
	account, _ := client.auth.(*serviceAccount)
	account.mu.Lock()
	if left := time.Until(account.token.renewAt); left < 5*time.Minute || left > 9*time.Minute {
		t.Errorf("a token for 10 minutes is renewed in %v", left)
	}
	account.token.renewAt = time.Now()
	account.mu.Unlock()

	cluster.SetFault(failing(loginPath, sim.Fault{Status: 503}))
	expectAccess(t, client, true)
	eventually(t, "a renewal has failed", func() bool { return requestsTo(cluster, loginPath) == 2 })
	cluster.SetFault(nil)
	eventually(t, "the token is renewed", func() bool {
		expectAccess(t, client, true)
		time.Sleep(50 * time.Millisecond)
		return requestsTo(cluster, loginPath) == 3
	})
}

func TestARotatedKeyIsPickedUp(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, sim.Options{DCOS: true})
	file := tempFile(t, accountJSON(t, cluster))
	client := clientFor(t, Config{URLs: cluster.URLs(), DCOSCredentialsFile: file})
	rotated := accountJSON(t, cluster)
	expectAccess(t, client, false)
	rewrite(t, file, "\ufeff"+strings.ReplaceAll(rotated, "\n", "\r\n"))
	expectAccess(t, client, true)
}
