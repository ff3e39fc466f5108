package strategy

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const (
	defaultCallTimeout = 15 * time.Second
	maxCallError       = 200
)

type callKind int

const (
	callDrain callKind = iota
	callSafeToKill
	callUndrain
	callPreKill
)

// Call is an HTTP request to a URL from the Rollout's spec.
type Call struct {
	Method, URL string
	// Body is JSON, or nil.
	Body    []byte
	Timeout time.Duration

	kind  callKind
	codes string
	tasks []string
}

func newCall(kind callKind, spec v1alpha1.HTTPCall, method string) Call {
	return Call{
		Method: cmp.Or(spec.Method, method), URL: spec.URL, Timeout: orDefault(spec.Timeout, defaultCallTimeout),
		kind: kind, codes: cmp.Or(spec.SuccessCodes, "200-299"),
	}
}

// Succeeded reports whether a status is one of the call's success codes.
func (c Call) Succeeded(status int) bool {
	for span := range strings.SplitSeq(c.codes, ",") {
		first, last, _ := strings.Cut(span, "-")
		low, _ := strconv.Atoi(first)
		high, _ := strconv.Atoi(cmp.Or(last, first))
		if low <= status && status <= high {
			return true
		}
	}
	return false
}

func (dr *drains) call(kind callKind, spec v1alpha1.HTTPCall, t *task) {
	if dr.frozen() && kind != callUndrain {
		return
	}
	host, port := dr.addressOf(t)
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	} else {
		host = url.QueryEscape(host)
	}
	call := newCall(kind, spec, "GET")
	call.tasks = []string{t.ID}
	call.URL = strings.NewReplacer(
		"{host}", host, "{port}", strconv.Itoa(port), "{app}", url.QueryEscape(dr.status.App), "{task}", url.QueryEscape(t.ID),
	).Replace(spec.URL)
	dr.calls = append(dr.calls, call)
}

// addressOf returns where a task's first port listens, as the load balancers reach it if they do.
func (dr *drains) addressOf(t *task) (host string, port int) {
	for _, s := range dr.balancers.services {
		if member, ok := s.members[t.ID]; ok && s.port == 0 {
			return member.Address, int(member.Port)
		}
	}
	if len(t.Ports) > 0 {
		port = t.Ports[0]
	}
	return t.Host, port
}

// askApproval plans one pre-kill call for each app.
func (dr *drains) askApproval(tasks []*task) {
	for _, app := range dr.Apps {
		ids := sortedIDs(only(tasks, ofApp(app)))
		if len(ids) == 0 || dr.frozen() {
			continue
		}
		call := newCall(callPreKill, *dr.rollout.Spec.Drain.PreKill, "POST")
		call.tasks = ids
		call.Body, _ = json.Marshal(struct {
			Rollout string   `json:"rollout"`
			App     string   `json:"app"`
			Tasks   []string `json:"tasks"`
			NewApp  string   `json:"newApp"`
		}{dr.rollout.Name, string(app.ID), ids, dr.status.Target.App})
		dr.calls = append(dr.calls, call)
	}
}

// Called records the outcome of one of the plan's calls in its status.
func (plan *Plan) Called(call Call, err error) {
	entries := plan.Status.Draining
	for i := range entries {
		drain := &entries[i]
		if !slices.Contains(call.tasks, drain.TaskID) {
			continue
		}
		if err != nil {
			drain.CallError = terminal.Clip(err.Error(), maxCallError)
			continue
		}
		if call.kind == callUndrain && strings.HasPrefix(drain.Token, hostToken) {
			*drain = undrainedEntry(drain.TaskID, nil)
		}
		plan.After = soon
		drain.CallError = ""
		drain.Told = drain.Told || call.kind == callDrain
		drain.Safe = drain.Safe || call.kind == callSafeToKill
		drain.Approved = drain.Approved || call.kind == callPreKill
	}
	if err == nil && call.kind == callUndrain {
		plan.Status.Draining = slices.DeleteFunc(entries, func(d v1alpha1.DrainingTask) bool {
			return d.Token != "" && slices.Contains(call.tasks, d.TaskID)
		})
	}
}
