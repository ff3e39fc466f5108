package settings

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/pacer-lb/pacer/internal/store"
)

// Kubernetes says which pods may be members.
type Kubernetes struct {
	Namespaces []string
	Kubeconfig string
	Context    string
}

func (k *Kubernetes) declare(s *Set) {
	s.section = "Members from Kubernetes"
	s.list(&k.Namespaces, "endpoints-namespace", "`name` of a namespace whose Services may give members; repeats; by default none may")
	s.text(&k.Kubeconfig, "endpoints-kubeconfig", "",
		"kubeconfig `file` of the cluster that has those Services; by default the cluster of --store kubernetes")
	s.text(&k.Context, "endpoints-context", "", "`name` of the context in --endpoints-kubeconfig")
}

// Validate implements Group.
func (k *Kubernetes) Validate() error {
	for _, name := range k.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("--endpoints-namespace: %q must be one namespace's name: lower-case letters, digits and inner dashes", name)
		}
	}
	switch {
	case k.Context != "" && k.Kubeconfig == "":
		return errors.New("--endpoints-context needs --endpoints-kubeconfig")
	case k.Kubeconfig != "" && len(k.Namespaces) == 0:
		return errors.New("--endpoints-kubeconfig needs --endpoints-namespace, as no namespace is allowed by default")
	}
	return nil
}

// EndpointsCluster returns the credentials for the cluster whose Services give members: its own, or else the store's.
func (r *Run) EndpointsCluster() (*rest.Config, error) {
	if r.Kubernetes.Kubeconfig == "" {
		return store.Cluster(r.Store.Kubeconfig, r.Store.Context)
	}
	return store.EndpointsCluster(r.Kubernetes.Kubeconfig, r.Kubernetes.Context)
}
