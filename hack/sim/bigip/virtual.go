package bigipsim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// attachment is a profile on a virtual.
type attachment struct {
	key
	context string
}

func (o *object) hasProfile(types ...string) bool {
	return slices.ContainsFunc(o.profiles, func(a attachment) bool { return slices.Contains(types, a.kind.typ) })
}

func (t *tx) prepareVirtual(o, old *object, body props, reset bool) error {
	for _, pair := range [][2]string{{"enabled", "disabled"}, {"vlansDisabled", "vlansEnabled"}} {
		if err := settlePair(o, old, reset, body, pair[0], pair[1]); err != nil {
			return err
		}
	}
	if err := t.attachProfiles(o, old, body, reset); err != nil {
		return err
	}
	if err := t.attachPolicies(o, old, body, reset); err != nil {
		return err
	}
	if name := o.text("pool"); name != "" {
		pool, err := t.resolve(o, name, poolKind)
		if err != nil {
			return err
		}
		o.props["pool"] = quote(pool.path)
		t.refer(o, "pool", pool.key)
	}
	for _, step := range []func(*object) error{t.attachSNAT, t.attachPersistence, t.attachRules, t.attachVLANs, t.checkSNI} {
		if err := step(o); err != nil {
			return err
		}
	}
	if err := t.attachDestination(o, old); err != nil {
		return err
	}
	if err := t.attachSource(o); err != nil {
		return err
	}
	o.claim = fmt.Sprint("virtual ", o.addr, o.port, o.source, o.text("ipProtocol"))
	if old != nil {
		o.props["vsIndex"] = old.props["vsIndex"]
	} else {
		o.props["vsIndex"] = encode(t.generation)
	}
	return nil
}

// settlePair leaves exactly one of two opposite flags, set to true.
func settlePair(o, old *object, reset bool, body props, usual, opposite string) error {
	yes, err := decode[bool](body, usual)
	if err != nil {
		return err
	}
	no, err := decode[bool](body, opposite)
	if err != nil {
		return err
	}
	if yes && no {
		return invalid("%q and %q are mutually exclusive", usual, opposite)
	}
	// The device ignores false, so "enabled":false disables nothing.
	kept := usual
	if no || !yes && !reset && old != nil && old.props.has(opposite) {
		kept = opposite
	}
	delete(o.props, usual)
	delete(o.props, opposite)
	o.props[kept] = encode(true)
	return nil
}

func (t *tx) attachDestination(o, old *object) error {
	written := o.text("destination")
	if old != nil && written == old.text("destination") {
		o.anchor, o.port = old.anchor, old.port
	} else if err := t.findAddress(o, written); err != nil {
		return err
	}
	va := t.get(o.anchor)
	if va == nil {
		return notFound(addressKind.label, o.anchor.path)
	}
	o.addr, o.uses = va.addr, append(o.uses, va.key)
	name := va.name
	if _, numeric := parseAddress(name, 0); numeric && !t.quirks.KeepSuffixes {
		name = t.showAddress(va.addr, va.partition)
	}
	o.props["destination"] = quote("/" + va.partition + "/" + joinPort(name, o.port))
	if o.text("mask") == "" || old != nil && o.text("mask") == hostMask(old.addr.ip) {
		o.props["mask"] = quote(hostMask(o.addr.ip))
	}
	return nil
}

// findAddress sets the virtual's address and port, making the address if it is new.
func (t *tx) findAddress(o *object, destination string) error {
	at := newObject(addressKind.key(fullPath(o.partition, "", destination)))
	host, port, ok := splitPort(at.name)
	if !ok || at.subPath != "" {
		return invalid("invalid destination %q: expected <address>:<port>, or <IPv6 address>.<port>", destination)
	}
	o.port, o.anchor = port, addressKind.key(fullPath(at.partition, "", host))
	if at.partition != o.partition && at.partition != common {
		return crossPartition(o, o.anchor)
	}
	if t.get(o.anchor) != nil {
		return nil
	}
	a, err := t.address(host, at.partition)
	if err != nil {
		return err
	}
	mayShare := t.quirks.ShareCommonAddress || !strings.HasPrefix(destination, "/")
	if va := t.claimant(addressClaim(addressKind, a)); va != nil && (va.partition == at.partition || va.partition == common && mayShare) {
		o.anchor = va.key
		return nil
	}
	name := showIP(a.ip)
	if strings.Contains(host, "%") {
		name += "%" + strconv.Itoa(a.domain)
	}
	o.anchor.path = fullPath(at.partition, "", name)
	_, err = t.write(o.anchor, props{}, false)
	return err
}

