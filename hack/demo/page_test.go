package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/hack/harness"
)

var screenshots = flag.String("screenshots", "", "test the page in Chromium, and put its screenshots in this `directory`")

// visit is someone on call, with the demo, a browser and a shell.
type visit struct {
	*browser
	d *demo
}

func TestThePageInChromium(t *testing.T) {
	if *screenshots == "" {
		t.Skip("`make page` runs this")
	}
	d, err := newDemo(newScreen(os.Stdout, false))
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, d.close()) })
	harness.Must(t, d.tour(t.Context()))
	v := visit{startBrowser(t), d}
	v.wear(looks[0])
	v.open(d.page)
	v.shows("All is well", "Live")
	v.inspect("well")

	v.findsAndMendsTheFaults()
	v.watchesCanaries()
	v.readsMarkupAsText()
	v.quiet()
	v.learnsWhatIsStale()
	v.signsIn()
}

func (v visit) order(verb, what string) {
	v.t.Helper()
	_, err := v.d.obey(v.t.Context(), verb, what)
	harness.Must(v.t, err)
}

func (v visit) pacer(args ...string) string {
	v.t.Helper()
	result, err := v.d.Pacer.Exec(args...)
	if err != nil || result.Code != 0 {
		v.t.Fatalf("pacer %q: %v %s", args, err, result)
	}
	return result.Stdout
}

// inspect photographs the view in each look, and checks that it fits.
func (v visit) inspect(name string) {
	v.t.Helper()
	for _, l := range looks {
		v.wear(l)
		if width := v.eval("document.documentElement.scrollWidth"); width != strconv.Itoa(l.width) {
			v.t.Errorf("%s is %s wide in the look %s", name, width, l.name)
		}
		dark := v.eval(`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 64`)
		if dark != strconv.FormatBool(l.scheme == "dark") {
			v.t.Errorf("%s does not follow the scheme %s", name, l.scheme)
		}
		height, _ := strconv.Atoi(v.eval("document.documentElement.scrollHeight"))
		v.photograph(filepath.Join(*screenshots, name+"-"+l.name+".png"), l.width, height)
	}
}

// paste runs the first command on the page that has this text, as it stands.
func (v visit) paste(part, typed string) {
	v.t.Helper()
	v.await(`[...document.querySelectorAll("pre")].map(p => p.textContent)`, part)
	line := v.eval(fmt.Sprintf(`[...document.querySelectorAll("pre")].find(p => p.textContent.includes(%q)).textContent`, part))
	binary, err := harness.Binary()
	harness.Must(v.t, err)
	shell := exec.Command("sh", "-c", line)
	shell.Env, shell.Stdin = []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}, strings.NewReader(typed)
	if out, err := shell.CombinedOutput(); err != nil {
		v.t.Fatalf("%s: %v\n%s", line, err, out)
	}
}

func (v visit) findsAndMendsTheFaults() {
	v.press("/shop/ap")
	v.shows("1 service for")
	v.order("break", "all")
	v.shows(v1alpha1.ReasonInvalidLabel)
	v.await("document.activeElement.id + document.activeElement.value + document.activeElement.selectionStart", "searchshop/ap7")
	v.press(keyTab)
	v.order("mend", "label")
	v.await("document.querySelector('tbody').innerText", "Ready")
	v.order("break", "label")
	v.await("document.activeElement.innerText", api)
	v.press(keyEnter)
	v.shows("From labels to members", "Rename the label to "+rightLabel, "tasks changed")
	v.inspect("service-broken")

	v.open(v.d.page + "/rollouts/shop-cart")
	v.inspect("rollout-stalled")
	v.open(v.d.page)
	v.shows("PacerServiceNotReady", "PacerDeviceDown", "PacerRolloutStalled")
	v.inspect("estate-broken")
	v.photograph(filepath.Join(*screenshots, "readme.png"), 1280, 732)
	v.eval(`document.querySelector("[data-copy]").focus()`)
	v.press(keyEnter)
	v.shows("Copied")

	v.paste("with_entries", "")
	v.paste("rollout abort", "")
	v.shows("waits for a count of connections")
	v.order("mend", "standby")
	v.shows("RolledBack")
	v.order("mend", "rollout")
	v.shows("All is well")
}

func (v visit) watchesCanaries() {
	v.order("canary", "good")
	v.await("document.getElementById('rollouts').innerText", search)
	v.open(v.d.page + "/rollouts/shop-search")
	v.await("document.getElementById('traffic')?.innerText", "75%", "25%")
	if v.d.haproxy != nil {
		v.shows("Passing", "0.0%")
	}
	v.inspect("canary")
	v.paste("rollout promote", "")
	v.shows("Drains", "takes no new traffic")
	v.inspect("drains")
	harness.Must(v.t, v.d.awaitPhase(v.t.Context(), search, v1alpha1.PhaseComplete))
	if v.d.haproxy != nil {
		v.order("canary", "bad")
		v.shows("RolledBack", "100.0%")
		v.inspect("canary-failed")
	}
	v.d.stopLoad()
}

func (v visit) readsMarkupAsText() {
	const markup = `<img src=/x onerror=alert(1)>`
	app, _ := v.d.Marathon.App(api)
	labels := maps.Clone(app.Labels)
	labels["F5_0_MODE"] = markup
	harness.Must(v.t, v.d.Marathon.SetLabels(api, labels))
	service, err := v.d.Pacer.Service(api)
	harness.Must(v.t, err)
	v.open(v.d.page + "/services/" + service.Name)
	v.shows("F5_0_MODE=" + markup)
	v.paste("read -r VALUE", "tcp\n")
	v.await("document.querySelector('h1').innerText", "Ready")
	v.inspect("service")
}

func (v visit) learnsWhatIsStale() {
	v.open(v.d.page)
	harness.Must(v.t, v.d.Marathon.SetDown(0, true))
	v.shows("Marathon's data is stale", "Stale")
	v.inspect("stale")
	harness.Must(v.t, v.d.Marathon.SetDown(0, false))
	harness.Must(v.t, v.d.Pacer.Stop())
	v.shows("pacer does not answer", "Not live", api)
	v.inspect("lost")
	harness.Must(v.t, v.d.Pacer.Start())
	v.await("document.getElementById('live').innerText", "Live")
}

func (v visit) signsIn() {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	harness.Must(v.t, err)
	file := filepath.Join(v.t.TempDir(), "page.pem")
	harness.Must(v.t, os.WriteFile(file, append(certificate, key...), 0o600))
	v.d.Pacer.Args = append(v.d.Pacer.Args, "--ui-tls-cert", file, "--ui-tls-key", file)
	harness.Must(v.t, v.d.Pacer.Restart())
	token := v.pacer("token", "create", "web-team", "--role", "viewer", "--prefix", web)

	v.open(strings.Replace(v.d.page, "http:", "https:", 1))
	v.press("wrong" + keyEnter)
	v.shows("That token is unknown")
	v.inspect("sign-in")
	v.press(strings.TrimSpace(token) + keyEnter)
	v.shows("Your token shows "+web, "1–1 of 1")
	harness.Must(v.t, v.d.Pacer.Restart())
	v.open(v.eval("location.href"))
	v.shows("Your token shows " + web)
	v.pacer("token", "revoke", "web-team")
	v.shows("Sign in", "revoked")
}
