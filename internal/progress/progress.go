// Package progress notices a loop that has work and is not getting it done, whatever the cause.
//
// The Tracker travels in the context, as the log does. Without one, nothing is tracked.
package progress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Limit is how long work may hang, or fail again and again, before its loop counts as stuck.
const Limit = time.Minute

// Tracker knows the work that has begun and has not succeeded.
type Tracker struct {
	mu    sync.Mutex
	loops map[string]map[string]*work
	// running is in the order in which the passes began.
	running []*work
}

// work is one item of one loop.
type work struct {
	tracker *Tracker
	// family is the loop's name up to a slash. A family's passes may wait for one another.
	family string
	// alive is the last sign of life of the pass that is running, or zero between passes.
	alive time.Time
	// failing is when the first of an unbroken run of failed passes ended, and cause is its error.
	failing time.Time
	cause   error
}

type (
	trackerKey struct{}
	workKey    struct{}
)

// Into returns a context whose loops report to t.
func (t *Tracker) Into(ctx context.Context) context.Context {
	return context.WithValue(ctx, trackerKey{}, t)
}

// Do runs one pass of a loop over one item, which may be empty. A pass that fails must be tried again.
func Do(ctx context.Context, loop, item string, pass func(context.Context) error) error {
	t, ok := ctx.Value(trackerKey{}).(*Tracker)
	if !ok {
		return pass(ctx)
	}
	w := t.begin(loop, item)
	// controller-runtime recovers a panic, and tries again.
	outcome := errPanic
	defer func() { t.end(loop, item, outcome) }()
	err := pass(context.WithValue(ctx, workKey{}, w))
	outcome = cmp.Or(err, ctx.Err())
	return err
}

var errPanic = errors.New("it panicked; see pacer's log")

// Begin is Do for a loop that reports its own failures, so that only a pass that hangs counts.
func Begin(ctx context.Context, loop string) (_ context.Context, end func()) {
	t, ok := ctx.Value(trackerKey{}).(*Tracker)
	if !ok {
		return ctx, func() {}
	}
	return context.WithValue(ctx, workKey{}, t.begin(loop, "")), func() { t.end(loop, "", nil) }
}

// Report takes the outcome of one try, for work that paces its own retries within another loop's passes.
func Report(ctx context.Context, loop string, err error) {
	_ = Do(ctx, loop, "", func(context.Context) error { return err })
}

// Note says that a long pass has got one step further. So have those of its family that began after it,
// as they may be waiting for it.
func Note(ctx context.Context) {
	w, ok := ctx.Value(workKey{}).(*work)
	if !ok {
		return
	}
	t := w.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.running, w)
	if i < 0 {
		return
	}
	for _, later := range t.running[i:] {
		if later.family == w.family {
			later.alive = time.Now()
		}
	}
}

// Tracked runs each reconcile as a pass of the named loop.
func Tracked[K comparable](loop string, r reconcile.TypedReconciler[K]) reconcile.TypedReconciler[K] {
	return reconcile.TypedFunc[K](func(ctx context.Context, key K) (result reconcile.Result, err error) {
		item, _ := any(key).(string)
		err = Do(ctx, loop, item, func(ctx context.Context) error {
			result, err = r.Reconcile(ctx, key)
			return err
		})
		return result, err
	})
}

func (t *Tracker) begin(loop, item string) *work {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.loops == nil {
		t.loops = map[string]map[string]*work{}
	}
	if t.loops[loop] == nil {
		t.loops[loop] = map[string]*work{}
	}
	family, _, _ := strings.Cut(loop, "/")
	w := cmp.Or(t.loops[loop][item], &work{tracker: t, family: family})
	t.running = append(t.running, w)
	w.alive = time.Now()
	t.loops[loop][item] = w
	return w
}

func (t *Tracker) end(loop, item string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := t.loops[loop][item]
	t.running = slices.DeleteFunc(t.running, func(other *work) bool { return other == w })
	if err == nil || w == nil {
		delete(t.loops[loop], item)
		return
	}
	if w.cause == nil {
		w.failing, w.cause = time.Now(), err
	}
	w.alive = time.Time{}
}

// Loop is the state of one loop.
type Loop struct {
	Name string
	// Since is when its oldest work stopped making progress. It is zero unless that is over Limit ago.
	Since time.Time
	// Item is that work, and Cause its first error, or nil if it hangs.
	Item  string
	Cause error
}

// Stuck reports whether the loop has made no progress with some work for Limit.
func (l Loop) Stuck() bool { return !l.Since.IsZero() }

// String describes a loop that is stuck, in words that stay the same while it is.
func (l Loop) String() string {
	text := "the loop " + l.Name + " has made no progress"
	if l.Item != "" {
		text += " with " + l.Item
	}
	text += " since " + l.Since.UTC().Format(time.RFC3339)
	if l.Cause == nil {
		return text + ": its pass has not returned"
	}
	return fmt.Sprintf("%s: %v", text, l.Cause)
}

// Loops returns every loop that has ever had work, by name.
func (t *Tracker) Loops() []Loop {
	t.mu.Lock()
	defer t.mu.Unlock()
	var loops []Loop
	for _, name := range slices.Sorted(maps.Keys(t.loops)) {
		loop := Loop{Name: name}
		for _, item := range slices.Sorted(maps.Keys(t.loops[name])) {
			w := t.loops[name][item]
			since := w.alive
			if w.cause != nil {
				since = w.failing
			}
			if time.Since(since) >= Limit && (!loop.Stuck() || since.Before(loop.Since)) {
				loop = Loop{Name: name, Since: since, Item: item, Cause: w.cause}
			}
		}
		loops = append(loops, loop)
	}
	return loops
}

// Err describes the loops that are stuck, or is nil.
func (t *Tracker) Err() error {
	var stuck []string
	for _, loop := range t.Loops() {
		if loop.Stuck() {
			stuck = append(stuck, loop.String())
		}
	}
	if len(stuck) == 0 {
		return nil
	}
	return errors.New(strings.Join(stuck, "; "))
}
