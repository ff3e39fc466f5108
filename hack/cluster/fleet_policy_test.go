package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/fleetrules"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestAPodOfTheFleetWritesOnlyItsOwnReports(t *testing.T) {
	t.Parallel()
	c := cluster.Shared(t)
	namespace := c.Namespace(t)
	out, err := cluster.Offline(t, "helm", fleetValues+"}", "template", "pacer", chart, "-n", namespace,
		"-f", leastValues, "-f", "-", "--show-only", "templates/fleet.yaml")
	harness.Must(t, err)
	c.Apply(t, namespace, out+`
---
{apiVersion: v1, kind: Pod, metadata: {name: `+fleetrules.Member+`},
 spec: {serviceAccountName: pacer-haproxy, securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
  containers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`)

	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = strings.TrimSpace(c.Kubectl(t, "create", "token", "pacer-haproxy", "--namespace", namespace,
		"--bound-object-kind", "Pod", "--bound-object-name", fleetrules.Member))
	member, err := client.New(config, client.Options{Scheme: c.Client.Scheme()})
	harness.Must(t, err)
	harness.Eventually(t, "the role and the policy to be in force", func() error {
		lb := &v1alpha1.LoadBalancer{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "trial"}}
		if err := member.List(t.Context(), &v1alpha1.LoadBalancerList{}, client.InNamespace(namespace)); err != nil {
			return err
		}
		if err := member.Create(t.Context(), lb, client.DryRunAll); !apierrors.IsForbidden(err) {
			return fmt.Errorf("joining under another name gave: %w", err)
		}
		return nil
	})
	fleetrules.Check(t, c.Client, member, namespace)
}
