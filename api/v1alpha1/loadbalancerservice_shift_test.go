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

func TestAnExportFromBeforeAShiftDoesNotEndIt(t *testing.T) {
	side := func(percent int32) *KubernetesSide {
		return &KubernetesSide{Namespace: "shop", Service: "web", Percent: percent}
	}
	edited := side(20).Exported()
	edited.Percent = 70
	for name, c := range map[string]struct {
		shifted, applied, want *KubernetesSide
		stands                 bool
	}{
		"an older export":          {side(0), side(20).Exported(), side(0), true},
		"an older one, detached":   {nil, side(20).Exported(), nil, true},
		"an export of the shift":   {side(0), side(0).Exported(), side(0), false},
		"an export that is edited": {side(0), edited, side(70), false},
		"a hand-written percent":   {side(0), side(20), side(20), false},
	} {
		for _, filed := range []*KubernetesSide{nil, side(50)} {
			spec := LoadBalancerServiceSpec{Kubernetes: filed}
			spec.SetSide(side(20), filed != nil)
			spec.SetSide(c.shifted, filed != nil)
			if !spec.ShiftStands() {
				t.Errorf("%s, after the file %v: the shift ended before any apply", name, filed)
			}
			spec.Kubernetes = c.applied
			if got := spec.Side(); !got.Equal(c.want) || spec.ShiftStands() != c.stands {
				t.Errorf("%s, after the file %v: got %+v, and the shift stands: %t", name, filed, got, spec.ShiftStands())
			}
		}
	}
}
