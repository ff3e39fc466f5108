package cluster_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/pacer-lb/pacer/hack/cluster"
	"github.com/pacer-lb/pacer/hack/harness"
)

func TestThePageTakesTheClustersTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t, cluster.Shared(t))
	r := s.release(t, "ui.enabled=true")
	if _, err := r.tryHelm("template", chart); err == nil || !strings.Contains(err.Error(), "ui.tls.existingSecret") {
		t.Errorf("a page with no certificate: %v", err)
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	harness.Must(t, err)
	harness.Must(t, s.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "page"}, Data: map[string][]byte{"tls.crt": certificate, "tls.key": key},
	}))
	r.helm(t, "install", chart, "--set", "ui.tls.existingSecret=page")
	pod := r.start(t)
	s.deploy(t, "/web", harness.Partition)

	roots, err := cert.NewPoolFromBytes(certificate)
	harness.Must(t, err)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	expect := func(token string, code int, part string) {
		t.Helper()
		harness.Eventually(t, "the page to say "+part, func() error {
			request, _ := http.NewRequest(http.MethodGet, "https://"+pod.Page.String(), nil)
			request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
			reply, err := client.Do(request)
			if err != nil {
				return err
			}
			defer func() { _ = reply.Body.Close() }()
			body, err := io.ReadAll(reply.Body)
			if reply.StatusCode != code || !strings.Contains(string(body), part) {
				return fmt.Errorf("%s: %s", reply.Status, body)
			}
			return err
		})
	}
	viewer := r.kubectl(t, "create", "token", "pacer-page")
	expect(viewer, http.StatusOK, ">/web<")
	expect("", http.StatusUnauthorized, "Sign in")
	expect("made-up", http.StatusUnauthorized, "unknown, expired or revoked")
	r.kubectl(t, "delete", "rolebinding", "pacer-page")
	expect(viewer, http.StatusUnauthorized, "may not list services")
}
