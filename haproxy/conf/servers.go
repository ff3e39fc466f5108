package conf

import "fmt"

func (w *writer) balance(p *Proxy) {
	w.linef("  balance %s", p.Algorithm)
	if p.Hashed() { // No other kind of hash takes servers at run time.
		w.linef("  hash-type consistent")
	}
	w.cookie(p)
}

func (w *writer) servers(s *Service) {
	options := s.Proxy.ServerOptions()
	w.structure.WriteString(options)
	ids := map[int]bool{}
	for _, m := range s.Members {
		fmt.Fprintf(&w.text, "  server %s %s weight %d%s", m.Name(), m.Address, m.FileWeight(), options+m.Options())
		if id := ServerID(m.Address); s.Proxy.Hashed() && !ids[id] {
			ids[id] = true
			fmt.Fprintf(&w.text, " id %d", id)
		}
		if s.Proxy.MapsCookies() && w.standsAlone() {
			w.text.WriteString(" cookie " + cookieValue(m.Name()))
		}
		if m.State == Maint {
			w.text.WriteString(" disabled")
		}
		w.text.WriteByte('\n')
	}
}

// ServerOptions are the words that follow each server, with a space in front. They cannot be
// a default-server line, which servers added at run time ignore.
func (p *Proxy) ServerOptions() string {
	if !p.Checked() {
		return p.memberOptions()
	}
	options := fmt.Sprintf(" check inter %ds rise %d fall %d", p.Check.Interval, p.Check.Rise, p.Check.Fall)
	if p.Check.Port != 0 {
		options += fmt.Sprintf(" port %d", p.Check.Port)
	}
	if p.Check.TLS {
		options += " check-ssl verify none"
	}
	return options + p.memberOptions()
}
