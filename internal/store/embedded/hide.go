package embedded

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// hidden is no hash, so settings that are copied from a viewer's output let nobody in.
const hidden = "(hidden)"

// hideCredentials takes the password hashes out of a service.
func hideCredentials(obj runtime.Object) {
	service, ok := obj.(*unstructured.Unstructured)
	if !ok { // A watch's error.
		return
	}
	unstructured.RemoveNestedField(service.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	hideHashes(service.Object["spec"])
}

func hideHashes(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			hideHashes(item)
		}
	case map[string]any:
		for name, field := range value {
			if name == "passwordHash" {
				value[name] = hidden
			}
			hideHashes(field)
		}
	}
}

// watchHidden stands in for watch.Filter, whose goroutine stays for ever if its reader leaves during an event.
func watchHidden(ctx context.Context, source watch.Interface) watch.Interface {
	events := make(chan watch.Event)
	w := watch.NewProxyWatcher(events)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-w.StopChan():
		case <-ctx.Done():
		}
		source.Stop()
	}()
	go func() {
		defer close(events)
		defer cancel()
		for event := range source.ResultChan() {
			hideCredentials(event.Object)
			select {
			case events <- event:
			case <-w.StopChan():
				return
			}
		}
	}()
	return w
}
