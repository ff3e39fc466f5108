// Package store finds the API server that holds pacer's objects: the one embedded in a
// running pacer, or a Kubernetes cluster.
package store

import (
	"context"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/internal/audit"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/version"
)

// EmbeddedOptions configures the embedded store.
type EmbeddedOptions struct {
	DataDir string
	// Namespace becomes the default in the kubeconfig.
	Namespace string
	Log       *zap.Logger
	// Listen, if set, is an address for other hosts. Names go in its certificate, and the first in their kubeconfigs.
	Listen string
	Names  []string
	// PageTakesTokens says that named tokens are of use even with no Listen.
	PageTakesTokens bool
	// SharedPorts are HAProxy's, which a deployer may not take for itself.
	SharedPorts []int32
	// Templates are the site's marathon-lb templates, over which a deployer's labels are judged.
	Templates map[string]string
	// Audit gets the writes that are not pacer's own. It may be nil.
	Audit *audit.Log
	// Deleting is told who, other than pacer, is about to delete an object. It may be nil.
	Deleting func(uid types.UID, who string)
}

// Embedded is a running embedded store.
type Embedded interface {
	// Config returns credentials with full access.
	Config() *rest.Config
	// Direct is for the controllers of this process.
	Direct() *Direct
	// Grant returns what the named token with this secret may do, unless it is unknown or revoked.
	Grant(secret string) (rights.Grant, bool)
	// Failed delivers the error that stopped the store, should it stop by itself.
	Failed() <-chan error
	// Close stops the store and unlocks its directory.
	Close() error
}

// Direct reaches the embedded store's services without HTTP and untyped JSON, which are most of what a write costs.
// What it stores is as valid and as durable.
type Direct struct {
	// Client and Reader wrap those of the API, which keep all other requests.
	Client func(client.Client) client.Client
	Reader func(client.Reader) client.Reader
	// Services feeds an informer with those of the store's namespace.
	Services cache.ListerWatcher
}

// StartFunc starts the embedded store and returns once it serves pacer's kinds.
// ctx bounds only the start: the store runs until Close, so that it outlives its clients.
type StartFunc func(ctx context.Context, opts EmbeddedOptions) (Embedded, error)

// Tune names pacer as the client and turns client-side throttling off: a lost agent changes
// hundreds of objects at once, and the server has limits of its own.
func Tune(config *rest.Config) *rest.Config {
	config.UserAgent = "pacer/" + version.String()
	config.QPS = -1
	return config
}
