package haproxy_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/core/templates"
)

const (
	usualHead    = "BACKEND_HEAD=backend {backend}\n  balance {balance}\n  mode {mode}\n"
	usualServer  = "BACKEND_SERVER_OPTIONS=server {serverName} {host_ipv4}:{port}{cookieOptions}{healthCheckOptions}{otherOptions}"
	usualOptions = "BACKEND_HTTP_OPTIONS=option forwardfor\nhttp-request set-header X-Forwarded-Port %[dst_port]\n" +
		"http-request add-header X-Forwarded-Proto https if { ssl_fc }\n"
)

// witness is a task that tells what it sees. It answers /NAME with that header, and the other paths as their names say.
type witness struct {
	at netip.AddrPort
	// checked describes the latest check, and preface is the first line of the latest PROXY header.
	checked, preface atomic.Pointer[string]
	busy, overlapped atomic.Int32
}

func (k *witness) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/up":
		k.checked.Store(new(r.Method + " " + r.Host + " " + r.Header.Get("X-Key")))
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusUnauthorized)
		}
	case "/slow":
		if k.busy.Add(1) > 1 {
			k.overlapped.Add(1)
		}
		time.Sleep(200 * time.Millisecond)
		k.busy.Add(-1)
	case "/silent":
		<-r.Context().Done()
	case "/closing":
		fmt.Fprint(w, r.Close)
	case "/sni":
		fmt.Fprint(w, r.TLS.ServerName)
	default:
		w.Header().Set("X-Powered-By", "tasks")
		fmt.Fprint(w, strings.Join(r.Header.Values(r.URL.Path[1:]), "|"))
	}
}

// proxied takes a PROXY header of version 1 off each connection, and drops one that lacks it.
type proxied struct {
	net.Listener
	task *witness
}

func (l proxied) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	line := ""
	for char := []byte{0}; err == nil && char[0] != '\n' && len(line) < 108; line += string(char) {
		_, err = io.ReadFull(conn, char)
	}
	if strings.HasPrefix(line, "PROXY ") {
		l.task.preface.Store(&line)
	} else {
		_ = conn.Close()
	}
	return conn, nil
}

func newWitness(t *testing.T, wantsProxy bool, certificate ...tls.Certificate) *witness {
	task := &witness{}
	server := httptest.NewUnstartedServer(task)
	task.at = netip.MustParseAddrPort(server.Listener.Addr().String())
	if wantsProxy {
		server.Listener = proxied{server.Listener, task}
	}
	if len(certificate) > 0 {
		server.Listener = tls.NewListener(server.Listener, &tls.Config{Certificates: certificate})
	}
	server.Start()
	t.Cleanup(server.Close)
	return task
}

// witnessed is the service NAME.test, of an app with a check and one task.
func witnessed(t *testing.T, name string, task *witness, pairs ...string) *balancer.Service {
	fields := fmt.Sprintf(`"ports":[%d],"tasks":[{"id":"t","host":"127.0.0.1","ports":[%d]}],
		"healthChecks":[{"protocol":"HTTP","path":"/up","portIndex":0,"intervalSeconds":600}]`, freeAddress(t).Port(), task.at.Port())
	svc := serviceOfApp(t, name, fields, append([]string{"VHOST=" + name + ".test"}, pairs...)...)
	if svc.Settings == nil {
		t.Fatalf("%s is invalid", name)
	}
	return svc
}

