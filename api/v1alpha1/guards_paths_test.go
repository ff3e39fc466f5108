package v1alpha1

import "testing"

func TestPathsInForceMustLieWithinThoseAskedFor(t *testing.T) {
	prefix := func(path string) Route { return Route{Path: path} }
	segments := func(path string) Route { return Route{Path: path, PathType: PathSegments} }
	for _, c := range []struct {
		asked, inForce Route
		met            bool
	}{
		{prefix("/cart"), segments("/cart"), true},
		{prefix("/cart/"), segments("/cart/"), false},
		{segments("/cart"), segments("/cart/"), true},
		{segments("/cart"), prefix("/cart/"), true},
		{segments("/cart"), prefix("/cart"), false},
		{segments("/cart"), segments("/cartoon"), false},
		{segments("/cart"), segments("/"), false},
	} {
		if unmet := Unmet(RouteGuards([]Route{c.asked}), RouteGuards([]Route{c.inForce})); (len(unmet) == 0) != c.met {
			t.Errorf("%+v: %v is not met", c, unmet)
		}
	}
}
