package bigipsim

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// reply renders a successful answer, and is called with no lock held.
type reply func() []byte

func fixed(body []byte) reply { return func() []byte { return body } }

// target is what a URL below /mgmt/tm/ names.
type target struct {
	key           // path is empty for a collection
	rest []string // what follows, such as stats
}

func pathFromURL(k *kind, segment string) string {
	if k == partitionKind {
		return segment
	}
	return fullPath(common, "", strings.ReplaceAll(segment, "~", "/"))
}

func (d *Device) locate(c *call) (target, error) {
	parts := strings.Split(strings.TrimPrefix(c.path, "mgmt/tm/"), "/")
	var at target
	for n := 2; n <= min(3, len(parts)) && at.kind == nil; n++ {
		at.kind, at.rest = kindsByPath[strings.Join(parts[:n], "/")], parts[n:]
	}
	if at.kind == nil {
		return at, unregistered(c)
	}
	if len(at.rest) == 0 {
		return at, nil
	}
	at.path, at.rest = pathFromURL(at.kind, at.rest[0]), at.rest[1:]
	if at.kind != poolKind || len(at.rest) == 0 || at.rest[0] != "members" {
		return at, nil
	}
	if _, err := d.find(c.user, at.key); err != nil {
		return at, err
	}
	at.key, at.rest = key{scope: scope{memberKind, at.path}}, at.rest[1:]
	if len(at.rest) > 0 && at.rest[0] != "stats" {
		at.path, at.rest = pathFromURL(memberKind, at.rest[0]), at.rest[1:]
	}
	return at, nil
}

func (d *Device) find(u *user, k key) (*object, error) {
	if named := newObject(k); !u.sees(named) {
		return nil, noReadAccess(u, named.path)
	}
	o := d.get(k)
	if o == nil {
		return nil, notFound(k.kind.label, strings.TrimSpace(k.pool+" "+k.path))
	}
	return o, nil
}

func noReadAccess(u *user, path string) error {
	return refuse("01070827", "User (%s) does not have read access to partition (%s)", u.name, path)
}

func (d *Device) writerFor(c *call) *writer {
	w := &writer{d: d, quirks: d.quirks, expand: c.query.Get("expandSubcollections") == "true"}
	if s := c.query.Get("$select"); s != "" {
		if w.only = strings.Split(s, ","); d.quirks.SelectKeepsKind {
			w.only = append(w.only, "kind", "selfLink")
		}
	}
	return w
}

func (d *Device) objectReply(w *writer, o *object) reply {
	v := d.view(o, w.expand)
	return func() []byte {
		w.object(v)
		return w.buf
	}
}

func (d *Device) readObjects(c *call) (reply, error) {
	if family := d.familyReply(c); family != nil {
		return family, nil
	}
	at, err := d.locate(c)
	if err != nil {
		return nil, err
	}
	w, rest := d.writerFor(c), strings.Join(at.rest, "/")
	switch {
	case at.path == "" && rest == "":
		return d.readCollection(c, w, at.scope)
	case at.path == "" && rest == "stats":
		return d.memberStats(w, at.pool, nil), nil
	}
	if at.kind == memberKind && rest == "" && d.quirks.GhostMembers && d.get(at.key) == nil {
		w.open('{')
		w.identity(memberKind.stem+"state", newObject(at.key), at.location())
		w.close('}')
		return fixed(w.buf), nil
	}
	o, err := d.find(c.user, at.key)
	switch {
	case err != nil:
		return nil, err
	case rest == "":
		return d.objectReply(w, o), nil
	case o.kind == memberKind && rest == "stats":
		return d.memberStats(w, at.pool, o), nil
	case o.kind == policyKind && rest == "rules":
		rules := w.shownRules(o)
		return fixed(w.collection(rulesStem+":rules", o.location()+"/rules", nil, len(rules), func(i int) { w.rule(o, &rules[i]) })), nil
	case o.kind == virtualKind && rest == "profiles":
		return fixed(w.collection("tm:ltm:virtual:profiles:profiles", o.location()+"/profiles", nil,
			len(o.profiles), func(i int) { w.profile(o, o.profiles[i]) })), nil
	case o.kind == virtualKind && rest == "policies":
		return fixed(w.collection("tm:ltm:virtual:policies:policies", o.location()+"/policies", nil, len(o.policies), func(i int) {
			w.policy(o, o.policies[i])
		})), nil
	}
	return nil, unregistered(c)
}

