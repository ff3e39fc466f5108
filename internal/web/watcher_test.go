package web

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

func TestViewersShareASnapshotThatKnowsOfALostStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cached := fakestore.New(t, nil)
		var outage error
		live := interceptor.NewClient(cached, interceptor.Funcs{
			List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error { return outage },
		})
		w := &watcher{store: objects.New(cached, live, "default", "test")}
		w.health.Store(&storeHealth{})
		after := func(wait time.Duration) *snapshot {
			time.Sleep(wait)
			w.probe(t.Context())
			s, err := w.snapshot(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
		if err := cached.Create(t.Context(), &service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}); err != nil {
			t.Fatal(err)
		}
		start := after(0)
		if after(2*minAge) != start {
			t.Error("a snapshot was made though nothing changed")
		}
		outage = errors.New("no answer")
		lost := after(0)
		if lost.health.lostAt.IsZero() || len(lost.Services) != 1 || !after(maxAge).health.lostAt.Equal(lost.health.lostAt) {
			t.Errorf("in an outage: %+v with %d services", lost.health, len(lost.Services))
		}
		outage = nil
		if after(minAge/2).health.lostAt.IsZero() || !after(minAge/2).health.lostAt.IsZero() {
			t.Error("a change must show after minAge, and no sooner")
		}
	})
}
