package labels

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/templates"
)

// failsClosed ends the message about config that may be a guard.
const failsClosed = "it may limit access, so no task that has it is served; " +
	"remove it only once the app itself, or something before it, gives that protection"

var (
	// rawLabel matches the names that look like marathon-lb's templates.
	rawLabel = regexp.MustCompile(`FRONTEND|BACKEND|USERLIST|_OPTIONS$|_ACL$`)
	// guardLabel matches those that decide who gets in, even when empty: that takes a port or a route away.
	guardLabel = regexp.MustCompile(`AUTH|USERLIST|ACL|FRONTEND|REDIRECT`)
)

// reportUnsupported is for labels that look like templates and are none. It leaves out values, as they may hold passwords.
func reportUnsupported(r *reader) {
	prefix := "HAPROXY_" + strconv.Itoa(r.index) + "_"
	for _, name := range r.namesAfter(prefix) {
		key := name[len(prefix):]
		if len(name) > maxNameLength || !rawLabel.MatchString(key) || templates.IsSiteName(key) ||
			slices.Contains(catalog, label("HAPROXY_n_"+key)) || spell(name).nearMiss() {
			continue
		}
		problem := v1alpha1.Problem{Reason: v1alpha1.ReasonUnsupported, Label: name}
		problem.Message = Printable(name) + " is not a template that pacer knows"
		if problem.Blocking = guardLabel.MatchString(key) || !templates.OnlyTunes(r.app.Labels[name]); problem.Blocking {
			problem.Message += "; " + failsClosed
		}
		r.report(problem)
	}
}
