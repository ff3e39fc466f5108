package labels

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const (
	checkedApp = `"ports":[10000],"healthChecks":[{"protocol":"HTTP","path":"/up","portIndex":0,"intervalSeconds":5,"timeoutSeconds":2}],
		"tasks":[{"id":"t","host":"192.0.2.1","ports":[31000]}]`
	usualHead    = "BACKEND_HEAD=backend {backend}\r\n  balance {balance}\r\n  mode {mode}\r\n"
	usualFront   = "FRONTEND_HEAD=frontend {backend}\n  mode {mode}\n  bind {bindAddr}:{servicePort}{sslCert}{bindOptions}"
	usualServer  = "BACKEND_SERVER_OPTIONS=  server {serverName} {host_ipv4}:{port}{cookieOptions}{healthCheckOptions}{otherOptions}"
	usualOptions = "BACKEND_HTTP_OPTIONS=option forwardfor\nhttp-request set-header X-Forwarded-Port %[dst_port]\n" +
		"http-request add-header X-Forwarded-Proto https if { ssl_fc }\n"
	httpCheck = "BACKEND_HTTP_HEALTHCHECK_OPTIONS="
	shopHost  = "VHOST=shop.test"
	someLogin = "AUTH=shop:ann:abcdefghijklm"
)

func templated(t *testing.T, labels ...string) *workload.App {
	t.Helper()
	all := []string{"HAPROXY_GROUP=external"}
	for _, l := range labels {
		all = append(all, "HAPROXY_0_"+l)
	}
	return newApp(t, "/shop", checkedApp, all...)
}

func withTemplates(t *testing.T, labels ...string) Service {
	t.Helper()
	return Services([]*workload.App{templated(t, labels...)}, external)[0]
}

// expectParts looks for each part in the JSON of the settings, without its quotes. One that begins with ! must be absent.
func expectParts(t *testing.T, s Service, parts string) {
	t.Helper()
	text, _ := json.Marshal(s.Settings)
	bare := strings.ReplaceAll(string(text), `"`, "")
	for part := range strings.SplitSeq(parts, " & ") {
		if wanted, absent := strings.CutPrefix(part, "!"); strings.Contains(bare, wanted) == absent {
			t.Errorf("want %s in %s; problems: %v", part, bare, s.Problems)
		}
	}
}

