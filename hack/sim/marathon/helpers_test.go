package marathonsim

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

const patience = 30 * time.Second

type sim struct {
	*Cluster
	t testing.TB
}

func start(t testing.TB, opts Options, apps ...App) sim {
	t.Helper()
	c, err := Start(opts)
	must(t, err)
	t.Cleanup(c.Close)
	must(t, c.Deploy(apps...))
	return sim{c, t}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// open follows no redirects. Headers are pairs of name and value.
func (s sim) open(method, url, body string, headers ...string) (*http.Response, error) {
	if strings.HasPrefix(url, "/") {
		url = s.URL() + url
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	s.t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return s.Client().Transport.RoundTrip(req)
}

func (s sim) try(method, url, body string, headers ...string) (answer, error) {
	resp, err := s.open(method, url, body, headers...)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	return answer{s.t, resp.StatusCode, resp.Header, string(data)}, err
}

func (s sim) call(status int, method, url, body string, headers ...string) answer {
	s.t.Helper()
	a, err := s.try(method, url, body, headers...)
	must(s.t, err)
	if a.status != status {
		s.t.Fatalf("%s %s %s: got %d %s, want %d", method, url, body, a.status, a.body, status)
	}
	return a
}

func (s sim) get(url string) answer {
	s.t.Helper()
	return s.call(200, "GET", url, "")
}

func (s sim) settle() {
	s.t.Helper()
	eventually(s.t, "deployments end", func() bool { return s.get("/v2/deployments").body == "[]" })
}

func (s sim) published(kind string) (n int) {
	for _, e := range s.Events() {
		if e.Type == kind {
			n++
		}
	}
	return n
}

const absent = "absent"

// at returns the JSON at a dotted path, with strings unquoted. "#" is a list's length.
func (a answer) at(path string) string {
	a.t.Helper()
	var v any
	must(a.t, json.Unmarshal([]byte(a.body), &v))
	for key := range strings.SplitSeq(path, ".") {
		var found bool
		switch node := v.(type) {
		case object:
			v, found = node[key]
		case []any:
			if key == "#" {
				return strconv.Itoa(len(node))
			}
			if i, err := strconv.Atoi(key); err == nil && i < len(node) {
				v, found = node[i], true
			}
		}
		if !found {
			return absent
		}
	}
	if text, ok := v.(string); ok {
		return text
	}
	return string(encode(v))
}

// has checks pairs of path and value.
func (a answer) has(pairs ...string) answer {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		equal(a.t, pairs[i], a.at(pairs[i]), pairs[i+1])
	}
	return a
}

type reader struct {
	*bufio.Reader
	t    testing.TB
	resp *http.Response
}

func (s sim) subscribe(query string) reader {
	s.t.Helper()
	before := s.Streams()
	resp, err := s.open("GET", "/v2/events"+query, "", "Accept", eventStream)
	must(s.t, err)
	s.t.Cleanup(func() { _ = resp.Body.Close() })
	eventually(s.t, "the stream attaches", func() bool { return s.Streams() > before })
	return reader{bufio.NewReader(resp.Body), s.t, resp}
}

// next skips to the next event of a kind, or of any kind if that is empty.
func (r reader) next(kind string) answer {
	r.t.Helper()
	for {
		line, err := r.ReadString('\n')
		must(r.t, err)
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			if event := (answer{t: r.t, body: data}); kind == "" || event.at("eventType") == kind {
				return event
			}
		}
	}
}

func web(instances int) App { return App{ID: "/shop/web", Instances: instances, HealthPath: "/health"} }

const webURL = "/v2/apps/shop/web"

func ids(tasks ...Task) string {
	var quoted []string
	for _, t := range tasks {
		quoted = append(quoted, strconv.Quote(t.ID))
	}
	return fmt.Sprintf(`{"ids":[%s]}`, strings.Join(quoted, ","))
}
