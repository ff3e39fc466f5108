// Package kubernetes follows the Services and EndpointSlices of some namespaces. It never writes,
// and a cluster that cannot be read is an answer, never a failure to start.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryclient "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/rest"

	"github.com/pacer-lb/pacer/internal/core/pods"
)

// reportPeriod keeps the time of the last success moving while the watches are open and quiet.
const reportPeriod = 15 * time.Second

// Options configure a Source.
type Options struct {
	// Namespaces are the only ones that are read.
	Namespaces []string
	// Report takes the outcome of each read.
	Report func(error)
}

// Source keeps a copy of what members are made from.
type Source struct {
	report     func(error)
	namespaces map[string]namespace
	nodes      *mirror[*corev1.Node]
	// needNodes is closed by the first Read that asks for nodes, which take a right of their own.
	needNodes chan struct{}
	once      sync.Once
	changed   func(namespace, service string)
	// reporting keeps an older outcome from being reported last.
	reporting sync.Mutex
}

type namespace struct {
	services *mirror[*corev1.Service]
	slices   *mirror[*discoveryv1.EndpointSlice]
}

// New uses no network. config may be nil if there are no namespaces.
func New(config *rest.Config, opts Options) (*Source, error) {
	s := &Source{report: opts.Report, namespaces: map[string]namespace{}, needNodes: make(chan struct{})}
	if len(opts.Namespaces) == 0 {
		return s, nil
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	discovery, err := discoveryclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for _, name := range opts.Namespaces {
		changed := func(service string) { s.notify(name, service) }
		s.namespaces[name] = namespace{
			services: newMirror(core.RESTClient(), "services", name, &corev1.Service{}, trimService, changed),
			slices:   newMirror(discovery.RESTClient(), "endpointslices", name, &discoveryv1.EndpointSlice{}, trimSlice, changed),
		}
	}
	s.nodes = newMirror(core.RESTClient(), "nodes", "", &corev1.Node{}, trimNode, func(string) { s.notify("", "") })
	return s, nil
}

// Run watches until ctx ends. It calls changed with what may read differently now; an empty name stands for all.
func (s *Source) Run(ctx context.Context, changed func(namespace, service string)) {
	if len(s.namespaces) == 0 {
		return
	}
	s.changed = changed
	var running sync.WaitGroup
	defer running.Wait()
	for _, ns := range s.namespaces {
		running.Go(func() { ns.services.run(ctx) })
		running.Go(func() { ns.slices.run(ctx) })
	}
	ticker := time.NewTicker(reportPeriod)
	defer ticker.Stop()
	for needNodes := s.needNodes; ; {
		select {
		case <-needNodes:
			needNodes = nil
			running.Go(func() { s.nodes.run(ctx) })
		case <-ticker.C:
			s.reportHealth()
		case <-ctx.Done():
			return
		}
	}
}

func (s *Source) notify(namespace, service string) {
	if service == "" {
		s.reportHealth()
	}
	s.changed(namespace, service)
}

func (s *Source) reportHealth() {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.namespaces)) {
		errs = append(errs, s.namespaces[name].services.health(), s.namespaces[name].slices.health())
	}
	if err := s.nodes.health(); !errors.Is(err, pods.ErrNotSynced) {
		errs = append(errs, err)
	}
	if err := firstFailure(errs...); !errors.Is(err, pods.ErrNotSynced) {
		s.report(err)
	}
}

// firstFailure prefers a failure to pods.ErrNotSynced.
func firstFailure(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, pods.ErrNotSynced) }); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

// Read answers from memory. After any error, nothing is known of the Service.
func (s *Source) Read(namespace, service string, withNodes bool) (pods.Snapshot, error) {
	ns, ok := s.namespaces[namespace]
	if !ok {
		return pods.Snapshot{}, fmt.Errorf("%w: %s", pods.ErrNotAllowed, namespace)
	}
	var snapshot pods.Snapshot
	var slicesErr, nodesErr error
	services, err := ns.services.read(service)
	if len(services) > 0 {
		snapshot.Service = services[0]
	}
	snapshot.Slices, slicesErr = ns.slices.read(service)
	if withNodes {
		s.once.Do(func() { close(s.needNodes) })
		snapshot.Nodes, nodesErr = s.nodes.read("")
	}
	if err := firstFailure(err, slicesErr, nodesErr); err != nil {
		return pods.Snapshot{}, err
	}
	return snapshot, nil
}

// Objects are cut down to what members depend on, so that a heartbeat or a new annotation wakes nothing.

func trimService(svc *corev1.Service) (*corev1.Service, string) {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: svc.Name}, Spec: svc.Spec}, svc.Name
}

// trimSlice files a slice that has no Service under a name that none can have.
func trimSlice(slice *discoveryv1.EndpointSlice) (*discoveryv1.EndpointSlice, string) {
	return &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Name: slice.Name}, AddressType: slice.AddressType, Endpoints: slice.Endpoints, Ports: slice.Ports,
	}, cmp.Or(slice.Labels[discoveryv1.LabelServiceName], "-")
}

func trimNode(node *corev1.Node) (*corev1.Node, string) {
	kept := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	kept.Spec.Taints, kept.Status.Addresses = node.Spec.Taints, node.Status.Addresses
	if value, ok := node.Labels[corev1.LabelNodeExcludeBalancers]; ok {
		kept.Labels = map[string]string{corev1.LabelNodeExcludeBalancers: value}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			kept.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return kept, ""
}
