package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// missing explains a name that fits no object.
func (f *Facts) missing(query string) (chains []Chain) {
	apps := f.appsOf(query)
	if len(apps) == 0 && f.listed() {
		// It may be the address or the name that an app asks for, in whatever partition.
		everywhere := labels.Options{HAProxyGroups: f.Options.HAProxyGroups}
		for _, app := range f.Marathon.Apps {
			if partition := labels.Partition(app); partition != "" && !slices.Contains(everywhere.Partitions, partition) {
				everywhere.Partitions = append(everywhere.Partitions, partition)
			}
		}
		objects, _ := render.Objects(f.Marathon.Apps, everywhere)
		if found, err := find.Services(objects, query); err == nil {
			apps = f.appsOf(found[0].Spec.Source.Group)
		}
	}
	for _, app := range apps {
		chains = append(chains, Chain{App: string(app.ID), Links: f.whyNoObject(app)})
	}
	if len(chains) == 0 {
		chains = []Chain{{App: query, Links: []finding.Finding{f.unknown(query)}}}
	}
	chains[0].Links = append(chains[0].Links, f.orphans(query)...)
	return chains
}

func (f *Facts) unknown(query string) finding.Finding {
	var known []string
	for i := range f.Services {
		known = append(known, f.Services[i].Status.App)
	}
	found := finding.Fail(LinkLabels, "no service has this name, app id or address")
	switch {
	case f.Marathon == nil && f.noMarathon():
		found.Fix = "apply its object; pacer follows no Marathon, so it serves only hand-written ones"
	case f.Marathon == nil:
		found.Fix = "add --marathon URL to learn why an app has no service"
	case f.Marathon.Err != nil:
		found = found.WithNotes("Marathon cannot be asked: " + f.Marathon.Err.Error()).
			WithFix("check --marathon and its credentials with pacer doctor")
	default:
		found.Detail = "Marathon has no such app, and no app asks for this name or address"
		found.Fix = "check the id, and that this account may see the app"
		if err := f.Marathon.PodsErr; err != nil {
			found = found.WithNotes("it may be a pod, and those cannot be listed: " + err.Error())
		}
		for _, app := range f.Marathon.Apps {
			known = append(known, string(app.ID))
		}
	}
	if near := similar(query, known); len(near) > 0 {
		found = found.WithNotes("did you mean " + strings.Join(near, " or ") + "?")
	}
	return found
}

// similar returns a few ids that are a slip away from the query, or end in it.
func similar(query string, ids []string) []string {
	const maxTypos, most = 2, 3
	id := strings.ToLower(string(workload.ParseAppID(query)))
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(other string) bool {
		lengthGap := max(len(other)-len(id), len(id)-len(other))
		return !strings.HasSuffix(other, id) && (other == "" || lengthGap > maxTypos || levenshtein.ComputeDistance(id, other) > maxTypos)
	})
	return ids[:min(len(ids), most)]
}

func (f *Facts) whyNoObject(app *workload.App) []finding.Finding {
	partition := labels.Partition(app)
	served := cmp.Or(strings.Join(f.Options.Partitions, " or "), "the partition")
	var cause finding.Finding
	switch {
	case labels.Labelled(app, f.Options):
		return f.whyNotStored(app)
	case app.ID == f.Options.IgnoreApp:
		cause = finding.Fail(LinkLabels, "--framework-name tells pacer to ignore this app").
			WithFix("rename the app, or unset --framework-name and FRAMEWORK_NAME")
	case !f.Options.InScope(labels.Group(app)):
		cause = finding.Fail(LinkLabels, "%s is outside --app-prefix %s", labels.Group(app), strings.Join(f.Options.Prefixes, ", ")).
			WithFix("ask the installation that serves it, or add its prefix to this one")
	case len(f.Options.HAProxyGroups) > 0 && (len(f.Options.Partitions) == 0 || (partition == "" && len(groupsNamed(app)) > 0)):
		cause = f.whyNoHAProxy(app)
	case len(f.Options.Partitions) > 0 && partition == "" && len(groupsNamed(app)) > 0:
		cause = finding.Fail(LinkLabels, "the app asks for HAProxy, and this installation drives none").
			WithFix("ask the installation that serves it, or label it F5_PARTITION=%s", served)
	case partition == "":
		cause = finding.Fail(LinkLabels, "the app has no F5_PARTITION label").WithFix("label it F5_PARTITION=%s", served)
	default:
		cause = finding.Fail(LinkLabels, "F5_PARTITION is %q, and this installation serves %s", partition, served).
			WithFix("correct the label, whose letter case counts, or add --partition %s to pacer", partition)
	}
	return append([]finding.Finding{cause}, mistyped([]*workload.App{app}, nil)...)
}

