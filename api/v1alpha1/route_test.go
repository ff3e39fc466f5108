package v1alpha1

import (
	"slices"
	"testing"
)

func TestTheFirstRouteThatMatchesIsTheNarrowest(t *testing.T) {
	routes := []Route{
		{Host: AnyHost, Path: "/acme"},
		{Host: "*.test"},
		{Host: "*.shop.test"},
		{Host: "shop.test"},
		{Host: "shop.test", HostPort: 8080},
		{Host: "shop.test", Path: "/api"},
		{Host: "shop.test", Path: "/api/v2", IgnoreCase: true},
		{Host: "shop.test", Path: "/cart/", PathType: PathSegments},
	}
	slices.SortFunc(routes, CompareRoutes)
	for _, c := range []struct{ host, path, want string }{
		{"SHOP.test:80", "/", "shop.test"},
		{"shop.test:8080", "/", "shop.test:8080"},
		{"shop.test:8080", "/apix", "shop.test/api"},
		{"shop.test", "/API/v2", "shop.test/api/v2"},
		{"shop.test", "/API", "shop.test"},
		{"shop.test", "/cart", "shop.test/cart/"},
		{"shop.test", "/cart/1", "shop.test/cart/"},
		{"shop.test", "/cartoon", "shop.test"},
		{"a.b.shop.test", "/", "*.shop.test"},
		{"badshop.test", "/", "*.test"},
		{"[::1]:80", "/acme", "*/acme"},
		{"test", "/", ""},
	} {
		got := ""
		if at := slices.IndexFunc(routes, func(r Route) bool { return r.Matches(c.host, c.path) }); at >= 0 {
			got = routes[at].String()
		}
		if got != c.want {
			t.Errorf("%s%s goes to %q, want %q", c.host, c.path, got, c.want)
		}
	}
}
