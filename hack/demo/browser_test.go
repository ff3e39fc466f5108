package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pacer-lb/pacer/hack/harness"
)

// browser is a headless Chromium, driven through ChromeDriver.
type browser struct {
	t       *testing.T
	session string
}

type object = map[string]any

// WebDriver's codes for keys.
const keyTab, keyEnter = "\ue004", "\ue007"

func startBrowser(t *testing.T) *browser {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	harness.Must(t, err)
	at, err := harness.LocalAddress()
	harness.Must(t, err)
	driver, err := harness.StartChild(exec.Command("chromedriver", fmt.Sprint("--port=", at.Port())))
	harness.Must(t, err)
	t.Cleanup(driver.Kill)
	b := &browser{t: t, session: "http://" + at.String()}
	harness.Eventually(t, "ChromeDriver", func() error { return b.try(http.MethodGet, "/status", nil, nil) })

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--hide-scrollbars",
		"--disable-lcd-text", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var made struct{ SessionID string }
	b.call("/session", object{"capabilities": object{"alwaysMatch": object{
		"acceptInsecureCerts": true, "goog:loggingPrefs": object{"browser": "ALL"}, "goog:chromeOptions": object{"binary": chromium, "args": args},
	}}}, &made)
	b.session += "/session/" + made.SessionID
	t.Cleanup(func() { harness.Must(t, b.try(http.MethodDelete, "", nil, nil)) })
	return b
}

func (b *browser) try(method, path string, in object, out any) error {
	var body []byte
	if in != nil {
		body, _ = json.Marshal(in) // It holds only text, numbers and lists.
	}
	request, err := http.NewRequest(method, b.session+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := (&http.Client{Timeout: harness.Patience}).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	var answer struct{ Value json.RawMessage }
	if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil || reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s %.500s", path, reply.Status, answer.Value)
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(answer.Value, out)
}

func (b *browser) call(path string, in object, out any) {
	b.t.Helper()
	harness.Must(b.t, b.try(http.MethodPost, path, in, out))
}

func (b *browser) open(url string) { b.call("/url", object{"url": url}, nil) }

func (b *browser) tryEval(expression string) (text string, err error) {
	err = b.try(http.MethodPost, "/execute/sync", object{"script": "return String(" + expression + ")", "args": []string{}}, &text)
	return text, err
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	text, err := b.tryEval(expression)
	harness.Must(b.t, err)
	return text
}

// await waits until an expression has all of these parts.
func (b *browser) await(expression string, parts ...string) {
	b.t.Helper()
	harness.Eventually(b.t, expression, func() error {
		text, err := b.tryEval(expression)
		for _, part := range parts {
			if err == nil && !strings.Contains(text, part) {
				err = fmt.Errorf("%q is not in %s", part, text)
			}
		}
		return err
	})
}

func (b *browser) shows(parts ...string) {
	b.t.Helper()
	b.await("document.body.innerText", parts...)
}

func (b *browser) press(keys string) {
	var actions []object
	for _, key := range keys {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	b.call("/actions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}}, nil)
}

func (b *browser) devTools(command string, params object, out any) {
	b.t.Helper()
	b.call("/goog/cdp/execute", object{"cmd": command, "params": params}, out)
}

type look struct {
	name, scheme  string
	width, height int
}

var looks = []look{{"dark", "dark", 1280, 800}, {"phone", "light", 360, 740}, {"light", "light", 1280, 800}}

func (b *browser) wear(l look) {
	b.devTools("Emulation.setDeviceMetricsOverride", object{"width": l.width, "height": l.height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.devTools("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": l.scheme}}}, nil)
}

// photograph saves the top of the page.
func (b *browser) photograph(file string, width, height int) {
	var shot struct{ Data []byte }
	clip := object{"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
	b.devTools("Page.captureScreenshot", object{"clip": clip, "captureBeyondViewport": true}, &shot)
	harness.Must(b.t, os.WriteFile(file, shot.Data, 0o644))
}

// quiet fails on anything in the console, where a script's errors and the policy's refusals go.
func (b *browser) quiet() {
	b.t.Helper()
	var lines []struct{ Message string }
	if b.call("/se/log", object{"type": "browser"}, &lines); len(lines) > 0 {
		b.t.Errorf("the console has %v", lines)
	}
}
