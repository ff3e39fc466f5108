package embedded

import (
	"context"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/store"
)

// The users that have no named token.
const (
	// adminUser holds the kubeconfig in the data directory.
	adminUser = "admin"
	// selfUser is pacer's own controllers.
	selfUser = "pacer:self"
)

// callers says who sent a request, and whether they may.
type callers struct {
	namespace string
	// builtIn may do anything.
	builtIn []builtInUser
}

type builtInUser struct {
	name  string
	token string
}

type grantKey struct{}

// withGrant marks a request as a named token's. Only the listener for other hosts does that.
func withGrant(ctx context.Context, grant rights.Grant) context.Context {
	return context.WithValue(ctx, grantKey{}, grant)
}

func grantOf(ctx context.Context) (grant rights.Grant, named bool) {
	grant, named = ctx.Value(grantKey{}).(rights.Grant)
	return grant, named
}

func sameSecret(given, known string) bool {
	return known != "" && subtle.ConstantTimeCompare([]byte(given), []byte(known)) == 1
}

func (c callers) AuthenticateToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	as := func(name string) *authenticator.Response {
		return &authenticator.Response{User: &user.DefaultInfo{Name: name, Groups: []string{user.AllAuthenticated}}}
	}
	if grant, named := grantOf(ctx); named {
		return as(v1alpha1.TokenRequester + grant.Name), true, nil
	}
	for _, u := range c.builtIn {
		if sameSecret(token, u.token) {
			return as(u.name), true, nil
		}
	}
	return nil, false, nil
}

func (c callers) authorize(ctx context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
	if grant, named := grantOf(ctx); named {
		if refusal := c.refusal(grant, request); refusal != "" {
			return authorizer.DecisionDeny, refusal, nil
		}
		return authorizer.DecisionAllow, "", nil
	}
	name := request.GetUser().GetName()
	allowed := func(u builtInUser) bool { return u.name == name }
	if name == user.APIServerUser || slices.ContainsFunc(c.builtIn, allowed) {
		return authorizer.DecisionAllow, "", nil
	}
	return authorizer.DecisionDeny, "the token does not allow this", nil
}

// refusal says why a named token may not make a request, or is empty. The storage narrows that down by object.
func (c callers) refusal(grant rights.Grant, r authorizer.Attributes) string {
	var allowed bool
	switch {
	case strings.HasPrefix(r.GetPath(), store.TokensPath):
		return "only the kubeconfig in pacer's data directory may manage tokens"
	case !r.IsResourceRequest():
		allowed = isDiscovery(r) || (r.GetVerb() == "get" && strings.HasPrefix(r.GetPath(), "/openapi/"))
	case r.GetAPIGroup() == apiextensionsv1.GroupName, r.GetAPIGroup() == "" && r.GetResource() == "namespaces":
		allowed = r.GetVerb() == "get"
	case r.GetNamespace() != c.namespace:
		return fmt.Sprintf("%s is for the namespace %s", grant, c.namespace)
	case r.GetAPIGroup() == v1alpha1.GroupVersion.Group:
		allowed = grant.Allows(r.GetVerb(), strings.TrimSuffix(r.GetResource()+"/"+r.GetSubresource(), "/"))
	}
	if allowed {
		return ""
	}
	return grant.String() + " does not allow this"
}

func isDiscovery(r authorizer.Attributes) bool {
	path := r.GetPath()
	known := slices.Contains([]string{"/api", "/api/v1", "/apis", "/version"}, path) || strings.HasPrefix(path, "/apis/")
	return r.GetVerb() == "get" && known
}