func TestTemplatesBecomeSettings(t *testing.T) {
	for want, labels := range map[string][]string{
		"timeouts:{connect:1500ms,server:30m,client:30m,tunnel:24d}": {
			usualHead + "timeout server 30m # slow\n\ttimeout client 30m\ntimeout connect 1500\ntimeout tunnel 0",
		},
		"timeouts:{client:5s} & connectionLimit:7":                                            {usualFront + "\ntimeout client 5s\nmaxconn 7"},
		"algorithm:leastconn & retries:1":                                                     {"BACKEND_HEAD=backend {backend}\nbalance leastconn\nmode http\nretries 1"},
		"keepAlive:Client & accessLog:true & !omit":                                           {usualOptions + "no option http-keep-alive\noption httplog"},
		"keepAlive:None & omitForwarded:[X-Forwarded-For,X-Forwarded-Port,X-Forwarded-Proto]": {"BACKEND_HTTP_OPTIONS=option httpclose"},

		"path:/up,host:www,":             {httpCheck + `option  httpchk GET {healthCheckPath} HTTP/1.1\r\nHost:\ www`},
		"path:/up,host:www.test:8080,":   {httpCheck + `option httpchk GET {healthCheckPath} HTTP/1.1\\r\\nHost:\\ www.test:8080`},
		"expectStatus:204 & !statuses":   {httpCheck + "option httpchk GET /a\nhttp-check expect status 204"},
		"path:/, & method:OPTIONS":       {httpCheck + "option httpchk"},
		"monitors:[{type:tcp,interval":   {httpCheck},
		"!monitors & insecureSkipVerify": {"BACKEND_SERVER_OPTIONS=server {serverName} {host}:{port} ssl verify none"},
		"check:{method:HEAD,headers:[X-Key: 5%],statuses:100-499} & timeoutSeconds:9": {
			httpCheck + `option httpchk HEAD /b "HTTP/1.1\r\nX-Key: 5%"` + "\nhttp-check expect ! rstatus ^5\ntimeout check 8500",
		},
		"type:https,path:/up,intervalSeconds:1,timeoutSeconds:2,failures:4,successes:3,port:81": {
			"BACKEND_SERVER_HTTP_HEALTHCHECK_OPTIONS=  check check-ssl verify none inter 500 rise 3 fall {healthCheckFalls} port 81",
		},

		"memberTLS:{insecureSkipVerify:true},sendProxy:V2,memberConnectionLimit:9 & intervalSeconds:5": {
			"BACKEND_SERVER_OPTIONS=server {serverName} {host_ipv4}:{port} id {serverId} ssl{healthCheckOptions} verify none send-proxy-v2 maxconn 9",
		},
		"memberTLS:{caFile:/etc/ca.pem,serverName:a.test}": {usualServer + " ssl verify required ca-file /etc/ca.pem sni str(a.test)"},
		"cookieName:route": {"STICKY=true", "BACKEND_STICKY_OPTIONS=cookie route insert indirect nocache"},

		"requestHeaders:[{action:Set,name:X-A,value:5% $HOME {x}},{action:Set,name:X-B,from:ClientAddress,over:Plain},{action:Remove,name:X-C}]": {
			usualOptions + "http-request set-header X-A '5%% $HOME {x}'\nhttp-request set-header X-B %[src] if !{ ssl_fc }\nreqidel ^X-C:.*",
		},
		"responseHeaders:[{action:Add,name:Allow,value:GET, 5%}]": {usualOptions + `rspadd Allow:\ GET,\ 5%`},
		"!hsts & name:Strict-Transport-Security,value:max-age=60": {
			"USE_HSTS=true", "BACKEND_HSTS_OPTIONS=http-response set-header Strict-Transport-Security max-age=60",
		},
		"stripPrefix:/app & !hostHeader": {
			shopHost, "HTTP_BACKEND_PROXYPASS_PATH=/app", `HTTP_BACKEND_PROXYPASS_GLUE=reqirep "^([^ :]*)\ {proxypath}/?(.*)" "\1\ /\2"`,
		},
		"stripPrefix:/v1": {usualOptions + `reqrep ^([^\ ]*)\ /v1/(.*) \1\ /\2`},

		"httpsRedirect:{when:UnlessForwardedHTTPS,code:302}": {
			usualOptions + "acl secure hdr(X-Forwarded-Proto) https\nredirect scheme https unless { ssl_fc } or secure",
		},
		"httpsRedirect:{when:IfForwardedHTTP,code:308}": {
			usualOptions + "http-request redirect scheme https code 308 if { req.hdr(x-forwarded-proto) -i http }",
		},
		"httpsRedirect:{when:UnlessForwardedHTTPS,code:301,routesOnly:true} & !redirectToHTTPS": {
			shopHost, "REDIRECT_TO_HTTPS=true",
			"BACKEND_REDIRECT_HTTP_TO_HTTPS=redirect scheme https code 301 if !{{ hdr(X-Forwarded-Proto) https }} host_{cleanedUpHostname}",
		},
		"allowedSources:[192.0.2.0/24,198.51.100.1/32]": {usualOptions + "acl in src 192.0.2.0/24 198.51.100.1\nhttp-request deny if !in"},
		"forwardedSources:[192.0.2.0/24] & !allowedSources": {
			"BACKEND_NETWORK_ALLOWED_ACL=192.0.2.0/24",
			"HTTP_BACKEND_NETWORK_ALLOWED_ACL=acl network_allowed hdr_ip(X-Forwarded-For) {network_allowed}",
		},

		"!listener & allowedSources:[192.0.2.0/24] & noAppIDRoute:true": {
			shopHost, "BACKEND_NETWORK_ALLOWED_ACL=192.0.2.0/24", "FRONTEND_HEAD=", "FRONTEND_BACKEND_GLUE=", "HTTP_FRONTEND_APPID_ACL=",
		},
		"!listener & hostCertificateFile:/a.pem": {"SSL_CERT=/a.pem", "FRONTEND_BACKEND_GLUE="},
		"listener:{address:192.0.2.9,port:8443,tls:{certificateFile:/a.pem} & acceptProxy:true": {
			"FRONTEND_HEAD=frontend {backend}\nbind 192.0.2.9:8443 ssl crt /a.pem accept-proxy {bindOptions}\nmode {mode}",
		},

		"routes:[{host:shop.test,priority:-1},{host:*.shop.test,priority:-1}]": {
			shopHost, "BACKEND_WEIGHT=-1", "HTTPS_FRONTEND_ACL=use_backend {backend} if {{ ssl_fc_sni -m end .{hostname} }}",
			"HTTP_FRONTEND_ACL=acl host_{cleanedUpHostname} hdr_end(host) -i {hostname}\nuse_backend {backend} if host_{cleanedUpHostname}",
		},
		"routes:[{host:a.test},{host:b.test},{host:*.a.test},{host:*.b.test}]": {
			"VHOST=a.test,b.test", `HTTP_FRONTEND_ACL_ONLY=acl host_{cleanedUpHostname} hdr_reg(host) -i ^(.*\.)?{hostname}$`,
		},
		"routes:[{host:*,path:/acme/,priority:1}]": {
			shopHost, "PATH=/acme/", "HTTPS_FRONTEND_ACL_WITH_PATH=use_backend {backend} if path_{backend}",
			"HTTP_FRONTEND_ACL_WITH_PATH=acl path_{backend} path_beg {path}\nuse_backend {backend} if path_{backend}",
		},
		"routes:[{host:shop.test,redirectToHTTPS:true}]": {shopHost, "HTTP_FRONTEND_ACL="},
		"routes:[{host:shop.test,path:/open},{host:shop.test,redirectToHTTPS:true}]": {
			shopHost, "HTTP_FRONTEND_ACL=use_backend {backend} if {{ hdr(host) -i {hostname} }} {{ path_beg /open }}",
		},
	} {
		s := withTemplates(t, labels...)
		expectParts(t, s, want)
		if len(s.Problems) > 0 {
			t.Errorf("%s: %v", want, s.Problems)
		} else if unmet := v1alpha1.Unmet(s.Guards, s.Settings.Guards()); len(unmet) > 0 {
			t.Errorf("%s: its own settings lack %v", want, unmet)
		}
	}
}

