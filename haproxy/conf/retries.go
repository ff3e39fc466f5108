package conf

import "regexp"

// templateRetries says which retry settings a template makes itself. Those stand.
type templateRetries struct{ redispatch, retryOn bool }

var (
	redispatchLine = regexp.MustCompile(`(?m)^[ \t]*(no[ \t]+)?option[ \t]+redispatch\b`)
	retryOnLine    = regexp.MustCompile(`(?m)^[ \t]*retry-on[ \t]`)
	// sectionStart matches the first line of every section that may hold those lines.
	sectionStart = regexp.MustCompile(`(?m)^[ \t]*(defaults|listen|backend)\b`)
)

// lastDefaults returns the template's last defaults section, which is the one that services inherit.
func lastDefaults(template string) (defaults string) {
	starts := sectionStart.FindAllStringSubmatchIndex(template, -1)
	for i, start := range starts {
		end := len(template)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		if template[start[2]:start[3]] == "defaults" {
			defaults = template[start[0]:end]
		}
	}
	return defaults
}

func retriesOf(template string) templateRetries {
	defaults := lastDefaults(template)
	return templateRetries{redispatch: redispatchLine.MatchString(defaults), retryOn: retryOnLine.MatchString(defaults)}
}

// retries sends a request to another member when that is safe. The lines are in each service, not in
// DefaultTemplate, so that they also hold under a template of the user's.
func (w *writer) retries(p *Proxy) {
	if p.Retries != nil {
		w.linef("  retries %d", *p.Retries)
	}
	if !w.inherited.redispatch {
		w.linef("  option redispatch 1")
	}
	if !p.HTTP {
		return
	}
	if !w.inherited.retryOn {
		// Not response-timeout or a status: repeating those adds load to a service that is struggling.
		w.linef("  retry-on conn-failure empty-response")
	}
	// A member may have acted on any other request before it died. A failed connect is still retried.
	w.linef("  http-request disable-l7-retry unless { method GET HEAD }")
}
