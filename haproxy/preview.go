package haproxy

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Vet tries the settings' claims and ports, and has HAProxy check a file with nothing else in it.
func (d *driver) Vet(ctx context.Context, svc *balancer.Service) error {
	return d.write(ctx, func(ctx context.Context) error {
		st := d.state.lock()
		file, refusal := st.trialFile(svc)
		var binds []conf.Bind
		if refusal == nil {
			binds = file.Binds(st.essential(svc.Name, file.Services[0].Proxy))
		}
		d.state.unlock()
		if refusal = cmp.Or(refusal, d.ports.testBinds(binds)); refusal != nil {
			return refusal
		}
		return d.vetFile(ctx, file, file.Services[0])
	})
}

// trialFile returns a file with the one service in it.
func (st *state) trialFile(svc *balancer.Service) (conf.File, *balancer.Refusal) {
	wanted := translate(svc, st.frame)
	if wanted.unusable != nil {
		return conf.File{}, wanted.unusable
	}
	held := st.frameClaims()
	for name, have := range st.applied {
		if have.Group != svc.Group {
			held.add(st.claims(name, have.Proxy)...)
		}
	}
	asked := st.claims(svc.Name, st.essential(svc.Name, wanted.proxy))
	if holder, taken := held.rival(asked); taken && st.heldBy(holder).Reason != v1alpha1.ReasonProgressing {
		return conf.File{}, st.heldBy(holder)
	}
	trial := &conf.Service{Name: svc.Name, Proxy: wanted.proxy, CertificateCopy: st.certificateCopy(st.applied[svc.Name], wanted.proxy)}
	return conf.File{Frame: st.frame, Owner: st.owner, Services: []*conf.Service{trial}}, nil
}

// vetFile may leave a copy of the certificate, which the next reload prunes.
func (d *driver) vetFile(ctx context.Context, file conf.File, trial *conf.Service) error {
	if err := os.MkdirAll(file.Dir, 0o700); err != nil {
		return misconfigured(err)
	}
	if files := trial.Proxy.TLSFiles(); files != (conf.TLSFiles{}) {
		switch cert := readCertificate(files); {
		case cert.err == nil:
			trial.CertificateCopy = cert.name
			if err := cert.writeCopy(file.Frame); err != nil {
				return misconfigured(err)
			}
		case trial.CertificateCopy == "":
			return cert.refusal()
		}
	}
	err := d.process.validateServices(ctx, file)
	if rejected(err) {
		return balancer.Refuse(v1alpha1.ReasonRefused, "%v", err)
	}
	return err
}

// Render returns the configuration that an empty HAProxy would get for the services, and a report
// on each. It needs no HAProxy, so ports and certificates are taken on trust.
func Render(config Config, services []*balancer.Service) ([]byte, []balancer.Report, error) {
	frame, err := config.frame()
	if err != nil {
		return nil, nil, err
	}
	st := newState(config, frame)
	for _, svc := range services {
		st.want(svc)
	}
	reports := make([]balancer.Report, len(services))
	for i, svc := range services {
		reports[i] = st.report(st.wants[svc.Name])
	}
	file := st.file()
	file.Owner = ""
	for _, name := range st.reloadPlan().changing {
		file.Services = append(file.Services, st.successor(st.wants[name]))
	}
	text, _ := file.Render()
	return text, reports, nil
}

func (d *driver) Compare(svc *balancer.Service) ([]balancer.Change, *balancer.Refusal) {
	st := d.state.lock()
	defer d.state.unlock()
	w, have := st.newWant(svc), st.applied[svc.Name]
	switch {
	case have == nil:
		return nil, nil
	case w.wrongGroup != nil:
		return nil, w.wrongGroup
	case sameProxy(have.Proxy, st.goal(w)):
		return nil, w.unusable
	}
	return slices.DeleteFunc(st.reloadChanges(have, st.successor(w)), func(change balancer.Change) bool { return change.Member }), nil
}
