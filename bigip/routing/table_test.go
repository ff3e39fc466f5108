package routing

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
)

// Devices hold records of this form, so every later release must read it.
func TestARecordReadsBack(t *testing.T) {
	const record = "pacer-route:1,anycase=1,certificate=/Common/shop,host=%2A.shop.test,http=/Common/h,limit=5,open=1,path=/a%2Cb%3D%26," +
		"persist=/Common/cookie,port=8443,priority=-2,profile=/Common/p,rule=/Common/z,rule=/Common/a,serverssl=/Common/s,service=shop," +
		"snat=/Common/n,tcp=/Common/t,type=Segments,vlan=/Common/v,xff=1"
	want := Entry{
		Service: "shop", Pool: "/mesos/shop", Sources: []netip.Prefix{netip.MustParsePrefix("192.0.2.7/32")}, Off: true, Confined: true,
		Route: v1alpha1.Route{
			Host: "*.shop.test", HostPort: 8443, Path: "/a,b=&", PathType: v1alpha1.PathSegments, IgnoreCase: true, Priority: -2,
		},
		Terms: Terms{
			Certificate: "/Common/shop", ForwardedFor: true, VLANs: []string{"/Common/v"}, Profiles: []string{"/Common/p"},
			IRules: []string{"/Common/z", "/Common/a"}, TCPProfile: "/Common/t", HTTPProfile: "/Common/h", ServerTLS: "/Common/s",
			Persistence: "/Common/cookie", SNATPool: "/Common/n", Limit: 5,
		},
	}
	written := &Table{}
	written.Set("shop", []Entry{want})
	policy := written.Policy()
	if diff := cmp.Diff(record, policy.Rules[0].Description); diff != "" {
		t.Errorf("the record (-want +got):\n%s", diff)
	}
	for _, rule := range policy.Rules {
		if n := len(rule.Conditions); n > 0 && testsSource(rule.Conditions[n-1]) {
			rule.Conditions[n-1].Values = []string{"192.0.2.7"}
		}
		policy.RulesReference.Items = append(policy.RulesReference.Items, icontrol.PolicyRule{
			Name: rule.Name, Ordinal: rule.Ordinal, Description: "see ticket 7 " + rule.Description,
			ConditionsReference: icontrol.Subcollection[icontrol.Clause]{Items: rule.Conditions},
			ActionsReference:    icontrol.Subcollection[icontrol.Clause]{Items: rule.Actions},
		})
	}
	read := Read(policy)
	if got := read.Entries(); len(got) != 1 || !got[0].Equal(want) || read.Damage != "" {
		t.Errorf("read %+v with damage %q, want %+v", got, read.Damage, want)
	}
}

func TestWhichRoutesClash(t *testing.T) {
	prefix := func(path string) v1alpha1.Route { return v1alpha1.Route{Host: "a.test", Path: path} }
	segments := func(path string) v1alpha1.Route {
		return v1alpha1.Route{Host: "a.test", Path: path, PathType: v1alpha1.PathSegments}
	}
	for _, c := range []struct {
		a, b v1alpha1.Route
		want bool
	}{
		{segments("/cart"), segments("/cart/"), true},
		{segments("/cart"), prefix("/cart/"), true},
		{prefix("/"), prefix(""), true},
		{prefix("/cart"), v1alpha1.Route{Host: "a.test", Path: "/CART", IgnoreCase: true, Priority: 9}, true},
		{prefix("/cart"), prefix("/CART"), false},
		{prefix("/cart"), prefix("/cart/"), false},
		{segments("/cart"), segments("/cart/x"), false},
		{prefix(""), v1alpha1.Route{Host: "*.test"}, false},
	} {
		if got := Clash(Normal(c.a), Normal(c.b)); got != c.want || got != Clash(Normal(c.b), Normal(c.a)) {
			t.Errorf("%+v and %+v clash: %v, want %v both ways", c.a, c.b, got, c.want)
		}
	}
}
