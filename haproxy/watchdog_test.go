package haproxy_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// watchedRig has a watchdog that looks often.
func watchedRig(t *testing.T, limits haproxy.Limits, edits ...func(*haproxy.Config)) *rig {
	r := newRig(t, edits...)
	r.limits = limits
	r.limits.LookEvery = 200 * time.Millisecond
	r.restart()
	return r
}

var impatient = haproxy.Limits{AnswerTime: time.Second}

func (r *rig) awaitEnd(pids ...int) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprint("the end of ", pids), func() error {
		return same(slices.ContainsFunc(haproxy.Family(r.Driver), func(pid int) bool { return slices.Contains(pids, pid) }), false)
	})
}

func (r *rig) awaitService(svc *balancer.Service, answer string) {
	r.t.Helper()
	r.want(svc)
	harness.Eventually(r.t, "the service", func() error {
		if err := errors.Join(r.Probe(r.t.Context()), r.Verify(r.t.Context())); err != nil {
			return err
		}
		return errors.Join(r.Apply(r.t.Context(), svc.Name, "test").Err, same(get(r.t, urlOf(svc)), answer))
	})
}

func TestAHungWorkerIsReportedAndReplaced(t *testing.T) {
	r := watchedRig(t, impatient)
	svc := web(t, "shop", newTask(t, "a"))
	r.apply(svc)
	hung := r.procs().Worker
	harness.Must(t, syscall.Kill(hung, syscall.SIGSTOP))
	select {
	case alarm := <-r.Driver.(balancer.Alarmer).Alarms():
		expect(t, "the alarm names the worker", strings.Contains(alarm.Error(), fmt.Sprint("worker (pid ", hung)), true)
	case <-time.After(harness.Patience):
		t.Fatal("no alarm")
	}
	r.awaitEnd(hung)
	r.awaitService(svc, "a")
}

func TestAHungWorkerOfASidecarIsEnded(t *testing.T) {
	config, start := external(t)
	r := watchedRig(t, impatient, func(c *haproxy.Config) { *c = config })
	_ = r.CleanUp(t.Context()) // It writes the first file.
	start()
	svc := web(t, "shop", newTask(t, "a"))
	r.awaitService(svc, "a")
	before := r.procs()
	harness.Must(t, syscall.Kill(before.Worker, syscall.SIGSTOP))
	r.awaitEnd(before.Worker, before.Master)
}

func TestAHungOldWorkerIsEnded(t *testing.T) {
	r := watchedRig(t, impatient)
	r.keepOpen(newTask(t, "a"), "shop")
	old := r.procs().Worker
	r.apply(web(t, "other"))
	before := r.procs().Worker
	harness.Must(t, syscall.Kill(old, syscall.SIGSTOP))
	r.awaitEnd(old)
	expect(t, "the current worker", r.procs().Worker, before)
}

// keepOpen adds a service, which is a reload, and leaves a request to it open in the new worker.
func (r *rig) keepOpen(k *task, name string) {
	svc := web(r.t, name, k)
	r.apply(svc)
	k.hold(r.t, urlOf(svc))
}

func TestADeletedMasterSocketIsRestored(t *testing.T) {
	for _, when := range []string{"while pacer runs", "while pacer is away"} {
		t.Run(when, func(t *testing.T) {
			r := watchedRig(t, haproxy.Limits{})
			a := newTask(t, "a")
			svc := web(t, "shop", a)
			r.apply(svc)
			finish, master := a.hold(t, urlOf(svc)), r.procs().Master
			if when == "while pacer is away" {
				harness.Must(t, r.Close(t.Context(), true))
				harness.Must(t, os.Remove(r.client.Path))
				r.open()
				_, _ = r.Driver.(balancer.Resumer).Resume(t.Context())
			} else {
				harness.Must(t, os.Remove(r.client.Path))
			}
			svc.Members = members(newTask(t, "b"))
			r.awaitService(svc, "b")
			expect(t, "the master", r.procs().Master, master)
			finish()
		})
	}
}

func TestAHungMasterIsReplacedWhileItsWorkerFinishes(t *testing.T) {
	r := watchedRig(t, haproxy.Limits{AnswerTime: 500 * time.Millisecond})
	a := newTask(t, "a")
	svc := web(t, "shop", a)
	r.apply(svc)
	finish, before := a.hold(t, urlOf(svc)), r.procs()
	harness.Must(t, syscall.Kill(before.Master, syscall.SIGSTOP))
	harness.Eventually(t, "another HAProxy", func() error { return same(len(haproxy.Family(r.Driver)) >= 4, true) })
	svc.Members = members(newTask(t, "b"))
	r.awaitService(svc, "b")
	finish()
	r.awaitEnd(before.Master, before.Worker)
}

