package haproxy

import (
	"context"
	"os"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Vet tries the settings' claims and ports, and has HAProxy check a file with nothing else in it.
func (d *driver) Vet(ctx context.Context, svc *balancer.Service) error {
	return d.write(ctx, func(ctx context.Context) error {
		st := d.state.lock()
		file, refusal := st.trialFile(svc)
		d.state.unlock()
		if refusal == nil {
			refusal = d.ports.testBinds(file.Binds(file.Services[0].Proxy))
		}
		if refusal != nil {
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
	trial := &conf.Service{Name: svc.Name, Proxy: wanted.proxy, CertificateCopy: st.certificateCopy(st.applied[svc.Name], wanted.proxy)}
	return conf.File{Frame: st.frame, Owner: st.owner, Services: []*conf.Service{trial}}, st.vetClaims(svc, wanted.proxy)
}

func (st *state) vetClaims(svc *balancer.Service, proxy *conf.Proxy) *balancer.Refusal {
	held := st.frameClaims()
	for name, have := range st.applied {
		if have.Group != svc.Group {
			held.add(st.claims(name, have.Proxy)...)
		}
	}
	if holder, taken := held.rival(st.claims(svc.Name, proxy)); taken {
		if refusal := st.heldBy(holder); refusal.Reason != v1alpha1.ReasonProgressing {
			return refusal
		}
	}
	return nil
}

// vetFile may leave a copy of the certificate, which the next reload prunes.
func (d *driver) vetFile(ctx context.Context, file conf.File, trial *conf.Service) error {
	if err := os.MkdirAll(file.Dir, 0o700); err != nil {
		return misconfigured(err)
	}
	if trial.Proxy.TLS != "" {
		switch cert := readCertificate(trial.Proxy.TLS); {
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
