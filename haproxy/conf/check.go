package conf

import (
	"cmp"
	"iter"
	"strings"
)

func (w *writer) check(p *Proxy) {
	if !p.Checked() {
		return
	}
	if w.Dir != "" {
		w.linef("  load-server-state-from-file global")
	}
	if p.Check.Path != "" {
		w.checkRequest(p.Check)
	}
	if p.Check.Timeout > 0 {
		w.linef("  timeout check %ds", p.Check.Timeout)
	}
}

func (w *writer) checkRequest(c Check) {
	var headers strings.Builder
	if c.Host != "" {
		headers.WriteString(" ver HTTP/1.1 hdr Host " + quote(c.Host))
	}
	for name, value := range c.EachHeader() {
		headers.WriteString(" hdr " + quote(name) + " " + literal(value))
	}
	w.linef("  option httpchk")
	w.linef("  http-check send meth %s uri %s%s", cmp.Or(c.Method, "GET"), quote(c.Path), &headers)
	if c.Statuses != "" {
		w.linef("  http-check expect status %s", c.Statuses)
	} else if c.Status != 0 {
		w.linef("  http-check expect status %d", c.Status)
	}
}

// EachHeader yields the names and values of the headers that the check sends besides Host.
func (c Check) EachHeader() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for line := range strings.SplitSeq(c.Headers, "\n") {
			if name, value, ok := strings.Cut(line, ": "); ok && !yield(name, value) {
				return
			}
		}
	}
}
