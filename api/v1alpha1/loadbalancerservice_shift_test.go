package v1alpha1

import "testing"

func TestAShiftHoldsUntilTheFileHasAnotherPercent(t *testing.T) {
	side := func(service string, percent int32) *KubernetesSide {
		return &KubernetesSide{Namespace: "shop", Service: service, Percent: percent}
	}
	for name, c := range map[string]struct{ shifted, applied, want *KubernetesSide }{
		"the same file":                   {side("web", 0), side("web", 50), side("web", 0)},
		"the same file after a detach":    {nil, side("web", 50), nil},
		"the same file, another Service":  {side("new", 10), side("web", 50), side("new", 10)},
		"a file with another Service":     {side("web", 0), side("new", 50), side("new", 0)},
		"another Service, after a detach": {nil, side("new", 50), side("new", 0)},
		"a file with another percent":     {side("web", 0), side("web", 60), side("web", 60)},
		"a file with no side":             {side("web", 10), nil, nil},
		"a shift back to the file":        {side("web", 50), side("web", 50), side("web", 50)},
	} {
		spec := LoadBalancerServiceSpec{Kubernetes: side("web", 50)}
		spec.SetSide(side("web", 25), true)
		spec.SetSide(c.shifted, true)
		spec.Kubernetes = c.applied
		if got := spec.Side(); !got.Equal(c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
