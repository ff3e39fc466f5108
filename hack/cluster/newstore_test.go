package cluster_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestAnEmptiedNamespaceTakesNoTLSAway(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t)
	r.helm(t, "install", chart)
	pod := leading(t, r.start(t))
	s.deploy(t, "/web", harness.Partition)
	hasTLS := func() error {
		if virtual := s.BigIP.Virtuals()[0]; !slices.Contains(virtual.Profiles, "/Common/clientssl") {
			return fmt.Errorf("the profiles are %v", virtual.Profiles)
		}
		return nil
	}
	harness.Eventually(t, "the settings to be declared", func() error {
		svc, err := pod.Service("/web")
		if err != nil {
			return err
		}
		svc.Spec.Declared = svc.Spec.Generated.DeepCopy()
		svc.Spec.Declared.Listener.TLS = &v1alpha1.TLS{Profile: "/Common/clientssl"}
		return pod.Client().Update(t.Context(), svc)
	})
	harness.Eventually(t, "TLS", hasTLS)

	harness.Must(t, pod.Stop())
	s.Kubectl(t, "delete", "lb,lbs", "--all", "-n", r.namespace)
	harness.Must(t, pod.Start())
	harness.Eventually(t, "the change to be withheld", func() error {
		svc, err := pod.Service("/web")
		if err == nil && svc.Status.Reason != v1alpha1.ReasonNewStore {
			err = fmt.Errorf("the reason is %q", svc.Status.Reason)
		}
		return err
	})
	harness.Must(t, hasTLS())

	pod.Run(t, "accept", "--kubeconfig", s.Kubeconfig)
	if hasTLS() == nil {
		t.Error("the labels do not apply after pacer accept")
	}
}
