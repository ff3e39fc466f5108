package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
	"github.com/pacer-lb/pacer/internal/transport/trust"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// endpoint is what one Marathon URL gave.
type endpoint struct {
	Subject
	listed     bool
	apps, pods []*workload.App
	framework  string
}

func checkMarathon(ctx context.Context, s *settings.Run) (subjects []Subject) {
	if !s.Marathon.Followed() {
		return []Subject{{"marathon", "none", []finding.Finding{finding.Pass("settings", "only hand-written objects are served")}}}
	}
	whole, err := marathon.NewClient(s.MarathonAuth.Config(s.Marathon.URLs...))
	if err != nil {
		return []Subject{{"marathon", "settings", []finding.Finding{finding.Fail("settings", "%v", err).WithFix("correct that setting")}}}
	}
	endpoints := each(s.Marathon.URLs, func(url string) *endpoint { return checkEndpoint(ctx, s, url, whole) })
	var first *endpoint
	for _, e := range endpoints {
		if e.listed && first == nil {
			first = e
		} else if e.listed && e.framework != "" && first.framework != "" && e.framework != first.framework {
			e.add(finding.Fail("identity", "this is another Marathon than %s", first.Name).
				WithFix("give --marathon the nodes of one Marathon, and run one pacer for each"))
		}
		subjects = append(subjects, e.Subject)
	}
	if first != nil {
		subjects = append(subjects, checkApps(ctx, first, s))
		subjects = append(subjects, checkTakeover(ctx, s, first.apps, first.pods)...)
	}
	return subjects
}

func checkEndpoint(ctx context.Context, s *settings.Run, url string, whole *marathon.Client) *endpoint {
	config := s.MarathonAuth.Config(url)
	e := &endpoint{Subject: Subject{Kind: "marathon"}}
	client, err := marathon.NewClient(config)
	if err == nil {
		e.Name = client.Endpoints()[0]
		e.apps, err = client.Apps(ctx)
	}
	if untrusted, ok := errors.AsType[*trust.Error](err); ok {
		e.add(finding.Fail("tls", "the certificate of %s is not trusted: %v", untrusted.Host, untrusted.Err).
			WithNotes("its SHA-256 fingerprint is " + untrusted.Fingerprint).WithFix("give its CA in --marathon-ca-cert"))
		return e
	}
	if err != nil {
		e.add(listingFailure(err, e.Name))
		return e
	}
	e.listed = true
	switch {
	case !strings.HasPrefix(e.Name, "https:"):
		e.add(finding.Pass("tls", "not used"))
	case config.InsecureSkipVerify:
		e.add(finding.Warn("tls", "the certificate is not verified").WithFix("give its CA in --marathon-ca-cert"))
	default:
		e.add(finding.Pass("tls", "the certificate is trusted"))
	}
	e.add(finding.Pass("credentials", "may list apps, and sees %d", len(e.apps)))

	info, err := client.Info(ctx)
	e.framework = info.FrameworkID
	if e.framework != "" {
		e.add(finding.Pass("version", "Marathon %s", info.Version))
	} else {
		err = cmp.Or(err, errors.New("/v2/info gives no framework id"))
		e.add(finding.Warn("version", "%v, so pacer will know this Marathon by its URLs", err).
			WithFix("let the account read /v2/info, or keep --marathon the same from now on"))
	}

	e.checkPods(ctx, client, s.Labels.Options())

	if s.MarathonLB.Polls() { // The stream is not used.
		return e
	}
	switch err := listen(ctx, client, s.Marathon.StreamTimeout); {
	case err == nil:
		e.add(finding.Pass("events", "the stream works"))
	case marathon.ReasonOf(err) == httpapi.RedirectRefused && listen(ctx, whole, s.Marathon.StreamTimeout) == nil:
		e.add(finding.Pass("events", "this standby leaves the stream to the leader, where it works"))
	default:
		e.add(finding.Fail("events", "changes would wait for the next listing: %s", strings.TrimPrefix(err.Error(), e.Name+": ")).
			WithFix("let the account read /v2/events, and turn buffering off in any proxy on the way"))
	}
	return e
}

