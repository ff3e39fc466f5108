package bigip

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

const (
	// leftFor is how long an unused node stays, since the next task often lands on the same agent.
	leftFor = time.Second
	// A save is slow and heavy, so it waits for a lull. A sync keeps the standby current, so it hardly waits.
	saveQuiet, saveLimit = 2 * time.Second, time.Minute
	syncQuiet, syncLimit = 200 * time.Millisecond, 2 * time.Second
	choreRetry           = 2 * time.Second
	refusedChoreRetry    = 10 * time.Minute
)

// chore is work that follows changes, once for each batch of them.
type chore struct {
	first, last, notBefore time.Time
	wait                   time.Duration
	refusal                string
}

func (c *chore) note(now time.Time) {
	if c.last = now; c.first.IsZero() {
		c.first = now
	}
}

func (c *chore) pending() bool { return !c.first.IsZero() }

func (c *chore) due(now time.Time, quiet, limit time.Duration) bool {
	return c.pending() && now.After(c.notBefore) && (now.Sub(c.last) >= quiet || now.Sub(c.first) >= limit)
}

// finish keeps the chore pending if it failed, or if changes came after it started.
func (c *chore) finish(started time.Time, err error) {
	switch {
	case icontrol.Refused(err):
		c.refusal, c.notBefore = err.Error(), time.Now().Add(refusedChoreRetry)
	case err != nil:
		if c.wait = min(max(2*c.wait, choreRetry), refusedChoreRetry); errors.Is(err, errPeerAway) {
			c.wait = choreRetry // Asking costs one read.
		}
		c.notBefore = time.Now().Add(c.wait)
	case c.last.After(started):
		c.first, c.refusal, c.wait = started, "", 0
	default:
		*c = chore{}
	}
}

// noteChange needs mu.
func (d *driver) noteChange(now time.Time) {
	if d.config.Save {
		d.save.note(now)
	}
	if d.config.SyncGroup != "" {
		d.sync.note(now)
	}
}

func (d *driver) MarkUnsaved() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.config.Save {
		d.save.note(time.Now())
	}
}

func (d *driver) Tidy(ctx context.Context) error {
	d.mu.Lock()
	var due []key
	idle := d.model == nil || d.halted != nil
	for k, since := range d.left {
		if d.following() {
			delete(d.left, k)
		} else if time.Since(since) >= leftFor {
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
	return classify(errors.Join(err, d.runChores(ctx, false)))
}

// runChores syncs and saves when it is time, or at once if pacer is stopping.
func (d *driver) runChores(ctx context.Context, stopping bool) error {
	run := func(c *chore, quiet, limit time.Duration, work func(context.Context) error) error {
		started := time.Now()
		d.mu.Lock()
		due := c.due(started, quiet, limit) || (stopping && c.pending() && c.refusal == "")
		d.mu.Unlock()
		if !due {
			return nil
		}
		err := work(ctx)
		d.mu.Lock()
		defer d.mu.Unlock()
		if c.finish(started, err); errors.Is(err, errPeerAway) {
			return nil
		}
		return err
	}
	d.noteStandbyBehind()
	return errors.Join(run(&d.sync, syncQuiet, syncLimit, d.syncPeers), run(&d.save, saveQuiet, saveLimit, d.saveConfig))
}

func (d *driver) saveConfig(ctx context.Context) error {
	err := d.client.Save(ctx)
	d.record(ctx, "", "pacer changed the running configuration", balancer.Change{Action: "save", Kind: "config", Name: "sys/config"}, err)
	if err != nil {
		return fmt.Errorf("save the configuration (--bigip-save=false leaves that to you): %w", err)
	}
	return nil
}

// findStrandedNodes picks up marked nodes that a crash left unused. Those in Common are
// passed over, as partitions that pacer cannot see may use them. It needs mu.
func (d *driver) findStrandedNodes() {
	for _, path := range d.model.nodes {
		k := key{icontrol.Nodes, path}
		if _, managed := d.model.domains[partitionOf(path)]; !managed || d.model.nodeUse[path] > 0 || !d.left[k].IsZero() {
			continue
		}
		if _, marked := markOf(d.model.objects[k]); marked && ownsNode(d.model, k, d.options.owner) {
			d.left[k] = time.Now()
		}
	}
}

// removeUnused deletes a node or virtual address if it is pacer's to delete and nothing uses it.
func (d *driver) removeUnused(ctx context.Context, k key) error {
	if err := d.lockWriter(ctx); err != nil {
		return err
	}
	defer d.unlockWriter()
	if used, known := d.usage(k); !used && (!known || k.kind == icontrol.VirtualAddresses) {
		// An address has usually gone by itself, and an iApp makes nodes unseen.
		obj, err := d.client.Get(ctx, k.kind, k.path)
		if err != nil && !icontrol.Refused(err) {
			return err
		}
		d.edit(func(m *model) { m.record(step{key: k}, obj) })
	}
	if d.removable(k) {
		_, err := d.client.Do(ctx, icontrol.Write{Method: http.MethodDelete, Kind: k.kind, FullPath: k.path})
		d.record(ctx, "", "pacer left it unused", balancer.Change{Action: balancer.Delete, Kind: k.noun(), Name: k.path}, err)
		if err != nil {
			// A refusal is final only if the object is still there and something else uses it.
			if readErr := d.reread(ctx, []key{k}, nil); readErr != nil || !icontrol.Refused(err) || icontrol.NotFound(err) {
				return readErr
			}
		} else {
			d.edit(func(m *model) { m.drop(k) })
			d.mu.Lock()
			d.noteChange(time.Now())
			d.mu.Unlock()
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.left, k)
	return nil
}

func (d *driver) usage(k key) (used, known bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if address := lookup[*icontrol.VirtualAddress](d.model, k); address != nil {
		at, _ := namedIP(nameOf(k.path), address.Address, d.model.domains[partitionOf(k.path)])
		return len(d.model.listeners[at]) > 0, true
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
		_, managed := d.model.domains[partitionOf(k.path)]
		return managed && address.AutoDelete == "true" && !whitelisted(address) && !inFolder(k.path)
	}
	return ownsNode(d.model, k, d.options.owner)
}
