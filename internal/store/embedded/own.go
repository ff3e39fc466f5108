package embedded

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/store/embedded/direct"
)

// openDirect prepares the way of pacer's own controllers to the services.
func (s *server) openDirect(kinds *kinds, api *api, namespace string) error {
	i := slices.IndexFunc(kinds.wanted, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == direct.CRDName })
	crds := api.server.Informers.Apiextensions().V1().CustomResourceDefinitions().Lister()
	services := direct.New(direct.Options{
		Etcd: kinds.client, KeyPrefix: keyPrefix, CRD: kinds.wanted[i],
		// The deletion of a CRD ends only once its objects are gone, so none may be created meanwhile.
		Served: func() bool {
			crd, err := crds.Get(direct.CRDName)
			return err == nil && crd.DeletionTimestamp == nil
		},
	})
	feed, err := services.NewFeed(namespace)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { feed.Close(); return nil })
	s.direct = &store.Direct{Client: services.Client, Reader: services.Reader, Services: feed}
	return nil
}

func (s *server) Direct() *store.Direct { return s.direct }
