package conf

func (w *writer) service(s *Service) {
	p := s.Proxy
	w.linef("")
	w.record(servicePrefix, s)
	w.users(p)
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
	w.connections(s, listens)
	if p.HTTP {
		w.guardRequests(s)
		w.forwardedGuards(p)
		w.login(p)
		w.rewrites(p)
		w.headers(p)
	}
	w.retries(p)
	w.balance(p)
	w.check(p)
	w.servers(s)
}

func (w *writer) listen(s *Service) {
	p := s.Proxy
	w.bind(w.listener(p), p.HTTP, w.bindWords(s))
	if p.Limit > 0 {
		w.linef("  maxconn %d", p.Limit)
	}
	w.guardConnections(s)
}
