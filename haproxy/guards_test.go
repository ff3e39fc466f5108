package haproxy_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/internal/balancer"
)

func TestATaskJoinsOnlyOnceItsGuardIsInForce(t *testing.T) {
	r := newRig(t)
	old, limited, locked := newTask(t, "old"), newTask(t, "limited"), newTask(t, "locked")
	svc := web(t, "web", old)
	r.apply(svc)

	svc.Members = members(old, limited, locked)
	member(svc, limited).Asks = &v1alpha1.GuardSet{Guards: []v1alpha1.Guard{{Kind: v1alpha1.GuardAllowedSources, Values: []string{"127.0.0.0/8"}}}}
	member(svc, locked).Asks = &v1alpha1.GuardSet{Guards: []v1alpha1.Guard{{Kind: v1alpha1.GuardUnsupported, Values: []string{"HAPROXY_0_AUTH"}}}}
	expect(t, "members that are missing", len(r.apply(svc).Members), 2)
	expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"old": 4})

	svc.Settings.Listener.AllowedSources = []string{"127.0.0.0/8"}
	report := r.apply(svc)
	expect(t, "answers", spread(t, 4, urlOf(svc)), map[string]int{"old": 2, "limited": 2})
	expect(t, "the warning names the label", strings.Contains(strings.Join(report.Warnings, ""), "HAPROXY_0_AUTH"), true)
}

func TestAHostOnTheSharedPortIsReachedByItsRoutesAlone(t *testing.T) {
	shared := freeAddress(t)
	r := newRig(t, func(c *haproxy.Config) { c.HTTPAddress = shared.String() })
	blog, shop := web(t, "blog", newTask(t, "blog")), web(t, "shop", newTask(t, "shop"))
	blog.Settings.Listener.Port = int32(shared.Port())
	blog.Settings.Routes, shop.Settings.Routes = []v1alpha1.Route{{Host: "blog.test"}}, []v1alpha1.Route{{Host: "shop.test"}}
	r.apply(blog)
	r.apply(shop)
	expect(t, "the blog", get(t, urlOf(blog), "Host", "blog.test"), "blog")
	expect(t, "the shop", get(t, urlOf(blog), "Host", "shop.test"), "shop")
	expect(t, "another host", get(t, urlOf(blog), "Host", "other.test"), "503")
}

func TestLabelsDoNotWidenTheOperatorsAddress(t *testing.T) {
	for _, refused := range []bool{true, false} {
		svc := web(t, "web")
		svc.Settings.Listener.Address, svc.NoWildcard = netip.IPv4Unspecified().String(), refused
		_, reports, err := haproxy.Render(baseConfig(t), []*balancer.Service{svc})
		harness.Must(t, err)
		expect(t, "refused", reason(reports[0]) == v1alpha1.ReasonUnsupported, refused)
	}
}
