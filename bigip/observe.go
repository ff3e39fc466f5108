package bigip

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pacer-lb/pacer/bigip/icontrol"
)

const (
	probeTimeout   = 10 * time.Second
	partitionGrace = 10 * time.Minute
	// verifyReaders leaves room under the client's limit for the reads of a change.
	verifyReaders = 2
)

var partitionKinds = append([]icontrol.Kind{icontrol.Pools, icontrol.Virtuals, icontrol.IApps}, monitorKinds...)

func (d *driver) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := d.client.Partition(ctx, d.config.Partitions[0]); err != nil && !icontrol.Refused(err) {
		return classify(err)
	}
	return nil
}

// collection is one read of a verify. With no partition it covers the whole device.
type collection struct {
	kind      icontrol.Kind
	partition string
}

// Verify reads without holding up writes, then replays on the result what was written meanwhile.
func (d *driver) Verify(ctx context.Context) error {
	d.mu.Lock()
	d.verifying, d.journal = true, nil
	d.mu.Unlock()

	fresh, problems, err := d.readAll(ctx)

	d.mu.Lock()
	defer d.mu.Unlock()
	journal := d.journal
	d.verifying, d.journal = false, nil
	if err != nil {
		return classify(err)
	}
	for _, change := range journal {
		change(fresh)
	}
	d.model = fresh
	d.facts.Problems = problems
	if d.writeRefusal != nil {
		d.facts.Problems = append(d.facts.Problems, d.writeRefusal.Message)
	}
	d.findLeftovers()
	return nil
}

func (d *driver) readAll(ctx context.Context) (*model, []string, error) {
	domains, problems, err := d.readPartitions(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := d.readPair(ctx); err != nil {
		return nil, nil, err
	}
	fresh := newModel(domains)
	var inPartitions []collection
	for _, partition := range d.config.Partitions {
		if _, ok := domains[partition]; !ok {
			fresh.unread = append(fresh.unread, partition)
			continue
		}
		for _, kind := range partitionKinds {
			inPartitions = append(inPartitions, collection{kind, partition})
		}
	}
	// An address has one node and one virtual address on the whole device. They come first, as the rest refer to them.
	if err := d.readInto(ctx, fresh, []collection{{kind: icontrol.Nodes}, {kind: icontrol.VirtualAddresses}}); err != nil {
		return nil, nil, err
	}
	if err := d.readInto(ctx, fresh, inPartitions); err != nil {
		return nil, nil, err
	}
	// Either partition may have answered first, and a status that names virtual servers must not change with that.
	for _, paths := range fresh.listeners {
		slices.Sort(paths)
	}
	if err := d.readPolicies(ctx, fresh); err != nil {
		return nil, nil, err
	}
	if err := d.readProfiles(ctx, fresh); err != nil {
		return nil, nil, err
	}
	return fresh, problems, d.readRoles(ctx, slices.Collect(maps.Values(fresh.objects)))
}

// readInto loads each page as it comes, so that a verify holds little besides the two models.
func (d *driver) readInto(ctx context.Context, fresh *model, reads []collection) error {
	var loading sync.Mutex
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(verifyReaders)
	for _, read := range reads {
		group.Go(func() error {
			return d.client.Each(reading, read.kind, read.partition, func(obj icontrol.Object) {
				k, obj := d.knownTwin(key{read.kind, obj.Common().FullPath}, obj)
				loading.Lock()
				defer loading.Unlock()
				fresh.load(k, obj)
			})
		})
	}
	return group.Wait()
}

// knownTwin returns the model's object if it equals obj, so that the two models share it.
func (d *driver) knownTwin(k key, obj icontrol.Object) (key, icontrol.Object) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.model == nil || k.kind == icontrol.Pools || !reflect.DeepEqual(d.model.objects[k], obj) { // A pool is stored without its members.
		return k, obj
	}
	twin := d.model.objects[k]
	return key{k.kind, twin.Common().FullPath}, twin
}

// readPolicies spares a device that has none the request, after the first verify.
func (d *driver) readPolicies(ctx context.Context, fresh *model) error {
	d.mu.Lock()
	needed := d.model == nil || d.model.hasPolicies() || len(d.claims.byHost) > 0
	d.mu.Unlock()
	if !needed && !fresh.hasPolicies() {
		return nil
	}
	for partition := range fresh.domains {
		policies, err := d.client.List(ctx, icontrol.Policies, partition)
		if err != nil {
			return err
		}
		for _, policy := range policies {
			fresh.put(key{icontrol.Policies, policy.Common().FullPath}, policy)
		}
	}
	return nil
}

