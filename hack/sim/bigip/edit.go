package bigipsim

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_:][A-Za-z0-9_.:%-]*$`)

// identityFields come back in a PUT of a reply, and set nothing.
var identityFields = []string{"name", "partition", "subPath", "fullPath", "kind", "selfLink", "generation", "appService"}

// fullPath qualifies name, unless it is a full path already.
func fullPath(partition, subPath, name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	if subPath != "" {
		name = subPath + "/" + name
	}
	return "/" + cmp.Or(partition, common) + "/" + name
}

func pathIn(body props) string {
	return fullPath(body.text("partition"), body.text("subPath"), body.text("name"))
}

// create handles a POST to a collection.
func (t *tx) create(sc scope, body props) (*object, error) {
	if body.text("name") == "" {
		return nil, invalid("The name of the %s must be specified.", sc.kind.label)
	}
	k := key{sc, pathIn(body)}
	switch sc.kind {
	case memberKind:
		k.path = t.memberPath(body)
	case partitionKind:
		k.path = body.text("name")
	case iappKind:
		o := newObject(k)
		k.path = fullPath(o.partition, o.name+".app", o.name)
	}
	if old := t.get(k); old != nil {
		if err := t.mayWrite(old, body); err != nil {
			return nil, err
		}
		return nil, alreadyExists(old)
	}
	return t.write(k, body, false)
}

func folderOf(o *object) key { return folderKind.key(fullPath(o.partition, "", o.subPath)) }

func (t *tx) checkName(o *object) error {
	digitFirst := o.name != "" && o.name[0] >= '0' && o.name[0] <= '9'
	if !validName.MatchString(o.name) || len(o.path) > 255 || digitFirst && (o.kind == poolKind || o.kind == virtualKind) {
		return refuse("01070088", "The requested object name (%s) is invalid.", o.path)
	}
	if o.kind == partitionKind {
		return nil
	}
	if t.get(partitionKind.key(o.partition)) == nil {
		return notFound("folder", "/"+o.partition).withStatus(http.StatusBadRequest)
	}
	if o.subPath != "" && o.kind != iappKind && t.building == "" && !t.mayBeInFolder(o) {
		return notFound("folder", "/"+o.partition+"/"+o.subPath).withStatus(http.StatusBadRequest)
	}
	return nil
}

// write creates or changes the object at k. With reset, omitted fields return to their defaults.
func (t *tx) write(k key, body props, reset bool) (*object, error) {
	old, o := t.get(k), newObject(k)
	o.props = props{}
	if old == nil {
		if err := t.checkName(o); err != nil {
			return nil, err
		}
		if o.subPath != "" && o.kind != iappKind {
			o.app = t.building
		}
	} else {
		if old.builtin && o.kind != partitionKind {
			return nil, refuse("01070734", "Configuration error: the built-in %s %s cannot be modified.", o.kind.label, o.path)
		}
		o.app, o.builtin = old.app, old.builtin
		for name, value := range old.props {
			if !reset || k.kind.byName[name].fixed {
				o.props[name] = value
			}
		}
	}
	if err := t.mayWrite(o, body); err != nil {
		return nil, err
	}
	if err := t.assign(o, old, body); err != nil {
		return nil, err
	}
	if err := t.prepare(o, old, body, reset); err != nil {
		return nil, err
	}
	if o.app != "" {
		o.derived = append(o.derived, property{"appService", quote(o.app)})
		t.refer(o, "appService", iappKind.key(o.app))
	}
	t.generation++
	o.generation = t.generation
	t.put(k, o)
	switch k.kind {
	case poolKind:
		return o, t.writeMembers(o, body, reset)
	case virtualKind:
		if old != nil && (t.quirks.DeleteOldAddress || t.building != "") {
			t.releaseAddress(old.anchor)
		}
	case iappKind:
		return o, t.deploy(o, old, body)
	case policyKind:
		return o, t.recheckVirtuals(k)
	}
	if k.kind.family == profiles {
		return o, cmp.Or(t.passDown(k), t.recheckVirtuals(k))
	}
	return o, nil
}

func (t *tx) assign(o, old *object, body props) error {
	for _, name := range slices.Sorted(maps.Keys(body)) {
		f, known := o.kind.byName[name]
		switch {
		case name == "metadata":
			if err := t.assignMetadata(o, old, body); err != nil {
				return err
			}
		case known:
			if err := f.assign(o.props, body[name]); err != nil {
				return err
			}
			if f.fixed && old != nil && name != "address" && string(o.value(name)) != string(old.value(name)) {
				return invalid("%q may not be specified in the context of the \"modify\" command", name)
			}
		case !slices.Contains(identityFields, name) && !strings.HasSuffix(name, "Reference") && !t.quirks.IgnoreUnknownFields:
			return invalid("%q unknown property", name)
		}
	}
	return nil
}

type metadatum struct {
	Name    string `json:"name"`
	Persist string `json:"persist"`
	Value   string `json:"value,omitempty"`
}

func (t *tx) assignMetadata(o, old *object, body props) error {
	list, err := decode[[]metadatum](body, "metadata")
	if err != nil {
		return err
	}
	slices.SortFunc(list, func(a, b metadatum) int { return strings.Compare(a.Name, b.Name) })
	for i, m := range list {
		list[i].Persist = cmp.Or(m.Persist, "true")
		if m.Name == "" || i > 0 && list[i-1].Name == m.Name || list[i].Persist != "true" && m.Persist != "false" {
			return badValue("metadata", body["metadata"])
		}
	}
	var before []metadatum
	if old != nil {
		before = stored[[]metadatum](old, "metadata")
	}
	if t.user.role == Manager && !t.quirks.ManagerSetsMetadata && len(list)+len(before) > 0 {
		if !t.quirks.ManagerMetadataDropped {
			return refuse("01070822", "Access Denied: user (%s) does not have modify access to object (metadata)", t.user.name)
		}
		list = before
	}
	doubtful := o.kind.family != "" || o.kind == policyKind || o.kind == nodeKind || o.kind == memberKind
	if doubtful && !t.quirks.MetadataEverywhere && t.user != console && !slices.Equal(list, before) {
		return invalid(`"metadata" unknown property`)
	}
	setList(o.props, "metadata", list)
	return nil
}

// prepare checks what is particular to a kind, and fills in references and claims.
func (t *tx) prepare(o, old *object, body props, reset bool) error {
	switch o.kind {
	case virtualKind:
		return t.prepareVirtual(o, old, body, reset)
	case policyKind:
		return t.preparePolicy(o, old, body, reset)
	case certKind, keyKind:
		if t.user != console {
			return invalid("a %s needs an uploaded file, and the simulator takes none", o.kind.label)
		}
	case poolKind:
		return t.preparePool(o, old, body)
	case memberKind:
		return t.prepareMember(o, old)
	case nodeKind, addressKind:
		return t.prepareAddress(o, old)
	case iappKind:
		return t.prepareIApp(o)
	case domainKind:
		o.claim = domainClaim(o.number("id"))
	case partitionKind:
		domain := t.claimant(domainClaim(o.number("defaultRouteDomain")))
		if domain == nil {
			return notFound("route domain", string(o.value("defaultRouteDomain"))).withStatus(http.StatusBadRequest)
		}
		o.uses = append(o.uses, domain.key)
	case snatKind:
		members, err := decode[[]string](o.props, "members")
		if err == nil && len(members) == 0 {
			return refuse("01070321", "Snatpool %s must reference at least one translation address.", o.path)
		}
		return err
	}
	if o.kind.family == "" {
		return nil
	}
	o.claim = t.nameClaim(o)
	switch err := t.inherit(o, old, body, reset); {
	case err != nil:
		return err
	case o.kind.family == monitors:
		return t.prepareMonitor(o, old, body)
	case strings.HasSuffix(o.kind.typ, "-ssl"):
		return t.prepareSSL(o)
	}
	return nil
}

func (d *Device) nameClaim(o *object) string {
	if o.kind.family == monitors && d.quirks.MonitorNamesPerType {
		return ""
	}
	return o.kind.family + " " + o.path
}

// resolve finds what o refers to: a short name in o's partition, then in Common.
func (t *tx) resolve(o *object, name string, among ...*kind) (*object, error) {
	home := o.home()
	for _, partition := range []string{home, common} {
		for _, k := range among {
			target := t.get(k.key(fullPath(partition, "", name)))
			if target == nil {
				continue
			}
			if target.partition != home && target.partition != common {
				return nil, crossPartition(o, target.key)
			}
			return target, nil
		}
	}
	err := notFound(among[0].label, name)
	if t.quirks.MissingReferenceIs400 {
		err.Status = http.StatusBadRequest
	}
	return nil, err
}

func crossPartition(o *object, target key) error {
	return refuse("01070726", "%s %s in partition %s cannot reference %s %s in partition %s",
		o.kind.label, o.path, o.home(), target.kind.label, target.path, newObject(target).partition)
}

// home is the partition that governs o. A member's own partition is its node's.
func (o *object) home() string {
	if o.kind == memberKind {
		return newObject(poolKind.key(o.pool)).partition
	}
	return o.partition
}

type link struct {
	Link string `json:"link"`
}

// refer records that o uses target, and adds the link that reads show beside field.
func (t *tx) refer(o *object, field string, target key) {
	o.uses = append(o.uses, target)
	o.derived = append(o.derived, property{field + "Reference", encode(t.linkTo(target))})
}

func (t *tx) remove(o *object) error {
	if err := t.mayWrite(o, nil); err != nil {
		return err
	}
	if o.builtin {
		return refuse("01070734", "Configuration error: the built-in %s %s cannot be deleted.", o.kind.label, o.path)
	}
	t.put(o.key, nil)
	switch o.kind {
	case poolKind:
		for _, m := range t.members(o.path) {
			t.put(m.key, nil)
		}
	case virtualKind:
		t.releaseAddress(o.anchor)
	case iappKind:
		return t.undeploy(o, nil)
	case partitionKind:
		for _, other := range t.all() {
			if other.partition == o.name {
				return refuse("01070829", "Cannot remove partition %s: it is not empty.", o.name)
			}
		}
	}
	return nil
}

// mayWrite applies roles and strict updates.
func (t *tx) mayWrite(o *object, body props) error {
	if o.kind == policyKind && o.subPath == draftsFolder && !t.user.writes(o.partition) {
		return refuse("01070824", "Write Access Denied: user (%s) does not have write access to partition (%s)", t.user.name, o.partition)
	}
	if !t.user.writes(o.home()) || t.user.role == Manager && o.kind == domainKind {
		return refuse("01070822", "Access Denied: user (%s) does not have modify access to object (%s) in partition (%s)", t.user.name, o.path, o.home())
	}
	extra := o.kind == folderKind || o.kind.family == profiles || o.kind.family == persistence
	if extra && t.user.role == Manager && t.quirks.ManagerMakesNoProfiles {
		return refuse("01070822", "Access Denied: user (%s) does not have modify access to object (%s)", t.user.name, o.kind.label)
	}
	app := o.app
	if o.kind == memberKind {
		app = t.get(poolKind.key(o.pool)).app
	}
	owner := t.get(iappKind.key(app))
	if owner == nil || app == t.building || owner.text("strictUpdates") != "enabled" {
		return nil
	}
	if o.kind == virtualKind && len(body) == 1 && (body.has("enabled") || body.has("disabled")) {
		return nil
	}
	return refuse("010715bc", "The application service (%s) has strict updates enabled, the object (%s %s) must be updated using an application management interface.",
		app, o.kind.label, o.path)
}
