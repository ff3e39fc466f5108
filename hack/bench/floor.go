package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// bare makes requests on one connection.
type bare struct {
	client *http.Client
	url    string
	admin  bool
}

func (b bare) do(ctx context.Context, method, path, body string) error {
	_, err := b.fetch(ctx, method, path, body)
	return err
}

func (b bare) fetch(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, b.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if b.admin {
		request.Header.Set("Content-Type", "application/json")
		request.SetBasicAuth("admin", "admin")
	}
	reply, err := b.client.Do(request)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, path, reply.Status, text)
	}
	return text, errors.Join(err, reply.Body.Close())
}

func spareDevice(latency time.Duration) (bare, func(), error) {
	device, err := harness.StartBigIP(bigipsim.Options{NoTraffic: true, ForgetRequests: true, Latency: latency})
	if err != nil {
		return bare{}, nil, err
	}
	return bare{device.Client(), device.URL(), true}, device.Close, nil
}

// syncFloor times one writer that sends a spare device the monitors, pools and virtual servers
// of a first sync. It leaves out the nodes, which the device can make by itself.
func (r *rig) syncFloor(ctx context.Context, requests []bigipsim.Request, latency time.Duration) (time.Duration, error) {
	r.say("the floor of a first sync")
	device, closeDevice, err := spareDevice(latency)
	if err != nil {
		return 0, err
	}
	defer closeDevice()
	began := time.Now()
	for _, write := range filter(requests, func(q bigipsim.Request) bool { return changesObject(q) && !concernsNode(q) && !changesMember(q) }) {
		if err := device.do(ctx, write.Method, write.Path, write.Body); err != nil {
			return 0, err
		}
	}
	return time.Since(began), nil
}

// changeFloor times one read of an app, one write to the store and two to a spare device.
// The object is a copy in a namespace that pacer does not watch.
func (r *rig) changeFloor(ctx context.Context, n int) (floor delays, err error) {
	r.say("the floor of a change")
	device, closeDevice, err := spareDevice(0)
	if err != nil {
		return nil, err
	}
	defer closeDevice()
	var some v1alpha1.LoadBalancerServiceList
	if err := r.Pacer.Client().List(ctx, &some, client.Limit(1)); err != nil {
		return nil, err
	}
	store, err := client.New(r.Pacer.Config(), client.Options{Scheme: r.Pacer.Client().Scheme()})
	if err != nil {
		return nil, err
	}
	obj := &v1alpha1.LoadBalancerService{ObjectMeta: metav1.ObjectMeta{Namespace: "floor", Name: "floor"}, Spec: some.Items[0].Spec}
	const members = "/mgmt/tm/ltm/pool/~Common~floor/members"
	member := func(i int) string { return fmt.Sprint("127.1.0.1:", 1000+i) }
	err = errors.Join(store.Create(ctx, obj), device.do(ctx, http.MethodPost, "/mgmt/tm/ltm/pool", `{"name":"floor","members":[{"name":"`+member(0)+`"}]}`))
	marathon := bare{client: r.Marathon.Client(), url: r.Marathon.URL()}
	for i := 0; i < n && err == nil; i++ {
		obj.Spec.MemberSets[0].Members[0].Port++
		began := time.Now()
		err = errors.Join(
			marathon.do(ctx, http.MethodGet, "/v2/apps"+r.spread(i)+"?embed=app.tasks", ""),
			store.Update(ctx, obj),
			device.do(ctx, http.MethodDelete, members+"/~Common~"+member(i), ""),
			device.do(ctx, http.MethodPost, members, `{"name":"`+member(i+1)+`"}`))
		floor = append(floor, time.Since(began))
		err = errors.Join(err, sleep(ctx, gap))
	}
	return floor, errors.Join(err, store.Delete(ctx, obj))
}

// readFloor times fetching and decoding the first app, and nothing else.
func (r *rig) readFloor(ctx context.Context, n int) (floor delays, err error) {
	r.say("the floor of a read")
	marathon := bare{client: r.Marathon.Client(), url: r.Marathon.URL()}
	for range n {
		began := time.Now()
		text, err := marathon.fetch(ctx, http.MethodGet, "/v2/apps"+appID(0)+"?embed=app.tasks", "")
		if err == nil {
			_, err = workload.DecodeApp(text)
		}
		if err != nil {
			return nil, err
		}
		floor = append(floor, time.Since(began))
	}
	return floor, nil
}

// removalFloor times one writer that takes n members out of a spare device.
func removalFloor(ctx context.Context, n int, latency time.Duration) (time.Duration, error) {
	device, closeDevice, err := spareDevice(latency)
	if err != nil {
		return 0, err
	}
	defer closeDevice()
	var members []string
	for i := range n {
		members = append(members, fmt.Sprint("127.1.0.1:", 1000+i))
	}
	body := `{"name":"floor","members":[{"name":"` + strings.Join(members, `"},{"name":"`) + `"}]}`
	err = device.do(ctx, http.MethodPost, "/mgmt/tm/ltm/pool", body)
	began := time.Now()
	for i := 0; i < n && err == nil; i++ {
		err = device.do(ctx, http.MethodDelete, "/mgmt/tm/ltm/pool/~Common~floor/members/~Common~"+members[i], "")
	}
	return time.Since(began), err
}
