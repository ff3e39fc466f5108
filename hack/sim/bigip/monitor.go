package bigipsim

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// monitorRule says that a member is up while at least need of the monitors pass.
type monitorRule struct {
	monitors []key
	need     int
}

// prepareRule parses the monitor property of a pool, member or node.
func (t *tx) prepareRule(o *object) error {
	written := o.value("monitor")
	words := strings.Fields(strings.NewReplacer("{", " ", "}", " ").Replace(unquote(written)))
	delete(o.props, "monitor")
	if len(words) == 0 || len(words) == 1 && (words[0] == "default" || words[0] == "none") {
		return nil
	}
	var names []string
	quorum := len(words) > 3 && words[0] == "min" && words[2] == "of"
	if quorum {
		names = words[3:]
		n, err := strconv.Atoi(words[1])
		if o.rule.need = n; err != nil || n < 1 || n > len(names) {
			return badValue("monitor", written)
		}
	} else {
		for i, word := range words {
			if (word == "and") != (i%2 == 1) || len(words)%2 == 0 {
				return badValue("monitor", written)
			}
			if i%2 == 0 {
				names = append(names, word)
			}
		}
		o.rule.need = len(names)
	}
	for i, name := range names {
		m, err := t.resolve(o, name, monitorKinds...)
		if err != nil && strings.HasPrefix(asError(err).Message, "01020036") {
			return refuse("01070022", "The monitor template %s was not found.", name)
		} else if err != nil {
			return err
		}
		names[i] = m.path
		o.rule.monitors = append(o.rule.monitors, m.key)
	}
	o.uses = append(o.uses, o.rule.monitors...)
	switch {
	case quorum:
		o.props["monitor"] = quote(fmt.Sprintf("min %d of { %s }", o.rule.need, strings.Join(names, " ")))
	case t.quirks.NoTrailingSpace:
		o.props["monitor"] = quote(strings.Join(names, " and "))
	default:
		o.props["monitor"] = quote(strings.Join(names, " and ") + " ")
	}
	return nil
}

func (t *tx) prepareMonitor(o, old *object, body props) error {
	interval, timeout := o.number("interval"), o.number("timeout")
	if interval == 0 || timeout == 0 {
		return refuse("01070734", "Configuration error: the interval and timeout of monitor %s must be above zero.", o.path)
	}
	if interval >= timeout && !t.quirks.KeepLongInterval {
		o.props["interval"] = encode(max(timeout-1, 1))
	}
	if err := t.prepareDestination(o, old, body); err != nil {
		return err
	}
	for _, name := range []string{"send", "recv", "recvDisable"} {
		if o.props[name] == nil {
			continue
		}
		var out strings.Builder
		escaped := false
		for _, c := range o.text(name) {
			if c == '"' && !escaped {
				return refuse("01070642", `Monitor %s parameter contains unescaped " escape with backslash.`, o.path)
			}
			if c == '?' && !escaped && !t.quirks.KeepQuestionMark {
				out.WriteByte('\\')
			}
			out.WriteRune(c)
			escaped = c == '\\' && !escaped
		}
		o.props[name] = quote(out.String())
	}
	return nil
}

func (t *tx) prepareDestination(o, old *object, body props) error {
	target, ok := monitorTarget(o, netip.AddrPort{})
	if !ok {
		return badValue("destination", quote(o.text("destination")))
	}
	port, anyAddress := strings.CutPrefix(o.text("destination"), "*:")
	dotted := !t.quirks.ColonInMonitorDestination
	if port == "*" {
		dotted = t.quirks.DotInWildcardDestination
	}
	if anyAddress && dotted {
		o.props["destination"] = quote("*." + port)
	}
	if old == nil || len(t.users[o.key]) == 0 {
		return nil
	}
	before, _ := monitorTarget(old, netip.AddrPort{})
	sameType := (before.Port() == 0) == (target.Port() == 0)
	resent := before == target && target.Port() == 0 && body.has("destination") && t.user != console
	if !sameType || (!t.quirks.MonitorPortMayChange && (before != target || resent)) {
		return invalid("Cannot modify the address type of monitor %s.", o.path)
	}
	return nil
}

// monitorTarget lays the monitor's destination, such as *:8081, over the member's.
func monitorTarget(monitor *object, member netip.AddrPort) (netip.AddrPort, bool) {
	destination := monitor.text("destination")
	i := strings.LastIndexAny(destination, ":.")
	if i < 0 {
		return member, false
	}
	ip, port := member.Addr(), member.Port()
	if host := destination[:i]; host != "*" {
		a, ok := parseAddress(host, 0)
		if ip = a.ip; !ok {
			return member, false
		}
	}
	if s := destination[i+1:]; s != "*" {
		n, err := strconv.ParseUint(s, 10, 16)
		if port = uint16(n); err != nil {
			return member, false
		}
	}
	return netip.AddrPortFrom(ip, port), true
}
