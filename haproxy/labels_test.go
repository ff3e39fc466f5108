package haproxy_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	"github.com/pacer-lb/pacer/haproxy"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// front is a rig with all the shared ports. Its certificate is called shared, and is for *.test and *.wild.test.
type front struct {
	*rig
	plain, secure, appID netip.AddrPort
	key                  *ecdsa.PrivateKey
}

func newFront(t *testing.T, edits ...func(*haproxy.Config)) front {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(t, err)
	f := front{plain: freeAddress(t), secure: freeAddress(t), appID: freeAddress(t), key: key}
	certificate, _ := selfSigned(t, key, "shared", "*.test", "*.wild.test")
	f.rig = newRig(t, append(edits, func(c *haproxy.Config) {
		c.HTTPAddress, c.HTTPSAddress, c.AppIDAddress = f.plain.String(), f.secure.String(), f.appID.String()
		c.Certificates = []string{certificate}
	})...)
	return f
}

func (f front) http(url string) visit { return visitAt(f.plain, url) }

func (f front) https(url string, certificate ...tls.Certificate) visit {
	v := visitAt(f.secure, url)
	return v.over(v.host, certificate...)
}

func (f front) byID(id string) visit {
	return visitAt(f.appID, "any/").with("X-Marathon-App-Id: " + id)
}

func own(svc *balancer.Service, url string) visit { return visitAt(addressOf(svc), url) }

