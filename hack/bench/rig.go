package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
)

const (
	hosts = 200
	// slowDevice is the device's time for a request, in the rows that call for one.
	slowDevice = 10 * time.Millisecond
	// noVerifies keeps verifies out of the figures for a change. They have rows of their own.
	noVerifies = 24 * time.Hour
	// quiet is longer than pacer waits before any follow-up work.
	quiet = 3 * time.Second
)

// rig is an estate in the simulators, and a pacer for it that the caller starts.
type rig struct {
	*harness.Stack
	size
	tap *tap
}

func (b bench) newRig(ctx context.Context, s size, verifyEvery time.Duration) (*rig, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &rig{size: s, tap: newTap()}
	var err error
	r.Stack, err = harness.NewStack(harness.StackOptions{
		Marathon:       marathonsim.Options{NoTraffic: true, Agents: hosts},
		BigIP:          bigipsim.Options{NoTraffic: true, ForgetRequests: true, OnRequest: r.tap.record},
		VerifyInterval: verifyEvery, Args: b.pacerArgs,
	})
	return r, err
}

func (r *rig) say(doing string) { log.Printf("%s: %s", r.size, doing) }

func appID(i int) string { return fmt.Sprintf("/team/app-%05d", i) }

func (r *rig) app(i int) marathonsim.App {
	at := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 200, byte(i / 250), byte(1 + i%250)}), 8080)
	return harness.WebApp(appID(i), r.tasks, at)
}

func (r *rig) deploy() error {
	for i := range r.apps {
		if err := r.Marathon.Deploy(r.app(i)); err != nil {
			return err
		}
	}
	return nil
}

// sync starts pacer on an empty device, and returns the time until the last virtual server is there.
func (r *rig) sync(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	if err := r.Pacer.Launch(); err != nil {
		return 0, err
	}
	last, _, err := r.tap.await(ctx, 0, r.apps, createsVirtual)
	return last.Done.Sub(began), errors.Join(err, r.Pacer.WaitReady(ctx))
}

// start deploys the estate and has pacer bring it to rest.
func (r *rig) start(ctx context.Context) (err error) {
	if err = r.deploy(); err == nil {
		_, err = r.sync(ctx)
	}
	if err == nil {
		_, err = r.settle(ctx)
	}
	return err
}

// settle waits until pacer has done all that follows from earlier changes.
func (r *rig) settle(ctx context.Context) (now usage, err error) {
	const window = 500 * time.Millisecond
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); {
		before := now
		if now, err = r.usage(); err != nil || (r.tap.quietFor() >= quiet && now.cpu-before.cpu <= window/20) {
			return now, err
		}
		if err := sleep(ctx, window); err != nil {
			return now, err
		}
	}
	return now, errors.New("pacer does not come to rest")
}

// allInStep fails unless every pool holds exactly its app's tasks.
func (r *rig) allInStep() error { return r.InStep(r.Marathon.AppIDs()...) }

// storeRevision changes with every write to the store.
func (r *rig) storeRevision(ctx context.Context) (revision int, err error) {
	var list v1alpha1.LoadBalancerList
	if err = r.Pacer.Client().List(ctx, &list, client.Limit(1)); err == nil {
		_, err = fmt.Sscan(list.ResourceVersion, &revision)
	}
	return revision, err
}

// replace has an app's oldest task fail, and returns when the device got the last write for its successor.
func (r *rig) replace(ctx context.Context, id string) (time.Time, error) {
	app, _ := r.Marathon.App(id)
	pool, mark := inURL(harness.ObjectPath(app))+"/", r.tap.mark()
	if _, err := r.Marathon.ReplaceTask(r.Marathon.Tasks(id)[0].ID); err != nil {
		return time.Time{}, err
	}
	last, _, err := r.tap.await(ctx, mark, 2, func(q bigipsim.Request) bool { return changesMember(q) && strings.Contains(q.Path, pool) })
	if err != nil {
		return time.Time{}, fmt.Errorf("replace a task of %s: %w", id, err)
	}
	return last.Done, nil
}

// timeChange is the delay of one replaced task, from the publication of its first event.
func (r *rig) timeChange(ctx context.Context, id string) (time.Duration, error) {
	r.Marathon.ClearLogs()
	done, err := r.replace(ctx, id)
	if err != nil {
		return 0, err
	}
	return done.Sub(r.Marathon.Events()[0].Time), r.InStep(id)
}

// spread picks the app for a sample, so that samples cover the estate and seldom repeat.
func (r *rig) spread(sample int) string { return appID(sample * 7919 % r.apps) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// delays are samples of one measurement.
type delays []time.Duration

// percentile is by nearest rank.
func (d delays) percentile(p int) time.Duration {
	if len(d) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(d))[(len(d)*p+99)/100-1]
}

func (d delays) median() time.Duration  { return d.percentile(50) }
func (d delays) slowest() time.Duration { return d.percentile(100) }
