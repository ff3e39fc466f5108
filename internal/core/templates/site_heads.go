package templates

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	sectionLine = regexp.MustCompile(`^(global|defaults|listen|frontend|backend|userlist|resolvers|peers|mailers|cache|program` +
		`|http-errors|ring)( |$)`)
	// ownLine matches what marathon-lb's HEAD needs for its own workings, all of which pacer does in another way.
	ownLine = regexp.MustCompile(`^(daemon|master-worker|stats socket /var/run/haproxy/socket|server-state-(file|base)` +
		`|load-server-state-from-file|max-spread-checks|description|pidfile|nbproc 1|option redispatch$` +
		`|lua-load \S*/(getpids|getconfig|getmaps|signalmlb)\.lua)\b`)
	// ownStatsLine matches what pacer's statistics port does anyway.
	ownStatsLine = regexp.MustCompile(`^(balance|mode http|stats (enable|uri /haproxy\?stats$)|monitor-uri /_haproxy_health_check` +
		`|acl \S+ path /(_haproxy_|_mlb_signal/|metrics)|http-request use-service (lua\.(get|signalmlb)|prometheus-exporter))`)
	oldAddition = regexp.MustCompile(`^([A-Za-z0-9_-]+): *([ -&(-~]+)$`)
)

// readHead keeps the sections as they are, without the statistics and marathon-lb's own workings.
func (r *siteReader) readHead(lines []directive) {
	var kept strings.Builder
	inStats, hasDefaults := false, false
	for _, d := range lines {
		key := d.key()
		section := sectionLine.MatchString(key)
		if section {
			inStats = key == "listen stats" || key == "frontend stats"
			hasDefaults = hasDefaults || d.word(0) == "defaults"
		}
		switch {
		case inStats && !section:
			r.statsLine(d)
		case inStats, ownLine.MatchString(key):
		case section:
			kept.WriteString(d.text + "\n")
		case d.word(0) == "default-server" && (guardOption.MatchString(key) || strings.Contains(key, "send-proxy")):
			r.refuse(d, "servers that are added without a reload ignore it; put its options in HAPROXY_"+serverOptions)
		case d.word(0) == "default-server":
			r.warn(head, d.describe()+" is not applied; put its options in HAPROXY_"+serverOptions)
		default:
			kept.WriteString("  " + r.modern(d) + "\n")
		}
	}
	if !hasDefaults {
		r.errs = append(r.errs, fmt.Errorf("HAPROXY_%s has no defaults section, so HAProxy would have no timeouts", head))
	}
	r.Head = kept.String()
}

func (r *siteReader) statsLine(d directive) {
	switch key := d.key(); {
	case ownStatsLine.MatchString(key):
	case d.word(0) == "bind" && len(d.words) == 2 && r.StatsAddress == "":
		r.StatsAddress = listenAddress(d.word(1), ":9090")
	case d.onlyTunes(), strings.HasPrefix(key, "stats ") && !guardWord.MatchString(key) && d.word(1) != "scope":
		r.warn(head, d.describe()+" is not applied: pacer writes the statistics' section itself")
	default:
		r.refuse(d, "pacer writes the statistics' section itself; to limit who reaches it, give --haproxy-stats-address a private address")
	}
}

// listenAddress returns nothing for every address on the usual port.
func listenAddress(word, usual string) string {
	address := strings.TrimPrefix(strings.TrimPrefix(word, "*"), "0.0.0.0")
	if address == usual {
		return ""
	}
	if colon := strings.LastIndex(address, ":"); strings.Count(address, ":") > 1 && address[0] != '[' {
		return "[" + address[:colon] + "]" + address[colon:]
	}
	return address
}

func (r *siteReader) listener(name string, lines []directive, usual string) (l Listener) {
	binds := 0
	for i, d := range lines {
		switch key := d.key(); {
		case i == 0 && d.word(0) == "frontend", key == "mode http":
		case sectionLine.MatchString(key):
			r.refuse(d, "put other sections in HAPROXY_"+head)
		case d.word(0) == "mode":
			r.refuse(d, "a shared port has the mode http")
		case d.word(0) == "http-request" && d.word(1) == "allow":
			r.refuse(d, "it would skip pacer's own rules; use http-request deny unless")
		case (d.word(0) == "use_backend" || d.word(0) == "default_backend") && !r.inHead("backend "+d.word(1)):
			r.refuse(d, "an app's backend comes and goes; give that app a host, or the label HTTP_FRONTEND_ACL with this line")
		case d.word(0) != "bind":
			l.Lines = append(l.Lines, r.modern(d))
		case d.err != nil:
			r.refuse(d, d.err.Error())
		default:
			binds++
			r.bind(d, &l, usual)
		}
	}
	if binds != 1 {
		r.errs = append(r.errs, fmt.Errorf("HAPROXY_%s has %d bind lines, and pacer takes one; "+
			"to close a shared port, set its address to 0", name, binds))
	}
	return l
}

func (r *siteReader) inHead(line string) bool {
	return slices.ContainsFunc(parse(head, r.texts[head]), func(d directive) bool { return d.key() == line })
}

func (r *siteReader) bind(d directive, l *Listener, usual string) {
	if len(d.words) < 2 {
		r.refuse(d, "it has no address")
		return
	}
	l.Address = listenAddress(d.word(1), usual)
	https := d.template == httpsHead
	if https && !slices.Contains(d.words, "ssl") {
		r.refuse(d, "pacer's HTTPS port always has TLS; behind a balancer that ends TLS, send all traffic to the HTTP port")
	}
	for i := 2; i < len(d.words); i++ {
		switch word := d.words[i]; {
		case https && (word == "ssl" || word == "{sslCerts}"):
		case https && word == "crt":
			i++
			l.Certificates = append(l.Certificates, d.word(i))
		case strings.ContainsAny(word, "{ '\"#\r\n"):
			r.refuse(d, "it has an option with a variable, a space or a quote")
		default:
			l.BindOptions += " " + word
		}
	}
}

// modern returns a line as today's HAProxy takes it.
func (r *siteReader) modern(d directive) string {
	side := map[string]string{"reqadd": "http-request", "rspadd": "http-response"}[d.word(0)]
	match := oldAddition.FindStringSubmatch(showBraces.Replace(d.word(1)))
	switch {
	case side != "" && match != nil && d.err == nil:
		clause := showBraces.Replace(strings.Join(d.words[2:], " "))
		return strings.TrimSpace(fmt.Sprintf("%s add-header %s '%s' %s", side, match[1], strings.ReplaceAll(match[2], "%", "%%"), clause))
	case strings.HasPrefix(d.word(0), "req"), strings.HasPrefix(d.word(0), "rsp"):
		r.refuse(d, "HAProxy no longer has this directive; use http-request or http-response")
	case d.template == httpsHead:
		return strings.NewReplacer("{{", "{", "}}", "}").Replace(d.text)
	}
	return d.text
}
