package pods

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

type reading struct {
	Snapshot
	err error
}

func (r reading) Read(string, string, bool) (Snapshot, error) { return r.Snapshot, r.err }

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// cluster has a dual-stack Service with three ports, a pod in each state, and a node for each reason to be left out.
func cluster(t *testing.T) reading {
	return reading{Snapshot: parse[Snapshot](t, `
Service:
  spec:
    ipFamilies: [IPv4, IPv6]
    ports: [{name: http, port: 80, nodePort: 30080}, {name: dns-tcp, port: 53}, {name: dns, port: 53, protocol: UDP}]
Slices:
- addressType: IPv4
  ports: [{name: http, port: 8080}, {name: dns-tcp, port: 5300}, {name: dns, port: 5353, protocol: UDP}]
  endpoints:
  - {addresses: [10.0.0.1], targetRef: {name: a}, nodeName: n1}
  - {addresses: [10.0.0.2], targetRef: {name: b}, nodeName: n2}
  - {addresses: [10.0.0.3], targetRef: {name: c}, nodeName: n3, conditions: {ready: false}}
- addressType: IPv4
  ports: [{name: http, port: 8080}]
  endpoints:
  - {addresses: [10.0.0.1], targetRef: {name: a}, nodeName: n1}
  - {addresses: [10.0.0.2], targetRef: {name: b}, nodeName: n2, conditions: {ready: false, terminating: true}}
- {addressType: IPv6, ports: [{name: http, port: 8080}], endpoints: [{addresses: ["fd00::1"], targetRef: {name: a}, nodeName: n1}]}
- {addressType: FQDN, ports: [{name: http, port: 8080}], endpoints: [{addresses: [example.com]}]}
Nodes:
- {metadata: {name: n1}, status: {conditions: &up [{type: Ready, status: "True"}], addresses: [{type: InternalIP, address: "fd01::1"}, {type: InternalIP, address: 10.1.0.1}]}}
- {metadata: {name: n2}, status: {conditions: *up, addresses: [{type: ExternalIP, address: 192.0.2.2}, {type: InternalIP, address: 10.1.0.2}]}}
- {metadata: {name: n3}, status: {conditions: *up, addresses: [{type: InternalIP, address: 10.1.0.3}]}}
- {metadata: {name: down}, status: {addresses: [{type: InternalIP, address: 10.1.0.4}]}}
- {metadata: {name: control, labels: {node.kubernetes.io/exclude-from-external-load-balancers: ""}}, status: {conditions: *up, addresses: [{type: InternalIP, address: 10.1.0.5}]}}
`)}
}

func service(t *testing.T, side string) *v1alpha1.LoadBalancerService {
	return parse[*v1alpha1.LoadBalancerService](t, "spec: {declared: {name: web}, kubernetes: {namespace: shop, service: web, "+side+"}}")
}

// brief lists the members, a draining one with ~, and then the problem.
func brief(d Decision) string {
	var words []string
	for _, set := range d.Sets {
		for _, m := range set.Members {
			words = append(words, fmt.Sprintf("%s%s:%d", map[bool]string{true: "~"}[m.Draining], m.Address, m.Port))
		}
	}
	if d.Status != nil && d.Status.Problem != nil {
		words = append(words, d.Status.Problem.Reason)
	}
	return strings.Join(words, " ")
}

func TestWhichEndpointsBecomeMembers(t *testing.T) {
	for name, c := range map[string]struct {
		side, want string
		mode       v1alpha1.Mode
		local      bool
	}{
		"a named port":           {side: "port: http", want: "10.0.0.1:8080 ~10.0.0.2:8080"},
		"a numbered port":        {side: "port: 80", want: "10.0.0.1:8080 ~10.0.0.2:8080"},
		"a number in quotes":     {side: `port: "53"`, want: "10.0.0.1:5300 10.0.0.2:5300"},
		"udp":                    {side: "port: 53", mode: v1alpha1.ModeUDP, want: "10.0.0.1:5353 10.0.0.2:5353"},
		"the only udp port":      {mode: v1alpha1.ModeUDP, want: "10.0.0.1:5353 10.0.0.2:5353"},
		"no port among several":  {want: "PortNotFound"},
		"the container's port":   {side: "port: 8080", want: "PortNotFound"},
		"the second family":      {side: "port: http, ipFamily: IPv6", want: "fd00::1:8080"},
		"node ports":             {side: "port: http, target: NodePorts", want: "10.1.0.1:30080 10.1.0.2:30080 10.1.0.3:30080"},
		"local node ports":       {side: "port: http, target: NodePorts", local: true, want: "10.1.0.1:30080 ~10.1.0.2:30080"},
		"node ports over IPv6":   {side: "port: http, target: NodePorts, ipFamily: IPv6", want: "fd01::1:30080"},
		"a port that has no one": {side: "port: dns-tcp, target: NodePorts", want: "PortNotFound"},
	} {
		svc, source := service(t, c.side), cluster(t)
		if svc.Spec.Declared.Mode = c.mode; c.local {
			source.Service.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
		}
		if got := brief(Decide(svc, source, nil, time.Now())); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatBecomesOfStoredMembers(t *testing.T) {
	const kept = "10.0.0.1:8080 ~10.0.0.2:8080"
	type spec = v1alpha1.LoadBalancerServiceSpec
	for name, c := range map[string]struct {
		change     func(*spec, *reading)
		now, later string
	}{
		"not read yet": {func(_ *spec, r *reading) { *r = reading{err: ErrNotSynced} }, kept, kept},
		"away":         {func(_ *spec, r *reading) { *r = reading{err: errors.New("refused")} }, kept + " EndpointsUnknown", kept + " EndpointsUnknown"},
		"not allowed":  {func(_ *spec, r *reading) { *r = reading{err: ErrNotAllowed} }, kept + " NamespaceNotAllowed", kept + " NamespaceNotAllowed"},
		"a mistyped name": {
			func(s *spec, r *reading) { s.Kubernetes.Service, r.Service = "wbe", nil }, kept + " ServiceNotFound", kept + " ServiceNotFound",
		},
		"a deleted Service": {func(_ *spec, r *reading) { r.Service = nil }, "~10.0.0.1:8080 ServiceNotFound", "ServiceNotFound"},
		"detached":          {func(s *spec, _ *reading) { s.Kubernetes = nil }, "~10.0.0.1:8080", ""},
		"a renamed port": {
			func(_ *spec, r *reading) {
				r.Service.Spec.Selector = map[string]string{"app": "web"}
				r.Slices[0].Ports[0].Name = new("")
			},
			kept + " EndpointsUnknown", kept + " EndpointsUnknown",
		},
		"no longer ready": {
			func(_ *spec, r *reading) {
				r.Slices = r.Slices[:1]
				r.Slices[0].Endpoints[0].Conditions.Ready = new(false)
			},
			"~10.0.0.1:8080 10.0.0.2:8080", "~10.0.0.1:8080 10.0.0.2:8080",
		},
	} {
		svc, source, began := service(t, "port: http"), cluster(t), time.Now()
		d := Decide(svc, source, nil, began)
		c.change(&svc.Spec, &source)
		for _, step := range []struct {
			after time.Duration
			want  string
		}{{0, c.now}, {linger / 2, c.now}, {linger, c.later}} {
			svc.Spec.MemberSets, svc.Status.Kubernetes = d.Sets, d.Status
			if d = Decide(svc, source, d.Leaving, began.Add(step.after)); brief(d) != step.want {
				t.Errorf("%s, after %s: got %q, want %q", name, step.after, brief(d), step.want)
			}
		}
	}
}
