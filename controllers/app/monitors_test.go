package app

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/services"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// deviceHas reports the group's members as the device's: up, except for these tasks.
func (w *world) deviceHas(group string, down ...string) {
	svc := w.service(group)
	report := v1alpha1.DeviceStatus{Name: "unit-1"}
	for _, member := range svc.Spec.MemberSets[0].Members {
		report.Total++
		if slices.Contains(down, member.TaskID) {
			report.Members = append(report.Members, v1alpha1.MemberStatus{Member: fmt.Sprintf("%s:%d", member.Address, member.Port), State: v1alpha1.MemberDown})
		} else {
			report.Up++
		}
	}
	svc.Status.Devices = []v1alpha1.DeviceStatus{report}
	w.must(w.store.Status().Update(w.Context(), svc))
	w.wait()
}

func TestAVanishedAppIsHeldWhileItsMembersAreUp(t *testing.T) {
	scenario(t, fleet(40), func(w *world) {
		w.deviceHas("/app0")
		w.deviceHas("/app1", "t1010")
		w.deviceHas("/app2", "t1020", "t1021")
		w.src.become(fleet(40)[3:]...)
		both := estate{Present: 39, Absent: 1, Held: 2, HoldServices: 2, HoldMembers: 4}
		w.expect("two of the three are up", both)
		w.equal("writes at rest", w.writesOf(func() { w.src.become(fleet(40)[3:]...) }), 0)
		w.equal("writes of a restart", w.writesOf(func() { w.restart(fleet(40)[3:]...) }), 0)

		w.deviceHas("/app3")
		rest := fleet(40)[4:]
		rest = append(rest, web("/app3", 1030))
		w.src.become(rest...)
		w.expect("one task of a listed app does not join", both)
		w.equal("members", w.members("/app3"), "t1030")

		w.deviceHas("/app1", "t1010", "t1011")
		w.src.become(rest...)
		w.expect("one goes down", estate{Present: 38, Absent: 2, Held: 1, HoldServices: 1, HoldMembers: 2})
		w.release(w.hold().ID)
		w.expect("the other is released", estate{Present: 37, Absent: 3})
	})
}

// After a restart the source has never seen the unlisted version, and takes the whole group for ended.
func TestAnAnnouncedVersionTakesNoUnlistedOneWithIt(t *testing.T) {
	old, next := labelled(web("/old", 1), labels.GroupLabel, "/shop"), labelled(web("/new", 2), labels.GroupLabel, "/shop")
	scenario(t, apps{old, next}, func(w *world) {
		w.src.locked(func() { w.src.readErr = errors.New("no answer") })
		w.src.become(old)
		w.src.event("/old", nil, "/old", "/shop")
		w.wait()
		w.equal("state", w.service("/shop").Spec.State == v1alpha1.StateAbsent, false)
		w.equal("members", w.members("/shop"), "t2")
	})
}

func TestAnAppWithNoTaskLeftIsHeldWhileItsMembersAreUp(t *testing.T) {
	scenario(t, fleet(40), func(w *world) {
		w.deviceHas("/app0")
		w.deviceHas("/app1")
		w.src.become(append(fleet(40)[2:], with(web("/app0"), func(a *workload.App) { a.Instances = 2 }), web("/app1"))...)
		w.expect("one wants tasks, and one was scaled to none", estate{Present: 40, Held: 1, HoldMembers: 2})
		w.equal("members", w.members("/app0")+"|"+w.members("/app1"), "t1000 t1001|")
		w.src.become(fleet(40)...)
		w.expect("they are back", estate{Present: 40})
	})
}

func TestWithNoMonitorNothingSpeaksForAVanishedApp(t *testing.T) {
	unchecked := with(web("/a", 1), func(a *workload.App) { a.HealthChecks = nil })
	scenario(t, append(fleet(20), unchecked), func(w *world) {
		w.deviceHas("/a")
		w.src.become(fleet(20)...)
		w.expect("it has vanished", estate{Present: 20, Absent: 1})
	})
}

func TestAnOrphanIsHeldWhileItsMembersAreUp(t *testing.T) {
	scenario(t, fleet(20)[2:], func(w *world) {
		orphans := orphansOf(fleet(2))
		orphans[0].Up = true
		w.listOrphans(orphans...)
		w.expect("one of two is up", estate{Present: 18, Absent: 1, HoldServices: 1})
		w.listOrphans(orphansOf(fleet(2))...)
		w.expect("it goes down", estate{Present: 18, Absent: 2})
	})
}

func fails(task *workload.Task) { task.HealthCheckResults[0].Alive = new(false) }

func everyTask(all apps, spoil func(*workload.Task)) apps {
	for _, app := range all {
		for i := range app.Tasks {
			spoil(&app.Tasks[i])
		}
	}
	return all
}

func TestMassChangesCountTowardsTheHold(t *testing.T) {
	for name, spoil := range map[string]func(*workload.Task){
		"staging":   func(task *workload.Task) { task.State = "TASK_STAGING" },
		"killed":    func(task *workload.Task) { task.State = "TASK_KILLED" },
		"no ports":  func(task *workload.Task) { task.Ports = nil },
		"unhealthy": fails,
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, fleet(12), func(w *world) {
				w.equal("writes after one such listing", w.writesOf(func() { w.src.listOnce(everyTask(fleet(12), spoil)...) }), 0)
				w.src.become(everyTask(fleet(12), spoil)...)
				w.expect("it lasts", estate{Present: 12, Held: 12, HoldMembers: 24})
				w.src.become(fleet(12)...)
				w.expect("it passes", estate{Present: 12})

				one := fleet(12)
				spoil(&one[0].Tasks[0])
				w.src.become(one...)
				w.expect("one task", estate{Present: 12})
				w.equal("members", w.members("/app0"), "t1001")
			})
		})
	}
}

