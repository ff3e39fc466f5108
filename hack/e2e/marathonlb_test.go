package e2e

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
	marathonsim "github.com/pacer-lb/pacer/hack/sim/marathon"
	"github.com/pacer-lb/pacer/internal/core/labels"
)

// startProxySite starts a pacer that also runs HAProxy, on loopback alone, and returns its shared HTTP address.
func startProxySite(t *testing.T, opts harness.StackOptions, prepare func(site)) (s site, shared string) {
	t.Helper()
	shared = harness.Address(t).String()
	opts.Args = []string{
		"--haproxy-group", "external", "--haproxy-binary", harness.Need(t, "haproxy"), "--haproxy-stop-on-exit",
		"--haproxy-bind-address", "127.0.0.1", "--haproxy-http-address", shared, "--haproxy-https-address", "0",
	}
	s = newSite(t, opts)
	prepare(s)
	// The harness would kill pacer, which leaves HAProxy running.
	t.Cleanup(func() { harness.Must(t, s.Pacer.Stop()) })
	harness.Must(t, s.Pacer.Start())
	return s, shared
}

// lbApp is an app in the group external with a free service port. Labels are name, value, name, value.
func lbApp(t *testing.T, id string, instances int, pairs ...string) marathonsim.App {
	t.Helper()
	app := marathonsim.App{
		ID: id, Instances: instances, HealthPath: "/", ServicePorts: []int{int(harness.Address(t).Port())},
		Labels: map[string]string{"HAPROXY_GROUP": "external"},
	}
	for pair := range slices.Chunk(pairs, 2) {
		app.Labels[pair[0]] = pair[1]
	}
	return app
}

func servicePortOf(app marathonsim.App) string { return fmt.Sprint("127.0.0.1:", app.ServicePorts[0]) }

type routedReply struct {
	status int
	header http.Header
	body   string
}

// getRouted sends one request on a new connection, and follows no redirect.
func getRouted(address, host, path, cookie string) (routedReply, error) {
	request, err := http.NewRequest(http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return routedReply{}, err
	}
	request.Host = host
	request.Header.Set("Cookie", cookie)
	client := http.Client{
		Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Patience / 3,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	reply, err := client.Do(request)
	if err != nil {
		return routedReply{}, err
	}
	body, err := io.ReadAll(reply.Body)
	return routedReply{reply.StatusCode, reply.Header, strings.TrimSpace(string(body))}, errors.Join(err, reply.Body.Close())
}

// routesTo waits until a request is answered by a task of the app.
func (s site) routesTo(t *testing.T, address, host, path, id string) {
	t.Helper()
	harness.Eventually(t, host+path+" to reach "+id, func() error {
		reply, err := getRouted(address, host, path, "")
		if err == nil && !slices.ContainsFunc(s.Marathon.Tasks(id), func(task marathonsim.Task) bool { return task.ID == reply.body }) {
			err = fmt.Errorf("got %d %.80q", reply.status, reply.body)
		}
		return err
	})
}

// sticks waits for a cookie, and then fails unless it keeps the client on one member.
func sticks(t *testing.T, address, name string) {
	t.Helper()
	var first routedReply
	harness.Eventually(t, "a cookie", func() (err error) {
		first, err = getRouted(address, "", "/", "")
		return errors.Join(err, contains(first.header.Get("Set-Cookie"), name+"="))
	})
	cookie, _, _ := strings.Cut(first.header.Get("Set-Cookie"), ";")
	for range 4 {
		next, err := getRouted(address, "", "/", cookie)
		harness.Must(t, errors.Join(err, same("the member", next.body, first.body)))
	}
}

// objectShows waits until the object of this name has a reason in its Ready condition.
func (s site) objectShows(t *testing.T, name, reason string, words ...string) {
	t.Helper()
	harness.Eventually(t, name+" to be "+reason, func() error {
		services, err := s.Pacer.Services()
		if i := slices.IndexFunc(services, func(svc v1alpha1.LoadBalancerService) bool { return svc.Name == name }); i >= 0 {
			return readyReason(&services[i], reason, words...)
		}
		return errors.Join(err, errors.New("there is no such object"))
	})
}

func (s site) proxyApplies(t *testing.T, apps ...marathonsim.App) {
	t.Helper()
	harness.Must(t, s.Marathon.Deploy(apps...))
	for _, app := range apps {
		s.objectShows(t, labels.HAProxyObjectName(app.ID, 0), v1alpha1.ReasonApplied)
	}
}

func (s site) proxyConfig(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(s.Pacer.DataDir(), "haproxy", "haproxy.cfg"))
	harness.Must(t, err)
	return string(text)
}

