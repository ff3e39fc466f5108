package templates

import (
	"maps"
	"slices"
	"sync"
)

// The templates that the code names. A name is without HAPROXY_ and a port's index.
const (
	backendHead    = "BACKEND_HEAD"
	httpOptions    = "BACKEND_HTTP_OPTIONS"
	hstsOptions    = "BACKEND_HSTS_OPTIONS"
	stickyOptions  = "BACKEND_STICKY_OPTIONS"
	serverOptions  = "BACKEND_SERVER_OPTIONS"
	proxyPassGlue  = "HTTP_BACKEND_PROXYPASS_GLUE"
	revProxyGlue   = "HTTP_BACKEND_REVPROXY_GLUE"
	rootRedirect   = "HTTP_BACKEND_REDIR"
	frontendHead   = "FRONTEND_HEAD"
	frontendGlue   = "FRONTEND_BACKEND_GLUE"
	userlistHead   = "USERLIST_HEAD"
	appIDACL       = "HTTP_FRONTEND_APPID_ACL"
	redirectToTLS  = "BACKEND_REDIRECT_HTTP_TO_HTTPS"
	head           = "HEAD"
	httpHead       = "HTTP_FRONTEND_HEAD"
	httpsHead      = "HTTPS_FRONTEND_HEAD"
	appIDHead      = "HTTP_FRONTEND_APPID_HEAD"
	groupedHead    = "HTTPS_GROUPED_FRONTEND_HEAD"
	httpAllowDeny  = "HTTP_BACKEND_ACL_ALLOW_DENY"
	tcpAllowDeny   = "TCP_BACKEND_ACL_ALLOW_DENY"
	httpCheckLines = "BACKEND_HTTP_HEALTHCHECK_OPTIONS"
)

// unformatted are the templates that marathon-lb pastes as they are, so their braces are single.
var unformatted = []string{httpOptions, hstsOptions, stickyOptions, head, httpHead, appIDHead, groupedHead, httpAllowDeny, tcpAllowDeny}

// The directives that pacer carries out when no template is given.
const (
	sameMode       = "mode {mode}"
	forwardFor     = "option forwardfor"
	forwardPort    = "http-request set-header X-Forwarded-Port %[dst_port]"
	forwardProto   = "http-request add-header X-Forwarded-Proto https if { ssl_fc }"
	replaceHost    = "http-request set-header Host {hostname}"
	stripPrefix    = `reqirep '^([^ :]*) {proxypath}/?(.*)' '\1 /\2'`
	timedCheck     = "check inter {healthCheckIntervalSeconds}s fall {healthCheckFalls}{healthCheckPortOptions}"
	allowedNetwork = "acl network_allowed src {network_allowed}"

	isHost      = " host_{cleanedUpHostname}"
	isSNI       = " {{ ssl_fc_sni {hostname} }}"
	isPath      = " path_{backend}"
	isAnonymous = " !auth_{cleanedUpHostname}"
	matchHost   = "acl" + isHost + " hdr(host) -i {hostname}"
	matchPath   = "acl" + isPath + " path_beg {path}"
	matchLogin  = "acl auth_{cleanedUpHostname} http_auth(user_{backend})"
	serveIf     = "use_backend {backend} if"
	loginIf     = "http-request auth realm {realm} if"
	redirectIf  = "redirect scheme https code 301 if !{{ ssl_fc }}"
	hostMap     = "use_backend %[req.hdr(host),lower,regsub(:.*$,,),map({haproxy_dir}/domain2backend.map)]"
)

