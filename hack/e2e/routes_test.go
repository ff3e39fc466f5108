package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

const (
	noApp             = "no app"
	insider, outsider = "127.0.0.2", "127.0.0.3"
)

// frontDoorApps have their labels as name, value, name, value. Those with a profile are on the TLS listener.
var frontDoorApps = map[string][]string{
	"/home":   {"VHOST", "shop.test, www.shop.test"},
	"/cart":   {"VHOST", "shop.test", "PATH", "/cart"},
	"/pay":    {"VHOST", "shop.test", "PATH", "/cart/pay", "ALLOWED_SOURCES", insider + ", 192.0.2.0/24"},
	"/wild":   {"VHOST", "*.shop.test"},
	"/api":    {"VHOST", "api.test", "PATH", "/v1 /v2", "X_FORWARDED_FOR", "true"},
	"/moved":  {"VHOST", "moved.test", "REDIRECT_TO_HTTPS", "true"},
	"/docs":   {"VHOST", "moved.test", "PATH", "/docs", "SSL_PROFILE", "Common/moved.test"},
	"/bank":   {"VHOST", "bank.test", "SSL_PROFILE", "Common/bank.test"},
	"/vault":  {"VHOST", "bank.test", "PATH", "/vault", "SSL_PROFILE", "Common/bank.test", "ALLOWED_SOURCES", insider},
	"/secret": {"VHOST", "secret.test", "SSL_PROFILE", "Common/secret.test"},
}

// frontDoorRequests must get the same answers from both balancers. A name for SNI means HTTPS.
var frontDoorRequests = []struct{ sni, host, path, from, want string }{
	{"", "shop.test", "/", outsider, "/home"},
	{"", "SHOP.Test:8080", "/", outsider, "/home"},
	{"", "www.shop.test", "/cart", outsider, "/home"},
	{"", "shop.test", "/cart", outsider, "/cart"},
	{"", "shop.test", "/cart/", outsider, "/cart"},
	{"", "shop.test", "/cart?next=/cart/pay", outsider, "/cart"},
	{"", "shop.test", "/cart/items/1", outsider, "/cart"},
	{"", "shop.test", "/cartoon", outsider, "/home"},
	{"", "shop.test", "/Cart", outsider, "/home"},
	{"", "shop.test", "/cart/payment", outsider, "/cart"},
	{"", "shop.test", "/cart/pay/now", insider, "/pay"},
	{"", "shop.test", "/cart/pay/now", outsider, noApp},
	{"", "eu.shop.test", "/cart", outsider, "/wild"},
	{"", "a.b.shop.test", "/", outsider, "/wild"},
	{"", "myshop.test", "/", outsider, noApp},
	{"", "shop.test.other", "/", outsider, noApp},
	{"", "api.test", "/v2/users", outsider, "/api"},
	{"", "api.test", "/v10", outsider, noApp},
	{"", "api.test", "/v1/../admin", outsider, noApp},
	{"", "api.test", "/v1/%2E%2e/admin", outsider, noApp},
	{"", "api.test", "/v1/%5C..%5Cadmin", outsider, noApp},
	{"", "api.test", "/v1/a..b", outsider, "/api"},
	{"", "api.test", "/", outsider, noApp},
	{"", "moved.test", "/a?b=c", outsider, "301 to https://moved.test/a?b=c"},
	{"", "moved.test", "/docs/a", outsider, "301 to https://moved.test/docs/a"},
	{"moved.test", "moved.test", "/docs/a", outsider, "/docs with moved.test"},
	{"bank.test", "bank.test", "/", outsider, "/bank with bank.test"},
	{"bank.test", "bank.test", "/vault", insider, "/vault with bank.test"},
	{"bank.test", "bank.test", "/vault", outsider, noApp},
	{"secret.test", "secret.test", "/", outsider, "/secret with secret.test"},
	{"secret.test", "bank.test", "/", outsider, "/bank with secret.test"},
	{"secret.test", "other.test", "/", outsider, noApp},
}

// frontDoor is a balancer's pair of shared listeners.
type frontDoor struct{ plain, secure netip.AddrPort }

// ask says which app answers, and under which certificate. The balancers turn a request away differently.
func (s site) ask(door frontDoor, sni, host, path, from string) string {
	target := "http://" + door.plain.String()
	if sni != "" {
		target = "https://" + door.secure.String()
	}
	request, err := http.NewRequest(http.MethodGet, target+path, nil)
	if err != nil {
		return err.Error()
	}
	request.Host = host
	reply, err := (&http.Transport{
		DisableKeepAlives: true, ResponseHeaderTimeout: harness.Patience / 3,
		DialContext:     (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).DialContext,
		TLSClientConfig: &tls.Config{ServerName: sni, InsecureSkipVerify: true}, //nolint:gosec // The test reads the certificate itself.
	}).RoundTrip(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return err.Error()
	} else if err != nil {
		return noApp
	}
	body, err := io.ReadAll(reply.Body)
	if err := errors.Join(err, reply.Body.Close()); err != nil {
		return err.Error()
	}
	if location := reply.Header.Get("Location"); location != "" {
		securePort := fmt.Sprint(":", door.secure.Port()) // which would be 443, and left out
		return fmt.Sprint(reply.StatusCode, " to ", strings.Replace(location, securePort, "", 1))
	}
	for _, id := range s.Marathon.AppIDs() {
		switch {
		case !slices.Contains(taskIDs(s.Marathon.Tasks(id)), strings.TrimSpace(string(body))):
		case reply.TLS != nil:
			return id + " with " + reply.TLS.PeerCertificates[0].DNSNames[0]
		default:
			return id
		}
	}
	return noApp
}

