package rights

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestLabelsCannotReachAnotherTeamOnHAProxy(t *testing.T) {
	services := fromYAML[[]v1alpha1.LoadBalancerService](t, `
- spec: {source: {group: /pay}, generated: {name: a, haproxy: {}, routes: [{host: pay.test, path: /pay}, {host: both.test, path: /pay}]}}
- spec: {source: {group: /shop/web}, generated: {name: b, haproxy: {},
    routes: [{host: both.test}, {host: both.test, path: /cart, priority: 1}]}}
`)
	const (
		auth   = `, HAPROXY_0_AUTH: "r:ann:abJnggxhB/yWI"`
		cart   = `HAPROXY_0_VHOST: both.test, HAPROXY_0_PATH: /cart`
		server = `HAPROXY_0_BACKEND_SERVER_OPTIONS: `
		suffix = "acl h hdr_end(host) -i {hostname}\nuse_backend {backend} if h"
	)
	for labels, words := range map[string]string{
		`HAPROXY_0_VHOST: both.test`:                                      "",
		`HAPROXY_0_VHOST: shop.test` + auth:                               "",
		cart + auth:                                                       "",
		cart + `, HAPROXY_0_REDIRECT_TO_HTTPS: "true"`:                    "",
		`HAPROXY_0_VHOST: both.test` + auth:                               "a password on both.test",
		`HAPROXY_0_VHOST: both.test, HAPROXY_0_REDIRECT_TO_HTTPS: "true"`: "a redirect on both.test",
		cart + `, HAPROXY_0_SSL_CERT: /shop.pem`:                          "a certificate",
		// These give no route, but an invalid service closes the paths that its password was to cover.
		`HAPROXY_0_VHOST: pay.test, HAPROXY_0_MODE: tcp` + auth: "a password on pay.test",
		`HAPROXY_0_VHOTS: "*.test"` + auth:                      "a password on *.test",

		`HAPROXY_0_VHOST: test, HAPROXY_0_HTTP_FRONTEND_ACL: "acl h hdr_end(host) {hostname}\nuse_backend {backend} if h"`: "host *.test",

		server + `"server {serverName} {host_ipv4}:{port} maxconn 5"`: "",
		server + `"server a 192.0.2.1:31000"`:                         "fixed target",
		server + `"server a {host}:31000"`:                            "fixed target",
	} {
		wantRefusal(t, labels, shop.CheckRollout(nil, rollout(t, labelled(labels)), &Site{Services: services}), words)
		approved, next := rollout(t, labelled(labels)), rollout(t, labelled(labels+", NOTE: a"))
		wantRefusal(t, "keeping "+labels, shop.CheckRollout(approved, next, &Site{Services: services}), "")
	}

	wide := &Site{Services: services, Templates: map[string]string{"HTTP_FRONTEND_ACL": suffix}}
	wantRefusal(t, "a site's wildcard", shop.CheckRollout(nil, rollout(t, labelled(`HAPROXY_0_VHOST: test`)), wide), "host *.test")
	every := rollout(t, labelled(`HAPROXY_0_VHOST: shop.test, HAPROXY_0_HTTP_FRONTEND_ACL: "use_backend {backend}"`))
	wantRefusal(t, "every host, before any is taken", shop.CheckRollout(nil, every, &Site{}), "every host")
}