func listingFailure(err error, url string) finding.Finding {
	f := finding.Fail("connection", "%s", strings.TrimPrefix(err.Error(), url+": "))
	switch marathon.ReasonOf(err) {
	case httpapi.Unauthorized:
		f.Check, f.Fix = "credentials", "give credentials that this Marathon accepts"
	case httpapi.Forbidden:
		f.Check, f.Fix = "credentials", "grant that permission"
	case httpapi.Unavailable:
		f.Fix = "check that Marathon has a leader, and that /v2/apps lies under this URL"
	case httpapi.Unreachable:
		f.Fix = "check the URL, and that this machine can reach it"
	default:
		f.Fix = "give the URL under which /v2/apps lies, such as https://HOST/marathon on DC/OS"
	}
	return f
}

// listen waits for one byte, which a proxy that buffers would hold back.
func listen(ctx context.Context, client *marathon.Client, patience time.Duration) error {
	stream, err := client.Events(ctx, []string{"event_stream_attached"}, patience)
	if err != nil {
		return err
	}
	if _, err = io.ReadFull(stream, make([]byte, 1)); err != nil {
		err = fmt.Errorf("the stream opened and sent nothing: %w", err)
	}
	return errors.Join(err, stream.Close())
}

func checkApps(ctx context.Context, e *endpoint, s *settings.Run) Subject {
	opts := s.Labels.Options()
	subject := Subject{Kind: "apps", Name: "of " + e.Name}
	var labelled []*workload.App
	var problems []string
	served, others := map[string]int{}, map[string]int{}
	for _, app := range slices.Concat(e.apps, e.pods) {
		partition := labels.Partition(app)
		switch {
		case labels.Labelled(app, opts):
			labelled = append(labelled, app)
			served[partition]++
			continue // Its services report their own.
		case !opts.InScope(labels.Group(app)) || app.ID == opts.IgnoreApp:
			continue
		}
		for _, wrong := range labels.WrongValues(app, opts) {
			problems = append(problems, fmt.Sprintf("warning: %s: %s", app.ID, wrong.Message))
		}
		if partition != "" {
			others[partition]++
			continue
		}
		for _, problem := range labels.Unread(app) {
			problems = append(problems, fmt.Sprintf("warning: %s: %s", app.ID, problem.Message))
		}
	}
	for _, partition := range opts.Partitions {
		const fix = "check --partition, whose letter case counts, and --app-prefix; or label an app F5_PARTITION="
		subject.add(checkUsed("partition", partition, served[partition], fix+partition))
	}
	for _, group := range opts.HAProxyGroups {
		subject.add(checkHAProxyGroup(group, labelled, opts))
	}
	if len(others) > 0 && len(opts.Partitions) > 0 {
		f := finding.Pass("partition", "apps that name others are ignored")
		for _, partition := range slices.Sorted(maps.Keys(others)) {
			f = f.WithNotes(fmt.Sprintf("%q has %s", partition, terminal.Count(others[partition], "app")))
		}
		subject.add(f)
	}

	marathon.NewResolver(marathon.ResolverOptions{}).Resolve(ctx, labelled...)
	objects, reports := render.Objects(labelled, opts)
	for _, report := range reports {
		if s.MarathonLB.Mode == "" || s.DrivesBigIP() { // Otherwise the comparison with marathon-lb lists them all.
			problems = append(problems, report.String())
		}
	}
	f := finding.Pass("labels", "they give %s", terminal.Count(len(objects), "service"))
	if len(problems) > 0 {
		slices.Sort(problems) // Errors come first.
		f.Level, f.Detail = finding.Warning, f.Detail+", and have "+terminal.Count(len(problems), "problem")
		f = f.WithNotes(problems...).WithFix("correct them in Marathon; each hurts only its own service")
	}
	subject.add(f)
	return subject
}

func checkHAProxyGroup(group string, apps []*workload.App, opts labels.Options) finding.Finding {
	opts.Partitions, opts.HAProxyGroups = nil, []string{group}
	served := len(slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool { return !labels.Labelled(app, opts) }))
	const fix = "check --haproxy-group, --haproxy-strict-mode and --app-prefix; or label an app HAPROXY_GROUP="
	return checkUsed("group", group, served, fix+group)
}

// checkUsed warns of a partition or group that no app asks for.
func checkUsed(check, name string, apps int, fix string) finding.Finding {
	if apps == 0 {
		return finding.Warn(check, "%s has 0 apps", name).WithFix("%s", fix)
	}
	return finding.Pass(check, "%s has %s", name, terminal.Count(apps, "app"))
}
