package doctor

import (
	"context"

	"k8s.io/client-go/kubernetes"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/settings"
)

// The rules of config/rbac/endpoints_role.yaml. A test keeps the two the same.
var (
	endpointRights = []right{
		{resource: "services", verbs: "list watch"},
		{group: "discovery.k8s.io", resource: "endpointslices", verbs: "list watch"},
	}
	nodeRight = right{resource: "nodes", verbs: "list watch"}
)

func checkKubernetes(ctx context.Context, s *settings.Run) []Subject {
	if len(s.Kubernetes.Namespaces) == 0 {
		return nil
	}
	subject := Subject{Kind: "kubernetes", Name: s.Kubernetes.Kubeconfig}
	var cluster kubernetes.Interface
	config, err := s.EndpointsCluster()
	if err == nil {
		subject.Name = config.Host
		config.Timeout = maxWait
		cluster, err = kubernetes.NewForConfig(config)
	}
	if err == nil {
		subject.Checks, err = checkEndpointRights(ctx, cluster, s.Kubernetes.Namespaces)
	}
	if err != nil {
		subject.add(finding.Fail("connection", "%v", err).
			WithFix("check --endpoints-kubeconfig and --endpoints-context, or the store's cluster if they are not given"))
	}
	return []Subject{subject}
}

func checkEndpointRights(ctx context.Context, cluster kubernetes.Interface, namespaces []string) ([]finding.Finding, error) {
	var found []finding.Finding
	for _, namespace := range namespaces {
		var denied []string
		for _, r := range endpointRights {
			if lacks, err := r.lacking(ctx, cluster, namespace); err != nil {
				return found, err
			} else if lacks != "" {
				denied = append(denied, lacks)
			}
		}
		f := finding.Pass("namespace", "this account can follow the Services in %s", namespace)
		if len(denied) > 0 {
			f = finding.Fail("namespace", "in %s, this account may not:", namespace).WithNotes(denied...).
				WithFix("add it to the chart's endpoints.namespaces, or bind the Role of config/rbac/endpoints_role.yaml there")
		}
		found = append(found, f)
	}
	lacks, err := nodeRight.lacking(ctx, cluster, "")
	if err != nil {
		return found, err
	}
	// No setting says whether node ports are wanted, so going without them is no fault.
	if lacks != "" {
		return append(found, finding.Pass("nodes", "only pod addresses will work; for node ports this account must %s", lacks)), nil
	}
	return append(found, finding.Pass("nodes", "node ports will work too")), nil
}
