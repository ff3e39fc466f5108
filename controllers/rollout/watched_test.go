package rollout

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

// These pass each write through world.around.

type watchedStore struct {
	client.Client
	w *world
}

func (s watchedStore) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return s.w.around(func() error { return s.Client.Update(ctx, obj, opts...) })
}

func (s watchedStore) Status() client.SubResourceWriter { return watchedStatus{s.Client.Status(), s.w} }

type watchedStatus struct {
	client.SubResourceWriter
	w *world
}

func (s watchedStatus) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.w.around(func() error { return s.SubResourceWriter.Update(ctx, obj, opts...) })
}

type watchedMarathon struct {
	Marathon
	w *world
}

func (m watchedMarathon) Create(ctx context.Context, definition []byte) error {
	return m.w.around(func() error { return m.Marathon.Create(ctx, definition) })
}

func (m watchedMarathon) Scale(ctx context.Context, id workload.AppID, instances int, force bool) error {
	return m.w.around(func() error { return m.Marathon.Scale(ctx, id, instances, force) })
}

func (m watchedMarathon) KillAndScale(ctx context.Context, taskIDs []string, force bool) error {
	return m.w.around(func() error { return m.Marathon.KillAndScale(ctx, taskIDs, force) })
}

func (m watchedMarathon) Delete(ctx context.Context, id workload.AppID, force bool) error {
	return m.w.around(func() error { return m.Marathon.Delete(ctx, id, force) })
}

func (m watchedMarathon) Update(ctx context.Context, id workload.AppID, definition []byte, force bool) error {
	return m.w.around(func() error { return m.Marathon.Update(ctx, id, definition, force) })
}