func TestEachLabelAsAClientSeesIt(t *testing.T) {
	f := newFront(t)
	f.apply(labelled(t, "busy", "VHOST=busy.test"))
	load, err := harness.StartLoad(harness.LoadOptions{Address: f.plain, Host: "busy.test", Fresh: 2, KeepAlive: 2})
	harness.Must(t, err)
	defer load.Stop()

	server, _ := selfSigned(t, f.key, "own")
	staffCA, staff := selfSigned(t, f.key, "staff")
	guestCA, guest := selfSigned(t, f.key, "guest")
	admin := labelled(t, "admin", "VHOST=admin.test", annLogin)
	office := labelled(t, "office", "VHOST=office.test", "BACKEND_NETWORK_ALLOWED_ACL=192.0.2.0/24")
	modern := labelled(t, "modern", "MODE=http", "SSL_CERT="+server, "BIND_OPTIONS=ssl-min-ver TLSv1.3 no-tls-tickets")
	mutual := labelled(t, "mutual", "VHOST=mutual.test", "SSL_CERT="+server, "BIND_OPTIONS=ca-file "+staffCA+" verify required")
	proxied := labelled(t, "proxied", "BIND_OPTIONS=accept-proxy", "BACKEND_NETWORK_ALLOWED_ACL=192.0.2.0/24")
	revokedCA, issuer := selfSigned(t, f.key, "issuer")
	revoked, valid := issuedBy(t, issuer, revokedSerial), issuedBy(t, issuer, revokedSerial+1)
	crl := revocationList(t, issuer)
	f.apply(admin, office, modern, mutual, proxied,
		labelled(t, "strict", "VHOST=strict.test", "BIND_OPTIONS=ca-file "+revokedCA+" crl-file "+crl+" verify required"),
		labelled(t, "lax", "VHOST=lax.test", "BIND_OPTIONS=ca-file "+revokedCA+" verify required"),
		labelled(t, "named", "VHOST=named.test", "SSL_CERT="+server, fmt.Sprint("PORT=", f.secure.Port())),
		labelled(t, "guests", "VHOST=guests.test", "BIND_OPTIONS=ca-file "+guestCA+" verify required"),
		labelled(t, "reports", "VHOST=admin.test,open.test", "PATH=/reports", "BACKEND_WEIGHT=9"),
		labelled(t, "bobs", "VHOST=admin.test", "PATH=/bob", bobLogin),
		labelled(t, "inner", "VHOST=admin.test", "PATH=/bob/inner"),
		labelled(t, "safe", "VHOST=safe.test", "REDIRECT_TO_HTTPS=true", "USE_HSTS=true", annLogin),
		labelled(t, "below", "VHOST=safe.test", "PATH=/below"),
		labelled(t, "wild", "VHOST=*.wild.test", annLogin),
		labelled(t, "paths", "VHOST=a.wild.test,free.wild.test", "PATH=/paths"),
		labelled(t, "free", "VHOST=free.wild.test"),
		labelled(t, "ported", "VHOST=open.test:8080"),
		labelled(t, "strip", "VHOST=strip.test", "PATH=-i /a.b", "HTTP_BACKEND_PROXYPASS_PATH=/a.b", "HTTP_BACKEND_REDIR=/a.b/home"),
		labelled(t, "moved", "VHOST=moved.test", "HTTP_BACKEND_REVPROXY_PATH=/new%20'$HOME#", "HTTP_BACKEND_REDIR=/%[src]"),
	)
	from := func(source string) visit {
		v := own(proxied, "any/")
		v.preface = "PROXY TCP4 " + source + " 127.0.0.1 1 2\r\n"
		return v
	}
	session := &oneSession{}
	const ann, bob = `401 Basic realm="Ann's place"`, `401 Basic realm="bob"`
	toHTTPS := fmt.Sprint("301 https://safe.test:", f.secure.Port())
	cases := []visitCase{
		// A password guards every way in.
		{f.http("admin.test/"), ann},
		{f.http("admin.test/").with(asBob), ann},
		{f.http("admin.test/").with(asAnn), "admin /"},
		{f.https("admin.test/"), "[shared] " + ann},
		{own(admin, "any/"), ann},
		{own(admin, "any/").with(asAnn), "admin /"},
		{f.byID("/admin"), ann},
		{f.byID("/ADMIN\r\n" + asAnn), "admin /"},
		{f.byID("/nobody"), "503"},
		{f.byID("/proxied"), "503"},
		// It covers other apps' paths, unless they have their own.
		{f.http("admin.test/reports"), ann},
		{f.http("ADMIN.test:80/reports"), ann},
		{f.http("admin.test//reports"), ann},
		{f.http("admin.test/%72eports"), ann},
		{f.https("admin.test/reports").with(asAnn), "[shared] reports /reports"},
		{f.http("open.test/reports"), "reports /reports"},
		{f.http("admin.test/bob").with(asAnn), bob},
		{f.http("admin.test/bob").with(asBob), "bobs /bob"},
		{f.http("admin.test/bob/inner").with(asAnn), bob},
		{f.http("admin.test/bob/inner").with(asBob), "inner /bob/inner"},
		{f.http("x.y.wild.test/"), ann},
		{f.http("wild.test/"), "503"},
		{f.http("a.wild.test/paths"), ann},
		{f.http("free.wild.test/paths"), "paths /paths"},
		// The redirect covers them too, and comes before the password.
		{f.http("safe.test/"), toHTTPS + "/"},
		{f.http("safe.test/below?x"), toHTTPS + "/below?x"},
		{f.https("safe.test/below"), "[shared] " + ann},
		{f.https("safe.test/").with(asAnn), "[shared] safe / max-age=15768000"},
		// A path leads nowhere else in its app.
		{f.http("open.test/reports/../secret"), "400"},
		{f.http("open.test/reports/%2E%2e%2fsecret"), "400"},
		{f.http("open.test/reports/..a?../"), "reports /reports/..a?../"},
		{f.http("open.test:8080/"), "ported /"},
		{f.http("open.test:18080/"), "503"},
		{f.http("open.test/"), "503"},
		{f.http("strip.test:80/A.B/x/y?host"), "strip /x/y?host strip.test"},
		{f.http("strip.test/a.b/"), "301 /a.b/home"},
		{f.http("moved.test/"), "301 /%[src]"},
		{f.byID("/moved"), "moved /"},
		{f.http("moved.test/x?to=/old"), "302 /new%20'$HOME#"},
		{f.http("moved.test/x?to=https://moved.test:1/old"), "302 /new%20'$HOME#"},
		{f.http("moved.test/x?to=//other.test/old"), "302 //other.test/old"},
		{own(office, "any/"), "403"},
		{f.byID("/office"), "403"},
		{from("192.0.2.1"), "proxied /"},
		{from("198.51.100.1"), "no answer"},
		{own(modern, "any/").over("any"), "[own] modern /"},
		{own(modern, "any/").over("any").upTo(tls.VersionTLS12), "no answer"},
		// A client certificate guards every way in, and counts only where its authority does.
		{own(mutual, "any/").over("any", staff), "[own] mutual /"},
		{own(mutual, "any/").over("any", guest), "no answer"},
		{own(mutual, "any/").over("any"), "no answer"},
		{f.https("mutual.test/", staff), "[own] mutual /"},
		{f.https("mutual.test/"), "no answer"},
		{f.https("guests.test/", guest), "[shared] guests /"},
		{f.https("mutual.test/").over("guests.test", guest), "[shared] 403"},
		{f.https("mutual.test/").over("busy.test", staff), "[shared] 403"},
		{f.https("lax.test/", revoked), "[shared] lax /"},
		{f.https("strict.test/", revoked), "no answer"},
		{f.https("strict.test/", valid), "[shared] strict /"},
		{f.https("guests.test/", guest).resuming(session), "[shared] guests /"},
		{f.https("mutual.test/").resuming(session), "no answer"},
		{own(mutual, "any/").over("any").resuming(session), "no answer"},
		{f.https("named.test/"), "[own] named /"},
		{f.http("mutual.test/"), "403"},
		{f.byID("/mutual"), "403"},
	}
	expectAnswers(t, cases)

	// It all comes from the record, and needs no original of a file.
	harness.Must(t, os.Remove(staffCA))
	f.restart()
	f.apply(labelled(t, "later"))
	expectAnswers(t, cases)
	harness.Must(t, load.Stop().Err())

	info, err := os.Stat(f.path)
	harness.Must(t, err)
	expect(t, "the file's mode", info.Mode().Perm(), 0o600)
	expect(t, "a hash in the audit log", strings.Contains(f.log.String(), "$saltsalt"), false)
	hidden := string(conf.WithoutPasswords([]byte(readText(t, f.path))))
	expect(t, "a hash that is not hidden", strings.Contains(hidden, "$saltsalt") || strings.Contains(hidden, "$other"), false)
}