func TestAWipedDirectoryLeavesNoOrphanAndLosesNoSetting(t *testing.T) {
	for _, when := range []string{"while pacer runs", "while pacer is away"} {
		t.Run(when, func(t *testing.T) {
			r := watchedRig(t, haproxy.Limits{})
			a, b := newTask(t, "a"), newTask(t, "b")
			svc, secure := web(t, "shop", a), web(t, "secure", b)
			secure.Settings.Listener.TLS = &v1alpha1.TLS{CertificateFile: writeCertificate(t, filepath.Join(t.TempDir(), "pem"), "first")}
			r.apply(svc, secure)
			finish, before := a.hold(t, urlOf(svc)), r.procs()
			if when == "while pacer is away" {
				harness.Must(t, r.Close(t.Context(), true))
				harness.Must(t, os.RemoveAll(r.settings.Dir))
				writeCertificate(t, secure.Settings.Listener.TLS.CertificateFile, "renewed")
				r.open()
				_, err := r.Driver.(balancer.Resumer).Resume(t.Context())
				harness.Must(t, err)
			} else {
				harness.Must(t, os.Rename(r.settings.Dir, r.settings.Dir+".gone"))
			}

			svc.Members = members(a, b)
			member(svc, a).Drain, member(svc, a).DrainTokens = v1alpha1.DrainOffline, []string{"one"}
			r.awaitService(svc, "b")
			harness.Eventually(t, "only the new HAProxy to listen", func() error { return same(spread(t, 20, urlOf(svc))["b"], 20) })
			expect(t, "the answer of a service with no object", get(t, "https://"+addressOf(secure).String()), "b")
			expect(t, "connections while the orphan has one", r.Apply(t.Context(), "shop", "test").Members[0].Connections, nil)
			finish()
			r.awaitEnd(before.Master, before.Worker)
			harness.Eventually(t, "a count", func() error { return same(r.Apply(t.Context(), "shop", "test").Draining, false) })
			expect(t, "problems", r.Facts().Problems, nil)
		})
	}
}

func TestAnOrphanWithNoRecordIsReplacedOnlyWithAdopt(t *testing.T) {
	r := watchedRig(t, haproxy.Limits{Handover: time.Second})
	a := newTask(t, "a")
	svc := web(t, "shop", a)
	r.apply(svc)
	a.hold(t, urlOf(svc))
	before := r.procs()
	harness.Must(t, r.Close(t.Context(), true))
	harness.Must(t, errors.Join(os.Truncate(filepath.Join(r.settings.Dir, "lock"), 0), os.RemoveAll(r.settings.Dir)))

	r.open()
	if err := r.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), fmt.Sprint("pid ", before.Master)) {
		t.Fatalf("Verify: %v", err)
	}
	r.settings.Adopt = true
	r.restart()
	harness.Must(t, r.CleanUp(t.Context()))
	expect(t, "the answer with no service yet", get(t, urlOf(svc)), "a")
	svc.Members = members(newTask(t, "b"))
	r.apply(svc)
	r.awaitEnd(before.Master, before.Worker)
	expect(t, "answers", spread(t, 8, urlOf(svc)), map[string]int{"b": 8})
}

func TestOldWorkersAreBounded(t *testing.T) {
	r := watchedRig(t, haproxy.Limits{OldWorkers: 2})
	a := newTask(t, "a")
	busy := web(t, "busy", a)
	r.apply(busy)
	held := []func(){a.hold(t, urlOf(busy)), a.hold(t, urlOf(busy)), a.hold(t, urlOf(busy))}
	for i := range 4 {
		r.keepOpen(a, fmt.Sprint("flapping-", i))
	}
	harness.Eventually(t, "the bound", func() error { return same(len(r.procs().Old) <= 2, true) })
	for _, finish := range held {
		finish()
	}
}

func TestAnOldWorkerCanBeEndedWithoutASignal(t *testing.T) {
	r := newRig(t)
	r.keepOpen(newTask(t, "a"), "shop")
	old := r.procs().Worker
	r.apply(web(t, "other"))
	harness.Must(t, r.client.CutSessions(t.Context(), old))
	r.awaitEnd(old)
}

func TestAFlappingServiceWaitsAndHoldsUpNoOther(t *testing.T) {
	r := watchedRig(t, haproxy.Limits{ReloadEvery: time.Hour})
	svc := web(t, "shop", newTask(t, "a"))
	r.apply(svc)
	before := r.procs().Reloads
	var report balancer.Report
	for i := range 30 {
		svc.Settings.Listener.ConnectionLimit = int32(100 + i)
		r.want(svc)
		report = r.Apply(t.Context(), "shop", "test")
	}
	expect(t, "reloads", r.procs().Reloads-before, 4)
	expect(t, "the reason and warnings", fmt.Sprint(reason(report), len(report.Warnings)), v1alpha1.ReasonProgressing+"1")

	svc.Members = members(newTask(t, "b"))
	r.want(svc)
	r.Apply(t.Context(), "shop", "test")
	expect(t, "the answer meanwhile", get(t, urlOf(svc)), "b")

	r.want(web(t, "other"))
	report = r.Apply(t.Context(), "other", "test")
	harness.Must(t, errors.Join(report.Err, r.Check("shop").Err))
	expect(t, "woken by the reload that took it along", report.Wake, []string{"shop"})
	expect(t, "pending", r.Check("shop").Pending, nil)
}
