package services

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

func TestASlipInAValueRetiresNothing(t *testing.T) {
	opts := testOptions
	opts.Labels.HAProxyGroups = []string{"external"}
	for _, c := range []struct {
		label, value string
		stays        bool
	}{
		{"F5_PARTITION", "Mesos", true}, {"F5_PARTITION", "/mesos.", true}, {"F5_PARTITION", "meoss", true},
		{"F5_PARTITION", "\uff4d\uff45\uff53\uff4f\uff53", true},
		{"F5_PARTITION", "mesos2", false}, {"F5_PARTITION", "mesos_b", false}, {"F5_PARTITION", "other", false},
		{"HAPROXY_GROUP", "internal, external", true}, {"HAPROXY_0_GROUP", "extrnal", true},
		{"HAPROXY_GROUP", "internal", false},
		{"HAPROXY_0_ENABLED", "ture", true}, {"HAPROXY_0_ENABLED", "False", false},
	} {
		t.Run(c.label+"="+c.value, func(t *testing.T) {
			svc := newService("/a")
			if c.label != "F5_PARTITION" {
				svc.Name = labels.HAProxyObjectName("/a", 0)
			}
			old := labelled(web("/a", 1), "HAPROXY_GROUP", "external")
			step(svc, "/a", opts, apps{old}, nil, nil)
			next := labelled(web("/a", 2), "HAPROXY_GROUP", "external", c.label, c.value)
			d := step(svc, "/a", opts, apps{next}, []string{"t1", "changed /a"}, nil)
			if stays := svc.Spec.State != v1alpha1.StateAbsent; stays != c.stays {
				t.Fatalf("stays: %t, with %+v", stays, d.Problems)
			}
			if got := brief(d); c.stays && (got.Members != "t2" || got.Problems != "InvalidLabel!") {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestALabelThatIsNotUnderstoodTakesNothingAway(t *testing.T) {
	for _, c := range []struct {
		right, wrong, value string
		kept                bool
	}{
		{"F5_0_SSL_PROFILE", "F5_1_SSL_PROFILE", "Common/a", true},
		{"F5_0_SSL_PROFILE", "F5_0_CLIENT_SSL", "Common/a", true},
		{"F5_0_ALLOWED_SOURCES", "F5_0_ALLOW", "192.0.2.0/24", true},
		{"F5_0_BIND_ADDR", "F5_1_BIND_ADDR", "192.0.2.1", true},
		{"F5_0_SSL_PROFILE", "HAPROXY_TEAM", "Common/a", false},
		{"F5_0_BALANCE", "F5_0_OWNER", "fastest-node", false},
	} {
		svc := newService("/a")
		step(svc, "/a", testOptions, apps{labelled(web("/a", 1), "F5_0_BIND_ADDR", "192.0.2.1", c.right, c.value)}, nil, nil)
		before := svc.Spec.Generated.DeepCopy()
		next := labelled(web("/a", 2), "F5_0_BIND_ADDR", "192.0.2.1", c.wrong, c.value)
		delete(next.Labels, c.right)
		got := brief(step(svc, "/a", testOptions, apps{next}, []string{"t1"}, nil))
		if kept := before.Approves(svc.Spec.Generated); kept != c.kept || got.Members != "t2" || (got.Problems == "InvalidLabel!") != kept {
			t.Errorf("%s: kept: %t, with %+v", c.wrong, kept, got)
		}
	}
}

func TestAnOldUnknownLabelDoesNotBlockARollback(t *testing.T) {
	svc := newService("/a")
	d := step(svc, "/a", testOptions, apps{labelled(web("/a", 1), "F5_0_OWNER", "shop", "F5_0_SSL_PROFILE", "Common/a")}, nil, nil)
	svc.Status.Source = d.Status(false)
	step(svc, "/a", testOptions, apps{labelled(web("/a", 2), "F5_0_OWNER", "shop")}, []string{"t1"}, nil)
	if tls := svc.Spec.Generated.Listener.TLS; tls != nil {
		t.Errorf("the service keeps %+v", tls)
	}
}