func TestEachTemplateAsAClientOrTaskSeesIt(t *testing.T) {
	f := newFront(t)
	plain := newWitness(t, false)
	f.apply(witnessed(t, "busy", plain))
	load, err := harness.StartLoad(harness.LoadOptions{Address: f.plain, Host: "busy.test", Fresh: 2, KeepAlive: 2})
	harness.Must(t, err)
	defer load.Stop()

	authority, trusted := selfSigned(t, f.key, "inner", "inner.test")
	_, stranger := selfSigned(t, f.key, "stranger", "inner.test")
	probed, narrow, behindProxy := newWitness(t, false), newWitness(t, false), newWitness(t, true, trusted)
	verify := usualServer + " ssl verify required ca-file " + authority + " sni str(inner.test)"
	// These get their members at run time.
	late := []*balancer.Service{
		witnessed(t, "verified", behindProxy, verify+" send-proxy"),
		witnessed(t, "forged", newWitness(t, false, stranger), verify),
		witnessed(t, "unverified", newWitness(t, false, stranger), usualServer+" ssl verify none"),
		witnessed(t, "narrow", narrow, usualServer+" maxconn 1"),
	}
	var all []*balancer.Service
	for _, svc := range late {
		empty := *svc
		empty.Members = nil
		all = append(all, &empty)
	}
	hidden := witnessed(t, "hidden", plain, "FRONTEND_HEAD=", "FRONTEND_BACKEND_GLUE=", "HTTP_FRONTEND_APPID_ACL=")
	logged := witnessed(t, "logged", plain, usualOptions+"option httplog")
	elb := witnessed(t, "elb", plain, "BACKEND_HTTP_OPTIONS=acl secure hdr(X-Forwarded-Proto) https\nredirect scheme https unless { ssl_fc } or secure")
	routesOnly := witnessed(t, "routed", plain, "REDIRECT_TO_HTTPS=true",
		"BACKEND_REDIRECT_HTTP_TO_HTTPS=redirect scheme https code 301 if !{{ hdr(X-Forwarded-Proto) https }} host_{cleanedUpHostname}")
	impatient := witnessed(t, "impatient", plain, usualHead+"timeout server 100ms",
		"FRONTEND_HEAD=frontend {backend}\nbind {bindAddr}:{servicePort}\nmode {mode}\ntimeout http-request 100ms")
	all = append(all, hidden, logged, elb, routesOnly, impatient,
		witnessed(t, "probed", probed, `BACKEND_HTTP_HEALTHCHECK_OPTIONS=option httpchk HEAD {healthCheckPath} HTTP/1.1\\r\\nHost:\\ www\\r\\nX-Key:\\ 5%[src]`+
			"\nhttp-check expect rstatus ^(2..|401)"),
		witnessed(t, "closing", plain, usualOptions+"no option http-keep-alive"),
		witnessed(t, "headers", plain, usualOptions+`http-request set-header X-Odd '%%[src] ${HOME} "a" #b \'\'c`+
			"\nhttp-request set-header X-Real-IP %[src]\nhttp-request del-header X-Admin\nhttp-request add-header X-Safe yes if { ssl_fc }\n"+
			`rspadd Access-Control-Allow-Methods:\ GET,\ 100%`+"\nhttp-response del-header X-Powered-By"),
		witnessed(t, "office", plain, "BACKEND_NETWORK_ALLOWED_ACL=192.0.2.0/24",
			"HTTP_BACKEND_NETWORK_ALLOWED_ACL=acl network_allowed hdr_ip(X-Forwarded-For) {network_allowed}"),
		witnessed(t, "shut", plain, "FRONTEND_HEAD=", "BACKEND_NETWORK_ALLOWED_ACL=192.0.2.0/24"),
		labelled(t, "wild", "VHOST=wild.test", "BACKEND_WEIGHT=-1", "HTTPS_FRONTEND_ACL=use_backend {backend} if {{ ssl_fc_sni -m end .{hostname} }}",
			"HTTP_FRONTEND_ACL=acl host_{cleanedUpHostname} hdr_end(host) -i {hostname}\nuse_backend {backend} if host_{cleanedUpHostname}"),
		labelled(t, "stripped", "VHOST=stripped.test", "HTTP_BACKEND_PROXYPASS_PATH=/app",
			`HTTP_BACKEND_PROXYPASS_GLUE=reqirep "^([^ :]*)\ {proxypath}/?(.*)" "\1\ /\2"`),
		labelled(t, "dummy", "VHOST=dummy.test", fmt.Sprint("BACKEND_SERVER_OPTIONS=server api 127.0.0.1:", echoPort(t, "target"))),
	)
	f.apply(all...)
	harness.Must(t, os.Remove(authority)) // HAProxy has a copy, so this hinders no later reload.
	worker := f.procs().Worker
	f.apply(late...)
	expect(t, "the worker after members were added", f.procs().Worker, worker)

	expectAnswers(t, []visitCase{
		{f.http("verified.test/sni"), "inner.test"},
		{f.http("forged.test/sni"), "503"},
		{f.http("unverified.test/sni"), ""},
		{f.http("impatient.test/silent"), "504"},
		{f.http("busy.test/slow"), ""},
		{f.http("headers.test/X-Odd"), `%[src] ${HOME} "a" #b \'c`},
		{f.http("headers.test/X-Real-IP").with("X-Real-IP: 192.0.2.1"), "127.0.0.1"},
		{f.http("headers.test/X-Admin").with("X-Admin: 1"), ""},
		{f.http("headers.test/X-Safe"), ""},
		{f.https("headers.test/X-Safe"), "[shared] yes"},
		{f.http("elb.test/a?b"), "302 https://elb.test/a?b"},
		{own(elb, "elb.test/a").with("X-Forwarded-Proto: https, http"), "302 https://elb.test/a"},
		{f.http("elb.test/X-Forwarded-Port").with("X-Forwarded-Proto: https\r\nX-Forwarded-Port: 443"), "443"},
		{f.https("elb.test/X-Forwarded-For"), "[shared] "},
		{f.http("routed.test/a"), "301 https://routed.test/a"},
		{f.http("routed.test/a").with("X-Forwarded-Proto: https"), ""},
		{own(routesOnly, "routed.test/a"), ""},
		{f.http("office.test/a"), "403"},
		{f.http("office.test/a").with("X-Forwarded-For: 192.0.2.7, 198.51.100.1"), "403"},
		{f.http("office.test/a").with("X-Forwarded-For: 198.51.100.1, 192.0.2.7"), ""},
		{f.http("shut.test/a"), "403"},
		{f.http("hidden.test/X-Forwarded-For"), "127.0.0.1"},
		{f.byID("/hidden"), "503"},
		{f.http("wild.test/"), "wild /"},
		{f.https("a.wild.test/"), "[shared] wild /"},
		{f.http("notwild.test/"), "503"},
		{f.http("STRIPPED.test/app/a?host"), "stripped /a?host STRIPPED.test"},
		{f.http("dummy.test/"), "target /"},
		{f.http("probed.test/a"), ""},
		{f.http("logged.test/by-route"), ""},
		{own(logged, "logged.test/by-port"), ""},
	})
	expect(t, "the check", *probed.checked.Load(), "HEAD www 5%[src]")
	expect(t, "members that pass with a 401", f.Check("probed").Up, 1)
	expect(t, "the PROXY header", strings.HasPrefix(*behindProxy.preface.Load(), "PROXY TCP4 127.0.0.1 127.0.0.1 "), true)
	expect(t, "a port for the service with none", strings.Contains(readText(t, f.path), "\nlisten "+hidden.Settings.Name), false)

	headers := fetch(t, "http://"+f.plain.String()+"/a", "Host", "headers.test").header
	expect(t, "the response's headers", []string{headers.Get("Access-Control-Allow-Methods"), headers.Get("X-Powered-By")}, []string{"GET, 100%", ""})
	for host, want := range map[string]string{"closing.test": "true", "busy.test": "false"} {
		expect(t, "the task is told to close for "+host, exchange(t, f.plain, "GET /closing HTTP/1.1\r\nHost: "+host+"\r\n\r\n"), want)
	}
	expect(t, "the answer to half a request", exchange(t, addressOf(impatient), "GET / HT"), "408")

	var clients sync.WaitGroup
	for range 3 {
		clients.Go(func() { expectAnswers(t, []visitCase{{f.http("narrow.test/slow"), ""}}) })
	}
	clients.Wait()
	expect(t, "requests at once beyond the limit", narrow.overlapped.Load(), 0)

	log := filepath.Join(f.settings.Dir, "haproxy.log")
	harness.Eventually(t, "the access log", func() error {
		return same(len(regexp.MustCompile(`(?m)^127\.0\.0\.1:.* 200 .*"GET /by-(route|port) `).FindAllString(readText(t, log), -1)), 2)
	})
	expect(t, "requests in the log", strings.Count(readText(t, log), `"GET `), 2)
	expect(t, "warnings about the file", strings.Contains(readText(t, log), "parsing ["), false)

	// A new Host is first tried by pacer, which must speak as HAProxy does.
	late[0].Settings.Monitors[0].Host = "other.test"
	expect(t, "checks that wait for a trial", len(f.apply(late[0]).Unproven), 0)
	expect(t, "the check's Host", *behindProxy.checked.Load(), "GET other.test ")

	worker = f.procs().Worker
	f.restart()
	f.apply(slices.Concat(all[len(late):], late)...)
	expect(t, "the worker after pacer's restart", f.procs().Worker, worker)
	harness.Must(t, load.Stop().Err())
}

