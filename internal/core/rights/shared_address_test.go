package rights

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestTeamsShareAnAddressByHost(t *testing.T) {
	site := &Site{Services: fromYAML[[]v1alpha1.LoadBalancerService](t, `
- spec: {source: {group: /pay}, generated: {name: a, bigip: {partition: p}, listener: {address: 192.0.2.1, port: 443}, routes: [{host: pay.test}]}}
- spec: {source: {group: /shop/old}, generated: {name: b, bigip: {partition: p}, listener: {address: 192.0.2.1, port: 443}, routes: [{host: old.test}]}}
- spec: {source: {group: /all}, generated: {name: c, bigip: {partition: p}, listener: {address: 192.0.2.2, port: 443}, routes: [{host: "*"}]}}
- spec: {source: {group: /one}, generated: {name: d, bigip: {partition: p}, listener: {address: 192.0.2.3, port: 443}, routes: [{host: one.test}]}}
- spec: {source: {group: /two}, generated: {name: e, bigip: {partition: p}, listener: {address: 192.0.2.3, port: 80}}}
`)}
	const redirect = `, F5_0_SSL_PROFILE: Common/shop, F5_0_REDIRECT_TO_HTTPS: "true"`
	for labels, words := range map[string]string{
		`192.0.2.1, F5_0_PORT: "443", F5_0_VHOST: shop.test` + redirect: "",
		`192.0.2.3, F5_0_PORT: "443", F5_0_VHOST: shop.test`:            "",
		`192.0.2.9, F5_0_PORT: "443"` + redirect:                        "",
		`192.0.2.1, F5_0_PORT: "443", F5_0_VHOST: pay.test`:             "host pay.test",
		`192.0.2.1, F5_0_PORT: "443", F5_0_VHOST: "*.test"`:             "host *.test",
		`192.0.2.1, F5_0_PORT: "443", F5_0_VHOST: "*"`:                  "port 443",
		`192.0.2.1, F5_0_PORT: "443"`:                                   "port 443",
		`192.0.2.1, F5_0_PORT: "22"`:                                    "address of another",
		`192.0.2.2, F5_0_PORT: "443", F5_0_VHOST: shop.test`:            "port 443",
		`192.0.2.3, F5_0_PORT: "443", F5_0_VHOST: shop.test` + redirect: "port 80",
	} {
		wantRefusal(t, labels, shop.CheckRollout(nil, rollout(t, labelled("F5_0_BIND_ADDR: "+labels)), site), words)
	}
}
