package app

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// leadApps mirrors, by group, the app that a Rollout's status takes the settings from.
type leadApps struct{ apps sync.Map }

func (l *leadApps) of(group string) workload.AppID {
	app, _ := l.apps.Load(group)
	id, _ := app.(string)
	return workload.AppID(id)
}

func (l *leadApps) handler() handler.TypedEventHandler[client.Object, string] {
	note := func(obj client.Object, q keyQueue) {
		status := &obj.(*v1alpha1.Rollout).Status
		if status.Group == "" {
			return
		}
		if before, _ := l.apps.Swap(status.Group, status.SettingsFrom); before != status.SettingsFrom {
			q.Add(status.Group)
		}
	}
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q keyQueue) { note(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q keyQueue) { note(e.ObjectNew, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q keyQueue) {
			if status := &e.Object.(*v1alpha1.Rollout).Status; l.apps.CompareAndDelete(status.Group, status.SettingsFrom) {
				q.Add(status.Group)
			}
		},
	}
}