// exchange sends text as it is, and returns the body of a 200, or else the status.
func exchange(t *testing.T, at netip.AddrPort, text string) string {
	conn, err := net.Dial("tcp", at.String())
	harness.Must(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, text)
	harness.Must(t, errors.Join(err, conn.SetDeadline(time.Now().Add(harness.Patience))))
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	harness.Must(t, err)
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return fmt.Sprint(reply.StatusCode)
	}
	body, err := io.ReadAll(reply.Body)
	harness.Must(t, err)
	return string(body)
}

func TestASitesTemplatesShapeTheSharedPorts(t *testing.T) {
	moved := freeAddress(t)
	site, err := templates.ReadSite(map[string]string{
		"HEAD": "global\n daemon\n log /dev/log local0\n lua-load /marathon-lb/getmaps.lua\n" +
			"defaults\n log global\n timeout connect 5s\n timeout client 5s\n timeout server 100ms\nlisten stats\n bind 0.0.0.0:9090\n",
		"HTTP_FRONTEND_HEAD": "frontend in\n bind " + moved.String() + " accept-proxy\n mode http\n option httplog\n reqadd X-Edge:\\ 5%\n" +
			" http-request deny if { path /private }",
	}, "", conf.MarathonLBTemplate)
	harness.Must(t, err)
	f := newFront(t, func(c *haproxy.Config) { c.Site, c.LogOutput, c.CertificatesByHost = site, true, true })
	task := newWitness(t, false)
	certificate, _ := selfSigned(t, f.key, "own", "shop.test")
	f.apply(witnessed(t, "shop", task, "FRONTEND_HEAD=", "SSL_CERT="+certificate), witnessed(t, "logged", task, usualOptions+"option httplog"))
	through := func(url string) visit {
		v := visitAt(moved, url)
		v.preface = "PROXY TCP4 192.0.2.7 127.0.0.1 1 80\r\n"
		return v
	}
	expectAnswers(t, []visitCase{
		{through("shop.test/X-Forwarded-For"), "192.0.2.7"},
		{through("shop.test/X-Edge"), "5%"},
		{through("shop.test/private"), "403"},
		{through("shop.test/silent"), "504"},
		{visitAt(moved, "shop.test/"), "no answer"},
		{f.https("shop.test/a"), "[own] "},
	})
	harness.Eventually(t, "the site's log to keep every service's requests", func() error {
		return same(strings.Contains(readText(t, filepath.Join(f.settings.Dir, "haproxy.log")), "GET /X-Edge"), true)
	})

	broken := f.settings
	broken.Site.HTTP.Lines = []string{"http-request unheard-of"}
	if _, err := haproxy.New(broken); err == nil || !strings.Contains(err.Error(), "_HEAD templates") {
		t.Errorf("got %v", err)
	}
}

