package embedded

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/fleetrules"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/store"
)

func TestFleetAccess(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	// A data directory from when all members had one token.
	const shared = "SHAREDBYALL"
	earlier := access{Token: shared}
	must(t, earlier.generate())
	text, err := json.Marshal(earlier)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, fleetAccessFile), text, 0o600))

	s := startForTokens(t, dir)
	config := s.issue(t, fleetrules.Member, rights.Member)
	member := clientFor(t, config)
	fleetrules.Check(t, clientFor(t, s.Config()), member, "edge")

	svc := &v1alpha1.LoadBalancerService{}
	must(t, member.Get(ctx, client.ObjectKey{Namespace: "edge", Name: "web"}, svc))
	svc.Status.Ready, svc.Status.Reason = metav1.ConditionTrue, v1alpha1.ReasonApplied
	must(t, member.Status().Update(ctx, svc))
	if svc.Status.Ready != metav1.ConditionFalse {
		t.Errorf("a member called the service Ready for all: %+v", svc.Status)
	}
	log, err := os.ReadFile(filepath.Join(dir, "audit.log"))
	must(t, err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, `"kind":"loadbalancerservice"`) && !strings.Contains(line, `"result":"refused"`) {
			t.Errorf("a routine report is in the audit log: %s", line)
		}
	}
	if !strings.Contains(string(log), "than its own report") {
		t.Errorf("no forged report is in the audit log:\n%s", log)
	}

	with := func(token string) *rest.Config {
		config := rest.CopyConfig(config)
		config.BearerToken = token
		return config
	}
	reach := func(config *rest.Config) error { return plain(config).Get().AbsPath("/version").Do(ctx).Error() }
	sharing := clientFor(t, with(shared))
	must(t, sharing.List(ctx, &v1alpha1.LoadBalancerServiceList{}, client.InNamespace("edge")))
	if err := sharing.Status().Update(ctx, svc); !apierrors.IsForbidden(err) {
		t.Errorf("a report with the shared token: got %v, want Forbidden", err)
	}
	must(t, plain(s.local).Delete().AbsPath(store.TokensPath, sharedTokenName).Do(ctx).Error())
	renamed := rest.CopyConfig(config)
	renamed.ServerName = "pacer.example.com"
	wantError(t, reach(renamed), "x509")

	must(t, s.Close())
	opts := options(dir)
	opts.Listen, opts.Names = strings.TrimPrefix(config.Host, "https://"), []string{"127.0.0.1", renamed.ServerName}
	next, err := Start(ctx, opts)
	must(t, err)
	t.Cleanup(func() { must(t, next.Close()) })
	must(t, reach(renamed)) // The first start's CA and token, with a name that is new.
	for _, token := range []string{"", "wrong", shared, next.Config().BearerToken} {
		if err := reach(with(token)); !apierrors.IsUnauthorized(err) {
			t.Errorf("another token on the fleet's address: got %v, want Unauthorized", err)
		}
	}
}
