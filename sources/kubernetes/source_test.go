package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/pacer-lb/pacer/internal/core/pods"
)

var kinds = map[string]string{
	"services": `"apiVersion":"v1","kind":"ServiceList"`, "nodes": `"apiVersion":"v1","kind":"NodeList"`,
	"endpointslices": `"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSliceList"`,
}

func TestARefusalIsUnknownAndConcernsOnlyWhatWasRefused(t *testing.T) {
	var granted, reportedDown atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch dir, resource := path.Split(r.URL.Path); {
		case !granted.Load() && (resource == "nodes" || (resource == "endpointslices" && path.Base(dir) == "locked")):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Query().Has("watch"):
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			_, _ = fmt.Fprintf(w, `{%s,"metadata":{"resourceVersion":"1"},"items":[{"metadata":{"name":"web"}}]}`, kinds[resource])
		}
	}))
	defer server.Close()
	s, err := New(&rest.Config{Host: server.URL, QPS: -1}, Options{
		Namespaces: []string{"shop", "locked"}, Report: func(err error) { reportedDown.Store(err != nil) },
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := s.Read("shop", "web", false); !errors.Is(err, pods.ErrNotSynced) {
		t.Errorf("before the first read: %v", err)
	}
	if _, err := s.Read("other", "web", false); !errors.Is(err, pods.ErrNotAllowed) {
		t.Errorf("another namespace: %v", err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx, func(string, string) {}) })
	defer running.Wait()
	defer stop()

	await := func(namespace string, withNodes, forbidden bool) {
		t.Helper()
		var last error
		if wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			var got pods.Snapshot
			got, last = s.Read(namespace, "web", withNodes)
			return apierrors.IsForbidden(last) == forbidden && (got.Service == nil) == forbidden && reportedDown.Load() != granted.Load(), nil
		}) != nil {
			t.Fatalf("%s, with nodes %t: got %v, and the board says down: %t", namespace, withNodes, last, reportedDown.Load())
		}
	}
	await("locked", false, true)
	await("shop", true, true)
	await("shop", false, false)
	granted.Store(true)
	await("locked", true, false)
}

func TestAWatchThatNeverOpensIsAnOutage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{%s,"metadata":{"resourceVersion":"1"}}`, kinds[path.Base(r.URL.Path)])
	}))
	defer server.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	s, err := New(&rest.Config{Host: server.URL, QPS: -1}, Options{Namespaces: []string{"shop"}, Report: func(err error) {
		if err != nil {
			stop()
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	s.Run(ctx, func(string, string) {})
	if _, err := s.Read("shop", "web", false); err == nil || !strings.Contains(err.Error(), "before it opened") {
		t.Errorf("got %v", err)
	}
}
