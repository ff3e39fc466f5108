package conf

func (w *writer) service(s *Service) {
	p := s.Proxy
	w.linef("")
	w.record(servicePrefix, s)
	listens := w.bound(p.Name, w.listener(p))
	if listens {
		w.linef("listen %s", p.Name)
	} else {
		w.linef("backend %s", p.Name)
	}
	if p.HTTP {
		w.linef("  mode http")
	} else {
		w.linef("  mode tcp")
	}
	for _, network := range p.Sources {
		w.linef("  acl allowed src %s", network)
	}
	if listens {
		w.listen(s)
	}
	if p.HTTP {
		if s.Disabled { // For requests from the shared ports.
			w.linef("  http-request deny deny_status 503")
		}
		if len(p.Sources) > 0 { // Requests from the shared ports do not pass the listener.
			w.linef("  http-request deny unless allowed")
		}
		w.linef("  option forwardfor")
		w.linef("  http-request set-header X-Forwarded-Port %%[dst_port]")
		w.linef("  http-request set-header X-Forwarded-Proto https if { ssl_fc }")
	}
	w.retries(p)
	w.balance(p)
	w.check(p)
	w.servers(s)
}

func (w *writer) listen(s *Service) {
	p := s.Proxy
	switch {
	case s.CertificateCopy != "":
		w.bind(w.listener(p), p.HTTP, w.CertificateFile(s.CertificateCopy))
	case p.TLS != "":
		w.bind(w.listener(p), p.HTTP, p.TLS)
	default:
		w.bind(w.listener(p), p.HTTP)
	}
	if p.Limit > 0 {
		w.linef("  maxconn %d", p.Limit)
	}
	if s.Disabled {
		w.linef("  tcp-request connection reject")
	} else if len(p.Sources) > 0 {
		w.linef("  tcp-request connection reject unless allowed")
	}
}
