package cli

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/objects"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
)

// connect returns a client, with no cache, for the objects of a running pacer.
func connect(where settings.Client) (*objects.Client, error) {
	config, namespace, err := store.Connect(where)
	if err != nil {
		return nil, err
	}
	return newClient(config, namespace)
}

func newClient(config *rest.Config, namespace string) (*objects.Client, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.Timeout = time.Minute
	direct, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	return objects.New(direct, direct, namespace, "pacer-cli"), nil
}
