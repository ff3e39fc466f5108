package cli

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/core/history"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/store/journals"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// connect returns a client, with no cache, for the objects of a running pacer. It waits for one that is starting.
func connect(ctx context.Context, where settings.Client) (*objects.Client, error) {
	config, namespace, err := store.Await(ctx, store.Location(where))
	if err != nil {
		return nil, err
	}
	objs, err := newClient(config, namespace)
	if err != nil {
		return nil, err
	}
	find.AwaitFirstStart(ctx, objs)
	return objs, nil
}

// connectIfStarted is connect for a command that is often run with no pacer, and should not then wait for one.
func connectIfStarted(ctx context.Context, dataDir string) (*objects.Client, error) {
	if store.InUse(dataDir) {
		return connect(ctx, settings.Client{DataDir: dataDir})
	}
	return connectNow(settings.Client{DataDir: dataDir})
}

// connectNow is connect for a caller that cannot wait, or that has its own loop.
func connectNow(where settings.Client) (*objects.Client, error) {
	config, namespace, err := store.Connect(store.Location(where))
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
	paged := objects.InPages{Client: direct}
	return objects.New(journals.Client{Client: paged, Person: deploy.Requester()}, paged, namespace, history.CLIManager), nil
}
