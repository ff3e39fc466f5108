package labels

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

func TestLoginsThatAreTakenOrRefused(t *testing.T) {
	sha := "$" + strings.Repeat("x", 86)
	for hash, refusal := range map[string]string{
		"$6$salt" + sha: "", "$6$rounds=100000$salt" + sha: "", "$1$salt$" + strings.Repeat("x", 22): "",
		"$2y$05$" + strings.Repeat("x", 53): "", "abJnggxhB/yWI": "",
		"$6$rounds=100001$salt" + sha: "stall", "$2b$11$" + strings.Repeat("x", 53): "stall", "$6$rounds=9999999999$salt" + sha: "not a crypt",
		"$apr1$salt$" + strings.Repeat("x", 22): "not a crypt", "sesame": "not a crypt", "$6$salt" + sha + "\nlisten x": "not a crypt",
		"sesame:more": "REALM:USER:HASH", "sesame\x1b": "control character",
	} {
		got := onHAProxy(t, `"ports":[1]`, "HAPROXY_0_MODE=http", "HAPROXY_0_AUTH=Staff only:ann:"+hash)[0]
		said := fmt.Sprint(got.Problems, got.Guards, got.Protection)
		if (got.Settings == nil) != (refusal != "") || !strings.Contains(said, refusal) || strings.Contains(said, hash[:6]) {
			t.Errorf("%q: got %+v", hash, got)
		}
	}
}

func TestInvalidLabelsStillAskForProtection(t *testing.T) {
	login := []v1alpha1.Route{{Host: "a.test"}}
	for label, want := range map[string]*v1alpha1.Protection{
		"AUTH=":                        {Guards: []v1alpha1.Guard{{Kind: v1alpha1.GuardAuth}}, Logins: login},
		"AUHT=r:u:abJnggxhB/yWI":       {Guards: []v1alpha1.Guard{{Kind: v1alpha1.GuardAuth}}, Logins: login},
		"BIND_OPTIONS=verify requried": {Guards: []v1alpha1.Guard{{Kind: v1alpha1.GuardUnsupported, Values: []string{"HAPROXY_0_BIND_OPTIONS"}}}},
		"BALANCE=fastest":              nil,
	} {
		if want != nil {
			want.Groups = []string{"external"}
		}
		got := onHAProxy(t, `"ports":[1]`, "HAPROXY_0_VHOST=a.test", "HAPROXY_0_"+label)[0]
		if diff := cmp.Diff(want, got.Protection); diff != "" || got.Settings != nil {
			t.Errorf("%s: %+v\n%s", label, got, diff)
		}
	}
}

func TestBindOptions(t *testing.T) {
	for words, want := range map[string]*v1alpha1.BindOptions{
		"":                                            nil,
		"ssl verify none tfo backlog 10":              nil,
		"no-sslv3 no-tlsv10 ciphers A:!B":             {MinVersion: "TLSv1.2", Ciphers: "A:!B"},
		"no-tlsv12 no-tlsv10":                         {MinVersion: "TLSv1.3"},
		"force-tlsv12 alpn h2,http/1.1":               {MinVersion: "TLSv1.2", MaxVersion: "TLSv1.2", ALPN: "h2,http/1.1"},
		"accept-proxy strict-sni ecdhe P-1":           {AcceptProxy: true, StrictSNI: true, Curves: "P-1"},
		`ca-file "/ca" crl-file /crl verify optional`: {ClientCAFile: "/ca", CRLFile: "/crl", VerifyClient: "Optional"},
	} {
		got := onHAProxy(t, `"ports":[1]`, "HAPROXY_0_SSL_CERT=/a.pem", "HAPROXY_0_BIND_OPTIONS="+words)[0]
		if got.Settings == nil || !cmp.Equal(want, got.Settings.HAProxy.Bind) || len(v1alpha1.Unmet(got.Guards, got.Settings.Guards())) > 0 {
			t.Errorf("%q: got %+v", words, got)
		}
	}
	for _, words := range []string{
		"ciphers", "ciphers a#b", "ca-file ca.pem", "verify required", "crt /b.pem", "ssl-min-ver TLSv9", "no-tlsv12 no-tlsv13", "maxconn -1",
		"ca-file /ca verify required crt-ignore-err all", "tfo\n  http-request deny",
	} {
		if got := onHAProxy(t, `"ports":[1]`, "HAPROXY_0_SSL_CERT=/a.pem", "HAPROXY_0_BIND_OPTIONS="+words)[0]; got.Protection == nil {
			t.Errorf("%q: got %+v", words, got)
		}
	}
}

func TestProxyPassSetsTheHostOnlyIfThereIsOne(t *testing.T) {
	for hosts, want := range map[string]string{"a.test": "a.test", "a.test:81": "a.test:81", "a.test,b.test": "", "*.test": "", "": ""} {
		got := onHAProxy(t, `"ports":[1]`, "HAPROXY_0_MODE=http", "HAPROXY_0_VHOST="+hosts, "HAPROXY_0_HTTP_BACKEND_PROXYPASS_PATH=/a")[0]
		if h := got.Settings.HAProxy; h.HostHeader != want || h.StripPrefix != "/a" {
			t.Errorf("%q: got %+v", hosts, h)
		}
	}
}

func TestHSTSIsAGuardInTheModeHTTP(t *testing.T) {
	without := onHAProxy(t, `"ports":[1]`, "HAPROXY_0_MODE=http")[0].Settings.Guards()
	for more, want := range map[string]string{
		"MODE=http": "HSTS", "VHOST=a.test,not a host": "HSTS", "MODE=tcp": "",
	} {
		got := onHAProxy(t, `"ports":[1]`, "HAPROXY_0_USE_HSTS=true", "HAPROXY_0_"+more)[0]
		if unmet := v1alpha1.DescribeGuards(v1alpha1.Unmet(got.Guards, without)); unmet != want {
			t.Errorf("%s: settings with no HSTS lack %q, want %q", more, unmet, want)
		}
		if got.Settings != nil && len(v1alpha1.Unmet(got.Guards, got.Settings.Guards())) > 0 {
			t.Errorf("%s: its own settings lack one of %v", more, got.Guards)
		}
	}
}
