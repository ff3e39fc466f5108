package bigipsim

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const maxBody = 32 << 20

// front is the state of the web server before the configuration.
type front struct {
	mu        sync.Mutex
	server    *http.Server
	listener  net.Listener
	outage    Outage
	changed   chan struct{} // closed when the outage changes
	latency   time.Duration
	fault     func(Request) Fault
	onRequest func(Request)
	history   []Request
}

func (d *Device) listen(addr string) (string, error) {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return "", err
	}
	// Clients that refuse the certificate are expected, and not worth a line.
	server := &http.Server{Handler: http.HandlerFunc(d.serveHTTP), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(handshakeFilter{d.opts.Log}, "", 0)}
	d.front.server, d.front.listener = server, l
	d.jobs.Go(func() { _ = server.Serve(tls.NewListener(l, d.tlsConfig())) }) // ends when closed
	return l.Addr().String(), nil
}

type handshakeFilter struct{ log *log.Logger }

func (f handshakeFilter) Write(line []byte) (int, error) {
	if !bytes.Contains(line, []byte("TLS handshake error")) {
		f.log.Print(string(line))
	}
	return len(line), nil
}

func (d *Device) tlsConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{d.cert}, MinVersion: tls.VersionTLS12}
}

func (f *front) hangUp() {
	if f.server != nil {
		shut(f.server)
		shut(f.listener) // the server may not have begun to serve it
		f.server = nil
	}
}

// shut closes something whose last error nobody can act on.
func shut(c io.Closer) { _ = c.Close() }

func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

func (d *Device) serveHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	req := Request{Time: time.Now(), Method: r.Method, Path: r.RequestURI, Body: string(body), Class: classify(r)}
	out := d.answer(r, &req)
	req.Bytes, req.Done = len(out), time.Now()
	d.record(req) // first, so that whoever has the reply finds it in the history
	if req.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	if w.Header().Set("Content-Type", "application/json; charset=UTF-8"); bytes.HasPrefix(out, []byte("<")) {
		w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(out)))
	w.WriteHeader(req.Status)
	if req.Fault == FaultTruncate {
		out = out[:len(out)/2] // the server drops a connection that falls short of its length
	}
	_, _ = w.Write(out) // the client may have gone
}

// answer fills in the request's outcome. A status of zero drops the connection.
func (d *Device) answer(r *http.Request, req *Request) []byte {
	d.front.mu.Lock()
	outage, changed, latency, inject := d.front.outage, d.front.changed, d.front.latency, d.front.fault
	d.front.mu.Unlock()
	if inject != nil && outage == Reachable {
		req.Fault = inject(*req)
	}
	if outage != Reachable || req.Fault == FaultHang {
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		return nil
	}
	if latency > 0 {
		d.delay(latency, req.IsWrite())
	}
	effect := faultEffects[req.Fault]
	if effect.revokes {
		d.revoke(r.Header.Get(tokenHeader))
	}
	var out []byte
	var err error
	if !effect.prevents {
		out, err = d.handle(r, req)
	}
	if effect.reply != nil && (err == nil || !effect.onSuccess) {
		err = effect.reply
	}
	switch {
	case effect.drops:
		return nil
	case err != nil:
		req.Status = asError(err).Status
		return asError(err).body()
	}
	req.Status = http.StatusOK
	return out
}

// delay does not end when the client gives up: its write still lands.
func (d *Device) delay(latency time.Duration, write bool) {
	if write {
		d.gate.Lock()
		defer d.gate.Unlock()
	}
	sleep(d.ctx, latency)
}

// call is a parsed request.
type call struct {
	method string
	path   string // decoded, with no slash at either end
	query  url.Values
	body   props
	user   *user
}

func parseCall(method string, u *url.URL, body string) (*call, error) {
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, invalid("Query parameters are invalid: %v", err)
	}
	for name := range query {
		if !slices.Contains([]string{"$filter", "$select", "$top", "$skip", "expandSubcollections", "ver", "options"}, name) {
			return nil, invalid("Query parameter %s is invalid.", name)
		}
	}
	c := &call{method: method, path: strings.Trim(u.Path, "/"), query: query}
	switch method {
	case http.MethodPost, http.MethodPut, http.MethodPatch:
		if json.Unmarshal([]byte(body), &c.body) != nil || c.body == nil {
			return nil, invalid("Found invalid JSON body in the request.")
		}
	case http.MethodGet, http.MethodDelete:
	default:
		return nil, badMethod(c)
	}
	return c, nil
}

func (d *Device) handle(r *http.Request, req *Request) ([]byte, error) {
	var u *user
	if req.Class != ClassLogin {
		var err error
		if u, err = d.authenticate(r); err != nil {
			return nil, err
		}
		req.User = u.name
	}
	c, err := parseCall(r.Method, r.URL, req.Body)
	if err != nil {
		return nil, err
	}
	if c.body != nil && req.Class != ClassLogin && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return nil, invalid("Found invalid content-type. The content-type must be application/json.").withStatus(http.StatusUnsupportedMediaType)
	}
	c.user = u
	switch id := r.Header.Get("X-F5-REST-Coordination-Id"); {
	case req.Class == ClassLogin:
		req.User = c.body.text("username")
		return d.login(c)
	case req.Class == ClassToken:
		return d.serveToken(c)
	case id != "" && !strings.HasPrefix(c.path, transactionPath):
		return d.enqueue(id, c)
	}
	return d.dispatch(c)
}

func (d *Device) dispatch(c *call) ([]byte, error) {
	var render reply
	var err error
	switch {
	case c.method == http.MethodGet:
		render, err = d.read(c)
	case c.path == "mgmt/tm/cm":
		return d.configSync(c)
	default:
		if c.path == savePath {
			sleep(d.ctx, time.Duration(d.saveTime.Load()))
		}
		err = d.commit(c.user, func(t *tx) (err error) {
			switch {
			case strings.HasPrefix(c.path, transactionPath):
				render, err = t.writeTransaction(c)
			case c.path == savePath || strings.HasPrefix(c.path, saveTaskPath):
				render, err = t.save(c)
			default:
				render, err = t.writeObject(c)
			}
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return render(), nil
}

func (d *Device) read(c *call) (reply, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var out []byte
	var err error
	switch {
	case c.path == "mgmt/tm/sys", c.path == "mgmt/tm/sys/version":
		out = d.readVersion(c)
	case strings.HasPrefix(c.path, "mgmt/tm/cm/"):
		out, err = d.readCluster(c)
	case strings.HasPrefix(c.path, folderPath) && strings.Count(c.path, "~") < 2:
		out, err = d.readFolder(c)
	case strings.HasPrefix(c.path, userPath):
		out, err = d.readUser(c)
	case strings.HasPrefix(c.path, transactionPath):
		out, err = d.readTransaction(c)
	case strings.HasPrefix(c.path, saveTaskPath):
		out, err = d.pollSave(c)
	default:
		return d.readObjects(c)
	}
	return fixed(out), err
}
