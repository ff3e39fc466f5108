package embedded

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/rights"
)

func TestAViewerGetsNoPasswordHash(t *testing.T) {
	const hash = "abJnggxhB/yWI"
	ctx, s := t.Context(), startForTokens(t, t.TempDir())
	stored := &v1alpha1.LoadBalancerService{ObjectMeta: inEdge("admin")}
	stored.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: hash}
	stored.Spec.Declared = &v1alpha1.Settings{
		Name: "admin", Mode: v1alpha1.ModeHTTP, Listener: &v1alpha1.Listener{Port: 8000},
		HAProxy: &v1alpha1.HAProxySettings{Auth: &v1alpha1.BasicAuth{Realm: "r", User: "ann", PasswordHash: hash}},
	}
	must(t, clientFor(t, s.Config()).Create(ctx, stored))

	// The member comes last, to show that hiding has changed nothing that readers share.
	for _, role := range []rights.Role{rights.Viewer, rights.Member} {
		c := clientFor(t, s.issue(t, string(role), role))
		one, all := &v1alpha1.LoadBalancerService{}, &v1alpha1.LoadBalancerServiceList{}
		must(t, c.Get(ctx, client.ObjectKeyFromObject(stored), one))
		must(t, c.List(ctx, all, client.InNamespace("edge")))
		w, err := c.Watch(ctx, &v1alpha1.LoadBalancerServiceList{}, client.InNamespace("edge"))
		must(t, err)
		event := <-w.ResultChan()
		w.Stop()
		for way, obj := range map[string]any{"get": one, "list": all, "watch": event.Object} {
			text, err := json.Marshal(obj)
			must(t, err)
			if !strings.Contains(string(text), `"ann"`) || strings.Contains(string(text), hash) != (role == rights.Member) {
				t.Errorf("a %s's %s gives %s", role, way, text)
			}
		}
	}
}
