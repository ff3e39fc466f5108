// Package grace lets a write that has begun be answered when pacer stops.
// Cut short, it may land unknown to its writer, and after that writer's last word.
package grace

import (
	"context"
	"time"
)

// period is short, as it comes out of the time that a stop may take.
const period = time.Second

// Run calls write with a context that ends a second after ctx does. If ctx has ended already, it does not call write.
func Run(ctx context.Context, write func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(period, func() { cancel(ctx.Err()) }) })()
	return write(longer)
}
