package conf

func (w *writer) check(p *Proxy) {
	if !p.Checked() {
		return
	}
	if w.Dir != "" {
		w.linef("  load-server-state-from-file global")
	}
	if p.Check.Path != "" {
		w.linef("  option httpchk")
		host := ""
		if p.Check.Host != "" {
			host = " ver HTTP/1.1 hdr Host " + quote(p.Check.Host)
		}
		w.linef("  http-check send meth GET uri %s%s", quote(p.Check.Path), host)
		if p.Check.Status != 0 {
			w.linef("  http-check expect status %d", p.Check.Status)
		}
	}
	if p.Check.Timeout > 0 {
		w.linef("  timeout check %ds", p.Check.Timeout)
	}
}