// releaseAddress removes a virtual address that its last virtual has left.
func (t *tx) releaseAddress(k key) {
	if va := t.get(k); va != nil && len(t.users[k]) == 0 && va.text("autoDelete") == "true" {
		t.put(k, nil)
	}
}

func (t *tx) attachSource(o *object) error {
	written := o.text("source")
	if written == "" {
		written = "0.0.0.0%" + strconv.Itoa(o.addr.domain) + "/0"
		if o.addr.ip.Is6() {
			written = "::" + strings.TrimPrefix(written, "0.0.0.0")
		}
	}
	host, length, _ := strings.Cut(written, "/")
	a, ok := parseAddress(host, t.defaultDomain(o.partition))
	prefix, err := netip.ParsePrefix(a.ip.String() + "/" + length)
	if !ok || err != nil {
		return badValue("source", quote(written))
	}
	if a.domain != o.addr.domain || a.ip.Is4() != o.addr.ip.Is4() {
		return refuse("01070734", "Configuration error: the source (%s) and destination (%s) of virtual server %s must be in the same route domain and address family.",
			written, o.addr, o.path)
	}
	suffix := t.suffix(a.domain, o.partition)
	if t.quirks.KeepSuffixes && strings.Contains(o.text("source"), "%") {
		suffix = "%" + strconv.Itoa(a.domain)
	}
	o.source = prefix.Masked()
	o.props["source"] = quote(o.source.Addr().String() + suffix + "/" + length)
	return nil
}

// referenceIn is the name that a list item gives, as a full path if it has a partition.
func referenceIn(item props) string {
	if item.text("partition") == "" {
		return item.text("name")
	}
	return pathIn(item)
}

func (t *tx) attachProfiles(o, old *object, body props, reset bool) error {
	items, given, err := subcollection(body, "profiles")
	if err != nil {
		return err
	}
	if !given && old != nil && (!reset || body.has("profilesReference")) {
		o.profiles = slices.Clone(old.profiles)
	}
	for _, item := range items {
		p, err := t.resolve(o, referenceIn(item), profileKinds...)
		if err != nil {
			return err
		}
		context := cmp.Or(item.text("context"), "all")
		if !slices.Contains([]string{"all", "clientside", "serverside"}, context) {
			return badValue("context", item["context"])
		}
		if side, ssl := strings.CutSuffix(p.kind.typ, "-ssl"); ssl && context != side+"side" {
			if context != "all" {
				return badProfiles(o, p.path+" cannot be used on the "+context)
			}
			if !t.quirks.KeepSSLContext || item.text("context") == "" {
				context = side + "side"
			}
		}
		o.profiles = append(o.profiles, attachment{p.key, context})
	}
	if !o.hasProfile("tcp", "udp", "fastl4", "fasthttp") {
		implied := kindsByPath["ltm/profile/tcp"].key("/Common/tcp")
		if len(o.profiles) == 0 {
			implied = kindsByPath["ltm/profile/fastl4"].key("/Common/fastL4")
		}
		o.profiles = append(o.profiles, attachment{implied, "all"})
	}
	slices.SortFunc(o.profiles, func(a, b attachment) int { return strings.Compare(a.path, b.path) })
	for _, a := range o.profiles {
		o.uses = append(o.uses, a.key)
	}
	if old == nil && !body.has("ipProtocol") && o.hasProfile("tcp") {
		o.props["ipProtocol"] = quote("tcp")
	}
	return checkProfiles(o)
}

func badProfiles(o *object, why string) error {
	return refuse("01070734", "Configuration error: virtual server %s has incompatible profiles: %s.", o.path, why)
}

