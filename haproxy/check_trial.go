package haproxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// A check's Host can change although nobody asked for another check: HTTP/1.0 sent none, and the default follows
// the first route. So pacer first sends the new request itself, and the old one stays until serving members pass it.

const (
	maxSamples = 16
	// maxTrial bounds a trial, which holds up the service's own member changes.
	maxTrial = 5 * time.Second
	maxReply = 64 << 10
)

// trial is the outcome of trying a check on a service's members.
type trial struct {
	at      time.Time
	samples []netip.AddrPort
	// failure says why the check is not proven.
	failure error
	proven  bool
}

// withProvenCheck returns the service's new proxy, but with the Host that is in force until the new one is proven.
func (st *state) withProvenCheck(w *want) *conf.Proxy {
	if w.proxy == nil || w.proxy.Check.Path == "" || w.trial.proven {
		return w.proxy
	}
	host := w.proxy.Check.Host
	if have := st.applied[w.Name]; have != nil && have.Proxy.Check.Path != "" {
		host = have.Proxy.Check.Host
	} else if have == nil && st.foreign && st.live[w.proxy.Name] != nil {
		host = "" // As marathon-lb checks.
	}
	if host == w.proxy.Check.Host {
		return w.proxy
	}
	held := *w.proxy
	held.Check.Host = host
	return &held
}

// unproven reports whether a check waits for its trial.
func (st *state) unproven(w *want) bool { return st.withProvenCheck(w) != w.proxy }

// keepsHealth reports whether what the old check found still counts under the new one.
// After a change of Host it does not if nobody passed, as the lack of one may be why.
func keepsHealth(have, next *conf.Service, live socket.Backend) bool {
	check := have.Proxy.Check
	if hasHealthyMember(next, live) {
		check.Host = next.Proxy.Check.Host
	}
	return check == next.Proxy.Check
}

// proveCheck runs the trial that is due, if any. The writer's lock is free meanwhile.
func (j *job) proveCheck(ctx context.Context) error {
	st := j.state.lock()
	w := st.active(j.name)
	due := w != nil && st.unproven(w)
	j.state.unlock()
	if !due {
		return nil
	}
	if err := j.write(ctx, j.startAndFollow); err != nil {
		return err
	}
	st = j.state.lock()
	last := w.trial
	samples, serving := st.samples(w)
	j.state.unlock()
	next := trial{at: time.Now(), samples: samples}
	switch {
	case !serving: // There is nothing to take down.
	case len(next.samples) == 0:
		next.failure = errors.New("every member that serves fails its check in Marathon")
	case slices.Equal(next.samples, last.samples) && time.Since(last.at) < j.limits.trialRetry:
		return nil
	default:
		next.failure = tryOnAll(ctx, w.proxy.Check, next.samples)
	}
	next.proven = next.failure == nil
	j.state.with(func(st *state) {
		latest := st.latest(w)
		if next.proven && latest == st.wants[j.name] && !st.needsReload(latest) { // Nothing else is changing.
			j.why = "the check's new Host takes no member down"
		}
		latest.trial = next
		st.plan = nil
	})
	return nil
}

// samples returns some of the servers that HAProxy has up and Marathon does not doubt, and whether any is up.
func (st *state) samples(w *want) (samples []netip.AddrPort, serving bool) {
	backend := w.proxy.Name
	if have := st.applied[w.Name]; have != nil {
		backend = have.Proxy.Name
	}
	unhealthy := map[netip.AddrPort]bool{}
	checkPorts := map[netip.AddrPort]uint16{}
	for _, m := range w.Members {
		unhealthy[m.Address] = m.Unhealthy
		checkPorts[m.Address] = checkPort(w, w.proxy, m, conf.Member{})
	}
	for _, server := range st.live[backend] {
		if server.Maint || server.Down || !server.Address.IsValid() {
			continue
		}
		serving = true
		if !unhealthy[server.Address] {
			samples = append(samples, netip.AddrPortFrom(server.Address.Addr(), cmp.Or(checkPorts[server.Address], server.Address.Port())))
		}
	}
	slices.SortFunc(samples, netip.AddrPort.Compare)
	return samples[:min(len(samples), maxSamples)], serving
}

// tryOnAll returns the first member's failure.
func tryOnAll(ctx context.Context, check conf.Check, members []netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(ctx, min(time.Duration(cmp.Or(check.Timeout, check.Interval))*time.Second, maxTrial))
	defer cancel()
	failures := make([]error, len(members))
	var running sync.WaitGroup
	for i, member := range members {
		running.Go(func() {
			// The cause is left out: it names a new local port each time, which would rewrite the status.
			if status, err := ask(ctx, check, member); err != nil {
				failures[i] = fmt.Errorf("%s gives no answer to it", member)
			} else if !check.Passes(status) {
				failures[i] = fmt.Errorf("%s answers it with %d", member, status)
			}
		})
	}
	running.Wait()
	return cmp.Or(failures...)
}

// ask sends the very request that HAProxy would, which an http.Client would add to and escape again.
func ask(ctx context.Context, check conf.Check, member netip.AddrPort) (status int, err error) {
	target := netip.AddrPortFrom(member.Addr(), cmp.Or(uint16(check.Port), member.Port()))
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", target.String())
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if _, err := io.WriteString(conn, proxyHeader(check.Proxy, conn)); err != nil {
		return 0, err
	}
	var stream io.ReadWriter = conn
	if check.TLS {
		stream = tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) // As the check itself, which sends nothing secret.
	}
	if _, err := io.WriteString(stream, checkRequest(check)); err != nil {
		return 0, err
	}
	reply, err := http.ReadResponse(bufio.NewReader(io.LimitReader(stream, maxReply)), nil)
	if err != nil {
		return 0, err
	}
	_ = reply.Body.Close()
	return reply.StatusCode, nil
}

// reportTrial adds the change that waits for proof, and why.
func (st *state) reportTrial(report *balancer.Report, w *want) {
	if !st.unproven(w) {
		return
	}
	report.Unsettled = true
	change := balancer.Change{Action: balancer.Update, Kind: "backend", Name: w.proxy.Name, Correction: true}
	change.AddField("check", describeRequest(st.withProvenCheck(w).Check), describeRequest(w.proxy.Check))
	report.Unproven = []balancer.Change{change}
	if w.trial.failure != nil {
		report.Warn("the check does not send the Host %s yet, as %v; if that is the wrong Host, set the monitor's host",
			w.proxy.Check.Host, w.trial.failure)
	}
}

func describeRequest(check conf.Check) string {
	if check.Host == "" {
		return check.Path
	}
	return check.Path + " HTTP/1.1 Host " + check.Host
}
