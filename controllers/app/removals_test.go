package app

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestOneEmptyListingWritesNothing(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		w.equal("writes", w.writesOf(func() { w.src.listOnce() }), 0)
		w.equal("second reads", w.src.relists, 1)
	})
}

func TestAnnouncedRemovalsNeedNoGuard(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		for _, app := range fleet(12) {
			w.src.event(app.ID, nil, string(app.ID))
		}
		synctest.Wait()
		w.equal("state with no time gone by", w.service("/app11").Spec.State, v1alpha1.StateAbsent)
		w.expect("all deleted", estate{Absent: 12})
		w.equal("second reads", w.src.relists, 0)
	})
}

func TestAnEventThatTrailsItsReadCostsNoListing(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		w.src.event("/app0", web("/app0", 1000))
		time.Sleep(eventLag / 2)
		w.equal("members before the event", w.members("/app0"), "t1000 t1001")
		w.src.event("/app0", web("/app0", 1000), "t1001")
		w.wait()
		w.equal("members", w.members("/app0"), "t1000")
		w.equal("second reads", w.src.relists, 0)
	})
}

func TestASmallLossNeedsBothReads(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		rest := slices.Concat(fleet(12)[2:], apps{web("/app1", 1010)})
		down := errors.New("503")
		w.src.locked(func() { w.src.listErr, w.src.readErr = down, down })
		w.src.become(rest...)
		w.expect("the listing fails", estate{Present: 12})
		w.src.locked(func() { w.src.listErr = nil })
		time.Sleep(time.Minute)
		w.expect("the read of the app fails", estate{Present: 12})
		w.equal("members", w.members("/app1"), "t1010 t1011")

		w.src.locked(func() { w.src.readErr = nil })
		time.Sleep(maxCheckRetry)
		w.expect("both succeed", estate{Present: 11, Absent: 1})
		w.equal("members", w.members("/app1"), "t1010")

		w.src.become(fleet(12)...)
		w.expect("it returns", estate{Present: 12})
		w.equal("writes after a bad listing, with the approval spent", w.writesOf(func() { w.src.listOnce(rest...) }), 0)
	})
}

func TestAHoldLastsUntilAllIsBack(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		w.src.become()
		w.expect("Marathon is empty", estate{Present: 12, Held: 12, HoldServices: 12, HoldMembers: 24})
		w.equal("Degraded", meta.FindStatusCondition(w.balancer("unit-1").Status.Conditions, v1alpha1.ConditionDegraded).Reason, v1alpha1.ReasonRemovalHeld)
		w.equal("writes at rest", w.writesOf(func() { w.src.become() }), 0)
		w.equal("second reads", w.src.relists, 1)

		w.addBalancer("unit-2")
		w.src.event("/new", web("/new", 5000))
		w.expect("additions carry on", estate{Present: 13, Held: 12, HoldServices: 12, HoldMembers: 24})
		w.equal("the hold on a new device", w.balancer("unit-2").Status.Hold(v1alpha1.HoldMarathon), w.hold())

		w.src.become(fleet(12)[1:]...)
		w.expect("one stays away and /new joins it", estate{Present: 13, Held: 2, HoldServices: 2, HoldMembers: 3})
		w.src.event("/new", nil, "/new")
		w.expect("one is announced", estate{Present: 12, Absent: 1, Held: 1, HoldServices: 1, HoldMembers: 2})
		w.src.become(fleet(12)...)
		w.expect("all are back", estate{Present: 12, Absent: 1})
		w.equal("generation", w.service("/app0").Generation, int64(1))
	})
}

func TestVanishedTasksAreHeldAndReleased(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		idle := fleet(12)
		for _, app := range idle {
			app.Tasks = app.Tasks[:1]
		}
		w.src.become(idle...)
		w.expect("half the tasks are missing", estate{Present: 12, Held: 12, HoldMembers: 12})
		w.release("some-other-hold")
		w.expect("another release", estate{Present: 12, Held: 12, HoldMembers: 12})
		w.release(w.hold().ID)
		w.expect("released", estate{Present: 12})
		w.equal("members", w.members("/app3"), "t1030")
	})
}

func TestTasksKilledJustBeforeARestartBeginNoHold(t *testing.T) {
	for requester, want := range map[string]struct {
		estate
		members string
		drains  int
	}{
		"rollout/a":    {estate{Present: 1}, "t4", 0},
		"relocation/a": {estate{Present: 1}, "t4", 0},
		"operator":     {estate{Present: 1, Held: 1, HoldMembers: 3}, "t1 t2 t3 t4", 3},
	} {
		scenario(t, apps{web("/a", 1, 2, 3, 4)}, func(w *world) {
			w.drainFor(requester, "/a", web("/a", 1, 2, 3).Tasks...)
			w.equal("writes after one bad listing", w.writesOf(func() { w.src.listOnce(web("/a", 4)) }), 0)

			w.restart(web("/a", 4))
			w.expect(requester, want.estate)
			w.equal("members", w.members("/a"), want.members)
			w.equal("drains", len(w.service("/a").Spec.Drain), want.drains)
		})
	}
}

func TestAReleaseCoversOnlyWhatWasShown(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		w.src.become(fleet(12)[6:]...)
		w.expect("half are missing", estate{Present: 12, Held: 6, HoldServices: 6, HoldMembers: 12})
		w.release(w.hold().ID)
		w.src.become(fleet(12)[7:]...)
		w.expect("one more goes as the release lands", estate{Present: 6, Absent: 6, Held: 1, HoldServices: 1, HoldMembers: 2})
	})
}

