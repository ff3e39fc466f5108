package bigipsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Admin makes a call as an administrator at the console: unlogged, with no
// faults or latency, even while the interface is down. It alone may put metadata
// on any object. The path is as in a URL, and /mgmt/tm/ may be left off. A
// refusal is an *Error.
func (d *Device) Admin(method, path, jsonBody string) ([]byte, error) {
	if !strings.HasPrefix(path, "/mgmt/") {
		path = "/mgmt/tm/" + strings.TrimPrefix(path, "/")
	}
	u, err := url.ParseRequestURI(path)
	if err != nil {
		return nil, err
	}
	c, err := parseCall(method, u, jsonBody)
	if err != nil {
		return nil, err
	}
	c.user = console
	return d.dispatch(c)
}

func (d *Device) add(k key, body props) error {
	return d.commit(console, func(t *tx) error {
		_, err := t.write(k, body, false)
		return err
	})
}

// AddRouteDomain makes a route domain, if it is new.
func (d *Device) AddRouteDomain(id int) error {
	if id == 0 {
		return nil
	}
	return d.add(domainKind.key("/Common/"+strconv.Itoa(id)), props{"id": encode(id)})
}

// AddPartition makes a partition, and its default route domain if that is new.
func (d *Device) AddPartition(name string, defaultRouteDomain int) error {
	if err := d.AddRouteDomain(defaultRouteDomain); err != nil {
		return err
	}
	return d.commit(console, func(t *tx) error {
		_, err := t.write(partitionKind.key(name), props{"defaultRouteDomain": encode(defaultRouteDomain)}, false)
		if t.quirks.PartitionsHaveDrafts {
			folder := newObject(folderKind.key(fullPath(name, "", draftsFolder)))
			folder.builtin = true
			t.put(folder.key, folder)
		}
		return err
	})
}

// AddProfile makes a profile, as in AddProfile("client-ssl", "/Common/shop").
// The type of a persistence profile, such as cookie, works too.
func (d *Device) AddProfile(typ, path string) error {
	if typ == "client-ssl" {
		return d.AddTLSProfile(TLSProfile{Path: path})
	}
	for _, family := range []string{profiles, persistence} {
		if k := kindsByPath["ltm/"+family+"/"+typ]; k != nil {
			return d.add(k.key(fullPath(common, "", path)), props{})
		}
	}
	return fmt.Errorf("unknown type of profile %q", typ)
}

// AddSNATPool makes a SNAT pool.
func (d *Device) AddSNATPool(path string) error {
	return d.add(snatKind.key(fullPath(common, "", path)), props{"members": encode([]string{"/Common/192.0.2.1"})})
}

// AddRule makes an iRule, which is stored but never run. Only /Common/_sys_https_redirect is.
func (d *Device) AddRule(path, script string) error {
	return d.add(ruleKind.key(fullPath(common, "", path)), props{"apiAnonymous": quote(script)})
}

// AddTemplate installs an iApp template beside /Common/f5.http and /Common/f5.tcp.
func (d *Device) AddTemplate(path string, template Template) error {
	return d.commit(console, func(t *tx) error {
		path = fullPath(common, "", path)
		if t.templates[path] = template; t.get(templateKind.key(path)) != nil {
			return nil
		}
		_, err := t.write(templateKind.key(path), props{}, false)
		return err
	})
}

func (d *Device) eachMemberAt(at netip.AddrPort, visit func(*liveMember)) {
	for _, pool := range d.list(scope{kind: poolKind}) {
		for _, m := range d.members(pool.path) {
			if m.endpoint() == at {
				visit(m.live)
			}
		}
	}
}

// SetHealth overrules the monitors of every member at an address, now or added
// later, until it is set to Probed. Members with no monitor stay unchecked.
func (d *Device) SetHealth(at netip.AddrPort, h Health) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forcedHealth[at] = h
	d.eachMemberAt(at, func(l *liveMember) { l.forced.Store(int32(h)) })
}

// SetNodeDown has the node at an address fail its own monitor, or pass it again. Its members still read as they did.
func (d *Device) SetNodeDown(at netip.Addr, down bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.downNodes[at] = down
}

// SetConnections has the members now at an address count n connections besides real ones.
func (d *Device) SetConnections(at netip.AddrPort, n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.eachMemberAt(at, func(l *liveMember) { l.pretend.Store(int64(n)) })
}

// Replay makes the calls of a recording through Admin, stopping at the first
// refusal. Each line is {"method","path","body"}, or {"phase"} to begin a phase.
// It plays one phase, or all when phase is empty, and skips logins.
func (d *Device) Replay(recording io.Reader, phase string) error {
	lines := json.NewDecoder(recording)
	current, found := "", phase == ""
	for {
		var line struct {
			Phase, Method, Path string
			Body                json.RawMessage
		}
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF) && found:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("the recording has no phase %q", phase)
		case err != nil:
			return fmt.Errorf("read the recording: %w", err)
		case line.Phase != "":
			current, found = line.Phase, found || line.Phase == phase
		case (phase == "" || phase == current) && line.Path != "/"+loginPath:
			if _, err := d.Admin(line.Method, line.Path, string(line.Body)); err != nil {
				return fmt.Errorf("%s %s: %w", line.Method, line.Path, err)
			}
		}
	}
}
