package bigipsim

import (
	"reflect"
	"slices"
)

type change struct {
	key
	old *object
}

// tx is one atomic set of writes, made with the device locked.
type tx struct {
	*Device
	user     *user
	undo     []change
	verified int         // how much of undo has been checked
	released map[key]key // in a client's transaction: what was let go, and by whom
	building string      // the iApp whose template is running
	copying  bool        // a sync or reload, which is not a change to pass on
}

// commit runs edit and keeps its writes only if all of them are valid.
func (d *Device) commit(u *user, edit func(*tx) error) error {
	t := &tx{Device: d, user: u}
	err := t.run(edit)
	if len(t.undo) > 0 && !t.copying {
		d.autoSync()
	}
	return err
}

func (t *tx) run(edit func(*tx) error) error {
	// The writer lock outlasts the state lock, so the hook sees exactly this commit.
	t.writer.Lock()
	defer t.writer.Unlock()
	hook, err := t.apply(edit)
	if hook != nil {
		hook()
	}
	return err
}

func (t *tx) apply(edit func(*tx) error) (hook func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err = edit(t); err == nil {
		err = t.verify()
	}
	if err != nil {
		t.rollback()
	}
	if len(t.undo) == 0 {
		return nil, err
	}
	for _, c := range t.undo {
		if _, seen := t.saved[c.key]; !seen {
			t.saved[c.key] = c.old
		}
	}
	if !t.copying {
		t.noteChanges(t.undo)
	}
	t.followChanges(t.undo)
	return t.onChange, nil
}

func (t *tx) put(k key, o *object) {
	old := t.set(k, o)
	t.undo = append(t.undo, change{k, old})
	if old != nil && t.released != nil {
		for _, used := range old.uses {
			t.released[used] = k
		}
	}
}

func (t *tx) rollback() {
	for _, c := range slices.Backward(t.undo) {
		t.set(c.key, c.old)
	}
	t.undo, t.verified = nil, 0
}

// verify checks what was written since the last call against everything else.
func (t *tx) verify() error {
	for ; t.verified < len(t.undo); t.verified++ {
		k := t.undo[t.verified].key
		o := t.get(k)
		if o != nil {
			for _, other := range t.claims[o.claim] {
				if other != k && (k.kind != virtualKind || t.shareVLAN(o, t.get(other))) {
					return clash(o, other)
				}
			}
			continue
		}
		for by := range t.users[k] {
			return inUse(k, by)
		}
		lingers := k.kind.family == monitors || k.kind == nodeKind || k.kind == snatKind
		if by, ok := t.released[k]; ok && lingers && !t.quirks.ReleaseAndDelete {
			return inUse(k, by)
		}
	}
	return nil
}

// overwrite makes each key hold the given object, which may be another device's.
func (t *tx) overwrite(objects map[key]*object) {
	t.copying = true
	for k, o := range objects {
		old := t.get(k)
		if sameSettings(o, old) {
			continue
		}
		if o != nil && o.kind == memberKind {
			own := *o
			if o = &own; old != nil {
				o.live = old.live
			} else {
				o.live = t.newLiveMember(o)
			}
		}
		t.put(k, o)
	}
}

func sameSettings(a, b *object) bool {
	if a == nil || b == nil {
		return a == b
	}
	return reflect.DeepEqual(a.rules, b.rules) &&
		string(encode(a.props)) == string(encode(b.props)) && slices.Equal(a.profiles, b.profiles) && slices.Equal(a.uses, b.uses)
}
