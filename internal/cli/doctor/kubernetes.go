package doctor

import (
	"context"

	"k8s.io/client-go/kubernetes"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/settings"
)

// The rules of config/rbac/endpoints_role.yaml. A test keeps the two the same.
var (
	endpointRights = []right{{resource: "services", verbs: "list watch"}, {group: "discovery.k8s.io", resource: "endpointslices", verbs: "list watch"}}
	nodeRight      = right{resource: "nodes", verbs: "list watch"}
)

func checkKubernetes(ctx context.Context, s *settings.Run) []Subject {
	if len(s.Kubernetes.Namespaces) == 0 {
		return nil
	}
	subject := Subject{Kind: "kubernetes", Name: s.Kubernetes.Kubeconfig}
	var cluster kubernetes.Interface
	config, err := s.EndpointsCluster()
	if err == nil {
		subject.Name, config.Timeout = config.Host, maxWait
		cluster, err = kubernetes.NewForConfig(config)
	}
	if err == nil {
		subject.Checks, err = checkEndpointRights(ctx, cluster, s.Kubernetes.Namespaces)
	}
	if err != nil {
		subject.add(finding.New("connection", finding.Failed, "%v", err).Fixed("check --endpoints-kubeconfig and --endpoints-context, or the store's cluster if they are not given"))
	}
	return []Subject{subject}
}

func checkEndpointRights(ctx context.Context, cluster kubernetes.Interface, namespaces []string) (found []finding.Finding, err error) {
	for _, namespace := range namespaces {
		var denied []string
		for _, r := range endpointRights {
			if lacks, err := r.lacking(ctx, cluster, namespace); err != nil {
				return found, err
			} else if lacks != "" {
				denied = append(denied, lacks)
			}
		}
		f := finding.New("namespace", finding.OK, "this account can follow the Services in %s", namespace)
		if len(denied) > 0 {
			f = finding.New("namespace", finding.Failed, "in %s, this account may not:", namespace).Noting(denied...).
				Fixed("add it to the chart's endpoints.namespaces, or bind the Role of config/rbac/endpoints_role.yaml there")
		}
		found = append(found, f)
	}
	lacks, err := nodeRight.lacking(ctx, cluster, "")
	if err != nil {
		return found, err
	}
	// No setting says whether node ports are wanted, so going without them is no fault.
	if lacks != "" {
		return append(found, finding.New("nodes", finding.OK, "only pod addresses will work; for node ports this account must %s", lacks)), nil
	}
	return append(found, finding.New("nodes", finding.OK, "node ports will work too")), nil
}