func (s site) answersTheTable(t *testing.T, name string, door frontDoor) {
	t.Helper()
	harness.Eventually(t, name+" to answer the table", func() (err error) {
		for _, r := range frontDoorRequests {
			if got := s.ask(door, r.sni, r.host, r.path, r.from); got != r.want {
				err = errors.Join(err, fmt.Errorf("%+v: got %s", r, got))
			}
		}
		return err
	})
}

func TestRoutesMeanTheSameOnBothBalancers(t *testing.T) {
	if !harness.WideLoopback() {
		t.Skip("needs all of 127.0.0.0/8")
	}
	f5, proxy := frontDoor{harness.Address(t), harness.Address(t)}, frontDoor{harness.Address(t), harness.Address(t)}
	certificates := t.TempDir()
	s := newProxySite(t, harness.StackOptions{
		BigIP: bigipsim.Options{Quirks: bigipsim.Quirks{RedirectTakesCode: true}}, VerifyInterval: time.Second,
		Args: []string{
			"--haproxy-certificate", certificates,
			"--haproxy-http-address", proxy.plain.String(), "--haproxy-https-address", proxy.secure.String(),
		},
	})
	for _, host := range []string{"bank.test", "moved.test", "secret.test"} {
		certificate, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
		harness.Must(t, errors.Join(err, os.WriteFile(filepath.Join(certificates, host+".pem"), append(certificate, key...), 0o600)))
		harness.Must(t, s.BigIP.AddTLSProfile(bigipsim.TLSProfile{Path: host, Names: []string{host}}))
	}
	for id, labels := range frontDoorApps {
		app := harness.WebApp(id, 1, f5.plain)
		if slices.Contains(labels, "SSL_PROFILE") {
			app = harness.WebApp(id, 1, f5.secure)
		}
		for pair := range slices.Chunk(labels, 2) {
			app.Labels["F5_0_"+pair[0]] = pair[1]
		}
		harness.Must(t, s.Marathon.Deploy(app))
	}
	harness.Must(t, s.Pacer.Start())

	step(t, "a BIG-IP, from labels", func(t *testing.T) {
		s.follows(t, slices.Collect(maps.Keys(frontDoorApps))...)
		s.answersTheTable(t, "the BIG-IP", f5)
	})
	step(t, "HAProxy, from the exported settings", func(t *testing.T) {
		dir := t.TempDir()
		s.Pacer.Run(t, "export", "--dir", dir)
		for id := range frontDoorApps {
			harness.Must(t, s.Pacer.Client().Create(t.Context(), forHAProxy(t, id, filepath.Join(dir, s.service(t, id).Name+".yaml"))))
		}
		s.answersTheTable(t, "HAProxy", proxy)
	})
	step(t, "explain names the app that answers", func(t *testing.T) {
		s.exits(t, 0, []string{"explain", "https://shop.test/cart/items"}, f5.plain.String()+" sends shop.test/cart/items here", "HAProxy external sends", "/cart (")
		s.exits(t, 2, []string{"explain", "api.test/v10"}, "reaches no app")
	})
	step(t, "a policy that was emptied by hand is repaired", func(t *testing.T) {
		for _, policy := range s.BigIP.Policies() {
			s.byHand(t, http.MethodPatch, "ltm/policy", policy.FullPath, `{"rules":[]}`)
		}
		s.answersTheTable(t, "the BIG-IP", f5)
	})
}

// forHAProxy returns a service with the routes and sources of an exported one.
func forHAProxy(t *testing.T, id, file string) *v1alpha1.LoadBalancerService {
	t.Helper()
	text, err := os.ReadFile(file)
	var exported v1alpha1.LoadBalancerService
	harness.Must(t, errors.Join(err, yaml.Unmarshal(text, &exported)))
	from, own := exported.Spec.Declared, harness.Address(t)
	return &v1alpha1.LoadBalancerService{
		ObjectMeta: metav1.ObjectMeta{Name: "proxied-" + id[1:]},
		Spec: v1alpha1.LoadBalancerServiceSpec{Declared: &v1alpha1.Settings{
			Name: from.Name, Mode: from.Mode, Routes: from.Routes, MembersFrom: &v1alpha1.MembersFrom{App: id},
			HAProxy:  &v1alpha1.HAProxySettings{Groups: []string{harness.Group}},
			Listener: &v1alpha1.Listener{Address: own.Addr().String(), Port: int32(own.Port()), AllowedSources: from.Listener.AllowedSources},
		}},
	}
}

// canaryBehindARoute deploys an app that shares its listener, under load.
func canaryBehindARoute(t *testing.T, s site) {
	at := harness.Address(t)
	neighbour := harness.WebApp("/neighbour", 1, at)
	neighbour.Labels["F5_0_VHOST"] = "neighbour.test"
	r := &rolled{site: s, app: harness.WebApp("/routed", 2, at), listeners: []netip.AddrPort{at}}
	r.app.Labels["F5_0_VHOST"] = at.Addr().String() // the host that the load names
	r.app.Fields = map[string]any{"healthChecks": patientChecks}
	s.publish(t, neighbour, r.app)
	r.first = s.Marathon.Tasks(r.app.ID)
	r.servedBy(t, r.first)
	r.underLoad(t)
	before := len(s.BigIP.Writes())
	s.exits(t, 0, r.deployLine(t, "2", "--method", "canary", "--steps", "50:200ms", "--wait"))
	r.runs(t, "2", 2)
	r.lostNothing(t)
	for _, write := range s.BigIP.Writes()[before:] {
		if strings.Contains(write.Path, "/ltm/policy") {
			t.Errorf("the deploy wrote the policy: %v", write)
		}
	}
}
