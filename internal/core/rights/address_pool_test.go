package rights

import (
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestATeamMayNameAPoolButNotAnotherTeamsAddress(t *testing.T) {
	site := &Site{Services: fromYAML[[]v1alpha1.LoadBalancerService](t, `
- spec:
    source: {group: /pay}
    generated: {name: a, bigip: {partition: p}, listener: {addressPool: public, port: 443}}
    address: {pool: public, address: 192.0.2.1}
`)}
	for labels, words := range map[string]string{
		`F5_0_ADDRESS_POOL: public, F5_0_PORT: "443"`: "",
		`F5_0_BIND_ADDR: 192.0.2.2, F5_0_PORT: "443"`: "",
		`F5_0_BIND_ADDR: 192.0.2.1, F5_0_PORT: "22"`:  "address of another",
	} {
		wantRefusal(t, labels, shop.CheckRollout(nil, rollout(t, labelled(labels)), site), words)
	}
}