func checkProfiles(o *object) error {
	for i, a := range o.profiles {
		for _, b := range o.profiles[:i] {
			bySNI := a.kind.typ == "client-ssl" && a.key != b.key
			if a.kind == b.kind && !bySNI && (a.context == b.context || a.context == "all" || b.context == "all") {
				return badProfiles(o, a.path+" and "+b.path+" are of one type")
			}
		}
	}
	switch protocol := o.text("ipProtocol"); {
	case o.hasProfile("fastl4", "fasthttp") && o.hasProfile("tcp", "udp", "client-ssl", "server-ssl"):
		return badProfiles(o, "a fast profile excludes tcp, udp and SSL")
	case o.hasProfile("tcp", "http", "fasthttp") && protocol != "tcp", o.hasProfile("udp") && protocol != "udp":
		return badProfiles(o, "they do not suit the protocol "+protocol)
	case o.hasProfile("http-compression", "http2", "websocket") && !o.hasProfile("http"):
		return badProfiles(o, "an http profile is required")
	}
	return nil
}

type translation struct {
	Pool          string `json:"pool,omitempty"`
	PoolReference *link  `json:"poolReference,omitempty"`
	Type          string `json:"type"`
}

func (t *tx) attachSNAT(o *object) error {
	const name = "sourceAddressTranslation"
	written, err := decode[translation](o.props, name)
	if err != nil {
		return err
	}
	read := translation{Type: cmp.Or(written.Type, "none")}
	switch {
	case read.Type == "snat" && written.Pool != "":
		pool, err := t.resolve(o, written.Pool, snatKind)
		if err != nil {
			return err
		}
		read.Pool, read.PoolReference = pool.path, new(t.linkTo(pool.key))
		o.uses = append(o.uses, pool.key)
	case read.Type != "none" && read.Type != "automap", written.Pool != "" && written.Pool != "none":
		return badValue(name, o.props[name])
	}
	o.props[name] = encode(read)
	return nil
}

type persistEntry struct {
	Name          string `json:"name"`
	Partition     string `json:"partition"`
	TMDefault     string `json:"tmDefault"`
	NameReference link   `json:"nameReference"`
}

func (t *tx) attachPersistence(o *object) error {
	items, _, err := subcollection(o.props, "persist")
	if err != nil || len(items) > 1 {
		return badValue("persist", o.props["persist"])
	}
	delete(o.props, "persist")
	for _, item := range items {
		p, err := t.resolve(o, referenceIn(item), persistenceKinds...)
		if err != nil {
			return err
		}
		if p.kind.typ == "cookie" && !o.hasProfile("http", "fasthttp") {
			return refuse("01070734", "Configuration error: cookie persistence requires an HTTP or FastHTTP profile on virtual server %s.", o.path)
		}
		o.uses = append(o.uses, p.key)
		o.props["persist"] = encode([]persistEntry{{p.name, p.partition, "yes", t.linkTo(p.key)}})
	}
	if name := o.text("fallbackPersistence"); name != "" {
		p, err := t.resolve(o, name, persistenceKinds...)
		if err != nil {
			return err
		}
		o.props["fallbackPersistence"] = quote(p.path)
		t.refer(o, "fallbackPersistence", p.key)
	}
	return nil
}

func (t *tx) attachRules(o *object) error {
	names, err := decode[[]string](o.props, "rules")
	if err != nil {
		return err
	}
	var links []link
	for i, name := range names {
		rule, err := t.resolve(o, name, ruleKind)
		if err != nil {
			return err
		}
		if strings.Contains(rule.text("apiAnonymous"), "when HTTP_") && !o.hasProfile("http", "fasthttp") {
			return refuse("01071912", "An HTTP event in rule %s requires an HTTP or FastHTTP profile on virtual server %s.", rule.path, o.path)
		}
		names[i], links, o.uses = rule.path, append(links, t.linkTo(rule.key)), append(o.uses, rule.key)
	}
	if setList(o.props, "rules", names); len(links) > 0 {
		o.derived = append(o.derived, property{"rulesReference", encode(links)})
	}
	return nil
}
