package marathon

import (
	"errors"
	"testing"

	"github.com/pacer-lb/pacer/internal/core/workload"
)

func TestTheHostsOfTemplatesAreResolved(t *testing.T) {
	dns := &fakeDNS{answers: map[string][]string{"api.test": {"192.0.2.7"}}}
	app := &workload.App{Labels: map[string]string{
		"HAPROXY_0_BACKEND_SERVER_OPTIONS": "server a API.test:6443", "HAPROXY_1_BACKEND_SERVER_OPTIONS": "server a gone.invalid:80",
		"HAPROXY_2_BACKEND_SERVER_OPTIONS": "server {serverName} {host}:{port}",
	}}
	NewResolver(ResolverOptions{Lookup: dns.lookup}).Resolve(t.Context(), app)
	if address, err := app.HostAddress("api.test"); err != nil || address.String() != "192.0.2.7" || dns.queries != 1 {
		t.Errorf("got %v, %v after %d queries", address, err, dns.queries)
	}
	if _, err := app.HostAddress("gone.invalid"); !errors.Is(err, workload.ErrNoHost) {
		t.Errorf("got %v", err)
	}
}
