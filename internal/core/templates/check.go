package templates

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// checkLines is what the templates say of the health check. It is put together once all are read.
type checkLines struct {
	// on says that the server's line turns checks on, and request that a line asks for an HTTP one.
	on, request, tls bool
	// proxied is the line with check-send-proxy, if there is one.
	proxied directive
	// path is empty for that of the app's check.
	path, host string
	// Zero is as the app's check has it.
	interval, timeout, rise, fall, port, status int32
}

// HAProxy's own, for an app with no check.
const (
	usualInterval = 2
	usualFall     = 3
)

var (
	errCheck   = errors.New("pacer's check cannot send it")
	hostHeader = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,247}(:[0-9]{1,5})?$`)
	checkPath  = regexp.MustCompile(`^/[!-~]*$`)
	// People escape the request's line breaks and spaces once or twice, and HAProxy undoes only one.
	secondEscapes = strings.NewReplacer(`\r`, "\r", `\n`, "\n", `\ `, " ")
)

// checkRequest reads option httpchk [[METHOD] PATH [VERSION]]. Headers may follow the version.
func (t *translation) checkRequest(d directive) error {
	words := d.words[2:]
	t.check.request = true
	if len(words) < 2 {
		return t.setRequest("OPTIONS", cmp.Or(d.word(2), "/"), nil)
	}
	_, headers, _ := strings.Cut(secondEscapes.Replace(strings.Join(words[2:], " ")), "\n")
	return t.setRequest(words[0], words[1], lineBreak.Split(strings.TrimSpace(headers), -1))
}

func (t *translation) setRequest(method, target string, headers []string) error {
	check := v1alpha1.HAProxyCheck{Statuses: t.s.HAProxy.Check.Statuses}
	if method != "GET" {
		check.Method = method
	}
	path, err := t.fill(target)
	if target == "{healthCheckPath}" {
		path = ""
	} else if err != nil || len(path) > 2048 || !checkPath.MatchString(path) {
		return errCheck
	}
	host := ""
	for _, header := range headers {
		if header, err = t.fill(header); err != nil {
			return err
		}
		name, value, _ := strings.Cut(header, ":")
		value = strings.TrimSpace(value)
		switch {
		case header == "", strings.EqualFold(name, "Connection"):
		case !strings.EqualFold(name, "Host"):
			check.Headers = append(check.Headers, name+": "+value)
		case hostHeader.MatchString(value):
			host = value
		default:
			return errors.New("its Host is not a host name")
		}
	}
	if err := t.set(func(o *v1alpha1.HAProxyOptions) { o.Check = check }); err != nil {
		return err
	}
	t.check.path, t.check.host = path, host
	return nil
}

// httpCheck reads http-check expect. The statuses that pass are worked out here, so that HAProxy gets only numbers.
func (t *translation) httpCheck(d directive) error {
	words := d.words[1:]
	negated := d.word(2) == "!"
	if negated {
		words = slices.Delete(slices.Clone(words), 1, 2)
	}
	if len(words) != 3 || words[0] != "expect" || (words[1] != "status" && words[1] != "rstatus") || len(words[2]) > 128 {
		return errNoSetting
	}
	text := showBraces.Replace(words[2])
	passes := v1alpha1.HAProxyCheck{Statuses: text}.Passes
	if words[1] == "rstatus" {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return errors.New("its pattern is not a regular expression")
		}
		passes = func(status int) bool { return pattern.MatchString(strconv.Itoa(status)) }
	}
	statuses := statusRanges(func(status int) bool { return passes(status) != negated })
	if statuses == "" {
		return errors.New("no status would pass")
	}
	status, err := strconv.ParseInt(statuses, 10, 32)
	if err == nil {
		statuses = ""
	}
	t.check.status = int32(status)
	return t.set(func(o *v1alpha1.HAProxyOptions) { o.Check.Statuses = statuses })
}

func statusRanges(passes func(int) bool) string {
	var ranges []string
	for status := 100; status < 600; status++ {
		if !passes(status) {
			continue
		}
		first := status
		for status < 599 && passes(status+1) {
			status++
		}
		text := strconv.Itoa(first)
		if status > first {
			text += "-" + strconv.Itoa(status)
		}
		ranges = append(ranges, text)
	}
	return strings.Join(ranges, ",")
}

func (t *translation) checkTimeout(d directive) (err error) {
	if d.word(2) != "{healthCheckTimeoutSeconds}s" {
		t.check.timeout, err = t.seconds(d.word(2))
	}
	return err
}

// seconds rounds up, as a monitor counts whole seconds.
func (t *translation) seconds(word string) (int32, error) {
	timeout, err := t.duration(word)
	return int32((min(timeout.Duration(), 24*time.Hour) + time.Second - 1) / time.Second), err
}

// applyCheck changes the monitor that the app's check gave, or makes one.
func (t *translation) applyCheck() {
	c := t.check
	if !c.on {
		t.s.Monitors, t.s.HAProxy.CheckPortIndex, t.s.HAProxy.Check = nil, nil, v1alpha1.HAProxyCheck{}
		return
	}
	if len(t.s.Monitors) == 0 {
		t.s.Monitors = []v1alpha1.Monitor{{Type: v1alpha1.MonitorTCP, IntervalSeconds: usualInterval, Failures: new(int32(usualFall))}}
	}
	m := &t.s.Monitors[0]
	tls := c.tls || m.Type == v1alpha1.MonitorHTTPS
	switch {
	case c.request && tls:
		m.Type = v1alpha1.MonitorHTTPS
	case c.request:
		m.Type = v1alpha1.MonitorHTTP
	case tls:
		m.Type = v1alpha1.MonitorTLS
	default:
		m.Type = v1alpha1.MonitorTCP
	}
	if c.request {
		m.Path, m.Host, m.ExpectStatus = cmp.Or(c.path, m.Path, "/"), c.host, c.status
	} else {
		m.Path, t.s.HAProxy.Check = "", v1alpha1.HAProxyCheck{}
	}
	m.IntervalSeconds, m.TimeoutSeconds = cmp.Or(c.interval, m.IntervalSeconds), cmp.Or(c.timeout, m.TimeoutSeconds)
	m.Successes = c.rise
	if c.fall != 0 {
		m.Failures = &c.fall
	}
	if c.port != 0 {
		m.Port, t.s.HAProxy.CheckPortIndex = c.port, nil
	}
	if c.proxied.line != 0 && (m.Port != 0 || t.s.HAProxy.CheckPortIndex != nil || t.s.HAProxy.SendProxy == "") {
		t.warn(c.proxied.template, c.proxied.describe()+" is applied without check-send-proxy: only a check of the traffic's port sends it")
	}
}
