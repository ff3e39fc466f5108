package operator

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/store"
)

// newClient writes services the direct way if the store has one.
func (o *Operator) newClient(config *rest.Config, options client.Options) (client.Client, error) {
	api, err := client.New(config, options)
	if err != nil || o.direct == nil {
		return api, err
	}
	return o.direct.Client(api), nil
}

// managerOn returns a manager that reads services the direct way, unless that is nil.
func managerOn(config *rest.Config, direct *store.Direct, options manager.Options) (manager.Manager, error) {
	if direct == nil {
		return manager.New(config, options)
	}
	options.Cache.NewInformer = func(feed toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers,
	) toolscache.SharedIndexInformer {
		if _, ok := kind.(*v1alpha1.LoadBalancerService); ok {
			feed = direct.Services
		}
		return toolscache.NewSharedIndexInformer(feed, kind, resync, indexers)
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}
	return directManager{mgr, direct.Reader(mgr.GetAPIReader())}, nil
}

type directManager struct {
	manager.Manager
	live client.Reader
}

func (m directManager) GetAPIReader() client.Reader { return m.live }
