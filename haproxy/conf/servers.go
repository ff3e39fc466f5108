package conf

import "fmt"

func (w *writer) balance(p *Proxy) {
	w.linef("  balance %s", p.Algorithm)
	if p.Hashed() { // No other kind of hash takes servers at run time.
		w.linef("  hash-type consistent")
	}
	if p.Cookie.Name == "" {
		return
	}
	age := ""
	if p.Cookie.MaxAge > 0 {
		age = fmt.Sprintf(" maxlife %[1]ds attr Max-Age=%[1]d", p.Cookie.MaxAge)
	}
	w.linef("  cookie %s insert indirect nocache dynamic%s", quote(p.Cookie.Name), age)
	// Every HAProxy of a fleet must arrive at the same cookies.
	w.linef("  dynamic-cookie-key %s", p.Name)
}

func (w *writer) servers(s *Service) {
	options := s.Proxy.ServerOptions()
	w.structure.WriteString(options)
	ids := map[int]bool{}
	for _, m := range s.Members {
		fmt.Fprintf(&w.text, "  server %s %s weight %d%s", m.Name(), m.Address, m.FileWeight(), options)
		if id := ServerID(m.Address); s.Proxy.Hashed() && !ids[id] {
			ids[id] = true
			fmt.Fprintf(&w.text, " id %d", id)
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
		return ""
	}
	options := fmt.Sprintf(" check inter %ds rise %d fall %d", p.Check.Interval, p.Check.Rise, p.Check.Fall)
	if p.Check.Port != 0 {
		options += fmt.Sprintf(" port %d", p.Check.Port)
	}
	if p.Check.TLS {
		options += " check-ssl verify none"
	}
	return options
}
