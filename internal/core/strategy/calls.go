package strategy

import (
	"cmp"
	"encoding/json"
	"net/http"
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

func (p *pass) call(kind callKind, spec v1alpha1.HTTPCall, t *task) {
	if p.frozen() && kind != callUndrain {
		return
	}
	host, port := p.addressOf(t)
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	} else {
		host = url.QueryEscape(host)
	}
	call := newCall(kind, spec, http.MethodGet)
	call.tasks = []string{t.ID}
	call.URL = strings.NewReplacer(
		"{host}", host, "{port}", strconv.Itoa(port), "{app}", url.QueryEscape(p.status.App), "{task}", url.QueryEscape(t.ID),
	).Replace(spec.URL)
	p.plan.Calls = append(p.plan.Calls, call)
}

// addressOf returns where a task's first port listens, as the load balancers reach it if they do.
func (p *pass) addressOf(t *task) (host string, port int) {
	for _, s := range p.balancers.services {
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
func (p *pass) askApproval(tasks []*task) {
	for _, app := range p.Apps {
		var ids []string
		for _, t := range tasks {
			if t.app == app {
				ids = append(ids, t.ID)
			}
		}
		if len(ids) == 0 || p.frozen() {
			continue
		}
		slices.Sort(ids)
		call := newCall(callPreKill, *p.rollout.Spec.Drain.PreKill, http.MethodPost)
		call.tasks = ids
		call.Body, _ = json.Marshal(struct {
			Rollout string   `json:"rollout"`
			App     string   `json:"app"`
			Tasks   []string `json:"tasks"`
			NewApp  string   `json:"newApp"`
		}{p.rollout.Name, string(app.ID), ids, p.status.Target.App})
		p.plan.Calls = append(p.plan.Calls, call)
	}
}

// Called records the outcome of one of the plan's calls in its status.
func (plan *Plan) Called(call Call, err error) {
	drains := plan.Status.Draining
	for i := range drains {
		drain := &drains[i]
		if !slices.Contains(call.tasks, drain.TaskID) {
			continue
		}
		if err != nil {
			drain.CallError = terminal.Clip(err.Error(), maxCallError)
			continue
		}
		if call.kind == callUndrain && strings.HasPrefix(drain.Token, hostToken) {
			*drain = sparedEntry(drain.TaskID, nil)
		}
		drain.CallError, plan.After = "", soon
		drain.Told = drain.Told || call.kind == callDrain
		drain.Safe = drain.Safe || call.kind == callSafeToKill
		drain.Approved = drain.Approved || call.kind == callPreKill
	}
	if err == nil && call.kind == callUndrain {
		plan.Status.Draining = slices.DeleteFunc(drains, func(d v1alpha1.DrainingTask) bool { return d.Token != "" && slices.Contains(call.tasks, d.TaskID) })
	}
}
