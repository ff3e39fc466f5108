package bigip

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
)

const (
	// healthyStatus also passes 400, 401 and 403: a task that refuses the monitor's Host, or wants a login, is still working.
	healthyStatus = `^HTTP/1[.][01] ([23][0-9][0-9]|40[013])`
	// formerSendEnd ends the send strings of F5's controller and of earlier releases. The device expands the backslashes.
	formerSendEnd = ` HTTP/1.0\r\n\r\n`
	ownPort       = "*:*"
	// defaultRule gives a pool no monitor, and a member those of its pool.
	defaultRule   = "default"
	interimSuffix = "_interim"
)

// unsafeInSend is what would end the request line, be expanded by the device, or be refused by it.
var unsafeInSend = regexp.MustCompile(`[^!-~]|["\\]`)

// desiredMonitor is one monitor that pacer makes.
type desiredMonitor struct {
	key
	probe
	interval, timeout int64
	// index is its place among the service's monitors.
	index int
}

// probe is what a monitor asks of a member. A tcp monitor has only the port.
type probe struct {
	// uri is as it was written.
	uri, host, recv string
	// port is 0 for the member's own.
	port int32
}

func (d *desired) addMonitor(index int, m v1alpha1.Monitor, host string) {
	interval, wait := int64(m.IntervalSeconds), int64(m.TimeoutSeconds)
	failures := int64(ptr.Deref(m.Failures, 3))
	monitor := desiredMonitor{index: index, interval: interval, timeout: (failures-1)*interval + wait + 1}
	if monitor.timeout <= interval { // The device would silently lower the interval.
		monitor.timeout = interval + wait + 1
	}
	switch m.Type {
	case v1alpha1.MonitorHTTP:
		monitor.kind = icontrol.HTTPMonitors
	case v1alpha1.MonitorHTTPS:
		monitor.kind = icontrol.HTTPSMonitors
	case v1alpha1.MonitorTLS:
		d.warn("a BIG-IP has no handshake-only monitor, so monitor %d only connects", index)
		fallthrough
	default:
		monitor.kind = icontrol.TCPMonitors
	}
	monitor.port = m.Port
	if monitor.kind != icontrol.TCPMonitors {
		monitor.uri = cmp.Or(m.Path, "/")
		monitor.host = host
		monitor.recv = healthyStatus
		if m.ExpectStatus != 0 {
			monitor.recv = fmt.Sprintf("^HTTP/1[.][01] %d", m.ExpectStatus)
		}
	}
	monitor = monitor.forPool(d.path())
	d.monitors = append(d.monitors, monitor)
	d.monitorPaths = append(d.monitorPaths, monitor.path)
}

// forPool names the monitor after a pool. The port is in the name, as that of a monitor in use cannot change.
func (m desiredMonitor) forPool(pool string) desiredMonitor {
	m.path = fmt.Sprintf("%s_%d_%s", pool, m.index, nameOf(string(m.kind)))
	if m.port != 0 {
		m.path += "_" + number(int64(m.port))
	}
	return m
}

// send is the request with its path as written.
func (p probe) send() string {
	if p.uri == "" {
		return ""
	}
	return fmt.Sprintf(`GET %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n`, p.uri, p.host)
}

// wireSend is send with the path kept as text. A server would answer a malformed request with a 400, which passes.
func (p probe) wireSend() string {
	if p.uri == "" {
		return ""
	}
	p.uri = "/" + strings.TrimPrefix(unsafeInSend.ReplaceAllStringFunc(p.uri, url.PathEscape), "/")
	return p.send()
}

func (p probe) destination() string { return "*:" + cmp.Or(number(int64(p.port)), "*") }

// describe says what the monitor asks, for people.
func (m desiredMonitor) describe() string {
	text := nameOf(string(m.kind))
	if m.uri != "" {
		text += fmt.Sprintf(" GET %q with Host %s", m.uri, m.host)
	}
	if m.port != 0 {
		text += fmt.Sprintf(" on port %d", m.port)
	}
	return text
}

func sendOf(have *icontrol.Monitor) string {
	return strings.ReplaceAll(ptr.Deref(have.Send, ""), `\?`, "?")
}

// destinationOf allows for the versions that put a dot before the port.
func destinationOf(have *icontrol.Monitor) string {
	if port, dotted := strings.CutPrefix(have.Destination, "*."); dotted {
		return "*:" + port
	}
	return cmp.Or(have.Destination, ownPort)
}

func diffMonitor(have *icontrol.Monitor, m desiredMonitor) diff {
	have = cmp.Or(have, &icontrol.Monitor{})
	body := &icontrol.Monitor{}
	d := diff{body: body}
	interval := d.differs("interval", number(have.Interval), number(m.interval))
	timeout := d.differs("timeout", number(have.Timeout), number(m.timeout))
	if interval || timeout { // They go together, or the device may lower the interval to fit the old timeout.
		body.Interval, body.Timeout = m.interval, m.timeout
	}
	if send := m.wireSend(); d.differs("send", sendOf(have), send) {
		body.Send = &send
	}
	if d.differs("recv", ptr.Deref(have.Recv, ""), m.recv) {
		body.Recv = &m.recv
	}
	if d.differs("destination", destinationOf(have), m.destination()) {
		body.Destination = m.destination()
	}
	return d
}

// sentBy reports whether an existing monitor asks just this.
func (p probe) sentBy(have *icontrol.Monitor) bool {
	return have != nil && sendOf(have) == p.wireSend() && ptr.Deref(have.Recv, "") == p.recv && destinationOf(have) == p.destination()
}

// matchesFormer reports whether a monitor is the one that F5's controller made for the same check.
func (m desiredMonitor) matchesFormer(have *icontrol.Monitor) bool {
	return m.uri != "" && sendOf(have) == "GET "+m.uri+formerSendEnd && ptr.Deref(have.Recv, "") == "" &&
		destinationOf(have) == ownPort && have.Interval == m.interval && have.Timeout == m.timeout
}

// withFormerMonitors returns d with the monitor names of F5's controller, which knew neither https nor ports.
func (d *desired) withFormerMonitors() *desired {
	former := *d
	former.monitorPaths = slices.Clone(d.monitorPaths)
	for _, m := range d.monitors {
		i := slices.Index(d.monitorPaths, m.path)
		m.port = 0
		if m.kind == icontrol.HTTPSMonitors {
			m.kind = icontrol.HTTPMonitors
		}
		former.monitorPaths[i] = m.forPool(d.path()).path
	}
	slices.Sort(former.monitorPaths)
	return &former
}
