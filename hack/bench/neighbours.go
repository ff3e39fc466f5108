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
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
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
	churn := func(ctx context.Context, r *rig) error {
		for sleep(ctx, time.Second/perSecond) == nil {
			if _, err := r.Marathon.ReplaceTask(r.Marathon.Tasks(neighbourID)[0].ID); err != nil {
				return err
			}
		}
		return nil
	}
	return b.beside(ctx, neighbour{
		name:   fmt.Sprintf("one app of %d replaces %d tasks a second", tasks, perSecond),
		before: []marathonsim.App{harness.WebApp(neighbourID, tasks, neighbourAddress)}, disturb: churn, served: true,
	})
}

// manyPorts times other apps' changes while one app becomes hundreds of services, and while one past the limit on ports is refused.
func (b bench) manyPorts(ctx context.Context) ([]row, error) {
	served, err := b.besidePorts(ctx, 400, true)
	refused, refusedErr := b.besidePorts(ctx, 3000, false)
	return append(served, refused...), errors.Join(err, refusedErr)
}

func (b bench) besidePorts(ctx context.Context, ports int, served bool) ([]row, error) {
	app := harness.WebApp(neighbourID, 1, neighbourAddress)
	app.ServicePorts = make([]int, ports)
	for i := range ports {
		app.Labels[fmt.Sprintf("F5_%d_BIND_ADDR", i)] = neighbourAddress.Addr().String()
		app.Labels[fmt.Sprintf("F5_%d_PORT", i)] = strconv.Itoa(int(neighbourAddress.Port()) + i)
	}
	name := "an app with " + thousands(ports) + " ports is created"
	if !served {
		name += " and refused"
	}
	deploy := func(_ context.Context, r *rig) error { return r.Marathon.Deploy(app) }
	return b.beside(ctx, neighbour{name: name, disturb: deploy, served: served})
}

// neighbour is an app that keeps pacer busy.
type neighbour struct {
	name string
	// before is deployed ahead of the first sync.
	before  []marathonsim.App
	disturb func(context.Context, *rig) error
	// served says that it must reach the device, or else must not.
	served bool
}

// beside compares changes in a calm estate with changes while a neighbour disturbs it.
func (b bench) beside(ctx context.Context, n neighbour) (rows []row, err error) {
	r, err := b.newRig(ctx, neighbourhood, noVerifies)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	r.say(n.name)
	if err := r.Marathon.Deploy(n.before...); err != nil {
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
	go func() { disturbed <- n.disturb(disturbing, r) }()
	busy, err := r.timeEachApp(ctx)
	requests, _ := r.tap.since(mark)
	writes := filter(requests, func(q bigipsim.Request) bool { return strings.Contains(q.Path+q.Body, neighbourID[1:]) })
	if err == nil && n.served != (len(writes) > 0) {
		err = fmt.Errorf("the device got %d requests for the neighbour, so the row would not measure what it says", len(writes))
	}
	stop()
	return []row{{
		name: "Another app's change while " + n.name + ", device at " + duration(neighbourLatency), target: "3 times its calm delay",
		got: fmt.Sprintf("%s median, %s at worst (%s); other writes between its two: %d at most",
			duration(busy.median()), duration(busy.slowest()), times(busy.slowest(), calm.median()), mostBetween(requests)),
		floor: duration(calm.median()), met: busy.slowest() <= 3*calm.median(),
	}}, errors.Join(err, <-disturbed)
}

// mostBetween counts the writes that came between an app's removal and its addition. Unlike a time, it holds on a busy machine.
func mostBetween(requests []bigipsim.Request) (most int) {
	removed := 0
	for i, write := range filter(requests, changesObject) {
		switch {
		case !changesMember(write) || !appName.MatchString(write.Path):
		case removes(write):
			removed = i
		default:
			most = max(most, i-removed-1)
		}
	}
	return most
}

// startOnEveryHost adds an app that keeps a node on each host, as a full estate does, so that a change is two writes.
func (r *rig) startOnEveryHost(ctx context.Context) error {
	if err := r.Marathon.Deploy(harness.WebApp("/everywhere", hosts, netip.MustParseAddrPort("127.202.0.1:80"))); err != nil {
		return err
	}
	err := r.start(ctx)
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
	var explained, made time.Duration
	for made == 0 && sleep(hanging, gap) == nil {
		if explained == 0 && r.saysWhy(other) {
			explained = time.Since(began)
		}
		if r.InStep(other) == nil {
			made = time.Since(began)
		}
	}
	release()
	inTime := func(d time.Duration) bool { return d > 0 && d <= patience }
	after := func(d time.Duration) string {
		if d == 0 {
			return "not seen"
		}
		return duration(d)
	}
	return []row{{
		name: "Another app's change while one device write hangs", target: "goes on, or status says why not, within " + duration(patience),
		got: "on the device: " + after(made) + "; status says why it waits: " + after(explained), met: inTime(made) || inTime(explained),
	}}, harness.Poll(ctx, "both changes", r.allInStep)
}

func (r *rig) saysWhy(id string) bool {
	service, err := r.Pacer.Service(id)
	return err == nil && len(service.Status.Devices) > 0 && strings.Contains(service.Status.Devices[0].Message, "has not answered")
}