func TestNoTemplateAddsALineOfItsOwn(t *testing.T) {
	t.Parallel()
	recipes := []string{
		usualHead + "timeout server 5m\nbalance hdr(a)", usualServer + " ssl verify none sni str(a) maxconn 5 send-proxy",
		usualOptions + "http-request set-header X-A 'a b'", usualOptions + `rspadd X-A:\ bbbbbbbb`, usualOptions + "reqidel ^X-A:",
		"BACKEND_HTTP_OPTIONS=http-response add-header X-A aaaaaaaaaaaa", `BACKEND_HTTP_OPTIONS=reqrep ^([^\ ]*)\ /aaaaaa/(.*) \1\ /\2`,
		`BACKEND_HTTP_HEALTHCHECK_OPTIONS=option httpchk GET /aaaaaaaa HTTP/1.1\r\nHost:\ a\r\nX-A:\ bbbbbbbb`,
		"BACKEND_HTTP_HEALTHCHECK_OPTIONS=option httpchk\nhttp-check expect rstatus ^2", "BACKEND_STICKY_OPTIONS=cookie aaaaaa insert",
		"HTTPS_FRONTEND_ACL=use_backend {backend} if {{ ssl_fc_sni {hostname} }} or {{ ssl_fc_sni {hostname} }} {{ path_beg /aaaaaaaaaaaa }}",
		"FRONTEND_HEAD=frontend {backend}\nbind *:{servicePort} accept-proxy", "BACKEND_HTTP_OPTIONS=http-request deny unless { src 192.0.2.1 }",
	}
	odd := []string{
		"\nlisten smuggled\n", `\nsmuggled`, `\r\nsmuggled\ a`, `\x0asmuggled`, "\rsmuggled", "\u2028", "\x00", "\x02", "'", `\'`, `"`, `\"`, `\`, `\\`,
		`\#`, "%", "%%", "%[env(HOME)]", "${HOME}", `\x24`, "{", "}}", "{backend}", "{hostname}", ";", " ", `\ `, ",", " if ", "é", "-",
	}
	random := rand.New(rand.NewPCG(1, 2))
	var services []*balancer.Service
	for i := range 1500 {
		name, text, _ := strings.Cut(recipes[i%len(recipes)], "=")
		for range 1 + random.IntN(2) {
			at := len(text) - random.IntN(min(len(text), 40))
			text = text[:at] + odd[random.IntN(len(odd))] + text[at:]
		}
		fields := fmt.Sprintf(`"ports":[%d],"tasks":[{"id":"t","host":"127.0.0.1","ports":[1]}],"healthChecks":[{"portIndex":0}]`, 20000+i)
		svc := serviceOfApp(t, fmt.Sprint("app", i), fields, fmt.Sprint("VHOST=a", i), "STICKY=true", name+"="+text)
		if svc.Settings != nil {
			services = append(services, svc)
		}
	}
	config := baseConfig(t)
	config.HTTPAddress = "127.0.0.1:80"
	text, reports, err := haproxy.Render(config, services)
	harness.Must(t, err)
	for _, report := range reports {
		if reason(report) == "InvalidSpec" {
			t.Errorf("labels gave settings that the driver refuses: %v", report.Err)
		}
	}
	quoted := regexp.MustCompile(`'[^']*'|\\'`)
	suspect := regexp.MustCompile(`smuggled|HOME|["'#\\;]|[^ -~]`)
	for line := range strings.SplitSeq(string(text), "\n") {
		bare := quoted.ReplaceAllString(line, "")
		if suspect.MatchString(bare) || strings.Contains(strings.ReplaceAll(line, "%%", ""), "-header 'X-A' '%") {
			t.Errorf("a template's text is in %q", line)
		}
	}
	if len(services) < 300 {
		t.Errorf("only %d templates were accepted", len(services))
	}
	path := writeFile(t, filepath.Join(t.TempDir(), "haproxy.cfg"), string(text))
	if output, err := exec.CommandContext(t.Context(), config.Binary, "-c", "-f", path).CombinedOutput(); err != nil {
		t.Errorf("%v: %.2000s", err, output)
	}
}