func TestWhatCannotBeTranslatedNamesItsLine(t *testing.T) {
	const closes, warns = true, false
	for _, c := range []struct {
		guard  bool
		want   string
		labels []string
	}{
		{closes, "line 4 (http-request deny)", []string{usualOptions + "http-request deny if { path_beg /secret }"}},
		{closes, "line 5 (http-request deny)", []string{usualOptions + "acl a src -f /secret\nhttp-request deny unless a"}},
		{closes, "line 4 (http-request set-header)", []string{usualOptions + `http-request set-header X-A "$secret"`}},
		{closes, "line 4 (http-request set-header)", []string{usualOptions + "http-request set-header X-A %[env(secret)]"}},
		{closes, "where a message ends", []string{usualOptions + "http-response set-header Content-Length 1"}},
		{closes, "line 4 cannot be translated: it has a variable", []string{usualHead + "secret {secret}"}},
		{closes, "single brace", []string{usualHead + "redirect scheme https if !{ ssl_fc }"}},
		{closes, "not closed", []string{usualOptions + "rspadd 'secret"}},
		{closes, "another line changes", []string{
			usualOptions + "http-request del-header X-Forwarded-Proto\nredirect scheme https unless { hdr(X-Forwarded-Proto) https }",
		}},
		{closes, "one backend", []string{usualHead + "backend other\nserver a 192.0.2.1:1"}},
		{closes, "needs either a CA file", []string{usualServer + " ssl"}},
		{closes, `"crt"`, []string{usualServer + " ssl verify none crt /secret.pem"}},
		{closes, `"disabled"`, []string{usualServer + " disabled"}},
		{closes, "line 2 (server)", []string{usualServer + "\nserver b b.test:80"}},
		{closes, "no server line", []string{"BACKEND_SERVER_OPTIONS="}},
		{closes, "line 3 (bind)", []string{usualFront + " ca-ignore-err all"}},
		{closes, "line 4 (bind)", []string{usualFront + "\nbind :81"}},
		{closes, "leaves out a line", []string{someLogin, "USERLIST_HEAD=userlist user_{backend}"}},
		{closes, "line 1 (user)", []string{someLogin, "USERLIST_HEAD=user b insecure-password secret"}},
		{closes, "HTTP_BACKEND_NETWORK_ALLOWED_ACL", []string{"BACKEND_NETWORK_ALLOWED_ACL=192.0.2.1", "HTTP_BACKEND_NETWORK_ALLOWED_ACL="}},
		{closes, "port 443 does not", []string{shopHost, "HTTPS_FRONTEND_ACL="}},
		{closes, "line 1 (use_backend)", []string{shopHost, "HTTPS_FRONTEND_ACL=use_backend {backend} if {{ src 192.0.2.1 }}"}},
		{closes, "line 1 (use_backend)", []string{shopHost, "HTTPS_FRONTEND_ACL=use_backend other if {{ ssl_fc_sni {hostname} }}"}},
		{closes, "leaves out the path", []string{shopHost, "PATH=/a", "HTTPS_FRONTEND_ACL_WITH_PATH=use_backend {backend}"}},
		{closes, "does not use this template", []string{"HTTP_FRONTEND_ACL_ONLY=http-request deny"}},
		{closes, "64 KiB", []string{usualHead + strings.Repeat("#", 64<<10)}},

		{warns, "line 4 (timeout client)", []string{usualHead + "timeout client 1s"}},
		{warns, "line 4 (timeout server)", []string{usualHead + "timeout server 30d"}},
		{warns, "line 4 (compression)", []string{usualHead + "compression algo gzip"}},
		{warns, "line 4 (balance)", []string{usualHead + "balance nearest"}},
		{warns, "without slowstart", []string{usualServer + " slowstart 10s"}},
		{warns, "line 4 (http-response add-header)", []string{usualOptions + "http-response add-header X-Via %[env(secret)]"}},
		{warns, "has no effect", []string{"BACKEND_STICKY_OPTIONS=cookie secret insert"}},
		{warns, "templates folder", []string{"HTTP_FRONTEND_HEAD=option httplog"}},
		{warns, "leaves out the HSTS header", []string{"USE_HSTS=true", "BACKEND_HSTS_OPTIONS="}},
		{warns, "leaves out the redirect", []string{shopHost, "REDIRECT_TO_HTTPS=true", "BACKEND_REDIRECT_HTTP_TO_HTTPS="}},
		{warns, "leaves out {sslCert}", []string{"SSL_CERT=/a.pem", "FRONTEND_HEAD=frontend {backend}\nbind *:{servicePort}"}},
		{warns, "leaves out the password", []string{
			shopHost, someLogin, "HTTPS_FRONTEND_ACL_WITH_AUTH=use_backend {backend} if {{ ssl_fc_sni {hostname} }}",
		}},
	} {
		s := withTemplates(t, c.labels...)
		messages := fmt.Sprint(s.Problems)
		barred := strings.Contains(fmt.Sprint(s.MemberSets[0].Guards), string(v1alpha1.GuardUnsupported))
		if !strings.Contains(messages, c.want) || strings.Contains(messages, "secret") ||
			(s.Settings == nil) != c.guard || barred != c.guard || (s.Protection != nil) != c.guard {
			t.Errorf("%.200q: want %q and closed=%v, got barred=%v and %s", c.labels, c.want, c.guard, barred, messages)
		}
		if c.guard {
			continue
		}
		if plain := withTemplates(t, c.labels[:len(c.labels)-1]...); !cmp.Equal(plain.Settings, s.Settings) {
			t.Errorf("%q: %s", c.labels, cmp.Diff(plain.Settings, s.Settings))
		}
	}
}

