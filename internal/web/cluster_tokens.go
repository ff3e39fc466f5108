package web

import (
	"context"
	"crypto/sha256"
	"net/http"
	"time"

	"golang.org/x/time/rate"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/rights"
)

const (
	// reviewLife is how long the page takes to notice a revocation.
	reviewLife = 5 * time.Second
	maxViewers = 1000
)

// clusterTokens has the cluster say whether a token may list services. The token itself asks, so pacer needs no further right.
type clusterTokens struct {
	// config and transport have none of pacer's credentials.
	config    *rest.Config
	transport http.RoundTripper
	namespace string
	// allowed has the time at which a token was last allowed, by its hash.
	allowed *utilcache.LRUExpireCache
	// strangers keeps made-up tokens from flooding the cluster. It does not hold up those who have signed in.
	strangers *rate.Limiter
}

func newClusterTokens(own *rest.Config, namespace string) (*clusterTokens, error) {
	config := rest.AnonymousClientConfig(own)
	roundTripper, err := rest.TransportFor(config)
	return &clusterTokens{config, roundTripper, namespace, utilcache.NewLRUExpireCache(maxViewers), rate.NewLimiter(10, 20)}, err
}

func (c *clusterTokens) check(ctx context.Context, token string) (grant rights.Grant, err error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	key := sha256.Sum256([]byte(token))
	last, known := c.allowed.Get(key)
	if known && time.Since(last.(time.Time)) < reviewLife {
		return grant, nil
	}
	if !known {
		if err := c.strangers.Wait(ctx); err != nil {
			return grant, err
		}
	}
	if err := c.review(ctx, token); err != nil {
		c.allowed.Remove(key)
		return grant, err
	}
	c.allowed.Add(key, time.Now(), time.Hour)
	return grant, nil
}

func (c *clusterTokens) review(ctx context.Context, token string) error {
	asViewer := &http.Client{Transport: transport.NewBearerAuthRoundTripper(token, c.transport)}
	api, err := authorization.NewForConfigAndClient(c.config, asViewer)
	if err != nil {
		return err
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Namespace: c.namespace, Verb: "list", Group: v1alpha1.GroupVersion.Group, Resource: "loadbalancerservices",
	}
	review, err = api.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return errUnknownToken
	case err != nil:
		return err
	case !review.Status.Allowed:
		return refusal("That token may not list services. Bind its account to the Role pacer-viewer in the namespace " + c.namespace + ".")
	}
	return nil
}
