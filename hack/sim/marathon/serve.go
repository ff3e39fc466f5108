package marathonsim

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	maxBody     = 64 << 20
	eventStream = "text/event-stream"
)

type request struct {
	*http.Request
	path     string // without the prefix
	prefixed bool
	query    url.Values
	body     []byte
}

// flag reads a boolean parameter as Java does: anything but "true" is false.
func (r *request) flag(name string, absent bool) bool {
	if !r.query.Has(name) {
		return absent
	}
	return strings.EqualFold(r.query.Get(name), "true")
}

// ServeHTTP wraps the answer to a request in hangs, faults and the log.
func (e *endpoint) ServeHTTP(w http.ResponseWriter, raw *http.Request) {
	c := e.cluster
	r := &request{Request: raw, path: raw.URL.Path, query: raw.URL.Query()}
	if !e.mesos {
		r.path, r.prefixed = strings.CutPrefix(r.path, c.opts.PathPrefix)
	}
	entry := Request{Time: time.Now(), Endpoint: e.index, Mesos: e.mesos, Method: r.Method, Path: r.path, Query: r.query}
	abort := func() {
		c.requests.add(entry)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			reset(conn)
		}
	}
	var err error
	if r.body, err = io.ReadAll(http.MaxBytesReader(w, raw.Body, maxBody)); err != nil || !e.await(r.Context().Done()) {
		abort()
		return
	}
	if raw.URL.Path != loginPath {
		entry.Body = string(r.body)
	}

	fault := c.faultFor(entry)
	c.sleep(fault.Delay, nil)
	var rep *reply
	if fault.Apply || fault.Status == 0 && !fault.Reset {
		rep = c.answer(e, r)
	}
	if fault.Reset || !c.sleep(fault.DelayReply, r.Context().Done()) {
		abort()
		return
	}
	if fault.Status != 0 {
		rep = fault.reply()
	}
	if fault.Misreport != 0 {
		fault.Misreport.apply(rep)
	}

	entry.Status, entry.Bytes = rep.status, rep.size()
	if fault.Truncate {
		entry.Bytes /= 2
	}
	c.requests.add(entry)
	switch {
	case rep.header.Get("Content-Type") == eventStream:
		c.serveEvents(w, raw, e, rep.header)
	case fault.Endless != "":
		sendEndless(w, fault.Body, fault.Endless)
	case fault.Drip > 0:
		c.drip(w, raw, rep, fault.Drip)
	default:
		rep.send(w, entry.Bytes)
	}
}

func (c *Cluster) faultFor(r Request) Fault {
	c.mu.Lock()
	hook := c.faults.hook
	c.mu.Unlock()
	if hook == nil {
		return Fault{}
	}
	return hook(r)
}

func (f Fault) reply() *reply {
	switch {
	case f.HTML:
		return htmlReply(f.Status, cmp.Or(f.Body, http.StatusText(f.Status)))
	case f.Body != "":
		return rawReply(f.Status, "application/json", []byte(f.Body))
	}
	return refuse(f.Status, "%s", http.StatusText(f.Status)).reply()
}

// send writes the first limit bytes. If that is not all, net/http drops the connection.
func (r *reply) send(w http.ResponseWriter, limit int) {
	maps.Copy(w.Header(), r.header)
	w.Header().Set("Content-Length", strconv.Itoa(r.size()))
	w.WriteHeader(r.status)
	out := bufio.NewWriterSize(w, min(limit, 256<<10))
	for _, chunk := range r.chunks {
		chunk = chunk[:min(len(chunk), limit)]
		limit -= len(chunk)
		if _, err := out.Write(chunk); err != nil {
			return
		}
	}
	_ = out.Flush() // The client may have gone.
}

// answer passes a request through the gateway, authentication and the proxy filter.
func (c *Cluster) answer(e *endpoint, r *request) *reply {
	if e.mesos {
		return c.serveMesos(e, r, r.path)
	}
	if c.opts.DCOS && r.URL.Path == loginPath {
		return c.login(r)
	}
	if rep := c.authenticate(r); rep != nil {
		return rep
	}
	if path, ok := strings.CutPrefix(r.URL.Path, "/mesos/"); ok && c.opts.PathPrefix != "" {
		return c.serveMesos(nil, r, "/"+path)
	}
	if !r.prefixed {
		return ProxyNotFound.reply()
	}
	if rep := c.answerFrozen(e, r); rep != nil {
		return rep.with("X-Marathon-Leader", e.origin())
	}
	leader, rep := c.reachLeader(e, r)
	if rep != nil {
		return rep
	}
	rep = c.route(r, leader).with("X-Marathon-Leader", leader.origin())
	if e != leader {
		rep.with("X-Marathon-Via", "1.1 "+e.address)
	}
	return rep
}