func (d *Device) partitionFilter(c *call) (string, error) {
	words := strings.Fields(c.query.Get("$filter"))
	if len(words) != 3 || words[0] != "partition" || words[1] != "eq" {
		if len(words) == 0 || d.quirks.IgnoreUnknownFilter {
			return "", nil
		}
		return "", invalid("Query parameter $filter has an unsupported value %q.", c.query.Get("$filter"))
	}
	partition := strings.Trim(words[2], "'")
	if !c.user.reads(partition) {
		return "", noReadAccess(c.user, partition)
	}
	if d.get(partitionKind.key(partition)) == nil {
		return "", notFound("folder", "/"+partition).withStatus(http.StatusBadRequest)
	}
	return partition, nil
}

func (d *Device) readCollection(c *call, w *writer, sc scope) (reply, error) {
	partition, err := d.partitionFilter(c)
	if err != nil {
		return nil, err
	}
	objects := slices.DeleteFunc(slices.Clone(d.list(sc)), func(o *object) bool {
		return partition != "" && o.partition != partition || !c.user.sees(o)
	})
	objects, header, err := d.page(objects, sc, c.query)
	if err != nil {
		return nil, err
	}
	views, size := make([]view, len(objects)), 0
	for i, o := range objects {
		views[i] = d.view(o, w.expand)
		size += 1200 + 640*len(views[i].members) + 300*len(o.profiles)
	}
	return func() []byte {
		w.buf = make([]byte, 0, size) // growing to tens of megabytes costs more than filling them
		return w.collection(sc.kind.stem, sc.location(), header, len(views), func(i int) { w.object(views[i]) })
	}, nil
}

func (d *Device) page(objects []*object, sc scope, query url.Values) ([]*object, []property, error) {
	if !query.Has("$top") && !query.Has("$skip") {
		return objects, nil, nil
	}
	total := len(objects)
	top, skip := max(total, 1), 0
	for name, n := range map[string]*int{"$top": &top, "$skip": &skip} {
		if query.Has(name) {
			v, err := strconv.ParseUint(query.Get(name), 10, 31)
			if *n = int(v); err != nil || name == "$top" && v == 0 {
				return nil, nil, invalid("Query parameter %s has an invalid value.", name)
			}
		}
	}
	objects = objects[min(skip, total):min(skip+top, total)]
	header := []property{
		{"currentItemCount", encode(len(objects))}, {"itemsPerPage", encode(top)}, {"pageIndex", encode(skip/top + 1)},
		{"startIndex", encode(skip + 1)}, {"totalItems", encode(total)}, {"totalPages", encode((total + top - 1) / top)},
	}
	pageLink := func(name string, skip int) {
		q := maps.Clone(query)
		q.Set("$skip", strconv.Itoa(skip))
		q.Set("ver", d.opts.Version)
		header = append(header, property{name, quote(linkBase + sc.location() + "?" + strings.ReplaceAll(q.Encode(), "%24", "$"))})
	}
	if skip > 0 {
		pageLink("previousLink", max(skip-top, 0))
	}
	if skip+top < total {
		pageLink("nextLink", skip+top)
	}
	return objects, header, nil
}

func (t *tx) writeObject(c *call) (reply, error) {
	at, err := t.locate(c)
	if err != nil {
		return nil, err
	}
	if len(at.rest) > 0 || (at.path == "") != (c.method == http.MethodPost) || at.kind == templateKind {
		return nil, badMethod(c)
	}
	if at.kind == iappKind && t.released != nil && !t.quirks.IAppsInTransactions {
		return nil, invalid("application services cannot be changed in a transaction")
	}
	if t.standby.Load() && t.quirks.StandbyRefusesWrites && t.user != console {
		return nil, refuse("01070734", "Configuration error: this unit is not active.")
	}
	w := t.writerFor(c)
	o, err := t.policyCommand(c, at)
	if err != nil {
		return nil, err
	}
	if o != nil {
		return t.objectReply(w, o), nil
	}
	if c.method == http.MethodPost {
		w.bareName = at.kind != iappKind && !c.body.has("partition") && !strings.HasPrefix(c.body.text("name"), "/")
		o, err = t.create(at.scope, c.body)
	} else if o, err = t.find(c.user, at.key); err == nil {
		if c.method == http.MethodDelete {
			return fixed(nil), t.remove(o)
		}
		o, err = t.update(o, c)
	}
	if err != nil {
		return nil, err
	}
	return t.objectReply(w, o), nil
}

func (t *tx) update(o *object, c *call) (*object, error) {
	if name := c.body.text("name"); name != "" && name != o.name && name != o.path {
		return nil, invalid(`"name" may not be specified in the context of the "modify" command`)
	}
	for name := range c.body {
		if !slices.Contains(identityFields, name) {
			return t.write(o.key, c.body, c.method == http.MethodPut && !t.quirks.PutKeepsOmitted)
		}
	}
	return nil, invalid("one or more properties must be specified")
}
