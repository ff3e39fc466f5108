package agent

import (
	"context"
	"errors"
	"io"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// oldAddress answers one listing, and then refuses connections.
type oldAddress struct {
	client.Client
	answered bool
}

func (o *oldAddress) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if o.answered {
		return syscall.ECONNREFUSED
	}
	o.answered = true
	return o.Client.List(ctx, list, opts...)
}

func TestAWaitFollowsTheStoreToANewAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), fakestore.New(t, nil)
		e := &v1alpha1.Evacuation{Spec: v1alpha1.EvacuationSpec{Host: "agent-7"}}
		e.Namespace, e.Name = "default", "agent-7"
		if err := store.Create(ctx, e); err != nil {
			t.Fatal(err)
		}
		c := &Client{&session.Session{Store: objects.New(&oldAddress{Client: store}, store, e.Namespace, "test"), Out: terminal.New(io.Discard), Notes: terminal.New(io.Discard), Wait: true, Timeout: time.Minute}}
		c.Reconnect = func() (*objects.Client, error) {
			if e.Status.ObservedGeneration == 0 {
				e.Status.ObservedGeneration = e.Generation
				e.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionClear, Status: metav1.ConditionTrue, ObservedGeneration: e.Generation}}
				return nil, errors.Join(errors.New("pacer is still starting"), store.Status().Update(ctx, e))
			}
			return objects.New(store, store, e.Namespace, "test"), nil
		}
		if report, err := c.Status(ctx, "agent-7"); err != nil || !report.Clear {
			t.Errorf("the wait ended with %+v, %v", report, err)
		}
	})
}
