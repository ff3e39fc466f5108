package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// addsALogin gives a running app a password, first with a slip, while another app has a path on its host.
func (s site) addsALogin(t *testing.T, shared string) {
	const hash = "$5$other$AWTP0fU1scgrbd0288vj8XoeIkyO4xb55L2cjGdClu2"
	s.proxyApplies(t, lbApp(t, "/wiki", 1, "HAPROXY_0_VHOST", "wiki.test"),
		lbApp(t, "/files", 1, "HAPROXY_0_VHOST", "wiki.test", "HAPROXY_0_PATH", "/files"))
	for _, c := range []struct {
		value, reason string
		status        int
	}{
		{"bob:" + hash, v1alpha1.ReasonInvalidLabel, http.StatusServiceUnavailable},
		{"wiki:bob:" + hash, v1alpha1.ReasonApplied, http.StatusUnauthorized},
	} {
		s.relabel(t, "/wiki", "HAPROXY_0_AUTH", c.value)
		for _, path := range []string{"/", "/files"} {
			harness.Eventually(t, fmt.Sprint(path, " to answer ", c.status), func() error {
				reply, err := getRouted(shared, "wiki.test", path, "")
				return errors.Join(err, same("the status", reply.status, c.status))
			})
		}
		s.objectShows(t, labels.HAProxyObjectName("/wiki", 0), c.reason)
		services, err := s.Pacer.Services()
		harness.Must(t, err)
		explained, err := s.Pacer.Exec("explain", "/wiki")
		harness.Must(t, errors.Join(err, contains(explained.Stdout, "wiki.test")))
		said := []string{s.Pacer.Output(), explained.String()}
		for _, svc := range services {
			said = append(said, fmt.Sprintf("%+v %+v", svc.Status, svc.Status.Source))
		}
		if text := strings.Join(said, "\n"); strings.Contains(text, "$other$") {
			t.Errorf("the hash is shown:\n%s", text)
		}
	}
}
