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

// claims mirrors, by group, the app that a Rollout's status takes the settings from.
type claims struct{ apps sync.Map }

func (c *claims) settingsFrom(group string) workload.AppID {
	if c == nil {
		return ""
	}
	app, _ := c.apps.Load(group)
	id, _ := app.(string)
	return workload.AppID(id)
}

func (c *claims) handler() handler.TypedEventHandler[client.Object, string] {
	note := func(obj client.Object, q queue) {
		if status := &obj.(*v1alpha1.Rollout).Status; status.Group != "" {
			if before, _ := c.apps.Swap(status.Group, status.SettingsFrom); before != status.SettingsFrom {
				q.Add(status.Group)
			}
		}
	}
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { note(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { note(e.ObjectNew, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) {
			if status := &e.Object.(*v1alpha1.Rollout).Status; c.apps.CompareAndDelete(status.Group, status.SettingsFrom) {
				q.Add(status.Group)
			}
		},
	}
}
