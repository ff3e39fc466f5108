package templates

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWordsAreHAProxys(t *testing.T) {
	for line, want := range map[string][]string{
		"a\tb  c # d":                 {"a", "b", "c"},
		`a\ b \#c "d #e"f '\ "$g' ""`: {"a b", "#c", "d #ef", `\ "$g`, ""},
		`\r\n\\ \1\.\x41 "\$a\""`:     {"\r\n\\", `\1\.A`, `$a"`},
		"{port}{sslCert}x {{ }}":      {"{port}", "{sslCert}", "x", openBrace, closeBrace},
	} {
		if got := parse(backendHead, "\ufeff\r\n"+line+"\r\n")[0]; got.err != nil || got.line != 2 || !slices.Equal(got.words, want) {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}

func TestADefaultChangesNothing(t *testing.T) {
	if len(Names()) != 39 {
		t.Errorf("there are %d templates", len(Names()))
	}
	used := map[string]bool{}
	// The second differs in its text, and so is translated and not only compared.
	for _, extra := range []string{"", "acl unused path /"} {
		for _, name := range Names() {
			text := "\r\n  " + strings.Join(labelDefaults[name], " \r\n\t") + "\r\n# as it was\r\n"
			if name != userlistHead && name != appIDACL && !strings.HasPrefix(name, "MAP_") {
				text += extra
			}
			for kind := range 1 << 6 {
				s := exampleService(kind)
				want := s.DeepCopy()
				in := exampleInput(s)
				in.Labels = map[string]string{name: text}
				problems := slices.DeleteFunc(Translate(in, s).Problems, func(p Problem) bool {
					return extra != "" && strings.HasPrefix(p.Message, "has no effect")
				})
				if len(problems) > 0 || !cmp.Equal(s, want) {
					t.Fatalf("%s with %q, service %b: %v\n%s", name, extra, kind, problems, cmp.Diff(want, s))
				}
				in.Labels[name] += "\nunknown"
				used[name] = used[name] || slices.ContainsFunc(Translate(in, s).Problems, func(p Problem) bool { return p.Guard })
			}
		}
	}
	for name, ok := range used {
		// An unknown option on a server's line only warns.
		if ok == strings.HasPrefix(name, "MAP_") && !strings.HasPrefix(name, "BACKEND_SERVER_") {
			t.Errorf("%s: an unknown line closes some service: %v", name, ok)
		}
	}
}

const baseHead = "global\n\ndefaults\n  option redispatch 1\n  option http-server-close\n  timeout server 30s\n"

func TestSiteTemplates(t *testing.T) {
	site, err := ReadSite(map[string]string{
		head: "global\r\n daemon\r\n maxconn 900\r\n stats socket /var/run/haproxy/socket expose-fd listeners\r\n" +
			" lua-load /marathon-lb/getpids.lua\r\ndefaults\r\n load-server-state-from-file global\r\n timeout server 40s\r\n" +
			"listen stats\r\n bind 127.0.0.1:9099\r\n mode http\r\n stats enable\r\n stats refresh 5s\r\nbackend sorry\r\n mode http\r\n",
		httpHead:                "frontend in\n bind *:80 accept-proxy\n mode http\n reqadd X-A:\\ 5% if { ssl_fc }\n default_backend sorry",
		httpsHead:               "frontend in\n bind :::8443 ssl {sslCerts} crt /a.pem alpn h2\n http-request deny if {{ path /a }}",
		backendHead:             "backend {backend}\n timeout server 1m\n hash-type map-based",
		"MAP_HTTP_FRONTEND_ACL": hostMap,
	}, "", baseHead)
	want := Site{
		Apps:         map[string]string{backendHead: "backend {backend}\n timeout server 1m\n hash-type map-based"},
		Head:         "global\n  maxconn 900\ndefaults\n  timeout server 40s\nbackend sorry\n  mode http\n",
		StatsAddress: "127.0.0.1:9099",
		HTTP:         Listener{BindOptions: " accept-proxy", Lines: []string{"http-request add-header X-A '5%%' if { ssl_fc }", "default_backend sorry"}},
		HTTPS: Listener{
			Address: "[::]:8443", Certificates: []string{"/a.pem"}, BindOptions: " alpn h2", Lines: []string{"http-request deny if { path /a }"},
		},
		Warnings: []string{
			"HAPROXY_HEAD line 13 (stats) is not applied: pacer writes the statistics' section itself",
			"HAPROXY_BACKEND_HEAD line 3 is not applied: pacer has no setting for it",
		},
	}
	if diff := cmp.Diff(want, site); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	site, err = ReadSite(nil, "httplog, redispatch", baseHead)
	if want := "global\n\ndefaults\n  timeout server 30s\n  option httplog\n"; err != nil || site.Head != want {
		t.Errorf("got %q, %v", site.Head, err)
	}
	if _, err := ReadSite(nil, "httplog\nlisten a", baseHead); err == nil {
		t.Error("an option may hold a line break")
	}
}

func TestSiteTemplatesThatStopTheStart(t *testing.T) {
	for _, c := range [][3]string{
		{head, "defaults\nlisten stats\nstats auth a:secret", "--haproxy-stats-address"},
		{head, "defaults\ndefault-server ssl", serverOptions},
		{head, "", "no defaults"},
		{httpHead, "frontend a\nbind :80\nbind :81", "2 bind lines"},
		{httpHead, "frontend a\nbind :80\nreqdeny secret", "line 3 (reqdeny)"},
		{httpHead, "frontend a\nbind :80\ndefault_backend shop_10000", "comes and goes"},
		{httpsHead, "frontend a\nbind :443", "always has TLS"},
		{groupedHead, "frontend a", httpsHead},
		{"MAP_HTTPS_FRONTEND_ACL", "", "without map files"},
		{httpOptions, "http-request deny if { path /secret }", "line 1 (http-request deny)"},
		{httpAllowDeny, "http-request allow if network_allowed", "denies the rest"},
		{serverOptions, "server a a.test:80", "fixed address"},
	} {
		_, err := ReadSite(map[string]string{c[0]: c[1]}, "", baseHead)
		if err == nil || !strings.Contains(err.Error(), c[2]) || !strings.HasPrefix(err.Error(), "HAPROXY_"+c[0]) ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", c, err)
		}
	}
}
