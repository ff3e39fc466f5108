package bigipsim

import (
	"slices"
	"strconv"
	"strings"
)

const linkBase = "https://localhost/mgmt/tm/"

func escapePath(path string) string {
	return strings.ReplaceAll(strings.ReplaceAll(path, "/", "~"), "%", "%25")
}

func (sc scope) location() string {
	if sc.kind == memberKind {
		return "ltm/pool/" + escapePath(sc.pool) + "/members"
	}
	return sc.kind.path
}

func (k key) location() string { return k.scope.location() + "/" + escapePath(k.path) }

func (d *Device) url(location string) string { return linkBase + location + "?ver=" + d.opts.Version }

func (d *Device) linkTo(k key) link { return link{d.url(k.location())} }

// view is an object with what is needed to render it once the lock is gone.
type view struct {
	*object
	members   []*object // of a pool
	monitored bool      // a pool, or a member's pool, has a monitor
	down      bool      // a node fails its own monitor
}

func (d *Device) view(o *object, expand bool) view {
	v := view{object: o}
	switch o.kind {
	case poolKind:
		if v.monitored = o.rule.need > 0; expand {
			v.members = d.members(o.path)
		}
	case nodeKind:
		v.down = d.downNodes[o.addr.ip]
	case memberKind:
		v.monitored = d.get(poolKind.key(o.pool)).rule.need > 0
	}
	return v
}

// status is what a member or node reports, which is not what was written.
func (v view) status() (session, state string) {
	session, state = "user-enabled", "unchecked"
	if v.kind == memberKind && (v.monitored || v.rule.need > 0) {
		session, state = "monitor-enabled", v.live.health().String()
	}
	if v.down {
		session, state = "monitor-enabled", "down"
	}
	if v.props.has("session") {
		session = "user-disabled"
	}
	if v.props.has("state") {
		state = "user-down"
	}
	return session, state
}

// writer builds replies by hand, as a collection can hold 50,000 objects.
type writer struct {
	d        *Device
	quirks   Quirks
	buf      []byte
	only     []string // $select
	expand   bool
	bareName bool // a POST with no partition is answered with none
	settings bool // leave out health and counters, for dumps
}

func (w *writer) comma() {
	if n := len(w.buf); n > 0 && w.buf[n-1] != '{' && w.buf[n-1] != '[' && w.buf[n-1] != ':' {
		w.buf = append(w.buf, ',')
	}
}

func (w *writer) open(bracket byte)  { w.comma(); w.buf = append(w.buf, bracket) }
func (w *writer) close(bracket byte) { w.buf = append(w.buf, bracket) }

// key starts a property, unless $select leaves it out.
func (w *writer) key(name string) bool {
	if w.only != nil && !slices.Contains(w.only, name) {
		return false
	}
	w.comma()
	w.buf = append(append(append(w.buf, '"'), name...), '"', ':')
	return true
}

func (w *writer) raw(name string, value []byte) {
	if value != nil && w.key(name) {
		w.buf = append(w.buf, value...)
	}
}

func (w *writer) text(name, value string) {
	if !plain(value) {
		w.raw(name, encode(value))
	} else if value != "" && w.key(name) {
		w.buf = append(append(append(w.buf, '"'), value...), '"')
	}
}

func (w *writer) number(name string, value int64) {
	if w.key(name) {
		w.buf = strconv.AppendInt(w.buf, value, 10)
	}
}

// nest writes an object-valued property, to which $select does not apply.
func (w *writer) nest(name string, content func()) {
	if !w.key(name) {
		return
	}
	only := w.only
	w.only = nil
	w.open('{')
	content()
	w.close('}')
	w.only = only
}

func (w *writer) items(n int, item func(i int)) {
	if (n > 0 || w.quirks.EmptyItems) && w.key("items") {
		w.open('[')
		for i := range n {
			item(i)
		}
		w.close(']')
	}
}

func (w *writer) subcollection(owner, name string, n int, item func(i int)) {
	w.nest(name+"Reference", func() {
		w.text("link", w.d.url(owner+"/"+name))
		w.raw("isSubcollection", []byte("true"))
		if w.expand {
			w.items(n, item)
		}
	})
}

func (w *writer) identity(kind string, o *object, location string) {
	w.text("kind", kind)
	w.text("name", o.name)
	if w.bareName {
		w.text("fullPath", o.name)
	} else {
		w.text("partition", o.partition)
		w.text("subPath", o.subPath)
		w.text("fullPath", o.path)
	}
	if o.kind.family == monitors {
		w.number("generation", 0)
	} else if !w.settings {
		w.number("generation", o.generation)
	}
	w.text("selfLink", w.d.url(location))
}

func (w *writer) object(v view) {
	w.open('{')
	w.identity(v.kind.stem+"state", v.object, v.location())
	reports := (v.kind == memberKind || v.kind == nodeKind) && !w.settings
	for i := range v.kind.fields {
		f := &v.kind.fields[i]
		if reports && (f.name == "session" || f.name == "state") || w.settings && f.name == "vsIndex" {
			continue
		}
		value, ok := v.props[f.name]
		if !ok {
			value = f.fallback
		}
		w.raw(f.name, value)
	}
	for _, p := range v.derived {
		w.raw(p.name, p.value)
	}
	if reports {
		session, state := v.status()
		w.text("session", session)
		w.text("state", state)
	}
	switch v.kind {
	case memberKind:
		w.nest("nameReference", func() { w.text("link", w.d.url("ltm/node/"+escapePath(v.path))) })
	case poolKind:
		w.subcollection(v.location(), "members", len(v.members), func(i int) { w.object(view{object: v.members[i], monitored: v.monitored}) })
	case virtualKind:
		w.subcollection(v.location(), "policies", len(v.policies), func(i int) { w.policy(v.object, v.policies[i]) })
		w.subcollection(v.location(), "profiles", len(v.profiles), func(i int) { w.profile(v.object, v.profiles[i]) })
	case policyKind:
		rules := w.shownRules(v.object)
		w.subcollection(v.location(), "rules", len(rules), func(i int) { w.rule(v.object, &rules[i]) })
	}
	w.close('}')
}

func (w *writer) profile(virtual *object, a attachment) {
	p := newObject(a.key)
	p.generation = virtual.generation
	w.open('{')
	w.identity("tm:ltm:virtual:profiles:profilesstate", p, virtual.location()+"/profiles/"+escapePath(a.path))
	w.text("context", a.context)
	w.close('}')
}

func (w *writer) policy(virtual *object, k key) {
	p := newObject(k)
	p.generation = virtual.generation
	w.open('{')
	w.identity("tm:ltm:virtual:policies:policiesstate", p, virtual.location()+"/policies/"+escapePath(k.path))
	w.close('}')
}

// collection writes a whole reply. $select applies to the items alone.
func (w *writer) collection(stem, location string, header []property, n int, item func(i int)) []byte {
	only := w.only
	w.only = nil
	w.open('{')
	w.text("kind", stem+"collectionstate")
	w.text("selfLink", w.d.url(location))
	for _, p := range header {
		w.raw(p.name, p.value)
	}
	w.items(n, func(i int) {
		w.only = only
		item(i)
	})
	w.close('}')
	return w.buf
}
