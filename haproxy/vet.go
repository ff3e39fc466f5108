package haproxy

import (
	"context"
	"os"

	"github.com/google/renameio/v2"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/internal/balancer"
)

// Vet tries the settings' claims and ports, and has HAProxy check a file with nothing else in it.
func (d *driver) Vet(ctx context.Context, svc *balancer.Service) error {
	select {
	case d.writer <- struct{}{}:
		defer func() { <-d.writer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var file conf.File
	var refusal *balancer.Refusal
	trial := &conf.Service{Name: svc.Name}
	d.locked(func() {
		wanted := desire(svc.Settings, svc.Weighted, d.frame)
		refusal = wanted.unusable
		if refusal == nil {
			refusal = d.vetClaims(svc, wanted.proxy)
			trial.Proxy, trial.CertificateCopy = wanted.proxy, d.certificateCopy(d.applied[svc.Name], wanted.proxy)
			file = conf.File{Frame: d.frame, Owner: d.config.Owner, Services: []*conf.Service{trial}}
		}
	})
	if refusal != nil {
		return refusal
	}
	for _, bind := range file.Binds(trial.Proxy) {
		if err := d.testBind(bind.Address); err != nil {
			return conflict("%v", err)
		}
	}
	return d.vetFile(ctx, file, trial)
}

// vetClaims needs mu.
func (d *driver) vetClaims(svc *balancer.Service, proxy *conf.Proxy) *balancer.Refusal {
	held := d.frameClaims()
	for name, have := range d.applied {
		if have.Group != svc.Group {
			held.add(d.claims(name, have.Proxy)...)
		}
	}
	if holder, taken := held.rival(d.claims(svc.Name, proxy)); taken {
		if refusal := d.heldBy(holder); refusal.Reason != v1alpha1.ReasonProgressing {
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
			if err := renameio.WriteFile(file.CertificateFile(cert.name), cert.pem, 0o600); err != nil {
				return misconfigured(err)
			}
		case trial.CertificateCopy == "":
			return balancer.Refuse(v1alpha1.ReasonRefused, "cannot use the certificate: %v", cert.err)
		}
	}
	// The shared ports are left out, as a fault in them is no one service's.
	file.Withheld = map[string]string{conf.SharedHTTP: "untested", conf.SharedHTTPS: "untested", conf.Stats: "untested"}
	text, _ := file.Render()
	err := d.process.validate(ctx, text)
	if rejected(err) {
		return balancer.Refuse(v1alpha1.ReasonRefused, "%v", err)
	}
	return err
}
