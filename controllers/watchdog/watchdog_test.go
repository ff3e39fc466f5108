package watchdog

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/status"
	"github.com/pacer-lb/pacer/internal/progress"
)

const trouble = 2 * progress.Limit

func TestALoopWithoutProgressShowsUntilItRecovers(t *testing.T) {
	repeat := func(step func()) {
		for range int(trouble / time.Second) {
			step()
			time.Sleep(time.Second)
		}
	}
	do := func(ctx context.Context, item string, err error) {
		_ = progress.Do(ctx, "app", item, func(context.Context) error { return err })
	}
	for name, c := range map[string]struct {
		member, want string
		work         func(context.Context)
	}{
		"a pass that hangs": {want: "its pass has not returned", work: func(ctx context.Context) {
			_, end := progress.Begin(ctx, "app")
			defer end()
			time.Sleep(trouble)
		}},
		"one item that keeps failing, on a member of a fleet": {member: "lb", want: "on lb, the loop app has made no progress with /web", work: func(ctx context.Context) {
			repeat(func() {
				do(ctx, "/web", errors.New("the store is full"))
				do(ctx, "/api", nil)
			})
			do(ctx, "/web", nil)
		}},
		"a long pass that gets on, and one that waits for it": {work: func(ctx context.Context) {
			_ = progress.Do(ctx, "app", "", func(ctx context.Context) error {
				_, end := progress.Begin(ctx, "app/tidy")
				defer end()
				repeat(func() { progress.Note(ctx) })
				return nil
			})
		}},
		"a pass that hangs beside short ones": {want: "its pass has not returned", work: func(ctx context.Context) {
			_, end := progress.Begin(ctx, "app")
			defer end()
			repeat(func() {
				ctx, end := progress.Begin(ctx, "app/tidy")
				progress.Note(ctx)
				end()
			})
		}},
		"failures between successes": {work: func(ctx context.Context) {
			repeat(func() {
				do(ctx, "/web", errors.New("conflict"))
				do(ctx, "/web", nil)
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, tracker := fakestore.New(t, nil), &progress.Tracker{}
				lb := v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "lb"}}
				if err := store.Create(t.Context(), &lb); err != nil {
					t.Fatal(err)
				}
				defer store.Run(t, func(mgr manager.Manager) error {
					return Setup(mgr, Options{Namespace: "default", Tracker: tracker, Member: c.member})
				})()
				expect := func(want string) {
					t.Helper()
					if err := store.Get(t.Context(), client.ObjectKeyFromObject(&lb), &lb); err != nil {
						t.Fatal(err)
					}
					var shown string
					for _, f := range status.Of(&find.Estate{Balancers: []v1alpha1.LoadBalancer{lb}}, time.Now()).Checks {
						if f.Check == "loops" && f.Level == finding.Failed {
							shown = f.Detail + strings.Join(f.Notes, "")
						}
					}
					seconds, stuck := testutil.ToFloat64(stuckSeconds.WithLabelValues("app")), want != ""
					if !strings.Contains(shown, want) || (shown != "") != stuck || (seconds > 0) != stuck {
						t.Errorf("status shows %q and the metric %v, want %q", shown, seconds, want)
					}
				}
				go c.work(tracker.Into(t.Context()))
				time.Sleep(trouble - period)
				expect(c.want)
				time.Sleep(3 * period)
				expect("")
				if writes := store.Writes.Load(); writes > 3 {
					t.Errorf("%d writes", writes)
				}
			})
		})
	}
}
