package conf

import (
	"regexp"
	"slices"
)

// standardOutput reaches haproxy.log if pacer starts HAProxy, and otherwise whatever runs it.
const standardOutput = "log stdout format raw local0"

// templateLogs says whether a template logs every proxy itself, and has its own format.
type templateLogs struct{ target, format bool }

var (
	logLine       = regexp.MustCompile(`(?m)^[ \t]*log[ \t]`)
	logFormatLine = regexp.MustCompile(`(?m)^[ \t]*(log-format|option[ \t]+https?log)\b`)
)

func logsOf(section string) templateLogs {
	return templateLogs{target: logLine.MatchString(section), format: logFormatLine.MatchString(section)}
}

func (w *writer) accessLog(p *Proxy, listens bool) {
	if !p.Tuning.AccessLog {
		return
	}
	if p.HTTP { // Undoes what sharedLog does.
		w.linef("  http-request set-log-level info")
	}
	if listens {
		w.logRequests(w.logs, p.HTTP)
	}
}

// sharedLog is for a shared port. Only a frontend can log a request, so it logs all and silences those of the other services.
func (w *writer) sharedLog(own templateLogs) {
	if !slices.ContainsFunc(w.Services, func(s *Service) bool { return s.Proxy.HTTP && s.Proxy.Tuning.AccessLog }) {
		return
	}
	logs := templateLogs{target: w.logs.target || own.target, format: w.logs.format || own.format}
	w.logRequests(logs, true)
	if !logs.target {
		w.linef("  option dontlognull")
		w.linef("  http-request set-log-level silent")
	}
}

func (w *writer) logRequests(inherited templateLogs, http bool) {
	if !inherited.target {
		w.linef("  %s", standardOutput)
	}
	switch {
	case inherited.format:
	case http:
		w.linef("  option httplog")
	default:
		w.linef("  option tcplog")
	}
}
