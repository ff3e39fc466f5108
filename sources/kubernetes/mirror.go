package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/pacer-lb/pacer/internal/core/pods"
)

type object interface {
	runtime.Object
	metav1.Object
}

// mirror is a reflector's store that also knows whether it is being fed, which an informer does not tell.
type mirror[T object] struct {
	what    string
	source  *cache.ListWatch
	example T
	// trim returns what is kept of an object, and the name of the Service that it is filed under.
	trim func(T) (kept T, service string)
	// changed takes a Service's name, or "" if anything may have changed.
	changed func(service string)

	mu        sync.Mutex
	byService map[string]map[string]T
	serviceOf map[string]string
	synced    bool
	err       error
}

func newMirror[T object](client cache.Getter, resource, namespace string, example T, trim func(T) (T, string), changed func(string),
) *mirror[T] {
	m := &mirror[T]{
		what: resource, example: example, trim: trim, changed: changed,
		source: cache.NewListWatchFromClient(noRetries{client}, resource, namespace, fields.Everything()),
	}
	if namespace != "" {
		m.what += " in " + namespace
	}
	return m
}

func (m *mirror[T]) run(ctx context.Context) {
	source := listThenWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			if opts.ResourceVersion == "0" {
				opts.ResourceVersion = "" // A lagging server's copy would bring back pods that are gone.
			}
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			list, err := m.source.ListWithContext(ctx, opts)
			if err != nil {
				m.note(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			events, err := m.source.WatchWithContext(ctx, opts)
			if _, open := events.(*watch.StreamWatcher); err == nil && !open {
				// client-go answers a timeout or a hang-up with an empty watch, which would pass for a quiet one.
				events, err = nil, errors.New("the watch timed out or was cut off before it opened")
			}
			m.note(err)
			return events, err
		},
	}}
	// The health report says once what the reflector would log at every try.
	quiet := logr.Discard()
	cache.NewReflectorWithOptions(source, m.example, m, cache.ReflectorOptions{
		Name: m.what, Logger: &quiet,
		Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: math.MaxInt32, Cap: 4 * time.Second},
	}).RunWithContext(logr.NewContext(ctx, quiet))
}

// noRetries leaves retries to the reflector. The client's own would hide an outage for ten timeouts.
type noRetries struct{ cache.Getter }

func (g noRetries) Get() *rest.Request { return g.Getter.Get().MaxRetries(0) }

// listThenWatch turns streamed lists off, so that an open watch always follows a whole copy.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// note keeps an outage's first wording, or each retry would rewrite every status.
func (m *mirror[T]) note(err error) {
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || errors.Is(err, context.Canceled) {
		return // The reflector lists again, or pacer is stopping.
	}
	m.mu.Lock()
	changed := (err == nil) != (m.err == nil) || apierrors.ReasonForError(err) != apierrors.ReasonForError(m.err)
	if changed {
		m.err = nil
		if err != nil {
			m.err = fmt.Errorf("read %s: %w", m.what, err)
		}
	}
	m.mu.Unlock()
	if changed {
		m.changed("")
	}
}

func (m *mirror[T]) health() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.healthLocked()
}

func (m *mirror[T]) healthLocked() error {
	if m.err == nil && !m.synced {
		return pods.ErrNotSynced
	}
	return m.err
}

func (m *mirror[T]) read(service string) ([]T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	byName := func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) }
	return slices.SortedFunc(maps.Values(m.byService[service]), byName), m.healthLocked()
}

// Add implements cache.ReflectorStore, as do the methods below.
func (m *mirror[T]) Add(obj any) error { return m.Update(obj) }

func (m *mirror[T]) Update(obj any) error {
	kept, service := m.trim(obj.(T))
	m.mu.Lock()
	same := reflect.DeepEqual(m.byService[service][kept.GetName()], kept)
	before, known := m.remove(kept.GetName())
	m.put(kept, service)
	m.mu.Unlock()
	if known && before != service {
		m.changed(before)
	}
	if !same {
		m.changed(service)
	}
	return nil
}

func (m *mirror[T]) Delete(obj any) error {
	m.mu.Lock()
	service, known := m.remove(obj.(T).GetName())
	m.mu.Unlock()
	if known {
		m.changed(service)
	}
	return nil
}

func (m *mirror[T]) Replace(all []any, _ string) error {
	m.mu.Lock()
	m.byService, m.serviceOf = map[string]map[string]T{}, map[string]string{}
	m.synced = true
	for _, obj := range all {
		m.put(m.trim(obj.(T)))
	}
	m.mu.Unlock()
	m.changed("")
	return nil
}

func (m *mirror[T]) Resync() error { return nil }

func (m *mirror[T]) put(obj T, service string) {
	if m.byService[service] == nil {
		m.byService[service] = map[string]T{}
	}
	m.byService[service][obj.GetName()] = obj
	m.serviceOf[obj.GetName()] = service
}

func (m *mirror[T]) remove(name string) (service string, known bool) {
	service, known = m.serviceOf[name]
	delete(m.serviceOf, name)
	delete(m.byService[service], name)
	if len(m.byService[service]) == 0 {
		delete(m.byService, service)
	}
	return service, known
}