// labelDefaults holds the templates that an app's label may replace.
var labelDefaults = map[string][]string{
	backendHead:   {"backend {backend}", "balance {balance}", sameMode},
	httpOptions:   {forwardFor, forwardPort, forwardProto},
	hstsOptions:   {"rspadd 'Strict-Transport-Security: max-age=15768000'"},
	stickyOptions: {"cookie mesosphere_server_id insert indirect nocache"},
	serverOptions: {"server {serverName} {host_ipv4}:{port}{cookieOptions}{healthCheckOptions}{otherOptions}"},
	proxyPassGlue: {replaceHost, stripPrefix},
	revProxyGlue: {
		"acl hdr_location res.hdr(Location) -m found",
		"rspirep '^Location: (https?://{hostname}(:[0-9]+)?)?(/.*)' 'Location: {rootpath} if hdr_location'",
	},
	frontendHead: {"frontend {backend}", "bind {bindAddr}:{servicePort}{sslCert}{bindOptions}", sameMode},
	frontendGlue: {"use_backend {backend}"},
	userlistHead: {"userlist user_{backend}", "user {user} password {passwd}"},
	appIDACL:     {"acl app_{cleanedUpAppId} hdr(x-marathon-app-id) -i {appId}", serveIf + " app_{cleanedUpAppId}"},

	httpCheckLines:                            {"option httpchk GET {healthCheckPath}", "timeout check {healthCheckTimeoutSeconds}s"},
	"BACKEND_TCP_HEALTHCHECK_OPTIONS":         {},
	"BACKEND_SERVER_HTTP_HEALTHCHECK_OPTIONS": {timedCheck},
	"BACKEND_SERVER_TCP_HEALTHCHECK_OPTIONS":  {timedCheck},
	"HTTP_BACKEND_NETWORK_ALLOWED_ACL":        {allowedNetwork},
	"TCP_BACKEND_NETWORK_ALLOWED_ACL":         {allowedNetwork},

	redirectToTLS:                {redirectIf + isHost},
	redirectToTLS + "_WITH_PATH": {redirectIf + isHost + isPath},

	"HTTP_FRONTEND_ACL":           {matchHost, serveIf + isHost},
	"HTTP_FRONTEND_ACL_WITH_PATH": {matchHost, matchPath, serveIf + isHost + isPath},
	"HTTP_FRONTEND_ACL_WITH_AUTH": {matchHost, matchLogin, loginIf + isHost + isAnonymous, serveIf + isHost},
	"HTTP_FRONTEND_ACL_WITH_AUTH_AND_PATH": {
		matchHost, matchLogin, matchPath, loginIf + isHost + isPath + isAnonymous, serveIf + isHost + isPath,
	},
	"HTTP_FRONTEND_ACL_ONLY":                        {matchHost},
	"HTTP_FRONTEND_ACL_ONLY_WITH_PATH":              {matchPath},
	"HTTP_FRONTEND_ACL_ONLY_WITH_PATH_AND_AUTH":     {matchPath, matchLogin},
	"HTTP_FRONTEND_ROUTING_ONLY":                    {serveIf + isHost},
	"HTTP_FRONTEND_ROUTING_ONLY_WITH_PATH":          {serveIf + isHost + isPath},
	"HTTP_FRONTEND_ROUTING_ONLY_WITH_AUTH":          {matchLogin, loginIf + isHost + isAnonymous, serveIf + isHost},
	"HTTP_FRONTEND_ROUTING_ONLY_WITH_PATH_AND_AUTH": {loginIf + isHost + isPath + isAnonymous, serveIf + isHost + isPath},
	"HTTPS_FRONTEND_ACL":                            {serveIf + isSNI},
	"HTTPS_FRONTEND_ACL_WITH_PATH":                  {serveIf + isSNI + isPath},
	"HTTPS_FRONTEND_ACL_WITH_AUTH":                  {matchLogin, loginIf + isSNI + isAnonymous, serveIf + isSNI},
	"HTTPS_FRONTEND_ACL_WITH_AUTH_AND_PATH":         {matchLogin, loginIf + isSNI + isPath + isAnonymous, serveIf + isSNI + isPath},
	"HTTPS_FRONTEND_ACL_ONLY_WITH_PATH":             {matchPath},

	"MAP_HTTP_FRONTEND_ACL":       {hostMap},
	"MAP_HTTP_FRONTEND_ACL_ONLY":  {hostMap},
	"MAP_HTTPS_FRONTEND_ACL":      {"use_backend %[ssl_fc_sni,lower,map({haproxy_dir}/domain2backend.map)]"},
	"MAP_HTTP_FRONTEND_APPID_ACL": {"use_backend %[req.hdr(x-marathon-app-id),lower,map({haproxy_dir}/app2backend.map)]"},
}

// siteDefaults holds the templates that only a whole site can replace.
var siteDefaults = map[string][]string{
	head: {}, httpHead: {}, httpsHead: {}, appIDHead: {}, // These are read whole, not against a default.
	httpAllowDeny: {"http-request allow if network_allowed", "http-request deny"},
	tcpAllowDeny:  {"tcp-request content accept if network_allowed", "tcp-request content reject"},
	rootRedirect: {
		"acl is_root path -i /", "acl is_domain hdr(host) -i {hostname}", "redirect code 301 location {redirpath} if is_domain is_root",
	},
	groupedHead: {
		"frontend marathon_https_in", "bind *:443", "mode tcp",
		"tcp-request inspect-delay 5s", "tcp-request content accept if { req_ssl_hello_type 1 }",
	},
	"HTTPS_GROUPED_VHOST_FRONTEND_ACL":  {serveIf + " {{ req_ssl_sni -i {host} }}"},
	"HTTPS_GROUPED_VHOST_BACKEND_HEAD":  {"backend {name}", "server loopback-for-tls abns@{name} send-proxy-v2"},
	"HTTPS_GROUPED_VHOST_FRONTEND_HEAD": {"frontend {name}", "mode http", "bind abns@{name} accept-proxy ssl {sslCerts}{bindOpts}"},

	"HTTPS_FRONTEND_AUTH_ACL_ONLY":                   {matchLogin},
	"HTTPS_FRONTEND_AUTH_REQUEST_ONLY":               {loginIf + isSNI + isAnonymous},
	"HTTPS_FRONTEND_ROUTING_ONLY_WITH_PATH_AND_AUTH": {loginIf + isHost + isPath + isAnonymous, serveIf + isHost + isPath},
}

// defaults have no line numbers, as nobody wrote them.
var defaults = sync.OnceValue(func() map[string][]directive {
	all := map[string][]directive{}
	for _, name := range SiteNames() {
		for _, line := range slices.Concat(labelDefaults[name], siteDefaults[name]) {
			d := parse(name, line)[0]
			d.line = 0
			all[name] = append(all[name], d)
		}
	}
	return all
})

// Names lists the templates that a label may replace.
func Names() []string { return slices.Sorted(maps.Keys(labelDefaults)) }

// IsName reports whether a label may replace the template.
func IsName(name string) bool { return labelDefaults[name] != nil }

// IsSiteName reports whether marathon-lb has a template of this name.
func IsSiteName(name string) bool { return IsName(name) || siteDefaults[name] != nil }

// SiteNames lists every template. A site may replace any.
func SiteNames() []string { return append(Names(), slices.Sorted(maps.Keys(siteDefaults))...) }

func (d directive) isDefault() bool { return d.in(defaults()[d.template]) }

func (d directive) in(lines []directive) bool {
	key := d.key()
	return d.err == nil && slices.ContainsFunc(lines, func(other directive) bool { return other.err == nil && other.key() == key })
}

// asDefault reports whether the lines say what the template's default does.
func asDefault(name string, lines []directive) bool {
	return slices.EqualFunc(lines, defaults()[name], func(a, b directive) bool { return a.err == nil && a.key() == b.key() })
}
