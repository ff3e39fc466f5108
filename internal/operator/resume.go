package operator

import (
	"context"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pacer-lb/pacer/internal/balancer"
)

// resume has HAProxy serve what it last did, and keeps it running, before any service is known.
// It tries until it has attached or ctx ends, and reports whether there was anything to serve.
func resume(ctx context.Context, driver balancer.Resumer, log *zap.Logger) (attached, resumed bool) {
	failed := false
	err := wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(ctx context.Context) (bool, error) {
		var err error
		if resumed, err = driver.Resume(ctx); err != nil && !failed && ctx.Err() == nil {
			failed = true
			log.Error("Cannot resume HAProxy; will retry", zap.Error(err))
		}
		return err == nil, nil
	})
	return err == nil, resumed
}
