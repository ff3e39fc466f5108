package bigip

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// The device deletes a virtual address along with its last virtual server, and so forgets how it
// was announced. An address is pinned while one virtual server replaces another, and CleanUp unpins it.

func isPinned(address *icontrol.VirtualAddress) bool {
	return address != nil && strings.HasSuffix(ptr.Deref(address.Description, ""), pinMark)
}

// recreatedAddresses returns the addresses that the steps would have the device delete and make again.
func (m *model) recreatedAddresses(steps []step) (addresses []key) {
	deleted, wanted := map[string]bool{}, map[string]bool{}
	for _, s := range steps {
		if v, ok := s.body.(*icontrol.Virtual); ok && v.Destination != "" {
			path, _, _ := splitPort(v.Destination)
			wanted[path] = true
		} else if s.kind == icontrol.Virtuals && s.action == balancer.Delete {
			deleted[s.path] = true
		}
	}
	for path := range deleted {
		at := m.sockets[path].ip
		k, address := m.virtualAddress(at)
		stillUsed := slices.ContainsFunc(m.listeners[at], func(listener string) bool { return !deleted[listener] })
		if address != nil && address.AutoDelete == "true" && wanted[k.path] && !stillUsed {
			addresses = union([]key{k}, addresses)
		}
	}
	return addresses
}

// pin goes on without an address that the user may not write, as in Common.
func (j *job) pin(ctx context.Context, steps []step) error {
	j.mu.Lock()
	addresses := j.model.recreatedAddresses(steps)
	j.mu.Unlock()
	if err := j.reread(ctx, addresses, nil); err != nil {
		return err
	}
	for _, k := range addresses {
		j.mu.Lock()
		address := lookup[*icontrol.VirtualAddress](j.model, k)
		j.unusedSince[k] = time.Now()
		j.mu.Unlock()
		if address == nil || address.AutoDelete != "true" {
			continue
		}
		if err := j.mayWrite(ctx, j.want); err != nil {
			return err
		}
		text := strings.TrimSpace(ptr.Deref(address.Description, "") + " " + pinMark)
		if err := j.setAutoDelete(ctx, j.Name, k, "false", text); err != nil && !icontrol.Refused(err) {
			return err
		}
	}
	return nil
}

// unpin needs the writer's lock.
func (d *driver) unpin(ctx context.Context, k key) error {
	d.mu.Lock()
	address := lookup[*icontrol.VirtualAddress](d.model, k)
	d.mu.Unlock()
	if !isPinned(address) {
		return nil
	}
	text := strings.TrimSpace(strings.TrimSuffix(*address.Description, pinMark))
	if err := d.setAutoDelete(ctx, "", k, "true", text); !icontrol.Refused(err) {
		return err
	}
	return nil
}

func (d *driver) setAutoDelete(ctx context.Context, service string, k key, value, description string) error {
	body := &icontrol.VirtualAddress{Meta: icontrol.Meta{Description: &description}, AutoDelete: value}
	reply, err := d.client.Do(ctx, icontrol.Write{Method: http.MethodPatch, Kind: k.kind, FullPath: k.path, Body: body})
	change := balancer.Change{Action: balancer.Update, Kind: k.noun(), Name: k.path}
	change.Fields = []balancer.Field{{Name: "autoDelete", After: value}}
	d.auditWrite(ctx, service, "an address keeps its settings while its virtual server is replaced", change, err)
	if err == nil {
		d.edit(func(m *model) { m.put(k, reply) })
	}
	if !icontrol.Refused(err) {
		d.noteChange()
	}
	return err
}
