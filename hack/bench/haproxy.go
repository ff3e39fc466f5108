package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const (
	targetServing = 50 * time.Millisecond
	// knockEvery is the pace of requests for a new task, and knocks the most that wait at once.
	knockEvery, knocks = time.Millisecond, 32
)

// realHAProxy times a replaced task from its first event until its successor answers a request through HAProxy.
func (b bench) realHAProxy(ctx context.Context) (rows []row, err error) {
	binary, err := harness.FindTool("haproxy")
	if err != nil {
		return nil, fmt.Errorf("run `make tools`: %w", err)
	}
	r := &rig{size: reference, tap: newTap()}
	r.Stack, err = harness.NewStack(harness.StackOptions{
		Marathon: marathonsim.Options{Agents: hosts}, NoBigIP: true, VerifyInterval: noVerifies,
		Args: append([]string{
			"--haproxy-group", "external", "--haproxy-binary", binary, "--haproxy-bind-address", "127.0.0.1", "--haproxy-stop-on-exit",
		}, b.pacerArgs...),
	})
	if err != nil {
		return nil, err
	}
	defer func() {
		if r.Pacer.Running() { // Killed, it would leave HAProxy running.
			err = errors.Join(err, r.Pacer.Stop())
		}
		err = errors.Join(err, r.Close())
	}()
	r.say("first sync of HAProxy")
	listeners := map[string]netip.AddrPort{}
	for i := range r.apps {
		if listeners[appID(i)], err = r.deployForHAProxy(appID(i)); err != nil {
			return nil, err
		}
	}
	if err := r.Pacer.Start(); err != nil {
		return nil, err
	}
	for i := range r.apps {
		if err := harness.Poll(ctx, appID(i)+" to be served", func() error { _, err := harness.Get("http://" + listeners[appID(i)].String()); return err }); err != nil {
			return nil, err
		}
	}
	if _, err := r.settle(ctx); err != nil {
		return nil, err
	}

	r.say("replaced tasks behind HAProxy")
	var served delays
	for i := range min(b.samples, 200) {
		id := r.spread(i)
		r.Marathon.ClearLogs()
		successor, err := r.Marathon.ReplaceTask(r.Marathon.Tasks(id)[0].ID)
		if err != nil {
			return nil, err
		}
		answered, err := firstAnswer(ctx, listeners[id], successor.ID)
		if err := errors.Join(err, sleep(ctx, gap)); err != nil {
			return nil, err
		}
		served = append(served, answered.Sub(r.Marathon.Events()[0].Time))
	}
	return []row{{
		name:   "Real HAProxy at " + thousands(r.apps) + " apps, event to the new task's first reply",
		target: duration(targetServing) + " median", met: served.median() <= targetServing,
		got: duration(served.median()) + " median, " + duration(served.percentile(99)) + " p99",
	}}, nil
}

// deployForHAProxy keeps Marathon's default interval between checks, as answering them takes this process's time.
func (r *rig) deployForHAProxy(id string) (netip.AddrPort, error) {
	at, err := harness.LocalAddress()
	if err != nil {
		return at, err
	}
	return at, r.Marathon.Deploy(marathonsim.App{
		ID: id, Instances: r.tasks, Labels: map[string]string{"HAPROXY_GROUP": "external", "HAPROXY_0_PORT": strconv.Itoa(int(at.Port()))},
		Fields: map[string]any{"healthChecks": []map[string]string{{"protocol": "HTTP", "path": "/"}}},
	})
}

// firstAnswer sends requests side by side, since one that meets the dead task may wait for a retry.
func firstAnswer(ctx context.Context, at netip.AddrPort, task string) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	answered, slots := make(chan time.Time, 1), make(chan struct{}, knocks)
	answer := sync.OnceFunc(func() { answered <- time.Now() })
	for tick := time.Tick(knockEvery); ; {
		select {
		case when := <-answered:
			return when, nil
		case <-ctx.Done():
			return time.Time{}, fmt.Errorf("%s does not answer at %s: %w", task, at, ctx.Err())
		case <-tick:
		}
		if len(slots) < knocks {
			slots <- struct{}{}
			go func() {
				if got, _ := harness.Get("http://" + at.String()); got == task {
					answer()
				}
				<-slots
			}()
		}
	}
}
