package labels

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
)

var (
	// featureLabel matches marathon-lb's labels for features that pacer lacks, none of which limits access.
	featureLabel = regexp.MustCompile(`^(USE_HSTS|HTTP_BACKEND_(PROXYPASS_PATH|REVPROXY_PATH|REDIR)|BACKEND_HEALTHCHECK_PORT_INDEX)$`)
	// rawLabel matches those whose value marathon-lb pasted into its config.
	rawLabel = regexp.MustCompile(`^AUTH$|FRONTEND|BACKEND|USERLIST|_OPTIONS$|_ACL$`)
	// guardLabel matches those that decide who gets in, even when empty: that takes a port or a route away.
	guardLabel = regexp.MustCompile(`AUTH|USERLIST|ACL|FRONTEND|REDIRECT`)
	// tuningLine matches the config lines that are known to limit neither access nor encryption.
	tuningLine = regexp.MustCompile(`^($|#|(backend|balance|mode|timeout|retries|maxconn|fullconn|cookie|compression|log` +
		`|hash-type|http-reuse|http-check|tcp-check|check|(no +)?option)\b` +
		`|server +\{serverName\} +\{host_ipv4\}:\{port\}|http-request +(set|add)-header +X-Forwarded-(Port|Proto) )`)
	tlsWord = regexp.MustCompile(`\b(ssl|verify|crt|disabled)\b`)
)

// reportUnsupported leaves values out of its messages, as they may hold passwords.
func reportUnsupported(r *reader) {
	prefix := "HAPROXY_" + strconv.Itoa(r.index) + "_"
	for _, name := range r.namesAfter(prefix) {
		key, value := name[len(prefix):], r.app.Labels[name]
		problem := v1alpha1.Problem{Reason: v1alpha1.ReasonUnsupported, Label: name}
		switch {
		case len(name) > maxNameLength, key == "USE_HSTS" && !isTrue(value), key == "BIND_OPTIONS" && value == "":
			continue
		case featureLabel.MatchString(key):
			problem.Message = "is not supported, so the service runs without it"
		case slices.Contains(catalog, label("HAPROXY_n_"+key)), !rawLabel.MatchString(key), spell(name).nearMiss():
			continue
		case guardLabel.MatchString(key) || !onlyTunes(value):
			problem.Blocking = true
			problem.Message = "is not supported and may limit access, so no task that has it joins the pool; " +
				"remove it only once the app itself, or something before it, gives that protection"
		default:
			problem.Message = "is raw HAProxy config, which is never applied"
		}
		problem.Message = Printable(name) + " " + problem.Message
		r.report(problem)
	}
}

func onlyTunes(config string) bool {
	if len(config) > maxLabelBytes || tlsWord.MatchString(config) {
		return false
	}
	for line := range strings.Lines(config) {
		if !tuningLine.MatchString(strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}