func TestAFailedCheckAloneLeavesThePoolItsLastMembers(t *testing.T) {
	for name, announced := range map[string][]string{"announced": {"failing t1", "failing t2"}, "unannounced": nil} {
		t.Run(name, func(t *testing.T) {
			scenario(t, append(fleet(20), web("/a", 1, 2)), func(w *world) {
				failing := func(healthy ...int) *workload.App {
					app := everyTask(apps{web("/a", 1, 2)}, fails)[0]
					app.Tasks = append(app.Tasks, web("/a", healthy...).Tasks...)
					return app
				}
				w.deviceHas("/a")
				w.src.event("/a", failing(), announced...)
				w.expect("both fail", estate{Present: 21})
				w.equal("members", w.members("/a"), "t1 t2")
				w.equal("problem", w.service("/a").Status.Source.Problems[0].Reason, services.ReasonLastMembers)
				relists := w.src.relists
				w.equal("writes at rest", w.writesOf(func() { w.src.become(append(fleet(20), failing())...) }), 0)
				w.equal("second reads at rest", w.src.relists, relists)

				w.deviceHas("/a", "t1")
				w.equal("once the device has one down", w.members("/a"), "t2")
				w.deviceHas("/a")
				w.src.event("/a", failing(3))
				w.wait()
				w.equal("before the device has a new task", w.members("/a"), "t2 t3")
				w.deviceHas("/a", "t3")
				w.equal("while it has that one down", w.members("/a"), "t2 t3")
				w.deviceHas("/a")
				w.equal("once that one is up", w.members("/a"), "t3")
			})
		})
	}
}

func TestAnotherClusterNeedsAPersonsWord(t *testing.T) {
	scenario(t, fleet(2), func(w *world) {
		verdicts := func(ids ...string) (got string) {
			restarted := &Cluster{Store: w.store, Namespace: "default", Guess: "urls-1"}
			for _, id := range ids {
				err := restarted.Admit(w.Context(), id)
				if other, ok := errors.AsType[*marathon.OtherClusterError](err); ok {
					got += fmt.Sprintf("[%s is not %s]", other.Found, other.Followed)
				} else {
					w.must(err)
				}
			}
			return got
		}
		record := func(id string) {
			lb := w.balancer("unit-1")
			lb.Status.FrameworkID = id
			w.must(w.store.Status().Update(w.Context(), lb))
		}
		w.stop()
		w.equal("the record", w.balancer("unit-1").Status.FrameworkID, framework)
		w.equal("by the record", verdicts("b", framework, "urls-1"), "[b is not framework-1][urls-1 is not framework-1]")
		record("")
		w.equal("by the services alone", verdicts("b", framework), "[b is not framework-1]")
		record("urls-1")
		w.equal("a guess gives way once", verdicts("b", "c"), "[c is not b]")
		record("urls-2")
		w.equal("but not one from other URLs", verdicts("b"), "[b is not urls-2]")

		record(framework)
		lb := w.balancer("unit-1")
		lb.Spec.Follow = "b"
		w.must(w.store.Update(w.Context(), lb))
		w.equal("confirmed", verdicts("c", "b", framework), "[c is not framework-1][framework-1 is not b]")
		w.start()
	})
}

func TestAnAppThatVanishesBeforeItsTasksAreKnownEmptiesNoPool(t *testing.T) {
	staging := with(web("/a", 1), func(app *workload.App) {
		app.Instances = 1
		app.Tasks[0].State = "TASK_STAGING"
	})
	scenario(t, append(fleet(40), staging), func(w *world) {
		svc := w.service("/a")
		svc.Status.Devices = []v1alpha1.DeviceStatus{{Name: "unit-1", Up: 1, Total: 1}}
		w.must(w.store.Status().Update(w.Context(), svc))
		w.wait()
		w.src.become(fleet(40)...)
		w.expect("the device has a member up", estate{Present: 41, Held: 1, HoldServices: 1, HoldMembers: 1})
		w.equal("the device's members stay", w.service("/a").Spec.MemberSets[0].Incomplete, true)
		w.release(w.hold().ID)
		w.expect("it is released", estate{Present: 40, Absent: 1})
	})
}

func TestAnAppThatVanishesBeforeAnyDeviceHasReportedEmptiesNoPool(t *testing.T) {
	staging := with(web("/a", 1), func(app *workload.App) {
		app.Instances = 1
		app.Tasks[0].State = "TASK_STAGING"
	})
	scenario(t, append(fleet(40), staging), func(w *world) {
		w.src.become(fleet(40)...)
		w.expect("the device may have members up", estate{Present: 41, Held: 1, HoldServices: 1, HoldMembers: 1})
	})
}

func TestAFirstListingWithNoTaskFitToServeEmptiesNoPool(t *testing.T) {
	for fault, spoil := range map[string]func(*workload.Task){
		"staging":  func(task *workload.Task) { task.State = "TASK_STAGING" },
		"portless": func(task *workload.Task) { task.Ports = nil },
	} {
		app := web("/a", 1)
		app.Instances = 1
		spoil(&app.Tasks[0])
		scenario(t, apps{app}, func(w *world) {
			w.equal("the device's members stay for a task that is "+fault, w.service("/a").Spec.MemberSets[0].Incomplete, true)
			w.src.become(web("/a", 1))
			w.expect("the task serves", estate{Present: 1})
			w.equal("the list is whole", w.service("/a").Spec.MemberSets[0].Incomplete, false)
		})
	}
}
