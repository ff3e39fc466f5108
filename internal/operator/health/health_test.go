package health

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestASourceThatIsAwayShowsButFailsNoProbe(t *testing.T) {
	board := NewRegistry(logr.Discard())
	var storeErr error
	probes, report := board.Probes(func() error { return storeErr }), board.Watch("mesos")
	expect := func(path string, status int, text string) {
		t.Helper()
		reply := httptest.NewRecorder()
		probes.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if reply.Code != status || !strings.Contains(reply.Body.String(), text) {
			t.Errorf("%s gave %d %q, want %d with %q", path, reply.Code, reply.Body, status, text)
		}
	}
	expect("/readyz/mesos", http.StatusServiceUnavailable, "not read yet")

	report(nil)
	expect("/readyz?verbose", http.StatusOK, "[+]store ok\n[+]mesos ok\n")
	worked := testutil.ToFloat64(lastSuccess)

	report(errors.New("refused\n[+]forged ok"))
	expect("/readyz", http.StatusOK, "ok")
	expect("/readyz?verbose", http.StatusOK, `refused\n[+]forged ok`)
	expect("/readyz/mesos", http.StatusServiceUnavailable, "[-]mesos failed since ")
	expect("/readyz/zookeeper", http.StatusNotFound, "")
	if up, last := testutil.ToFloat64(sourceUp), testutil.ToFloat64(lastSuccess); up != 0 || worked == 0 || last != worked {
		t.Errorf("up is %v, and the last success went from %v to %v", up, worked, last)
	}

	storeErr = errors.New("unread")
	expect("/readyz", http.StatusServiceUnavailable, "[-]store failed: unread")
	expect("/healthz", http.StatusOK, "ok")
}
