package cluster_test

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

// workload stands in for the kubelet, kube-proxy and the EndpointSlice controller. The API server refuses
// loopback addresses for pods but not for nodes, so each pod is a listener at its own node's port.
type workload struct {
	*cluster.Cluster
	namespace string
	pods      []*fakePod
}

type fakePod struct {
	name              string
	at                netip.AddrPort
	server            *http.Server
	sick              atomic.Bool
	open              atomic.Int32
	terminating, gone bool
}

func (p *fakePod) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.open.Add(1)
	defer p.open.Add(-1)
	if r.URL.Path == "/health" && p.sick.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	sleep, _ := strconv.Atoi(r.URL.Query().Get("sleep"))
	time.Sleep(time.Duration(sleep) * time.Millisecond)
	_, _ = fmt.Fprint(w, p.name)
}

// newWorkload makes the Service web with three ready pods.
func newWorkload(t *testing.T, c *cluster.Cluster, namespace string) *workload {
	t.Helper()
	if !harness.WideLoopback() {
		t.Skip("needs a loopback address for each node")
	}
	port := 0
	for range 200 {
		var err error
		if port, err = harness.FreePort(); err != nil || port >= 30000 {
			harness.Must(t, err)
			break
		}
	}
	c.Apply(t, namespace, fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: NodePort, externalTrafficPolicy: Local, ports: [{name: http, port: 80, nodePort: %d}]}
`, port))
	w := &workload{Cluster: c, namespace: namespace}
	for i := range 3 {
		pod := &fakePod{name: fmt.Sprintf("pod-%d-%s", i, namespace), at: netip.AddrPortFrom(harness.Address(t).Addr(), uint16(port))}
		listener, err := net.Listen("tcp", pod.at.String())
		harness.Must(t, err)
		pod.server = &http.Server{Handler: pod, ReadHeaderTimeout: harness.Patience}
		go func() { _ = pod.server.Serve(listener) }()
		t.Cleanup(func() { _ = pod.server.Close() })
		harness.Must(t, c.Client.Create(t.Context(), &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: pod.name},
			Status: corev1.NodeStatus{
				Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: pod.at.Addr().String()}},
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			},
		}))
		w.pods = append(w.pods, pod)
	}
	w.publish(t)
	return w
}

// publish writes the EndpointSlice. Its addresses are data: with node ports nothing dials them.
func (w *workload) publish(t *testing.T) {
	t.Helper()
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: w.namespace, Name: "web-1", Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
		AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}},
	}
	for i, pod := range w.pods {
		if !pod.gone {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
				Addresses: []string{fmt.Sprint("192.0.2.", i+1)}, NodeName: &pod.name,
				Conditions: discoveryv1.EndpointConditions{Ready: new(!pod.terminating), Terminating: &pod.terminating},
			})
		}
	}
	err := w.Client.Update(t.Context(), slice)
	if err != nil && client.IgnoreNotFound(err) == nil {
		err = w.Client.Create(t.Context(), slice)
	}
	harness.Must(t, err)
}

// podShare is the percentage of the load's next replies that pods give.
func podShare(t *testing.T, load *harness.Load, replies int) float64 {
	t.Helper()
	before, after := load.Report(), harness.LoadReport{}
	harness.Eventually(t, fmt.Sprint(replies, " more replies"), func() error {
		if after = load.Report(); after.Sent < before.Sent+replies {
			return fmt.Errorf("got %d", after.Sent-before.Sent)
		}
		return nil
	})
	pods := 0
	for name, count := range after.ByTask {
		if strings.HasPrefix(name, "pod-") {
			pods += count - before.ByTask[name]
		}
	}
	return 100 * float64(pods) / float64(after.Sent-before.Sent)
}