func TestAHoldOutlivesARestart(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		w.src.become()
		w.wait()
		w.src.become(fleet(12)[1:]...)
		w.expect("less than the threshold is left", estate{Present: 12, Held: 1, HoldServices: 1, HoldMembers: 2})
		w.equal("writes of a restart", w.writesOf(func() { w.restart(fleet(12)[1:]...) }), 0)

		w.stop()
		w.release(w.hold().ID)
		w.restart(fleet(12)[1:]...)
		w.expect("released while pacer was down", estate{Present: 11, Absent: 1})
	})
}

func TestAHeldAddressThatIsReusedGoesAtOnce(t *testing.T) {
	scenario(t, fleet(12), func(w *world) {
		other := func(port int) *workload.App {
			return with(web("/unlabelled", port), func(a *workload.App) { a.Labels, a.Tasks[0].ID = nil, fmt.Sprint("other", port) })
		}
		w.src.become(other(1000))
		w.expect("one address was taken before the hold", estate{Present: 12, Held: 12, HoldServices: 12, HoldMembers: 23})
		w.equal("members", w.members("/app0"), "t1001")

		w.src.event("/unlabelled", other(1051), "other1000")
		synctest.Wait()
		w.equal("members with no time gone by", w.members("/app5"), "t1050")
		w.expect("and one during it", estate{Present: 12, Held: 12, HoldServices: 12, HoldMembers: 22})
	})
}

func orphansOf(all apps) []v1alpha1.Orphan {
	var orphans []v1alpha1.Orphan
	for _, app := range all {
		orphans = append(orphans, v1alpha1.Orphan{Service: labels.ObjectName(string(app.ID), 0), Origin: framework, Group: string(app.ID)})
	}
	return orphans
}

func (w *world) listOrphans(orphans ...v1alpha1.Orphan) {
	lb := w.balancer("unit-1")
	lb.Status.Orphans = orphans
	w.must(w.store.Status().Update(w.Context(), lb))
}

func TestAnAppDeletedWhileDownIsRetiredOnAnEmptyStore(t *testing.T) {
	scenario(t, nil, func(w *world) {
		orphans := append(orphansOf(fleet(16)),
			v1alpha1.Orphan{Service: "theirs", Origin: "framework-2", Group: "/theirs"},
			v1alpha1.Orphan{Service: "by-hand", Origin: v1alpha1.OriginDeclared})
		w.listOrphans(orphans...)
		w.expect("before the first listing", estate{})
		w.src.become(fleet(16)[3:]...)
		w.expect("three of sixteen are gone", estate{Present: 13, Absent: 3})
		w.equal("tombstone", w.service("/app0").Spec, v1alpha1.LoadBalancerServiceSpec{
			Source: &v1alpha1.Source{Marathon: framework, Group: "/app0"}, State: v1alpha1.StateAbsent})

		w.must(w.store.Delete(w.Context(), w.service("/app0")))
		w.listOrphans(slices.Concat(orphans[:1], orphans[2:])...)
		w.expect("the list is stale", estate{Present: 13, Absent: 2})
		w.listOrphans()
		w.wait()
		w.listOrphans(orphans[0])
		w.expect("it is found afresh", estate{Present: 13, Absent: 3})
	})
}

func TestManyOrphansAreHeld(t *testing.T) {
	scenario(t, apps{}, func(w *world) {
		w.listOrphans(orphansOf(fleet(12))...)
		w.expect("an empty store and an empty Marathon", estate{HoldServices: 12})
		w.release(w.hold().ID)
		w.expect("released", estate{Absent: 12})
	})
}

func TestAnAppThatCannotBeReadAgainEndsUpHeld(t *testing.T) {
	scenario(t, fleet(20), func(w *world) {
		w.src.locked(func() { w.src.readErr = workload.ErrNoHost })
		for range 2 * confirmPatience / (5 * time.Second) {
			w.src.become(fleet(19)...)
			w.wait()
		}
		w.equal("held", w.service("/app19").Status.Source.Held, true)
	})
}

func TestAListingCannotUndoASecondRead(t *testing.T) {
	scenario(t, fleet(20), func(w *world) {
		w.src.locked(func() {
			w.src.relistsLack = "/app19"
			w.src.afterRead = func() { time.Sleep(time.Millisecond); w.src.listOnce(fleet(19)...) }
		})
		w.src.listOnce(fleet(19)...)
		retired := false
		for range 500 {
			time.Sleep(10 * time.Millisecond)
			retired = retired || w.service("/app19").Spec.State == v1alpha1.StateAbsent
		}
		w.equal("retired", retired, false)
	})
}

func TestAnOldFailedReadDoesNotHastenAHold(t *testing.T) {
	for name, end := range map[string]func(*world){
		"announced": func(w *world) { w.src.event("/app0", web("/app0", 1000), "t1001") },
		"held with others": func(w *world) {
			w.src.become()
			w.wait()
			w.src.become(fleet(20)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, fleet(20), func(w *world) {
				lose := func(listed apps) {
					w.src.locked(func() { w.src.readErr = workload.ErrNoHost })
					w.src.become(listed...)
					w.wait()
				}
				listed := fleet(20)
				listed[0] = web("/app0", 1000)
				lose(listed)
				end(w)
				time.Sleep(time.Hour)

				listed[1] = web("/app1", 1010)
				lose(listed)
				w.src.locked(func() { w.src.readErr = nil })
				time.Sleep(maxCheckRetry)
				w.expect("reads failed for five seconds", estate{Present: 20})
				w.equal("members", w.members("/app1"), "t1010")
			})
		})
	}
}