func TestANewVersionGetsTheGuardsOfItsTemplates(t *testing.T) {
	next := templated(t, shopHost, "BACKEND_NETWORK_ALLOWED_ACL=192.0.2.0/24", "FRONTEND_HEAD=", usualServer+" ssl verify none",
		usualOptions+"redirect scheme https if !{ ssl_fc }\nhttp-request del-header X-Admin")
	first := templated(t, shopHost, usualOptions+"http-request del-header X-Root")
	next.ID = "/shop-next"
	for i, app := range []*workload.App{first, next} {
		app.Labels["HAPROXY_DEPLOYMENT_GROUP"], app.Labels["HAPROXY_DEPLOYMENT_STARTED_AT"] = "shop", fmt.Sprint(i)
	}
	asked := guardsAsked(next, 0, haproxyFamily.options(external))
	alone, together := withTemplates(t, shopHost), Services([]*workload.App{first, next}, external)[0]
	if unmet := v1alpha1.Unmet(asked, alone.Settings.Guards()); len(unmet) != 5 {
		t.Errorf("the old settings lack only %v", unmet)
	}
	if unmet := v1alpha1.Unmet(asked, together.Settings.Guards()); len(unmet) > 0 {
		t.Errorf("the group's settings lack %v", unmet)
	}
	expectParts(t, together, "name:X-Root & name:X-Admin")
}

