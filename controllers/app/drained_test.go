package app

import (
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/services"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

func (w *world) drainFor(requester, group string, tasks ...workload.Task) {
	svc := w.service(group)
	for _, task := range tasks {
		svc.Spec.Drain = append(svc.Spec.Drain, v1alpha1.Drain{Token: task.ID, TaskID: task.ID, RequestedBy: requester})
	}
	w.must(w.store.Update(w.Context(), svc))
	w.wait()
}

// failReads has listings show the apps, while reads of one app fail until the guard gives up on them.
func (w *world) failReads(listed ...*workload.App) {
	w.src.locked(func() { w.src.readErr = workload.ErrNoHost })
	for range 2 * confirmPatience / (5 * time.Second) {
		w.src.become(listed...)
		w.wait()
	}
}

func TestDrainedTasksDoNotHideTheLossOfThoseThatServe(t *testing.T) {
	app := web("/a", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16)
	scenario(t, apps{app}, func(w *world) {
		w.drainFor("rollout/a", "/a", app.Tasks[3:]...)
		w.src.become(web("/a"))
		w.expect("no task is listed during a scale-down", estate{Present: 1, Held: 1, HoldMembers: 3})
	})
}

func TestADrainedTaskThatCannotBeReadAgainEndsUpHeld(t *testing.T) {
	app := web("/a", 1, 2)
	scenario(t, apps{app}, func(w *world) {
		w.drainFor("rollout/a", "/a", app.Tasks[0])
		w.failReads(web("/a", 2))
		w.expect("the read keeps failing", estate{Present: 1, Held: 1, HoldMembers: 1})
		if hold := w.hold(); hold != nil {
			w.release(hold.ID)
		}
		w.expect("released", estate{Present: 1})
		w.equal("members", w.members("/a"), "t2")
	})
}

func TestTheDrainOfAHeldMemberGoesAfterItsApp(t *testing.T) {
	old := labelled(web("/a-blue", 1, 2, 3), "HAPROXY_GROUP", "external", "HAPROXY_DEPLOYMENT_GROUP", "a")
	next := labelled(web("/a-green", 4), "HAPROXY_GROUP", "external", "HAPROXY_DEPLOYMENT_GROUP", "a")
	scenario(t, apps{old, next}, func(w *world) {
		w.drainFor("operator", labels.Group(old), old.Tasks[0])
		w.src.become(next)
		w.expect("the old app vanishes", estate{Present: 1, Held: 1, HoldMembers: 3})
		w.src.event(old.ID, nil, string(old.ID))
		w.src.become(next)
		w.expect("its end is announced", estate{Present: 1})
		w.equal("drains", len(w.service(labels.Group(old)).Spec.Drain), 0)
	})
}

func TestAHoldOfDrainedTasksOutlivesARestart(t *testing.T) {
	for name, lost := range map[string]int{"alone": 1, "with one that serves": 2} {
		t.Run(name, func(t *testing.T) {
			app, rest := web("/a", 1, 2, 3), web("/a", []int{1, 2, 3}[lost:]...)
			scenario(t, apps{app}, func(w *world) {
				restart := func() {
					w.start(rest)
					w.src.locked(func() { w.src.readErr = workload.ErrNoHost })
					w.src.become(rest)
				}
				w.drainFor("rollout/a", "/a", app.Tasks[0])
				w.failReads(rest)
				w.expect("the read keeps failing", estate{Present: 1, Held: 1, HoldMembers: lost})
				hold := w.hold()

				w.stop()
				writes := w.writesOf(restart)
				w.equal("the hold after a restart", w.hold(), hold)
				w.equal("writes of a restart", writes, 0)

				w.stop()
				w.release(hold.ID)
				restart()
				w.expect("released while pacer was down", estate{Present: 1})
				w.equal("members", len(w.service("/a").Spec.MemberSets[0].Members), 3-lost)
			})
		})
	}
}

func TestADrainDoesNotFreeAHeldMemberAtARestart(t *testing.T) {
	app := web("/a", 1, 2, 3, 4)
	scenario(t, apps{app}, func(w *world) {
		w.src.become(web("/a", 4))
		w.wait()
		w.drainFor("rollout/a", "/a", app.Tasks[:3]...)
		w.expect("drained while held", estate{Present: 1, Held: 1, HoldMembers: 3})
		w.restart(web("/a", 4))
		w.expect("after a restart", estate{Present: 1, Held: 1, HoldMembers: 3})
	})
}

func TestARestartAddsNoDrainedTaskToAHold(t *testing.T) {
	app := web("/a", 1, 2, 3, 4, 5)
	scenario(t, apps{app}, func(w *world) {
		w.drainFor("rollout/a", "/a", app.Tasks[0])
		w.src.become(web("/a", 5))
		w.expect("three that serve are missing too", estate{Present: 1, Held: 1, HoldMembers: 3})
		w.equal("writes of a restart", w.writesOf(func() { w.restart(web("/a", 5)) }), 0)
		w.src.become(web("/a", 2, 3, 4, 5))
		w.expect("they return", estate{Present: 1})
		w.equal("members", w.members("/a"), "t2 t3 t4 t5")
	})
}

func TestAPlanShowsADrainedTaskAsHeld(t *testing.T) {
	app, rest := web("/a", 1, 2), web("/a", 2)
	scenario(t, apps{app}, func(w *world) {
		held := func(listed *workload.App) bool {
			svc := w.service("/a")
			return services.Snapshot{
				Options: services.Options{Labels: testOptions.Labels},
				Apps:    apps{listed}, Framework: framework,
				Services: []service{*svc}, Balancers: []v1alpha1.LoadBalancer{*w.balancer("unit-1")},
			}.Held(testOptions.Threshold)[svc.Name]
		}
		w.drainFor("rollout/a", "/a", app.Tasks[0])
		w.equal("with no hold", held(rest), false)
		w.failReads(rest)
		w.expect("the read keeps failing", estate{Present: 1, Held: 1, HoldMembers: 1})
		w.equal("under the hold", held(rest), true)
		w.equal("from a definition", held(web("/a")), false)
	})
}

func TestAPersonsDrainOutlastsAListingThatLacksItsTask(t *testing.T) {
	ofThree := func(ports ...int) *workload.App {
		return with(web("/a", ports...), func(app *workload.App) { app.Instances = 3 })
	}
	scenario(t, apps{ofThree(1, 2, 3)}, func(w *world) {
		w.drainFor("operator", "/a", ofThree(1).Tasks...)
		w.src.become(ofThree(2, 3))
		w.expect("the task is not listed", estate{Present: 1})
		w.equal("members", w.members("/a"), "t2 t3")
		w.src.become(ofThree(1, 2, 3))
		w.expect("it is listed again", estate{Present: 1})
		w.equal("drains", len(w.service("/a").Spec.Drain), 1)

		w.src.become(ofThree(2, 3, 4))
		w.expect("another has taken its place", estate{Present: 1})
		w.equal("drains", len(w.service("/a").Spec.Drain), 0)
	})
}