var groupLabel = regexp.MustCompile(`^HAPROXY_(\d+_)?GROUP$`)

// groupsNamed returns the HAProxy groups in an app's labels, served or not.
func groupsNamed(app *workload.App) (groups []string) {
	for name, value := range app.Labels {
		if groupLabel.MatchString(name) && value != "" {
			groups = append(groups, strings.Split(value, ",")...)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func (f *Facts) whyNoHAProxy(app *workload.App) finding.Finding {
	asked, served := groupsNamed(app), strings.Join(f.Options.HAProxyGroups, " or ")
	switch {
	case f.Options.Serves(&v1alpha1.Settings{HAProxy: &v1alpha1.HAProxySettings{Groups: asked}}):
		return finding.Fail(LinkLabels, "no port of the app is enabled for HAProxy").
			WithFix("give it a port, and label it HAPROXY_0_ENABLED=true")
	case len(asked) == 0:
		return finding.Fail(LinkLabels, "the app has no HAPROXY_GROUP label").WithFix("label it HAPROXY_GROUP=%s", served)
	}
	return finding.Fail(LinkLabels, "the app asks for the HAProxy groups %q, and this installation serves %s", asked, served).
		WithFix("correct HAPROXY_GROUP, whose letter case and spaces count, or add that --haproxy-group to pacer")
}

// whyNotStored is for an app that pacer should serve, as far as these options say.
func (f *Facts) whyNotStored(app *workload.App) (links []finding.Finding) {
	for _, s := range labels.Services([]*workload.App{app}, f.Options) {
		links = append(links, problems(s.Problems, string(app.ID), false)...)
	}
	if len(links) == 0 {
		where := "on HAProxy"
		if partition := labels.Partition(app); slices.Contains(f.Options.Partitions, partition) {
			where = "in partition " + partition
		}
		links = append(links, finding.Pass(LinkLabels, "they ask for a service %s", where))
	}
	if f.noMarathon() {
		return append(links, followsNone)
	}
	spec := finding.Fail(LinkSpec, "pacer has made no object for it").
		WithFix("if the app is not brand new, pacer runs with another --marathon, --app-prefix or --framework-name; " +
			"give explain the same settings")
	if fresh := finding.OfMarathon(f.Balancers); fresh.Level != finding.OK {
		spec = spec.WithNotes("pacer's view of Marathon: "+fresh.Detail).WithFix("%s", cmp.Or(fresh.Fix, "wait for pacer's next listing"))
	}
	return append(links, finding.Pass(LinkTasks, "Marathon has %s", terminal.Count(len(app.Tasks), "task")), spec)
}

func (f *Facts) orphans(query string) (found []finding.Finding) {
	for i := range f.Balancers {
		lb := &f.Balancers[i]
		for _, orphan := range lb.Status.Orphans {
			named := orphan.Service == query || orphan.Group == string(workload.ParseAppID(query))
			if named || strings.HasSuffix(orphan.Object, "/"+strings.TrimPrefix(query, "/")) {
				fix := "if it is meant to go, see pacer release"
				if orphan.Origin == v1alpha1.OriginDeclared {
					fix = "apply or restore its object; " + fix
				}
				left := finding.Warn(LinkDevice, "%s still has %s, whose members no longer follow any task", lb.Name, orphan.Object)
				found = append(found, left.WithFix("%s", fix))
			}
		}
	}
	return found
}