func TestMarathonLBsOrderAndCertificatesByHost(t *testing.T) {
	f := newFront(t, func(c *haproxy.Config) { c.OrderByWeight, c.CertificatesByHost = true, true })
	// HAProxy would rather take the shared certificate, for the kind of its key.
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	harness.Must(t, err)
	greedy, _ := selfSigned(t, key, "greedy", "shop.test", "old.test")
	wild, _ := selfSigned(t, key, "wild")
	second := labelled(t, "second", "MODE=http")
	second.Group = "/a"
	first := labelled(t, "a", "VHOST=shop.test", "PATH=/api")
	if first.Settings.Listener.Port > second.Settings.Listener.Port {
		first.Settings.Listener, second.Settings.Listener = second.Settings.Listener, first.Settings.Listener
	}
	f.apply(first, second,
		labelled(t, "b", "VHOST=shop.test", "PATH=/api/v2"),
		labelled(t, "heavy", "VHOST=old.test", "BACKEND_WEIGHT=5", "SSL_CERT="+greedy, "BIND_OPTIONS=no-tlsv12"),
		labelled(t, "hidden", "VHOST=old.test", "PATH=/hidden"),
		labelled(t, "last", "VHOST=*.wild.test", "BACKEND_WEIGHT=-1", "SSL_CERT="+wild),
		labelled(t, "named", "VHOST=named.wild.test"),
	)
	cases := []visitCase{
		{f.http("shop.test/api/v2"), "a /api/v2"},
		{f.byID("/a"), "a /"},
		{f.https("old.test/hidden"), "[greedy] heavy /hidden"},
		{f.https("old.test/").upTo(tls.VersionTLS12), "no answer"},
		{f.https("shop.test/api").upTo(tls.VersionTLS12), "[shared] a /api"},
		{f.https("x.wild.test/"), "[wild] last /"},
		{f.https("named.wild.test/"), "[shared] named /"},
		{f.https("unknown.example/"), "[shared] 503"},
	}
	expectAnswers(t, cases)

	f.want(labelled(t, "rival", "VHOST=old.test", "PATH=/rival", "SSL_CERT="+wild),
		labelled(t, "broken", "VHOST=broken.test", "BIND_OPTIONS=ciphers NO-SUCH-CIPHER"),
		labelled(t, "curveless", "VHOST=curveless.test", "BIND_OPTIONS=curves none"))
	f.apply(labelled(t, "bystander", "VHOST=bystander.test"))
	f.expectRefusal("rival", v1alpha1.ReasonConflict, "another certificate")
	f.expectRefusal("broken", v1alpha1.ReasonRefused, "cipher")
	f.expectRefusal("curveless", v1alpha1.ReasonRefused, "curves")
	expectAnswers(t, cases)
}

