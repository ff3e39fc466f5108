package bigipsim

import (
	"cmp"
	"maps"
	"slices"
)

// inherit links a monitor or profile to its parent. A new monitor copies the parent's settings; a profile goes on following them.
func (t *tx) inherit(o, old *object, body props, reset bool) error {
	name := cmp.Or(o.text("defaultsFrom"), "/Common/"+builtins[o.kind.path][0])
	parent, err := t.resolve(o, name, o.kind)
	if err != nil {
		return err
	}
	for ancestor := parent; ancestor != nil; ancestor = t.get(o.kind.key(ancestor.text("defaultsFrom"))) {
		if ancestor.key == o.key {
			return refuse("01070734", "Configuration error: %s %s cannot inherit from itself.", o.kind.label, o.path)
		}
	}
	o.props["defaultsFrom"] = quote(parent.path)
	o.uses = append(o.uses, parent.key)
	if old != nil && o.kind.family == monitors {
		return nil
	}
	o.own = slices.Collect(maps.Keys(body))
	if old != nil && !reset {
		o.own = append(o.own, old.own...)
	}
	slices.Sort(o.own)
	o.own = slices.Compact(o.own)
	for _, f := range o.kind.fields {
		if slices.Contains(o.own, f.name) || f.name == "defaultsFrom" || f.name == "metadata" || f.name == "description" {
			continue
		}
		if delete(o.props, f.name); parent.props.has(f.name) {
			o.props[f.name] = parent.props[f.name]
		}
	}
	return nil
}

// passDown has the profiles that inherit from one take up its change.
func (t *tx) passDown(parent key) error {
	writer := t.user
	t.user = console // the heirs may be in partitions that the writer cannot change
	defer func() { t.user = writer }()
	for _, by := range slices.Collect(maps.Keys(t.users[parent])) {
		if by.kind != parent.kind {
			continue
		}
		if _, err := t.write(by, props{}, false); err != nil {
			return err
		}
	}
	return nil
}
