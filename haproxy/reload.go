package haproxy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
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
		d.state.with(func(st *state) { wants = st.waiting(name) })
		if len(wants) == 0 {
			return nil
		}
		if d.refuseUnfit(wants) {
			continue
		}
		own := wants[slices.IndexFunc(wants, func(w *want) bool { return w.Name == name })]
		b, err := d.prepare(ctx, wants)
		if rejected(err) {
			if found, findErr := d.refuseRejected(ctx, b, wants); findErr != nil {
				return findErr
			} else if found {
				continue
			}
			// The fault is in what all share, such as a certificate of the shared port. Members can still change.
			d.refuse(balancer.Refuse(v1alpha1.ReasonRefused, "%v", d.noteReloadProblem(err)), own)
			return nil
		}
		if err == nil {
			err = d.load(ctx, b, name, why)
		}
		if !rejected(err) {
			return err
		}
		if !d.refuseUnfit(wants) && !d.splitBatch(wants, own) {
			d.refuse(balancer.Refuse(v1alpha1.ReasonRefused, "%v", err), own)
			d.state.with(func(st *state) {
				latest := st.latest(own)
				latest.retryWait = reloadBackoff.Next(latest.retryWait)
				latest.retryAt = time.Now().Add(latest.retryWait)
			})
			return nil
		}
	}
}

func (d *driver) noteReloadProblem(err error) error {
	err = fmt.Errorf("HAProxy cannot be reloaded: %w", err)
	d.state.setProblem(problemReload, err)
	return err
}

// reloadBackoff spaces out the tries, as one that fails to bind closes every port for two seconds.
var reloadBackoff = backoff.Doubling{First: repairRetry, Max: 10 * time.Minute}

// splitBatch has each service of a failed reload try alone, as nothing short of a reload shows which is at fault.
// It reports false if own already has.
func (d *driver) splitBatch(wants []*want, own *want) bool {
	st := d.state.lock()
	defer d.state.unlock()
	if len(wants) == 1 || own.alone {
		return false
	}
	for _, w := range wants {
		cmp.Or(st.wants[w.Name], w).alone = true
	}
	return true
}

// waiting returns the services that can share a reload with the named one, and none if that one cannot move.
func (st *state) waiting(name string) (wants []*want) {
	changing := st.reloadPlan().changing
	if !slices.Contains(changing, name) {
		return nil
	}
	for _, other := range changing {
		if w := st.wants[other]; other == name || st.goal(w) == nil || (!w.alone && !st.wants[name].alone) {
			wants = append(wants, w)
		}
	}
	return wants
}

// refuse leaves a service's settings out, unless others have arrived since.
func (d *driver) refuse(refusal *balancer.Refusal, w *want) {
	st := d.state.lock()
	defer d.state.unlock()
	st.latest(w).refused = refusal
	st.plan = nil
}

// refuseUnfit tries what validation would not, or not as clearly: certificates and ports.
func (d *driver) refuseUnfit(wants []*want) (found bool) {
	for _, w := range wants {
		if d.testOwnPort(w) {
			found = true
			continue
		}
		st := d.state.lock()
		goal := st.goal(w)
		frame := st.frame
		d.state.unlock()
		if goal == nil {
			continue
		}
		portRefusal := d.ports.testBinds(frame.Binds(goal))
		d.state.with(func(st *state) { st.latest(w).portRefusal = portRefusal })
		if refusal := cmp.Or(portRefusal, d.testCertificate(w.Name, goal)); refusal != nil {
			found = true
			d.refuse(refusal, w)
		}
	}
	return found
}

// testCertificate reads a service's certificate anew, and refuses one that has no good copy either.
func (d *driver) testCertificate(name string, goal *conf.Proxy) *balancer.Refusal {
	files := goal.TLSFiles()
	if files == (conf.TLSFiles{}) {
		return nil
	}
	cert := readCertificate(files)
	st := d.state.lock()
	defer d.state.unlock()
	if st.certificates[files].name != cert.name {
		st.plan = nil
	}
	st.certificates[files] = cert
	if st.certificateCopy(st.applied[name], goal) == "" {
		return cert.refusal()
	}
	return nil
}

// prepare builds and validates the next file. The batch is also returned with a rejection.
func (d *driver) prepare(ctx context.Context, wants []*want) (*batch, error) {
	if err := d.servers.readAll(ctx); err != nil {
		return nil, err
	}
	st := d.state.lock()
	b := st.newBatch(wants)
	certificates := maps.Clone(st.certificates)
	d.state.unlock()
	b.file.Withheld = d.ports.unbindable(b.file)
	err := os.MkdirAll(b.file.Dir, 0o700)
	for _, s := range b.services {
		if cert := certificates[s.Proxy.TLSFiles()]; err == nil && cert.name != "" && cert.name == s.CertificateCopy {
			err = cert.writeCopy(b.file.Frame)
		}
	}
	if err := cmp.Or(err, writeCertificateList(b.file)); err != nil {
		return nil, misconfigured(err)
	}
	return b, d.process.validate(ctx, b.file)
}

func (st *state) newBatch(wants []*want) *batch {
	b := &batch{wants: wants, services: maps.Clone(st.applied), changes: map[string][]balancer.Change{}, file: st.file()}
	for name, have := range st.applied {
		switch w := st.wants[name]; {
		case w == nil || !st.running:
		case !w.Paused: // Members that joined just before an earlier run ended are not in the file yet.
			kept := *have
			kept.Members = sorted(slices.Collect(maps.Values(st.present(have))))
			b.services[name] = &kept
		case !st.outdated || st.live[have.Proxy.Name] != nil:
			b.services[name] = st.asRunning(have)
		}
	}
	for _, w := range wants {
		next := st.successor(w)
		st.keepUncheckedOffline(w, next)
		b.changes[w.Name] = st.reloadChanges(st.applied[w.Name], next)
		b.services[w.Name] = next
		if next == nil {
			delete(b.services, w.Name)
		}
	}
	replacers := replacersOf(wants)
	for name, have := range st.applied {
		if replacer := replacers[have.Proxy.Name]; replacer != "" && st.replaceable(have) {
			delete(b.services, name)
			b.changes[replacer] = append(st.reloadChanges(have, nil), b.changes[replacer]...)
		}
	}
	b.file.Services = slices.Collect(maps.Values(b.services))
	return b
}

// asRunning is a paused service as the worker has it, with whatever the person on call has done by hand.
func (st *state) asRunning(have *conf.Service) *conf.Service {
	next := *have
	next.Members = nil
	for name, s := range st.live[have.Proxy.Name] {
		if m, recorded := have.Member(s.Address); name == conf.ServerName(s.Address) && (recorded || !s.Maint) {
			m.Address, m.Weight, m.State = s.Address, s.Weight, stateOf(s)
			m.Host = cmp.Or(m.Host, s.Host)
			m.Was = ""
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
	switch err := d.process.validateServices(ctx, file); {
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