// hasPolicies reports whether one is known in pacer's partitions, or is named by a virtual server.
func (m *model) hasPolicies() bool {
	for _, keys := range []iter.Seq[key]{maps.Keys(m.objects), maps.Keys(m.users)} {
		for k := range keys {
			if k.kind == icontrol.Policies && m.manages(k.path) {
				return true
			}
		}
	}
	return false
}

// readProfiles reads them where they matter, and in the first verify, for children that an earlier run left unused.
func (d *driver) readProfiles(ctx context.Context, fresh *model) error {
	needed := fresh.usesProfiles()
	d.mu.Lock()
	first := d.model == nil
	for _, w := range d.claims.wants {
		needed = needed || w.desired.needsProfiles()
	}
	d.mu.Unlock()
	if !needed && !first {
		return nil
	}
	profiles, err := d.listProfiles(ctx)
	if err == nil {
		fresh.loadProfiles(profiles)
	} else if needed || !icontrol.Refused(err) {
		return err
	}
	return nil
}

// readPartitions leaves out a partition that cannot be used, so that the others still work.
func (d *driver) readPartitions(ctx context.Context) (domains map[string]int, problems []string, err error) {
	domains = map[string]int{}
	for _, name := range d.config.Partitions {
		partition, err := d.client.Partition(ctx, name)
		if icontrol.NotFound(err) {
			partition, err = d.client.Partition(ctx, name)
		}
		d.mu.Lock()
		known := time.Since(d.partitionSeen[name]) < partitionGrace
		if err == nil {
			d.partitionSeen[name] = time.Now()
			domains[name] = partition.DefaultRouteDomain
			d.facts.Version = partition.Version
		}
		d.mu.Unlock()
		switch {
		case err == nil:
		// A partition with objects cannot be deleted, so one that was there lately is more likely hidden by a restart.
		case !icontrol.Refused(err) || known:
			return nil, nil, err
		default:
			problems = append(problems, fmt.Sprintf("--partition %s cannot be used: %v", name, err))
		}
	}
	return domains, problems, nil
}

// reread reads some objects and whole collections again.
func (d *driver) reread(ctx context.Context, keys []key, collections []icontrol.Kind) error {
	for _, kind := range collections {
		items, err := d.client.List(ctx, kind, "")
		if err != nil {
			return err
		}
		d.writer.answered()
		d.edit(func(m *model) { m.replaceAll(kind, items) })
	}
	for _, k := range keys {
		obj, err := d.get(ctx, k)
		d.writer.answered()
		if err != nil {
			return err
		}
		if err := d.readRoles(ctx, []icontrol.Object{obj}); err != nil {
			return err
		}
		d.edit(func(m *model) {
			if obj == nil {
				m.drop(k)
			} else {
				m.load(k, obj)
			}
		})
	}
	return nil
}

// get returns nil for an object that is missing. A restarting device calls everything
// missing, so a 404 for a known object counts only if its partition is found and the 404 repeats.
func (d *driver) get(ctx context.Context, k key) (icontrol.Object, error) {
	obj, err := d.client.Get(ctx, k.kind, k.path)
	d.mu.Lock()
	known := d.model.objects[k] != nil
	d.mu.Unlock()
	if icontrol.NotFound(err) && known {
		if _, err := d.client.Partition(ctx, partitionOf(k.path)); err != nil {
			return nil, fmt.Errorf("the device cannot say whether %s exists: %s", k, err.Error())
		}
		obj, err = d.client.Get(ctx, k.kind, k.path)
	}
	if icontrol.NotFound(err) {
		return nil, nil
	}
	return obj, err
}

// replaceAll takes a fresh list of all nodes, or all virtual addresses.
func (m *model) replaceAll(kind icontrol.Kind, items []icontrol.Object) {
	places := m.nodes
	if kind == icontrol.VirtualAddresses {
		places = m.addresses
	}
	for _, path := range places {
		m.drop(key{kind, path})
	}
	for _, obj := range items {
		m.put(key{kind, obj.Common().FullPath}, obj)
	}
}

// iappParts returns the pools and virtual servers of an iApp: those known, or else those that F5's templates make.
func (m *model) iappParts(app key) []key {
	parts := slices.DeleteFunc(slices.Clone(m.users[app]), key.isMonitor)
	if len(parts) == 0 && m.objects[app] != nil {
		parts = []key{{icontrol.Pools, app.path + "_pool"}, {icontrol.Virtuals, app.path + "_vs"}}
	}
	return parts
}
