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
	listed    bool
	apps      []*workload.App
	framework string
}

func checkMarathon(ctx context.Context, s *settings.Run) (subjects []Subject) {
	if !s.Marathon.Followed() {
		return []Subject{{"marathon", "none", []finding.Finding{finding.New("settings", finding.OK, "only hand-written objects are served")}}}
	}
	whole, err := marathon.NewClient(s.MarathonAuth.Config(s.Marathon.URLs...))
	if err != nil {
		return []Subject{{"marathon", "settings", []finding.Finding{finding.New("settings", finding.Failed, "%v", err).Fixed("correct that setting")}}}
	}
	endpoints := each(s.Marathon.URLs, func(url string) *endpoint { return checkEndpoint(ctx, s, url, whole) })
	var first *endpoint
	for _, e := range endpoints {
		if e.listed && first == nil {
			first = e
		} else if e.listed && e.framework != "" && first.framework != "" && e.framework != first.framework {
			e.add(finding.New("identity", finding.Failed, "this is another Marathon than %s", first.Name).
				Fixed("give --marathon the nodes of one Marathon, and run one pacer for each"))
		}
		subjects = append(subjects, e.Subject)
	}
	if first != nil {
		subjects = append(subjects, checkApps(ctx, first, s.Labels.Options()))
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
		e.add(finding.New("tls", finding.Failed, "the certificate of %s is not trusted: %v", untrusted.Host, untrusted.Err).
			Noting("its SHA-256 fingerprint is " + untrusted.Fingerprint).Fixed("give its CA in --marathon-ca-cert"))
		return e
	}
	if err != nil {
		e.add(listingFailure(err, e.Name))
		return e
	}
	switch e.listed = true; {
	case !strings.HasPrefix(e.Name, "https:"):
		e.add(finding.New("tls", finding.OK, "not used"))
	case config.InsecureSkipVerify:
		e.add(finding.New("tls", finding.Warning, "the certificate is not verified").Fixed("give its CA in --marathon-ca-cert"))
	default:
		e.add(finding.New("tls", finding.OK, "the certificate is trusted"))
	}
	e.add(finding.New("credentials", finding.OK, "may list apps, and sees %d", len(e.apps)))

	info, err := client.Info(ctx)
	if e.framework = info.FrameworkID; e.framework != "" {
		e.add(finding.New("version", finding.OK, "Marathon %s", info.Version))
	} else {
		e.add(finding.New("version", finding.Warning, "%v, so pacer will know this Marathon by its URLs", cmp.Or(err, errors.New("/v2/info gives no framework id"))).
			Fixed("let the account read /v2/info, or keep --marathon the same from now on"))
	}

	switch err := listen(ctx, client, s.Marathon.StreamTimeout); {
	case err == nil:
		e.add(finding.New("events", finding.OK, "the stream works"))
	case marathon.ReasonOf(err) == httpapi.RedirectRefused && listen(ctx, whole, s.Marathon.StreamTimeout) == nil:
		e.add(finding.New("events", finding.OK, "this standby leaves the stream to the leader, where it works"))
	default:
		e.add(finding.New("events", finding.Failed, "changes would wait for the next listing: %s", strings.TrimPrefix(err.Error(), e.Name+": ")).
			Fixed("let the account read /v2/events, and turn buffering off in any proxy on the way"))
	}
	return e
}

func listingFailure(err error, url string) finding.Finding {
	f := finding.New("connection", finding.Failed, "%s", strings.TrimPrefix(err.Error(), url+": "))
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

func checkApps(ctx context.Context, e *endpoint, opts labels.Options) Subject {
	subject := Subject{Kind: "apps", Name: "of " + e.Name}
	var labelled []*workload.App
	var typos []string
	served, others := map[string]int{}, map[string]int{}
	for _, app := range e.apps {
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
			typos = append(typos, fmt.Sprintf("warning: %s: %s", app.ID, wrong.Message))
		}
		if partition != "" {
			others[partition]++
			continue
		}
		for _, problem := range labels.Unread(app) {
			typos = append(typos, fmt.Sprintf("warning: %s: %s", app.ID, problem.Message))
		}
	}
	for _, partition := range opts.Partitions {
		f := finding.New("partition", finding.OK, "%s has %s", partition, terminal.Count(served[partition], "app"))
		if served[partition] == 0 {
			f.Level, f.Fix = finding.Warning, "check --partition, whose letter case counts, and --app-prefix; or label an app F5_PARTITION="+partition
		}
		subject.add(f)
	}
	for _, group := range opts.HAProxyGroups {
		subject.add(checkHAProxyGroup(group, labelled, opts))
	}
	if len(others) > 0 && len(opts.Partitions) > 0 {
		f := finding.New("partition", finding.OK, "apps that name others are ignored")
		for _, partition := range slices.Sorted(maps.Keys(others)) {
			f = f.Noting(fmt.Sprintf("%q has %s", partition, terminal.Count(others[partition], "app")))
		}
		subject.add(f)
	}

	marathon.NewResolver(marathon.ResolverOptions{}).Resolve(ctx, labelled...)
	objects, reports := render.Objects(labelled, opts)
	var problems []string
	for _, report := range reports {
		problems = append(problems, report.String())
	}
	f := finding.New("labels", finding.OK, "they give %s", terminal.Count(len(objects), "service"))
	if problems = append(problems, typos...); len(problems) > 0 {
		slices.Sort(problems) // Errors come first.
		f.Level, f.Detail = finding.Warning, f.Detail+", and have "+terminal.Count(len(problems), "problem")
		f = f.Noting(problems...).Fixed("correct them in Marathon; each hurts only its own service")
	}
	subject.add(f)
	return subject
}

func checkHAProxyGroup(group string, apps []*workload.App, opts labels.Options) finding.Finding {
	opts.Partitions, opts.HAProxyGroups = nil, []string{group}
	served := len(slices.DeleteFunc(slices.Clone(apps), func(app *workload.App) bool { return !labels.Labelled(app, opts) }))
	f := finding.New("group", finding.OK, "%s has %s", group, terminal.Count(served, "app"))
	if served == 0 {
		f.Level, f.Fix = finding.Warning, "check --haproxy-group, --haproxy-strict-mode and --app-prefix; or label an app HAPROXY_GROUP="+group
	}
	return f
}
