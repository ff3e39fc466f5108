package bigipsim

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
)

// Question is a request that is judged and never sent, so its addresses need not be on loopback.
type Question struct {
	To         netip.AddrPort
	From       netip.Addr // 198.51.100.1 if zero
	Host, URI  string
	ServerName string // as sent by SNI
}

// Answer is what a new connection would get. With neither Pool nor Location it is reset.
type Answer struct {
	Virtual     string
	Certificate string // empty without TLS
	Pool        string
	Location    string
	Status      int // of the redirect
}

// Ask says where a request would go. It works with NoTraffic too.
func (d *Device) Ask(q Question) Answer {
	q.From, q.URI = cmp.Or(q.From, netip.AddrFrom4([4]byte{198, 51, 100, 1})), cmp.Or(q.URI, "/")
	target, err := url.ParseRequestURI(q.URI)
	if err != nil {
		return Answer{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	at := endpoint{"tcp", q.To}
	exact := slices.DeleteFunc(slices.Clone(d.list(scope{kind: virtualKind})), func(o *object) bool { return o.endpoint() != q.To || !o.covers(at) })
	virtual := d.virtualFor(at, exact, q.From)
	if virtual == nil {
		return Answer{}
	}
	answer := Answer{Virtual: virtual.path}
	if virtual.hasProfile("client-ssl") {
		profile := d.profileFor(virtual, q.ServerName)
		if profile == nil {
			return answer
		}
		answer.Certificate = d.certificateOf(profile).path
	}
	req := &http.Request{Method: http.MethodGet, Host: q.Host, RequestURI: q.URI, URL: target, Header: http.Header{}}
	switch v := d.runPolicies(virtual, d.policiesOf(virtual), req, q.From); {
	case v.reset:
	case v.location != "":
		answer.Location, answer.Status = v.location, v.code
	default:
		answer.Pool = cmp.Or(v.pool, virtual.text("pool"))
	}
	return answer
}

func (d *Device) policiesOf(virtual *object) []*object {
	var policies []*object
	for _, k := range virtual.policies {
		policies = append(policies, d.get(k))
	}
	return policies
}

// Policy is an LTM policy.
type Policy struct {
	Meta
	Status string
	Rules  []string // their names, in the order that they run
	Pools  []string // that the rules forward to, sorted
}

func policyOf(o *object) Policy {
	p := Policy{Meta: metaOf(o), Status: o.text("status"), Pools: slices.Compact(slices.Sorted(slices.Values(o.pools())))}
	for _, rule := range o.rules {
		p.Rules = append(p.Rules, rule.name)
	}
	return p
}

// Policies returns every policy, drafts included.
func (d *Device) Policies() []Policy { return snapshot(d, policyOf, policyKind) }

// Profiles returns the profiles that are not built in, by type.
func (d *Device) Profiles() []Meta { return snapshot(d, metaOf, profileKinds...) }
