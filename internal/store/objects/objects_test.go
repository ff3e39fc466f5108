package objects

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
)

// slowStore holds one LoadBalancer. A status write lands at once and is answered after delay, and the cache never learns of it.
func slowStore(t *testing.T, delay time.Duration) *Client {
	t.Helper()
	store, cached := fakestore.New(t, nil), &v1alpha1.LoadBalancer{}
	cached.Namespace, cached.Name = "default", "unit"
	if err := store.Create(t.Context(), cached); err != nil {
		t.Fatal(err)
	}
	return New(interceptor.NewClient(store, interceptor.Funcs{
		Get: func(_ context.Context, _ client.WithWatch, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
			cached.DeepCopyInto(obj.(*v1alpha1.LoadBalancer))
			return nil
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, obj client.Object, _ ...client.SubResourceUpdateOption) error {
			err := c.Status().Update(ctx, obj)
			select {
			case <-time.After(delay):
				return err
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		},
	}), store, "default", "test")
}

func setUnsaved(ctx context.Context, c *Client, unsaved bool) error {
	lb := &v1alpha1.LoadBalancer{}
	if err := c.Fetch(ctx, "unit", lb); err != nil {
		return err
	}
	return c.EditStatus(ctx, lb, func() error { lb.Status.Unsaved = unsaved; return nil })
}

func storedAsUnsaved(t *testing.T, c *Client) bool {
	t.Helper()
	lb := &v1alpha1.LoadBalancer{}
	if err := c.Live().Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "unit"}, lb); err != nil {
		t.Fatal(err)
	}
	return lb.Status.Unsaved
}

func TestTheLastWriteUndoesOneThatAStopOvertook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := slowStore(t, 100*time.Millisecond)
		ctx, stop := context.WithCancel(t.Context())
		time.AfterFunc(50*time.Millisecond, stop)
		if err := errors.Join(setUnsaved(ctx, c, true), setUnsaved(t.Context(), c, false)); err != nil {
			t.Error(err)
		}
		if storedAsUnsaved(t, c) {
			t.Error("the store kept the earlier write")
		}
	})
}

func TestASilentStoreHardlyDelaysAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, began := slowStore(t, time.Hour), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := setUnsaved(ctx, c, true); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) > 3*time.Second {
			t.Errorf("the write ended after %s with %v", time.Since(began), err)
		}
	})
}

func TestNoWriteBeginsAfterAStop(t *testing.T) {
	c := slowStore(t, 0)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if err := setUnsaved(ctx, c, true); !errors.Is(err, context.Canceled) || storedAsUnsaved(t, c) {
		t.Errorf("the write gave %v, and the store has unsaved = %t", err, storedAsUnsaved(t, c))
	}
}
