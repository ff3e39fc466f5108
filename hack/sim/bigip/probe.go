package bigipsim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Health is a monitor's verdict on a member.
type Health int32

// The verdicts. Probed stands for whatever the monitors find.
const (
	Probed Health = iota
	Checking
	Up
	Down
)

func (h Health) String() string { return [...]string{"probed", "checking", "up", "down"}[h] }

// liveMember is what a member has besides its settings.
type liveMember struct {
	probed, forced             atomic.Int32
	open, pretend, peak, total atomic.Int64

	// Guarded by the device's lock.
	flows    map[*flow]struct{}
	monitors []*object
	need     int
	stop     context.CancelFunc
	credit   int                 // for smooth weighted round-robin
	clients  map[netip.Addr]bool // source-address persistence
}

func (d *Device) newLiveMember(m *object) *liveMember {
	l := &liveMember{}
	if l.probed.Store(int32(Checking)); d.opts.NoTraffic {
		l.probed.Store(int32(Up))
	}
	l.forced.Store(int32(d.forcedHealth[m.endpoint()]))
	return l
}

func (l *liveMember) health() Health {
	if h := Health(l.forced.Load()); h != Probed {
		return h
	}
	return Health(l.probed.Load())
}

func (l *liveMember) connections() int64 { return l.open.Load() + l.pretend.Load() }

func (l *liveMember) stopProbes() {
	if l.stop != nil {
		l.stop()
	}
	l.stop, l.monitors = nil, nil
}

// watch starts the member's probes, or restarts them if its monitors changed.
func (d *Device) watch(m *object) {
	l, rule := m.live, m.rule
	if rule.need == 0 {
		rule = d.get(poolKind.key(m.pool)).rule
	}
	var current []*object
	for _, k := range rule.monitors {
		current = append(current, d.get(k))
	}
	if slices.Equal(current, l.monitors) && rule.need == l.need {
		return
	}
	if !slices.EqualFunc(current, l.monitors, func(a, b *object) bool { return a.key == b.key }) {
		l.probed.Store(int32(Checking))
	}
	l.stopProbes()
	ctx, stop := context.WithCancel(d.ctx)
	l.stop, l.monitors, l.need = stop, current, rule.need
	verdicts := slices.Repeat([]Health{Health(l.probed.Load())}, len(current))
	for i, monitor := range current {
		target, _ := monitorTarget(monitor, m.endpoint()) // checked when written
		d.jobs.Go(func() {
			d.runMonitor(ctx, monitor, target, func(h Health) {
				d.mu.Lock()
				defer d.mu.Unlock()
				if ctx.Err() == nil {
					verdicts[i] = h
					d.judge(m, verdicts)
				}
			})
		})
	}
}

func (d *Device) judge(m *object, verdicts []Health) {
	var count [Down + 1]int
	for _, h := range verdicts {
		count[h]++
	}
	h := Down
	if count[Up] >= m.live.need {
		h = Up
	} else if count[Up]+count[Checking] >= m.live.need {
		h = Checking
	}
	if m.live.probed.Store(int32(h)); h == Down && d.get(poolKind.key(m.pool)).text("serviceDownAction") != "none" {
		m.live.cut()
	}
}

// runMonitor reports Up for each pass, and Down only when the timeout goes by with none.
func (d *Device) runMonitor(ctx context.Context, monitor *object, target netip.AddrPort, report func(Health)) {
	interval := time.Duration(monitor.number("interval")) * d.opts.MonitorSecond
	timeout := time.Duration(monitor.number("timeout")) * d.opts.MonitorSecond
	deadline := time.AfterFunc(timeout, func() { report(Down) })
	defer deadline.Stop()
	var probes sync.WaitGroup
	defer probes.Wait()
	for {
		probes.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			if d.probe(ctx, monitor, target) {
				deadline.Reset(timeout)
				report(Up)
			}
		})
		if !sleep(ctx, interval) {
			return
		}
	}
}

// dial is the only way out of the simulator, and leads to loopback alone.
func dial(ctx context.Context, network string, to netip.AddrPort) (net.Conn, error) {
	if !to.Addr().IsLoopback() {
		return nil, fmt.Errorf("%s is not on loopback", to)
	}
	return (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, to.String())
}

// backendTLS does not verify members, as the device does not by default.
func backendTLS(conn net.Conn) net.Conn {
	return tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) //nolint:gosec // see above
}

var (
	escapeSequence = regexp.MustCompile(`\\(x[0-9A-Fa-f]{2}|[0-7]{3}|[rntb"?\\])`)
	serverError    = regexp.MustCompile(`^HTTP/\S+ 5`)
)

// expand replaces the backslash sequences of a send or receive string.
func expand(text string) string {
	return escapeSequence.ReplaceAllStringFunc(text, func(sequence string) string {
		if expanded, err := strconv.Unquote(`"` + sequence + `"`); err == nil {
			return expanded
		}
		return sequence[1:]
	})
}

// receivePattern takes POSIX syntax alone. Case is ignored, and ^ matches only at the start of the reply.
func receivePattern(recv string) (*regexp.Regexp, error) {
	parsed, err := syntax.Parse(expand(recv), syntax.POSIX|syntax.FoldCase|syntax.OneLine)
	if err != nil {
		return nil, err
	}
	return regexp.Compile(parsed.String())
}

func (d *Device) probe(ctx context.Context, monitor *object, target netip.AddrPort) bool {
	typ, network := monitor.kind.typ, "tcp"
	switch typ {
	case "gateway-icmp":
		return target.Addr().IsLoopback()
	case "udp":
		network = "udp"
	}
	raw, err := dial(ctx, network, target)
	if err != nil {
		return false
	}
	defer shut(raw)
	defer context.AfterFunc(ctx, func() { shut(raw) })()
	conn, send, recv := raw, expand(monitor.text("send")), monitor.text("recv")
	if typ == "https" {
		conn = backendTLS(raw)
	}
	if _, err := conn.Write([]byte(send)); err != nil {
		return false
	}
	buf := make([]byte, 5120) // the device looks no further
	switch {
	case recv == "" && typ == "tcp":
		return true
	case recv == "" && typ == "udp":
		// Silence passes; only a refusal fails.
		if conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)) != nil {
			return false
		}
		_, err := conn.Read(buf)
		return err == nil || errors.Is(err, os.ErrDeadlineExceeded)
	}
	want, err := receivePattern(recv)
	if err != nil {
		return false
	}
	d.mu.Lock()
	picky := d.quirks.ServerErrorFailsProbe && recv == ""
	d.mu.Unlock()
	reverse := monitor.text("reverse") == "enabled"
	for filled := 0; filled < len(buf) && err == nil; {
		var n int
		n, err = conn.Read(buf[filled:])
		if filled += n; filled > 0 && want.Match(buf[:filled]) {
			return !reverse && (!picky || !serverError.Match(buf[:filled]))
		}
	}
	return reverse
}
