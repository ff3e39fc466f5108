package templates

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

// usualClientTimeout is the longer of marathon-lb's and pacer's.
const usualClientTimeout = 50 * time.Second

var (
	digits     = regexp.MustCompile(`^[0-9]+$`)
	cookieName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`)
	keepAlives = map[string]v1alpha1.KeepAlive{
		"option http-keep-alive": v1alpha1.KeepAliveBoth, "no option http-server-close": v1alpha1.KeepAliveBoth,
		// The second leaves marathon-lb's own http-server-close in force.
		"option http-server-close": v1alpha1.KeepAliveClient, "no option http-keep-alive": v1alpha1.KeepAliveClient,
		"option httpclose": v1alpha1.KeepAliveNone, "option forceclose": v1alpha1.KeepAliveNone,
	}
	// alreadySo matches the lines that ask for what pacer does anyway, or for nothing that a client can tell.
	alreadySo = regexp.MustCompile(`^(option (redispatch|dontlognull)|log global|description .*|backend \{backend\}|mode \{mode\})$`)
)

// backend reads the templates that marathon-lb put at the top of the backend, in its order.
func (t *translation) backend() {
	added, _ := t.changes(backendHead)
	t.each(t.untilNextSection(added), t.backendLine)
	if t.s.HAProxy.Auth != nil {
		t.mustBeDefault(userlistHead, "a service has the one user of its label AUTH")
	}
	if t.http() {
		t.hsts()
		t.httpOptions()
		t.rewrites()
	}
	t.allowedNetworks()
	if t.s.Stickiness != nil {
		added, _ := t.changes(stickyOptions)
		t.each(added, t.backendLine)
	}
}

// untilNextSection leaves out the lines that belong to a second backend.
func (t *translation) untilNextSection(added []directive) []directive {
	lines, _ := t.lines(backendHead)
	sections := slices.DeleteFunc(slices.Clone(lines), func(d directive) bool { return d.word(0) != "backend" })
	if len(sections) < 2 {
		return added
	}
	next := slices.IndexFunc(added, func(d directive) bool { return d.line >= sections[1].line })
	if next < 0 {
		return added
	}
	t.each(added[next:], func(directive) error { return errors.New("a service has one backend") })
	return added[:next]
}

func (t *translation) mustBeDefault(name, why string) {
	added, removed := t.changes(name)
	switch {
	case len(added) > 0:
		t.refuseLine(added[0], errors.New(why))
	case len(removed) > 0:
		t.refuse(name, "leaves out a line of its default: "+why)
	}
}

func (t *translation) backendLine(d directive) error {
	switch d.word(0) {
	case "backend":
		if d.word(1) != "{backend}" {
			return errors.New("pacer names the backend itself")
		}
	case "balance":
		algorithm, err := t.fill(strings.Join(d.words[1:], " "))
		if err != nil {
			return err
		}
		return t.Balance(algorithm)
	case "timeout":
		return t.backendTimeout(d)
	case "retries":
		retries, err := strconv.ParseUint(d.word(1), 10, 31)
		if err != nil || retries > v1alpha1.MaxRetries {
			return fmt.Errorf("it is not from 0 to %d", v1alpha1.MaxRetries)
		}
		t.s.Retries = new(int32(retries))
		return nil
	case "cookie":
		return t.cookie(d)
	case "default-server":
		t.serverWords(d, d.words[1:])
		return nil
	case "http-check":
		return t.httpCheck(d)
	case "reqirep", "reqrep":
		return t.replaceInRequest(d)
	}
	if d.word(0) == "option" && d.word(1) == "httpchk" {
		return t.checkRequest(d)
	}
	return t.proxyLine(d)
}

// proxyLine reads what a frontend and a backend can both say.
func (t *translation) proxyLine(d directive) error {
	key := d.key()
	switch {
	case alreadySo.MatchString(key), key == "mode "+string(t.s.Mode):
		return nil
	case key == "mode http":
		t.s.Mode = v1alpha1.ModeHTTP
		return nil
	case d.word(0) == "mode":
		return errors.New("set the label MODE")
	case d.word(0) == "acl":
		return t.defineACL(d)
	case keepAlives[key] != "":
		t.s.HAProxy.KeepAlive = keepAlives[key]
		return nil
	case key == "option httplog", key == "option tcplog":
		t.s.HAProxy.AccessLog = true
		return nil
	case d.word(0) == "option" && d.word(1) == "forwardfor":
		return t.forwardFor(d)
	}
	return t.rule(d)
}

func (t *translation) backendTimeout(d directive) error {
	switch d.word(1) {
	case "check":
		return t.checkTimeout(d)
	case "client":
		// HAProxy ignores it in a backend. A longer one is what its writer wanted, but a shorter would begin to cut clients off.
		if timeout, err := t.duration(d.word(2)); err == nil && timeout.Duration() < usualClientTimeout {
			return errors.New("it did nothing in a backend; to shorten it, put it in FRONTEND_HEAD")
		}
	}
	return t.timeout(d)
}

func (t *translation) timeout(d directive) error {
	field := t.s.HAProxy.Timeouts.ByName()[d.word(1)]
	if field == nil {
		return errNoSetting
	}
	timeout, err := t.duration(d.word(2))
	if err == nil {
		*field = timeout
	}
	return err
}

func (t *translation) duration(word string) (v1alpha1.Timeout, error) {
	text, err := t.fill(word)
	if digits.MatchString(text) {
		text += "ms"
	}
	timeout := v1alpha1.Timeout(strings.TrimLeft(text, "0"))
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(text, "0") && slices.Contains([]v1alpha1.Timeout{"ms", "s", "m", "h", "d"}, timeout):
		return "24d", nil // To HAProxy, 0 is for ever.
	case timeout.Duration() == 0:
		return "", errors.New("its time is not from 1ms to 24d")
	}
	return timeout, nil
}

func (t *translation) cookie(d directive) error {
	switch {
	case t.s.Stickiness == nil:
		return errors.New("it needs the label STICKY")
	case !cookieName.MatchString(d.word(1)) || !slices.Contains(d.words, "insert"):
		return errors.New("pacer can only insert a cookie with a plain name")
	case d.word(1) != "mesosphere_server_id":
		t.s.Stickiness.CookieName = d.word(1)
	}
	if slices.ContainsFunc(d.words[2:], func(word string) bool { return word != "insert" && word != "indirect" && word != "nocache" }) {
		t.warn(d.template, d.describe()+" gives only the cookie's name: pacer has no setting for its other options")
	}
	return nil
}
