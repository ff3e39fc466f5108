package haproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// batch is what one reload changes.
type batch struct {
	// wants are the services with new settings.
	wants []*want
	// services is the whole record afterwards.
	services map[string]*conf.Service
	changes  map[string][]balancer.Change
	file     conf.File
}

// reload applies a service's settings, and those of every other that is waiting.
// Batches form by themselves: whatever arrives during one reload goes into the next.
func (d *driver) reload(ctx context.Context, name, why string) error {
	for {
		var wants []*want
		d.locked(func() { wants = d.waiting(name) })
		if len(wants) == 0 {
			return nil
		}
		if d.refuseUnfit(wants) {
			continue
		}
		b, err := d.prepare(ctx, wants)
		if rejected(err) {
			if found, findErr := d.refuseRejected(ctx, b, wants); findErr != nil {
				return findErr
			} else if found {
				continue
			}
			// The fault is in what all share, such as a certificate of the shared port. Members can still change.
			d.refuse(balancer.Refuse(v1alpha1.ReasonRefused, "%v", d.note(problemReload, fmt.Errorf("HAProxy cannot be reloaded: %w", err))), named(wants, name))
			return nil
		}
		if err == nil {
			err = d.load(ctx, b, name, why)
		}
		if !rejected(err) {
			return err
		}
		if !d.refuseUnfit(wants) && !d.separate(wants, name) {
			d.refuse(balancer.Refuse(v1alpha1.ReasonRefused, "%v", err), named(wants, name))
			d.backOff(named(wants, name))
			return nil
		}
	}
}

// failure says when a reload failed, and how long the next must wait.
type failure struct {
	at   time.Time
	wait time.Duration
}

const maxFailureWait = 10 * time.Minute

// backOff spaces out the tries, as one that fails to bind closes every port for two seconds.
func (d *driver) backOff(w *want) {
	d.locked(func() {
		if latest := d.wants[w.Name]; latest != nil && sameProxy(latest.proxy, w.proxy) {
			latest.failure = failure{time.Now(), min(max(2*latest.failure.wait, repairRetry), maxFailureWait)}
		}
	})
}

// separate has each service of a failed reload try alone, as nothing short of a reload shows which is at fault.
// It reports false if the named one already has.
func (d *driver) separate(wants []*want, name string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(wants) == 1 || named(wants, name).alone {
		return false
	}
	for _, w := range wants {
		cmp.Or(d.wants[w.Name], w).alone = true
	}
	return true
}

func named(wants []*want, name string) *want {
	return wants[slices.IndexFunc(wants, func(w *want) bool { return w.Name == name })]
}

// waiting returns the services that can share a reload with the named one, and none if that one cannot move. It needs mu.
func (d *driver) waiting(name string) (wants []*want) {
	moving := d.settlement().moving
	if !slices.Contains(moving, name) {
		return nil
	}
	for _, other := range moving {
		if w := d.wants[other]; other == name || d.goal(w) == nil || (!w.alone && !d.wants[name].alone) {
			wants = append(wants, w)
		}
	}
	return wants
}

// refuse leaves a service's settings out, unless others have arrived since.
func (d *driver) refuse(refusal *balancer.Refusal, w *want) {
	d.locked(func() {
		if latest := d.wants[w.Name]; latest != nil && sameProxy(latest.proxy, w.proxy) {
			latest.refused, d.settled = refusal, nil
		}
	})
}

// refuseUnfit tries what validation would not, or not as clearly: certificates and ports.
func (d *driver) refuseUnfit(wants []*want) (found bool) {
	for _, w := range wants {
		var goal *conf.Proxy
		d.locked(func() { goal = d.goal(w) })
		if goal == nil {
			continue
		}
		var refusal *balancer.Refusal
		if goal.TLS != "" {
			cert := readCertificate(goal.TLS)
			d.locked(func() {
				if d.certificates[goal.TLS].name != cert.name {
					d.settled = nil
				}
				if d.certificates[goal.TLS] = cert; d.certificateCopy(d.applied[w.Name], goal) == "" {
					refusal = balancer.Refuse(v1alpha1.ReasonRefused, "cannot use the certificate: %v", cert.err)
				}
			})
		}
		for _, bind := range d.frame.Binds(goal) {
			if err := d.testBind(bind.Address); err != nil {
				refusal = conflict("%v", err)
			}
		}
		if refusal != nil {
			found = true
			d.refuse(refusal, w)
		}
	}
	return found
}

