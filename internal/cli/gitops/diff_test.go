package gitops

import (
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestADiffShowsThatAPasswordChangedButNotItsHash(t *testing.T) {
	with := func(hash string) *v1alpha1.LoadBalancerService {
		settings := &v1alpha1.Settings{HAProxy: &v1alpha1.HAProxySettings{Auth: &v1alpha1.BasicAuth{PasswordHash: hash}}}
		return &v1alpha1.LoadBalancerService{Spec: v1alpha1.LoadBalancerServiceSpec{Declared: settings}}
	}
	diff, err := hunks(with("$6$secret$"+strings.Repeat("a", 86)), with("$6$secret$b"))
	if err != nil || strings.Count(diff, "passwordHash: (hidden)") != 2 || strings.Contains(diff, "secret") {
		t.Errorf("got %v:\n%s", err, diff)
	}
}
