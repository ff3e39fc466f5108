package settings

import (
	"github.com/pacer-lb/pacer/internal/version"
	"github.com/pacer-lb/pacer/sources/prometheus"
)

// Prometheus says where the queries that judge a canary go.
type Prometheus struct{ prometheus.Config }

func (p *Prometheus) declare(s *Set) {
	s.section = "Canary analysis"
	s.list(&p.URLs, "prometheus", "`URL` of the Prometheus that answers spec.canary.analysis; repeats, for replicas")
	s.text(&p.CredentialFile, "prometheus-credential-file", "", "`file` holding user:password for Prometheus")
	s.text(&p.TokenFile, "prometheus-token-file", "", "`file` holding a bearer token for Prometheus")
	s.text(&p.CACertFile, "prometheus-ca-cert", "", "PEM `file` of the CAs to trust for Prometheus")
	s.toggle(&p.InsecureSkipVerify, "prometheus-insecure-skip-verify", false, "do not verify Prometheus's certificate")
}

// Given reports whether there is a Prometheus to ask.
func (p *Prometheus) Given() bool { return len(p.URLs) > 0 }

// Client returns a client for it.
func (p *Prometheus) Client() (*prometheus.Client, error) {
	config := p.Config
	config.UserAgent = "pacer/" + version.String()
	return prometheus.NewClient(config)
}

// Validate implements Group.
func (p *Prometheus) Validate() error {
	switch {
	case p.Given():
		_, err := p.Client()
		return err
	case p.CredentialFile != "" || p.TokenFile != "" || p.CACertFile != "":
		return missing("prometheus")
	}
	return nil
}
