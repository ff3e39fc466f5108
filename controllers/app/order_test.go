package app

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/hack/fakestore"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// slowStore takes a while for each write of a service's spec, and notes their groups in order.
type slowStore struct {
	mu         sync.Mutex
	groups     []string
	busy, most int
}

const writeTime = 10 * time.Millisecond

func (s *slowStore) write(obj client.Object) error {
	if svc, ok := obj.(*service); ok {
		s.mu.Lock()
		s.busy++
		s.most = max(s.most, s.busy)
		s.mu.Unlock()
		time.Sleep(writeTime)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy--
		s.groups = append(s.groups, svc.Spec.Source.Group)
	}
	return nil
}

// take returns the writes since the last call, and the most that ran at once.
func (s *slowStore) take() (groups []string, most int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	groups, most = s.groups, s.most
	s.groups, s.most = nil, 0
	return groups, most
}

func withPorts(id string, count int) *workload.App {
	app := web(id)
	app.Ports = nil
	for i := range count {
		app.Ports = append(app.Ports, 20000+i)
	}
	return app
}

func TestOnlyCreationsWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slow slowStore
		w := &world{T: t, store: fakestore.New(t, slow.write)}
		w.addBalancer("unit-1")
		first := append(fleet(20), withPorts("/app10-wide", 3*servicesInTurn))
		w.start(first...)
		defer func() { w.stop() }()
		w.src.become(first...)
		w.wait()
		groups, most := slow.take()
		w.equal("creations", len(groups), 20+3*servicesInTurn)
		w.equal("a first listing is written in order", slices.IsSorted(groups), true)
		w.equal("creations at once", most, 1)

		for i, app := range fleet(20) {
			w.src.event(app.ID, web(string(app.ID), 1000+10*i, 5000+i), fmt.Sprint("t", 1001+10*i))
		}
		w.wait()
		groups, most = slow.take()
		w.equal("writes for a lost agent", len(groups), 20)
		w.equal("updates at once", most, workers)

		w.src.event("/wide", withPorts("/wide", widePorts+1))
		w.src.event("/less-wide", withPorts("/less-wide", widePorts))
		time.Sleep(writeTime / 2)
		w.src.event("/app0", web("/app0", 1000), "t5000")
		w.src.event("/new", web("/new", 6000))
		w.wait()
		groups, _ = slow.take()
		w.equal("writes", len(groups), 2*widePorts+3)
		for _, other := range []string{"/app0", "/new"} {
			if ahead := slices.Index(groups, other); ahead > 2*(servicesInTurn+2) {
				t.Errorf("%s waited for %d writes", other, ahead)
			}
		}
	})
}
