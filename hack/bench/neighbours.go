package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const (
	neighbourLatency = 50 * time.Millisecond
	neighbourSamples = 20
	neighbourID      = "/neighbour"
)

var (
	neighbourhood    = size{neighbourSamples, reference.tasks}
	neighbourAddress = netip.MustParseAddrPort("127.201.0.1:10000")
)

// noisyNeighbour times other apps' changes while one app loses tasks faster than the device can follow.
func (b bench) noisyNeighbour(ctx context.Context) ([]row, error) {
	const tasks, perSecond = 500, 50
	prepare := func(r *rig) error { return r.Marathon.Deploy(harness.WebApp(neighbourID, tasks, neighbourAddress)) }
	name := fmt.Sprintf("one app of %d replaces %d tasks a second", tasks, perSecond)
	return b.beside(ctx, name, prepare, func(ctx context.Context, r *rig) error {
		for sleep(ctx, time.Second/perSecond) == nil {
			if _, err := r.Marathon.ReplaceTask(r.Marathon.Tasks(neighbourID)[0].ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// manyPorts times other apps' changes while one app becomes thousands of services.
func (b bench) manyPorts(ctx context.Context) ([]row, error) {
	const ports = 3000
	app := harness.WebApp(neighbourID, 1, neighbourAddress)
	app.ServicePorts = make([]int, ports)
	for i := range ports {
		app.Labels[fmt.Sprintf("F5_%d_BIND_ADDR", i)] = neighbourAddress.Addr().String()
		app.Labels[fmt.Sprintf("F5_%d_PORT", i)] = strconv.Itoa(int(neighbourAddress.Port()) + i)
	}
	name := "an app with " + thousands(ports) + " ports is created"
	return b.beside(ctx, name, func(*rig) error { return nil }, func(_ context.Context, r *rig) error { return r.Marathon.Deploy(app) })
}

// beside compares changes in a calm estate with changes while disturb runs.
func (b bench) beside(ctx context.Context, name string, prepare func(*rig) error, disturb func(context.Context, *rig) error) (
	rows []row, err error,
) {
	r, err := b.newRig(ctx, neighbourhood, noVerifies)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	r.say(name)
	if err := prepare(r); err != nil {
		return nil, err
	}
	if err := r.startOnEveryHost(ctx); err != nil {
		return nil, err
	}
	r.BigIP.SetLatency(neighbourLatency)
	defer r.BigIP.SetLatency(0)
	calm, err := r.timeEachApp(ctx)
	if err != nil {
		return nil, err
	}
	disturbing, stop := context.WithCancel(ctx)
	disturbed := make(chan error, 1)
	mark := r.tap.mark()
	go func() { disturbed <- disturb(disturbing, r) }()
	busy, err := r.timeEachApp(ctx)
	if err == nil { // A neighbour that never reached the device would prove nothing.
		_, _, err = r.tap.await(ctx, mark, 1, func(q bigipsim.Request) bool { return strings.Contains(q.Path+q.Body, neighbourID[1:]) })
	}
	stop()
	return []row{{
		name: "Another app's change while " + name + ", device at " + duration(neighbourLatency), target: "3 times its calm delay",
		got:   fmt.Sprintf("%s median, %s at worst (%s)", duration(busy.median()), duration(busy.slowest()), times(busy.slowest(), calm.median())),
		floor: duration(calm.median()), met: busy.slowest() <= 3*calm.median(),
	}}, errors.Join(err, <-disturbed)
}

// startOnEveryHost adds an app that keeps a node on each host, as a full estate does, so that a change is two writes.
func (r *rig) startOnEveryHost(ctx context.Context) error {
	if err := r.Marathon.Deploy(harness.WebApp("/everywhere", hosts, netip.MustParseAddrPort("127.202.0.1:80"))); err != nil {
		return err
	}
	_, err := r.start(ctx)
	return err
}

// timeEachApp replaces one task in each app, one after another.
func (r *rig) timeEachApp(ctx context.Context) (all delays, err error) {
	for i := range r.apps {
		if err := sleep(ctx, 10*gap); err != nil {
			return nil, err
		}
		began := time.Now()
		done, err := r.replace(ctx, appID(i))
		if err != nil {
			return nil, err
		}
		all = append(all, done.Sub(began))
	}
	return all, nil
}

// hangingWrite has the device sit on one app's write, and times what becomes of another app's change.
func (b bench) hangingWrite(ctx context.Context) (rows []row, err error) {
	const patience = 5 * time.Second
	r, err := b.newRig(ctx, neighbourhood, noVerifies)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	r.say("a write that hangs")
	if err := r.startOnEveryHost(ctx); err != nil {
		return nil, err
	}
	stuck, other := appID(0), appID(1)
	hanging, release := context.WithTimeout(ctx, 2*patience)
	defer release()
	reached, reach := context.WithCancel(hanging)
	defer reach()
	r.BigIP.SetFault(func(q bigipsim.Request) bigipsim.Fault {
		if q.IsWrite() && strings.Contains(q.Path, strings.TrimPrefix(stuck, "/team/")) {
			reach()
			<-hanging.Done()
		}
		return bigipsim.NoFault
	})
	if _, err := r.Marathon.ReplaceTask(r.Marathon.Tasks(stuck)[0].ID); err != nil {
		return nil, err
	}
	<-reached.Done()
	began := time.Now()
	if _, err := r.Marathon.ReplaceTask(r.Marathon.Tasks(other)[0].ID); err != nil {
		return nil, err
	}
	result := row{name: "Another app's change while one device write hangs", target: "goes on, or status says why not, within 5 s"}
	for result.got == "" && sleep(hanging, gap) == nil {
		result.got = r.outcome(other)
	}
	if result.got == "" {
		result.got = "nothing"
	}
	took := time.Since(began)
	result.got, result.met = result.got+" in "+duration(took), took <= patience
	release()
	return []row{result}, harness.Poll(ctx, "both changes", r.allInStep)
}

// outcome is empty while an app's change is neither made nor explained.
func (r *rig) outcome(id string) string {
	if r.InStep(id) == nil {
		return "went on"
	}
	service, err := r.Pacer.Service(id)
	if err == nil && len(service.Status.Devices) > 0 && strings.Contains(service.Status.Devices[0].Message, "has not answered") {
		return "status said why"
	}
	return ""
}