// prepare builds and validates the next file. The batch is also returned with a rejection.
func (d *driver) prepare(ctx context.Context, wants []*want) (*batch, error) {
	b := &batch{wants: wants, changes: map[string][]balancer.Change{}}
	if err := d.refresh(ctx); err != nil {
		return nil, err
	}
	d.locked(func() {
		b.services = maps.Clone(d.applied)
		for name, have := range d.applied {
			if w := d.wants[name]; w != nil && w.Paused && d.running && (!d.outdated || d.live[have.Proxy.Name] != nil) {
				b.services[name] = d.frozen(have)
			} else if w != nil && !w.Paused && d.running {
				// Members that joined just before an earlier run ended are not in the file yet.
				kept := *have
				kept.Members = sorted(slices.Collect(maps.Values(d.present(have))))
				b.services[name] = &kept
			}
		}
		for _, w := range wants {
			next := d.successor(w)
			d.holdBack(w, next)
			b.changes[w.Name] = d.reloadChanges(d.applied[w.Name], next)
			if b.services[w.Name] = next; next == nil {
				delete(b.services, w.Name)
			}
		}
		b.dropReplaced(d)
		b.file = d.file()
	})
	b.file.Services = slices.Collect(maps.Values(b.services))
	b.file.Withheld = d.unbindable(b.file)
	if err := errors.Join(os.MkdirAll(b.file.Dir, 0o700), d.copyCertificates(b.file)); err != nil {
		return nil, misconfigured(err)
	}
	text, _ := b.file.Render()
	return b, d.process.validate(ctx, text)
}

// dropReplaced removes the hand-written orphans whose names the batch takes. It needs mu.
func (b *batch) dropReplaced(d *driver) {
	heirs := map[string]string{}
	for _, w := range b.wants {
		if w.inherits() {
			heirs[w.proxy.Name] = w.Name
		}
	}
	for name, have := range d.applied {
		if heir := heirs[have.Proxy.Name]; heir != "" && d.replaceable(have) {
			delete(b.services, name)
			b.changes[heir] = append(d.reloadChanges(have, nil), b.changes[heir]...)
		}
	}
}

// refresh reads all servers, if there is a worker to ask.
func (d *driver) refresh(ctx context.Context) error {
	if !d.isRunning() {
		return nil
	}
	live, err := d.client.Servers(ctx, "")
	if err == nil {
		d.locked(func() {
			d.live = live
			d.noteAllStates()
		})
	}
	return err
}

// frozen is a paused service as the worker has it, with whatever the person on call has done by hand. It needs mu.
func (d *driver) frozen(have *conf.Service) *conf.Service {
	next := *have
	next.Members = nil
	for name, s := range d.live[have.Proxy.Name] {
		if m, recorded := have.Member(s.Address); name == conf.ServerName(s.Address) && (recorded || !s.Maint) {
			m.Address, m.Weight, m.State, m.Was = s.Address, s.Weight, stateOf(s), ""
			next.Members = append(next.Members, m)
		}
	}
	sorted(next.Members)
	return &next
}

// refuseRejected finds by halves, with validation alone, the services that HAProxy will not take.
func (d *driver) refuseRejected(ctx context.Context, b *batch, suspects []*want) (found bool, err error) {
	file := b.file
	file.Services = nil
	for _, w := range suspects {
		if s := b.services[w.Name]; s != nil {
			file.Services = append(file.Services, s)
		}
	}
	// The shared ports are left out, as a fault in them is no one service's.
	file.Withheld = map[string]string{conf.SharedHTTP: "untested", conf.SharedHTTPS: "untested", conf.Stats: "untested"}
	text, _ := file.Render()
	switch err := d.process.validate(ctx, text); {
	case !rejected(err):
		return false, err
	case len(suspects) == 1:
		d.refuse(balancer.Refuse(v1alpha1.ReasonRefused, "HAProxy refuses the settings: %v", err), suspects[0])
		return true, nil
	}
	first, firstErr := d.refuseRejected(ctx, b, suspects[:len(suspects)/2])
	second, secondErr := d.refuseRejected(ctx, b, suspects[len(suspects)/2:])
	return first || second, cmp.Or(firstErr, secondErr)
}
