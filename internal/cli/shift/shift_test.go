package shift

import (
	"context"
	"errors"
	"io"
	"syscall"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/store/objects"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// away is a store that refuses connections.
type away struct{ client.Client }

func (away) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return syscall.ECONNREFUSED
}

func TestAStoreThatIsAwayVouchesForNoShift(t *testing.T) {
	store := objects.New(away{}, away{}, "default", "test")
	quiet := terminal.New(io.Discard)
	c := &Client{Session: &session.Session{Store: store, Out: quiet, Notes: quiet}}
	c.Reconnect = func() (*objects.Client, error) { return store, nil }
	svc := &service{}
	svc.Spec.Kubernetes = &v1alpha1.KubernetesSide{Namespace: "shop", Service: "web"}
	if err := c.check(t.Context(), svc, Request{Percent: new(int32(50))}); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("the check ended with %v", err)
	}
}