func TestMarathonLBLabels(t *testing.T) {
	s, shared := startProxySite(t, harness.StackOptions{}, func(site) {})
	web := lbApp(t, "/shop/web", 2, "HAPROXY_0_VHOST", "Shop.test,www.shop.test", "HAPROXY_0_STICKY", "true")
	api := lbApp(t, "/shop/api", 1, "HAPROXY_0_VHOST", "shop.test", "HAPROXY_0_PATH", "-i /api /v2", "HAPROXY_0_BALANCE", "leastconn")

	step(t, "routes", func(t *testing.T) {
		s.proxyApplies(t, web, api,
			lbApp(t, "/first", 1, "HAPROXY_0_VHOST", "shop.test", "HAPROXY_0_PATH", "/v", "HAPROXY_0_BACKEND_WEIGHT", "2"),
			lbApp(t, "/login", 1, "HAPROXY_0_VHOST", "login.test", "HAPROXY_0_REDIRECT_TO_HTTPS", "yes"),
			lbApp(t, "/office", 1, "HAPROXY_0_VHOST", "office.test", "HAPROXY_0_BACKEND_NETWORK_ALLOWED_ACL", "192.0.2.0/24 198.51.100.7"))
		s.routesTo(t, shared, "WWW.shop.test", "/api", web.ID)
		s.routesTo(t, shared, "shop.test", "/APIx", api.ID)
		s.routesTo(t, shared, "shop.test", "/v2", "/first")
		answers(t, servicePortOf(web), s.Marathon.Tasks(web.ID))
		sticks(t, servicePortOf(web), "mesosphere_server_id")
		for host, status := range map[string]int{"login.test": http.StatusMovedPermanently, "office.test": http.StatusForbidden} {
			reply, err := getRouted(shared, host, "/", "")
			harness.Must(t, errors.Join(err, same("the status for "+host, reply.status, status)))
		}
		harness.Must(t, contains(s.proxyConfig(t), fmt.Sprint(" shop_web_", web.ServicePorts[0], "\n")))
	})

	step(t, "label text stays text", func(t *testing.T) {
		const odd = `/o'd"d;#%[src]${HOME}\`
		before := s.stored(t, revision)
		s.proxyApplies(t, lbApp(t, "/odd", 1, "HAPROXY_0_VHOST", "odd.test", "HAPROXY_0_PATH", odd+" /it's;$HOME",
			"HAPROXY_GROUP", "external,"+odd+"\nlisten smuggled", "HAPROXY_0_BACKEND_HEAD", "backend smuggled\n  timeout server 1s"))
		s.routesTo(t, shared, "odd.test", "/it's;$HOME", "/odd")
		harness.Must(t, s.Pacer.WaitVerifies(1)) // The file follows the member a moment later.
		config := s.proxyConfig(t)

		for i, name := range []string{"VHOST", "PATH", "BALANCE", "MODE", "PORT", "BIND_ADDR", "SSL_CERT", "BACKEND_NETWORK_ALLOWED_ACL", "AUTH", "BACKEND_HEAD"} {
			id, label := fmt.Sprint("/bad-", i), "HAPROXY_0_"+name
			harness.Must(t, s.Marathon.Deploy(lbApp(t, id, 1, "HAPROXY_0_VHOST", "shop.test", label, odd+"\r\nlisten smuggled")))
			reason := v1alpha1.ReasonInvalidLabel
			if name == "BACKEND_HEAD" {
				reason = v1alpha1.ReasonUnsupported
			}
			s.objectShows(t, labels.HAProxyObjectName(id, 0), reason, label)
		}
		harness.Must(t, s.Pacer.WaitVerifies(1))
		harness.Must(t, same("the configuration", s.proxyConfig(t), config))
		if strings.Contains(config, "smuggled") {
			t.Errorf("label text is in the configuration:\n%s", config)
		}
		after := s.stored(t, revision)
		maps.DeleteFunc(after, func(name, _ string) bool { return before[name] == "" })
		harness.Must(t, same("the other objects", after, before))
		s.routesTo(t, shared, "shop.test", "/", web.ID)
	})

	step(t, "a login", func(t *testing.T) { s.addsALogin(t, shared) })

	step(t, "one app on both balancers, and then only its version", func(t *testing.T) {
		app := lbApp(t, "/both", 2)
		maps.Copy(app.Labels, webApp(t, app.ID, 2).Labels)
		s.proxyApplies(t, app)
		s.objectShows(t, labels.ObjectName(app.ID, 0), v1alpha1.ReasonApplied)
		path, addresses := s.path(app.ID), []string{servicePortOf(app), s.address(app.ID)}
		for _, address := range addresses {
			answers(t, address, s.Marathon.Tasks(app.ID))
		}

		version := lbApp(t, "/both-2", 1, labels.GroupLabel, app.ID, labels.PortLabel(0), strconv.Itoa(app.ServicePorts[0]))
		maps.Copy(version.Labels, app.Labels)
		harness.Must(t, s.Marathon.Deploy(version))
		harness.Eventually(t, "the version to join", func() error {
			return harness.HasMembers(s.BigIP, path, append(s.Marathon.Tasks(app.ID), s.Marathon.Tasks(version.ID)...))
		})
		harness.Must(t, s.Marathon.Delete(app.ID))
		harness.Eventually(t, "the app to leave", func() error { return harness.HasMembers(s.BigIP, path, s.Marathon.Tasks(version.ID)) })
		for _, address := range addresses {
			answers(t, address, s.Marathon.Tasks(version.ID))
		}
	})

	step(t, "leaving the group closes the port", func(t *testing.T) {
		s.relabel(t, api.ID, "HAPROXY_GROUP", "internal")
		s.routesTo(t, shared, "shop.test", "/api", web.ID)
		harness.Eventually(t, "the port to close", func() error {
			_, err := harness.Get("http://" + servicePortOf(api))
			return contains(fmt.Sprint(err), "refused")
		})
	})

	step(t, "the further BIG-IP labels", func(t *testing.T) {
		harness.Must(t, s.BigIP.AddProfile("http", "/Common/http-xff"))
		app := webApp(t, "/extras", 1)
		plain := maps.Clone(app.Labels)
		maps.Copy(app.Labels, map[string]string{
			"F5_0_PERSISTENCE": "cookie", "F5_0_IRULES": "Common/_sys_https_redirect", "F5_0_PROFILES": "/Common/oneconnect",
			"F5_0_TCP_PROFILE": "/Common/tcp-lan-optimized", "F5_0_HTTP_PROFILE": "/Common/http-xff", "F5_0_SERVER_SSL_PROFILE": "/Common/serverssl",
			"F5_0_CONNECTION_LIMIT": "50", "F5_0_ALLOWED_SOURCES": "192.0.2.0/24", "F5_0_MONITOR_TYPE": "https", "F5_0_MONITORS": "/Common/tcp",
		})
		s.publish(t, app)
		path := s.path(app.ID)
		deviceHas := func(want string) {
			t.Helper()
			harness.Eventually(t, "the device to follow the labels", func() error {
				v, _ := s.BigIP.Virtual(path)
				pool, _ := s.BigIP.Pool(path)
				return same("the settings", fmt.Sprint(v.Profiles, v.Rules, " ", v.Persist, " ", v.Source, " ", v.ConnectionLimit, pool.Monitors), want)
			})
		}
		full := "[/Common/http-xff /Common/oneconnect /Common/serverssl /Common/tcp-lan-optimized] [/Common/_sys_https_redirect] " +
			"/Common/cookie 192.0.2.0/24 50 [/Common/tcp " + path + "_0_https]"
		deviceHas(full)
		s.rest(t)
		s.staysQuiet(t, 1)

		s.relabel(t, app.ID, "F5_0_ALLOWED_SOURCES", "192.0.2.0/33", "F5_0_SERVER_SSL_PROFILE", "serverssl")
		s.objectShows(t, labels.ObjectName(app.ID, 0), v1alpha1.ReasonInvalidLabel, "F5_0_SERVER_SSL_PROFILE")
		harness.Must(t, s.Pacer.WaitVerifies(1))
		deviceHas(full)

		harness.Must(t, s.Marathon.SetLabels(app.ID, plain))
		deviceHas("[/Common/http /Common/tcp] []  0.0.0.0/0 0 [" + path + "_0_http]")
		s.serves(t, app.ID)
	})
}