func TestALabelWinsOverTheSitesTemplate(t *testing.T) {
	opts := external
	opts.Templates = map[string]string{"BACKEND_HEAD": "backend {backend}\ntimeout server 2m", "BACKEND_HTTP_OPTIONS": "option httplog"}
	expectParts(t, Services([]*workload.App{templated(t)}, opts)[0], "server:2m & accessLog")
	expectParts(t, Services([]*workload.App{templated(t, usualHead)}, opts)[0], "!timeouts & accessLog")
}

func TestAFixedTargetTakesTheTasksPlace(t *testing.T) {
	for address, want := range map[string]string{
		"API.test:6443": "198.51.100.7:6443", "198.51.100.8:80": "198.51.100.8:80", "{host_ipv4}:8080": "192.0.2.1:8080",
		"127.0.0.1:9090": "local to", "0.0.0.0:9090": "local to", "inner.test:9090": "local to",
		"gone.test:80": "has no address", "slow.test:80": "failed",
	} {
		app := templated(t, "BACKEND_SERVER_OPTIONS=timeout server 1d\nserver api "+address+" ssl verify none")
		app.Hosts = map[string]workload.Lookup{
			"api.test": {Addr: netip.MustParseAddr("198.51.100.7")}, "inner.test": {Addr: netip.IPv6Loopback()}, "slow.test": {Unknown: true},
		}
		s := Services([]*workload.App{app}, external)[0]
		got := fmt.Sprint(s.LeftOut)
		for _, m := range s.MemberSets[0].Members {
			got += fmt.Sprint(m.Address, ":", m.Port)
		}
		if !strings.Contains(got, want) || s.MemberSets[0].Incomplete != (want == "failed") || len(s.Problems) > 0 {
			t.Errorf("%s: got %s, %+v", address, got, s)
		}
	}
}
