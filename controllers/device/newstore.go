package device

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// storeID tells one store from the next. Losing a store takes the device's LoadBalancer, the services' CRD, or both.
type storeID struct {
	balancer types.UID
	crd      string
}

func storeOf(lb *v1alpha1.LoadBalancer) storeID { return storeID{lb.UID, lb.Status.Store} }

// storeCheck knows which store the device was last compared with.
type storeCheck struct {
	// mu is held during a comparison, so that nothing is written before it ends. It comes before the inheritance's lock.
	mu sync.Mutex
	// current is false while the store may be another than compared.
	current  bool
	compared storeID
	// served has the objects that this run has acted on, whose store was therefore not lost.
	served map[string]types.UID
}

// forget is for a service that has been retired.
func (c *storeCheck) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.served, name)
}

// checkService must succeed before a service is written. An object that was made anew may be the first sign of a loss.
func (l *loop) checkService(ctx context.Context, obj *v1alpha1.LoadBalancerService) error {
	c := &l.storeCheck
	c.mu.Lock()
	defer c.mu.Unlock()
	if uid, seen := c.served[obj.Name]; seen && uid != obj.UID {
		c.current = false
	}
	if err := l.checkStore(ctx); err != nil {
		return err
	}
	c.served[obj.Name] = obj.UID
	return nil
}

// followStore returns the store that lb belongs to, and acts on what people have accepted there.
// It must succeed before a status says that the device was verified, which no later start would doubt.
func (l *loop) followStore(ctx context.Context, lb *v1alpha1.LoadBalancer, state state) (store storeID, err error) {
	if !state.verified {
		store = storeOf(lb)
		if store.crd == "" && lb.Status.Driver == "" { // So that a restore counts while the device is still away.
			store.crd, err = l.crdID(ctx)
		}
		return store, err
	}
	c := &l.storeCheck
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = c.current && c.compared == storeOf(lb)
	if err := l.checkStore(ctx); err != nil {
		return store, err
	}
	l.followAcceptance(ctx, lb)
	return c.compared, nil
}

// checkStore needs storeCheck.mu and a verified device.
func (l *loop) checkStore(ctx context.Context) error {
	c := &l.storeCheck
	if c.current {
		return nil
	}
	lb, err := l.recordInheritance(ctx)
	if err != nil {
		return fmt.Errorf("find out whether the store is new to %s: %w", l.name, err)
	}
	if storeOf(lb) != c.compared {
		if count := l.inheritance.load(lb); count > 0 {
			l.log.Info("The store is new, so services keep what the device has; run pacer restore or pacer accept", "services", count)
			l.wantAgain(ctx)
		}
	}
	c.current = true
	c.compared = storeOf(lb)
	return nil
}

// recordInheritance returns the device's LoadBalancer, with what the device has if the store is new to it.
// That is stored before the first write, or a restart would take this store's own work for an inheritance.
func (l *loop) recordInheritance(ctx context.Context) (*v1alpha1.LoadBalancer, error) {
	lb := &v1alpha1.LoadBalancer{}
	if err := l.store.Live().Get(ctx, client.ObjectKey{Namespace: l.Namespace, Name: l.name}, lb); err != nil {
		return nil, err
	}
	crd, err := l.crdID(ctx)
	if err != nil {
		return nil, err
	}
	return lb, l.store.EditStatus(ctx, lb, func() (err error) {
		status := &lb.Status
		replaced := status.Store != "" && crd != "" && status.Store != crd
		if status.Store == "" || replaced {
			status.Store = crd
		}
		if status.LastVerify != nil && !replaced {
			return l.checkOwn(lb)
		}
		status.LastVerify = new(metav1.Now())
		status.Inherited, err = l.unknownToStore(ctx)
		return cmp.Or(err, l.checkOwn(lb))
	})
}

// crdID is empty if pacer may not read the CRD.
func (l *loop) crdID(ctx context.Context) (string, error) {
	crd, err := readCRD(ctx, l.store)
	if apierrors.IsForbidden(err) {
		return "", nil
	}
	return string(crd.UID), err
}

// unknownToStore lists the marked services on the device that the store has no record of having put there.
func (l *loop) unknownToStore(ctx context.Context) ([]v1alpha1.InheritedService, error) {
	holdings, _ := l.driver.Holdings()
	if len(holdings) == 0 || (l.Newcomer && l.storeCheck.compared == storeID{}) {
		return nil, nil
	}
	var stored v1alpha1.LoadBalancerServiceList
	if err := l.store.Live().List(ctx, &stored, client.InNamespace(l.Namespace)); err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for i := range stored.Items {
		obj := &stored.Items[i]
		report := obj.Status.Device(l.name)
		placed := report != nil && report.Placement != nil && !report.Inherited
		known[obj.Name] = l.inheritance.of(obj.Name) == nil && (placed || l.storeCheck.served[obj.Name] == obj.UID)
	}
	var found []v1alpha1.InheritedService
	for _, holding := range holdings {
		if !known[holding.Service] {
			found = append(found, holding.Inheritance())
		}
	}
	slices.SortFunc(found, byService)
	return found, nil
}
