package rollout

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

// slowKills leaves a killed task reading as running for many passes, in which a repeat would shrink its app again.
var slowKills = marathonsim.Options{Delays: marathonsim.Delays{Kill: 150 * time.Millisecond}}

// finish also lets the wait for a kill that shows nowhere run out.
func (w *world) finish() {
	w.Helper()
	w.until("the end", func() bool {
		if strings.Contains(w.ready("web").Message, "does not show in Marathon") {
			w.skew += time.Minute
		}
		ro := w.rollout("web")
		return ro.Status.ObservedGeneration == ro.Generation && ro.Status.Phase == complete
	})
}

func TestEveryWriteMayFailOnce(t *testing.T) {
	for name, fault := range map[string]marathonsim.Fault{
		"the reply is lost":   marathonsim.LoseReply,
		"the request is lost": {Reset: true},
		"a 503 that landed":   {Status: http.StatusServiceUnavailable, Apply: true},
		"a 409":               {Status: http.StatusConflict},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, slowKills)
			w.start("bluegreen", 3)
			failed := map[string]bool{}
			w.locked(func() {
				w.fault = func(r marathonsim.Request) marathonsim.Fault {
					key := r.Method + r.Path
					if r.Path != "/v2/apps" {
						key += r.Body
					}
					if r.Method == http.MethodGet || failed[key] {
						return marathonsim.Fault{}
					}
					failed[key] = true
					return fault
				}
			})
			w.define(web(2, 3))
			w.finish()
			if w.expect(2, 3); len(w.kills) != 3 || len(failed) < 5 {
				t.Errorf("killed %v, with faults in %v", w.kills, failed)
			}
		})
	}
}

func TestAKillThatIsSlowToShowIsNotRepeated(t *testing.T) {
	options := slowKills
	options.Quirks.StaleDefinitions = 100 * time.Millisecond
	w := newWorld(t, options)
	w.start("crossover", 3)
	w.locked(func() {
		w.fault = func(r marathonsim.Request) (fault marathonsim.Fault) {
			fault.Reset, fault.Apply = r.Method != http.MethodGet, true
			return fault
		}
	})
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Instances = new(int32(2)) })
	w.reach(complete)
	w.expect(1, 2)
}

// The process dies after the nth write of a deploy, to the store or to Marathon, and after every
// nth from then on. That is also just before each next write.
func TestARestartAtEveryStep(t *testing.T) {
	const period = 5
	for _, method := range []v1alpha1.Method{"crossover", "bluegreen", "canary", "downthenup"} {
		for offset := range period {
			t.Run(fmt.Sprint(method, "/", offset), func(t *testing.T) {
				w := newWorld(t, slowKills)
				w.start(method, 2)
				writes, crashes := offset, 0
				w.around = func(write func() error) error {
					err := write()
					if writes++; writes%period == 0 {
						crashes++
						runtime.Goexit()
					}
					return err
				}
				w.define(web(2, 2))
				w.finish()
				if w.expect(2, 2); len(w.kills) != 2 || crashes == 0 {
					t.Errorf("killed %v in %d lives", w.kills, crashes+1)
				}
			})
		}
	}
}

func TestNothingIsKilledWhileMarathonCannotBeRead(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 3)
	w.occupy(w.sim.Tasks(w.sim.AppIDs()[0])...)
	w.edit(func(ro *v1alpha1.Rollout) {
		ro.Spec.Instances, ro.Spec.Drain.OnTimeout = new(int32(1)), v1alpha1.TimeoutWait
	})
	w.await("waits for open connections")
	w.locked(func() {
		clear(w.busy)
		w.fault = func(r marathonsim.Request) (fault marathonsim.Fault) {
			if r.Method == http.MethodGet {
				return marathonsim.ProxyNotFound
			}
			return fault
		}
	})
	w.await("cannot read /shop/web-")
	w.skew = time.Hour
	w.reach(stalled)
	w.expect(1, 3)
	w.locked(func() { w.fault = nil })
	w.reach(complete)
	w.expect(1, 1)
}

func TestAPauseThatArrivesDuringAPassStopsItsKill(t *testing.T) {
	w := newWorld(t, marathonsim.Options{})
	w.start("crossover", 2)
	w.occupy(w.sim.Tasks(w.sim.AppIDs()[0])...)
	w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Instances = new(int32(1)) })
	w.await("waits for open connections")
	w.locked(func() { clear(w.busy) })
	w.around = func(write func() error) error {
		w.edit(func(ro *v1alpha1.Rollout) { ro.Spec.Paused = true })
		w.around = func(write func() error) error { return write() }
		return write()
	}
	w.reach(v1alpha1.PhasePaused)
	w.expect(1, 2)
}