func TestDeclaredRoutesMatchAsTheAPISays(t *testing.T) {
	f := newFront(t)
	routes := map[string]v1alpha1.Route{
		"cart":  {Host: "shop.test", Path: "/cart/", PathType: v1alpha1.PathSegments},
		"case":  {Host: "shop.test", Path: "/Cart/x", PathType: v1alpha1.PathSegments, IgnoreCase: true},
		"port":  {Host: "*.test", HostPort: 81},
		"wild":  {Host: "*.test"},
		"deep":  {Host: "*.shop.test", Path: "/cart"},
		"acme":  {Host: "*", Path: "/.well-known"},
		"other": {Host: "*", Path: "/", PathType: v1alpha1.PathSegments},
	}
	var services []*balancer.Service
	var names []string
	for name, route := range routes {
		services, names = append(services, routed(t, name, route)), append(names, name)
	}
	f.apply(services...)
	slices.SortFunc(names, func(a, b string) int { return v1alpha1.CompareRoutes(routes[a], routes[b]) })
	for _, host := range []string{"shop.test", "SHOP.test:81", "a.shop.test", "test", "badshop.test:181", "other.example"} {
		for _, path := range []string{"/", "/cart", "/cart/", "/cartoon", "/CART/X/y", "/cart/xy", "/.well-known/a"} {
			first := slices.IndexFunc(names, func(name string) bool { return routes[name].Matches(host, path) })
			expect(t, host+path, f.http(host+path+"?q").answer(), names[first])
		}
	}
}

func TestAGuardThatCannotBeAppliedCloses(t *testing.T) {
	f := newFront(t)
	site, docs := labelled(t, "site", "VHOST=site.test"), labelled(t, "docs", "VHOST=site.test,docs.test,new.test", "PATH=/docs")
	f.apply(site, docs)
	answers := func() string {
		return strings.Join([]string{f.http("site.test/").answer(), own(site, "any/").answer(), f.byID("/site").answer(),
			f.http("site.test/docs").answer(), f.http("docs.test/docs").answer()}, ", ")
	}
	const open, closed = "site /, site /, site /, docs /docs, docs /docs", "503, no answer, 503, 503, docs /docs"
	// change applies a service and those that it wakes.
	change := func(svc *balancer.Service) {
		f.want(svc)
		for _, name := range f.settle(svc.Name).Wake {
			f.settle(name)
		}
	}

	invalid := *site
	invalid.Protection = labelled(t, "site", "VHOST=site.test", "AUTH=realm:ann:sesame").Protection
	change(&invalid)
	expect(t, "with an invalid label", answers(), closed)
	f.expectRefusal("docs", v1alpha1.ReasonGuardNotInForce, "within site.test")
	change(site)
	expect(t, "with the label removed", answers(), open)

	site.Settings.HAProxy.Auth = &v1alpha1.BasicAuth{Realm: "r", User: "ann", PasswordHash: annHash}
	site.Settings.Listener.TLS = &v1alpha1.TLS{CertificateFile: "/missing.pem"}
	change(site)
	expect(t, "with refused settings", answers(), closed)
	f.restart()
	change(docs)
	expect(t, "before the holder's object is back", answers(), closed)
	change(site)
	expect(t, "after a restart", answers(), closed)
	site.Settings.Listener.TLS = nil
	change(site)
	const asked = `401 Basic realm="r"`
	expect(t, "with the guard in force", answers(), strings.Repeat(asked+", ", 4)+"docs /docs")

	site.Switch = &v1alpha1.Switch{State: v1alpha1.SwitchDisabled}
	change(site)
	expect(t, "with the holder disabled", answers(), "503, no answer, 503, "+asked+", docs /docs")

	change(labelled(t, "new", "VHOST=new.test", "AUTH=realm:ann:sesame"))
	expect(t, "on the host of an app that was never served", f.http("new.test/docs").answer(), "503")
	f.restart()
	change(docs)
	expect(t, "before that app's object is back", f.http("new.test/docs").answer(), "503")
	change(labelled(t, "new", "VHOST=new.test"))
	expect(t, "once it is back with no password", f.http("new.test/docs").answer(), "docs /docs")
}

