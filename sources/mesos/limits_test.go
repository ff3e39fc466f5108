package mesos

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAReplyOfCountlessMachinesIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"down_machines":[`+strings.Repeat("{},", maxReplyObjects)+"{}]}")
	}))
	defer server.Close()
	client, err := NewClient(Config{URLs: []string{server.URL}})
	if err == nil {
		_, err = client.Machines(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "limit of 200000 JSON objects") {
		t.Fatal(err)
	}
}
