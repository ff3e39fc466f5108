package icontrol

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAnEndlessReplyIsGivenUpEarly(t *testing.T) {
	var sent atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, `{"membersReference":{"items":[`)
		for chunk := strings.Repeat("{},", 20_000); err == nil && sent.Add(int64(len(chunk))) < 32<<20; {
			_, err = io.WriteString(w, chunk)
		}
	}))
	defer server.Close()
	client := New(Config{Host: server.Listener.Addr().String(), Timeout: time.Minute, TLS: server.Client().Transport.(*http.Transport).TLSClientConfig})
	var pool Object
	err := client.send(t.Context(), request{method: http.MethodGet, path: "tm/ltm/pool/a"}, object(Pools, &pool))
	if err == nil || !strings.Contains(err.Error(), "limit of 500000 JSON objects") {
		t.Fatalf("after %d bytes: %v", sent.Load(), err)
	}
}
