package marathonsim

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Misreport is a way in which a reply is wrong about every task in it.
type Misreport int

// The misreports.
const (
	AllStaging Misreport = iota + 1
	NoPorts
	AllUnhealthy
	NoTasks
)

// apply rewrites a listing, or the reply about one app.
func (m Misreport) apply(rep *reply) {
	doc, err := decodeObject(bytes.Join(rep.chunks, nil))
	if err != nil {
		return
	}
	apps, _ := doc["apps"].([]any)
	for _, entry := range append(apps, doc["app"]) {
		app, _ := entry.(object)
		tasks, _ := app["tasks"].([]any)
		for _, task := range tasks {
			m.spoil(task.(object))
		}
		if m == NoTasks && tasks != nil {
			app["tasks"] = []object{}
		}
	}
	rep.chunks = [][]byte{encode(doc)}
}

func (m Misreport) spoil(task object) {
	switch m {
	case AllStaging:
		task["state"] = Staging
	case NoPorts:
		task["ports"] = []int{}
	case AllUnhealthy:
		task["healthCheckResults"] = []object{{"alive": false, "consecutiveFailures": 1, "lastFailure": now()}}
	case NoTasks:
	}
}

// drip sends the body a byte at a time.
func (c *Cluster) drip(w http.ResponseWriter, r *http.Request, rep *reply, pause time.Duration) {
	maps.Copy(w.Header(), rep.header)
	w.WriteHeader(rep.status)
	for _, b := range bytes.Join(rep.chunks, nil) {
		_, err := w.Write([]byte{b})
		if err != nil || http.NewResponseController(w).Flush() != nil || !c.sleep(pause, r.Context().Done()) {
			return
		}
	}
}

// endlessLimit is far more than any client should take.
const endlessLimit = 2 << 30

// sendEndless sends start, and then piece over and over until the client gives up.
func sendEndless(w http.ResponseWriter, start, piece string) {
	w.Header().Set("Content-Type", "application/json")
	block := []byte(strings.Repeat(piece, 1+(64<<10)/len(piece)))
	_, err := w.Write([]byte(cmp.Or(start, `{"apps":[`)))
	for sent := 0; err == nil && sent < endlessLimit; sent += len(block) {
		_, err = w.Write(block)
	}
}

// Freeze has an endpoint go on answering from the apps as they are now, like a deposed leader that
// has not noticed, or lets it catch up. While frozen it sends no events and takes no writes.
func (c *Cluster) Freeze(index int, frozen bool) {
	c.do(func() {
		e := c.endpoints[index]
		e.frozen = nil
		if !frozen {
			return
		}
		e.frozen = map[string][]byte{}
		for a := range c.listed {
			e.frozen[a.id] = c.encodeApp(a, embeds{tasks: true, readiness: true})
		}
	})
}

// answerFrozen returns nil unless the endpoint is frozen.
func (c *Cluster) answerFrozen(e *endpoint, r *request) *reply {
	c.mu.Lock()
	apps := e.frozen
	c.mu.Unlock()
	id, ofApp := strings.CutPrefix(r.path, "/v2/apps")
	switch {
	case apps == nil:
		return nil
	case r.Method != http.MethodGet:
		return refuse(http.StatusServiceUnavailable, "Futures timed out").reply()
	case !ofApp || strings.Contains(id, "/versions/"):
		return c.route(r, e)
	case id == "":
		return listReply("apps", slices.Collect(maps.Values(apps)))
	case apps[id] == nil:
		return unknownApp(id).reply()
	}
	return rawReply(http.StatusOK, "application/json", []byte(`{"app":`), apps[id], []byte("}"))
}

// SetFrameworkID has Marathon restart and register with Mesos under another id. Its apps and tasks stay.
func (c *Cluster) SetFrameworkID(id string) {
	c.do(func() {
		c.opts.FrameworkID = id
		c.hub.closeAll()
	})
}