func TestAClashOverItsOwnPortLeavesAServiceItsRoutes(t *testing.T) {
	f := newFront(t)
	other, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer func() { _ = other.Close() }()
	port := fmt.Sprint("PORT=", freeAddress(t).Port())
	maps, news := labelled(t, "maps", "VHOST=maps.test", port), labelled(t, "news", "VHOST=news.test", port)
	late := labelled(t, "late", "VHOST=late.test", fmt.Sprint("PORT=", netip.MustParseAddrPort(other.Addr().String()).Port()))
	expect(t, "warnings", f.apply(maps, late, news).Warnings, []string{"only its routes reach it, as service maps holds the address " + addressOf(maps).String()})
	expectAnswers(t, []visitCase{
		{f.http("maps.test/"), "maps /"}, {f.http("news.test/"), "news /"}, {f.http("late.test/"), "late /"}, {own(news, "news.test/"), "maps /"},
	})
	reloads := f.procs().Reloads
	f.restart()
	f.apply(maps, late, news)
	expect(t, "reloads after a restart", f.procs().Reloads, reloads)

	maps.Absent = true
	f.want(maps)
	expect(t, "who is woken", f.settle("maps").Wake, []string{"news"})
	harness.Must(t, other.Close())
	harness.Must(t, f.Verify(t.Context()))
	expect(t, "warnings", len(f.apply(late, news).Warnings), 0)
	expectAnswers(t, []visitCase{{own(news, "any/"), "news /"}, {own(late, "any/"), "late /"}})
}

func TestTheCheckProbesAnotherPortOfEachTask(t *testing.T) {
	r := newRig(t)
	good, bad := newTask(t, "good"), newTask(t, "bad")
	bad.sick.Store(true)
	a, b, c := echoPort(t, "a"), echoPort(t, "b"), echoPort(t, "c")
	port := freeAddress(t).Port()
	app := func(probeA, probeB *task, more string) *balancer.Service {
		return serviceOfApp(t, "shop", fmt.Sprintf(`"ports":[%d,1],
			"healthChecks":[{"protocol":"MESOS_HTTP","portIndex":1,"path":"/health","intervalSeconds":1,"maxConsecutiveFailures":0}],
			"tasks":[{"id":"a","host":"127.0.0.1","ports":[%d,%d]},{"id":"b","host":"127.0.0.1","ports":[%d,%d]}%s]`,
			port, a, probeA.at.Port(), b, probeB.at.Port(), more), "BACKEND_HEALTHCHECK_PORT_INDEX=1")
	}
	servedBy := func(svc *balancer.Service, want string) {
		t.Helper()
		r.want(svc)
		harness.Eventually(t, want, func() error {
			r.settle("shop")
			return same(fmt.Sprint(spread(t, 4, urlOf(svc))), want)
		})
	}
	servedBy(app(good, bad, ""), "map[a /:4]")
	reloads := r.procs().Reloads
	servedBy(app(bad, bad, fmt.Sprintf(`,{"id":"c","host":"127.0.0.1","ports":[%d,%d]}`, c, good.at.Port())), "map[c /:4]")
	expect(t, "reloads", r.procs().Reloads, reloads)
}
