package prometheus_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/sources/prometheus"
)

func ask(t *testing.T, config prometheus.Config, query string) (string, error) {
	t.Helper()
	client, err := prometheus.NewClient(config)
	if err != nil {
		return "", err
	}
	values, err := client.Query(t.Context(), query)
	return fmt.Sprint(values), err
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error with %q and no secret", err, want)
	}
}

func TestARealServer(t *testing.T) {
	// The first replica is away.
	config := prometheus.Config{URLs: []string{"http://" + harness.Address(t).String(), harness.StartPrometheus(t).URL}}
	for query, want := range map[string]string{
		"1 + 0.5": "[1.5]", "vector(2)": "[2]", "absent_series": "[]", "0/0": "[NaN]", "-1/0": "[-Inf]",
		`sort(vector(1) or label_replace(vector(2), "a", "&query=3#%", "", ""))`: "[1 2]",
	} {
		if got, err := ask(t, config, query); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", query, got, err, want)
		}
	}
	for query, want := range map[string]string{"sum(": "parse error", "up[1m]": "a matrix", `"text"`: "a string"} {
		_, err := ask(t, config, query)
		fails(t, err, want)
		if !errors.Is(err, prometheus.ErrBadQuery) {
			t.Errorf("%s is not blamed for %v", query, err)
		}
	}
}

func TestCredentialsAndTrust(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if r.URL.Path != "/prefix/api/v1/query" || password != "hunter2" && r.Header.Get("Authorization") != "Bearer hunter2" {
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"scalar","result":[1,"7"]}}`)
	}))
	defer server.Close()
	urls := []string{server.URL + "/prefix/"}
	ca := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	token := write(t, "\ufeffhunter2\r\n")
	for _, config := range []prometheus.Config{
		{URLs: urls, CACertFile: ca, TokenFile: token},
		{URLs: urls, CACertFile: ca, CredentialFile: write(t, "\ufeffpacer:hunter2\r\n")},
	} {
		if got, err := ask(t, config, "7"); got != "[7]" || err != nil {
			t.Errorf("%+v gives %s, %v", config, got, err)
		}
	}
	for want, config := range map[string]prometheus.Config{
		"--prometheus-ca-cert": {URLs: urls, TokenFile: token},
		"401":                  {URLs: urls, CACertFile: ca, TokenFile: write(t, "not-hunter2")},
		"one token":            {URLs: urls, TokenFile: write(t, "Bearer hunter2")},
		"only one of":          {URLs: urls, TokenFile: token, CredentialFile: token},
		"holds credentials":    {URLs: []string{strings.Replace(server.URL, "//", "//pacer:hunter2@", 1)}},
		"must look like":       {URLs: []string{server.Listener.Addr().String()}},
	} {
		_, err := ask(t, config, "7")
		fails(t, err, want)
	}
}

func TestAReplyThatIsNoAnswerIsAnError(t *testing.T) {
	const vector = `{"status":"success","data":{"resultType":"vector","result":[%s]}}`
	for body, want := range map[string]string{
		"<html>hunter2</html>": "",
		"{}":                   "not that of Prometheus",
		fmt.Sprintf(vector, `{"value":[1,"many"]}`):                           "not that of Prometheus",
		fmt.Sprintf(vector, `{"histogram":[1,{}]}`):                           "a histogram",
		fmt.Sprintf(vector, strings.Repeat(`{"value":[1,"1"]},`, 30000)+"{}"): "the reply",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		_, err := ask(t, prometheus.Config{URLs: []string{server.URL}}, "up")
		fails(t, err, want)
		server.Close()
	}
}
