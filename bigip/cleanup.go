package bigip

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// unusedGrace is how long an unused node stays, since the next task often lands on the same agent.
const unusedGrace = time.Second

func (d *driver) CleanUp(ctx context.Context) error {
	d.mu.Lock()
	var due []key
	idle := d.model == nil || d.writeRefusal != nil
	for k, since := range d.unusedSince {
		if d.receivesSync() {
			delete(d.unusedSince, k)
		} else if time.Since(since) >= unusedGrace {
			due = append(due, k)
		}
	}
	d.mu.Unlock()
	if idle {
		return nil
	}
	slices.SortFunc(due, compareKeys)
	var err error
	for i := 0; i < len(due) && err == nil; i++ {
		err = d.removeUnused(ctx, due[i])
	}
	return classify(errors.Join(err, d.syncAndSave(ctx, false)))
}

// findLeftovers picks up deserted listeners, the addresses that a crash left pinned, and the marked nodes, profiles and drafts that it
// left unused. Nodes in Common are passed over, as partitions that pacer cannot see may use them. It needs mu.
func (d *driver) findLeftovers() {
	for k, obj := range d.model.objects {
		leftover := false
		switch obj := obj.(type) {
		case *icontrol.VirtualAddress:
			leftover = isPinned(obj) && (d.model.manages(k.path) || partitionOf(k.path) == sharedPartition)
		case *icontrol.Profile:
			leftover = d.mayDeleteChild(k) && len(d.model.users[k]) == 0
		case *icontrol.Policy:
			leftover = d.model.isOwnDraft(k, d.config.Owner) || d.deserted(k)
		case *icontrol.Virtual:
			leftover = d.deserted(k)
		case *icontrol.Node:
			leftover = d.model.manages(k.path) && d.model.nodeUse[k.path] == 0 && isMarked(obj) && d.mayDeleteNode(k)
		}
		if leftover && d.unusedSince[k].IsZero() {
			d.unusedSince[k] = time.Now()
		}
	}
}

// removeUnused deletes a node, virtual address, profile, draft or part of a shared listener if it is pacer's to delete and nothing uses it.
func (d *driver) removeUnused(ctx context.Context, k key) error {
	if err := d.writer.take(ctx, "the "+k.String()); hangs(err) {
		return nil // It stays due.
	} else if err != nil {
		return err
	}
	defer d.writer.release()
	if l, ok := sharedOf(k); ok {
		// Someone may just have put the rules back.
		if err := d.reread(ctx, l.keys(), nil); icontrol.Refused(err) {
			d.dropUnused(k) // The next verify finds it again.
			return nil
		} else if err != nil {
			return err
		}
	} else if used, _ := d.usage(k); !used {
		// An address has usually gone by itself, an iApp makes nodes unseen, and someone may just have disabled a node.
		obj, err := d.client.Get(ctx, k.kind, k.path)
		if err != nil && !icontrol.Refused(err) {
			return err
		}
		d.edit(func(m *model) { m.applyWrite(step{key: k}, obj) })
	}
	if d.config.SyncGroup != "" {
		if err := d.readRole(ctx); err != nil || d.receivesSync() {
			return err
		}
	}
	if err := d.unpin(ctx, k); err != nil {
		return err
	}
	if d.removable(k) {
		_, err := d.client.Do(ctx, icontrol.Write{Method: http.MethodDelete, Kind: k.kind, FullPath: k.path})
		d.auditWrite(ctx, "", "pacer left it unused", balancer.Change{Action: balancer.Delete, Kind: k.noun(), Name: k.path}, err)
		if !icontrol.Refused(err) { // It may have landed even if no reply came.
			d.noteChange()
		}
		if err != nil {
			// A refusal is final only if the object is still there and something else uses it.
			if readErr := d.reread(ctx, []key{k}, nil); readErr != nil || !icontrol.Refused(err) || icontrol.NotFound(err) {
				return readErr
			}
		} else {
			d.noteRemoved(k)
		}
	}
	d.dropUnused(k)
	return nil
}

// noteUnused starts the objects' grace. It needs mu.
func (d *driver) noteUnused(keys []key) {
	for _, k := range keys {
		d.unusedSince[k] = time.Now()
	}
}

func (d *driver) dropUnused(k key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.unusedSince, k)
}

// noteRemoved also makes due what the object was using.
func (d *driver) noteRemoved(k key) {
	d.mu.Lock()
	released := d.model.releasedBy(step{action: balancer.Delete, key: k})
	if l, ok := sharedAt(k.path); ok && k == l.virtualKey() {
		released = append(released, l.policyKey())
	}
	d.noteUnused(released)
	d.mu.Unlock()
	d.edit(func(m *model) { m.drop(k) })
}

func (d *driver) usage(k key) (used, known bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if address := lookup[*icontrol.VirtualAddress](d.model, k); address != nil {
		at, _ := namedIP(nameOf(k.path), address.Address, d.model.domains[partitionOf(k.path)])
		return len(d.model.listeners[at]) > 0, true
	}
	if k.isProfile() || k.kind == icontrol.Policies {
		return len(d.model.users[k]) > 0, d.model.objects[k] != nil
	}
	return d.model.nodeUse[k.path] > 0, d.model.objects[k] != nil
}

func (d *driver) removable(k key) bool {
	if used, known := d.usage(k); used || !known {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if address := lookup[*icontrol.VirtualAddress](d.model, k); address != nil {
		// People who make an address to last turn autoDelete off.
		return d.model.manages(k.path) && address.AutoDelete == "true" && !whitelisted(address) && !inFolder(k.path)
	}
	return d.mayDeleteNode(k) || d.mayDeleteChild(k) || d.model.isOwnDraft(k, d.config.Owner) || d.deserted(k)
}

// mayDeleteChild needs mu.
func (d *driver) mayDeleteChild(k key) bool {
	if !k.isChild() || !d.model.manages(k.path) {
		return false
	}
	m, marked := markOf(d.model.objects[k])
	return marked && m.owner == d.config.Owner
}

// mayDeleteNode needs mu.
func (d *driver) mayDeleteNode(k key) bool {
	return ownsNode(d.model, k, d.config.Owner) && !turnedOff(lookup[*icontrol.Node](d.model, k))
}
