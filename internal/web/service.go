package web

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/explain"
	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/core/journal"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const maxLabels, maxHistory = 16, 50

type serviceView struct {
	serviceRow
	// Worst also counts what is no fault of the service, such as a standby that is away.
	Worst    finding.Level
	Problems list[problem]
	Path     []stage
	Shares   bar
	// ServedBy is the device by whose word the members are up.
	ServedBy   string
	MemberRows list[memberRow]
	Rollout    *rolloutRow

	History        list[journal.Entry]
	HistoryNotes   []string
	HistoryCommand command
}

// stage is one stop on the path from labels to members.
type stage struct {
	Title  string
	Level  finding.Level
	Links  list[finding.Finding]
	Labels list[label]
}

type label struct {
	Name, Value   string
	Hidden, Wrong bool
}

var stageTitles = map[string]string{
	explain.LinkLabels: "Labels", explain.LinkTasks: "Tasks", explain.LinkEndpoints: "Pods", explain.LinkSpec: "Settings",
	explain.LinkDevice: "Devices", explain.LinkMonitor: "Members", explain.LinkSplit: "Members",
}

func (v *sight) serviceView(name string) document {
	svc := v.service(name)
	if svc == nil {
		return notice(http.StatusNotFound, "No such service",
			"It is gone, or your token does not reach it. pacer history tells of one that is gone.")
	}
	chain := v.chainOf(svc)
	s := &serviceView{serviceRow: v.serviceRow(svc), Problems: first(v.serviceProblems(svc, chain), maxProblems), Path: v.path(svc, chain)}
	for i := range s.Problems.Items {
		s.Problems.Items[i].Kind, s.Problems.Items[i].Name = "", "" // The heading has them.
	}
	if len(s.Problems.Items) > 0 && s.Problems.Items[0].Level.Rank() > s.Level.Rank() {
		s.Worst = s.Problems.Items[0].Level
	} else {
		s.Worst = s.Level
	}
	v.addMembers(s, svc)
	if len(svc.Spec.MemberSets) > 1 {
		s.Shares = v.sharesOf(svc)
	}
	ro := v.rolloutOf(svc)
	if ro != nil {
		s.Rollout = new(newRolloutRow(ro))
	}
	v.addHistory(s, svc, ro)
	return document{Title: s.Title, Level: s.Level, Service: s}
}

func (v *sight) path(svc *service, chain explain.Chain) (stages []stage) {
	for _, link := range chain.Links {
		if title := stageTitles[link.Check]; len(stages) == 0 || stages[len(stages)-1].Title != title {
			stages = append(stages, stage{Title: title})
		}
		link.Detail = terminal.Clip(link.Detail, 200)
		links := &stages[len(stages)-1].Links
		links.Items = append(links.Items, link)
	}
	for i := range stages {
		links := stages[i].Links.Items
		slices.SortStableFunc(links, func(a, b finding.Finding) int { return b.Level.Rank() - a.Level.Rank() })
		stages[i].Level, stages[i].Links = finding.Worst(links), first(links, maxNotes)
	}
	stages[0].Labels = first(v.labelsOf(svc), maxLabels)
	return stages
}

var (
	ourLabel = regexp.MustCompile(`^(?:F5|HAPROXY)_(?:(\d+)_)?(.*)$`)
	// harmless are the labels whose values are shown. Any other may hold a password, as a template or a misspelt AUTH can.
	harmless = regexp.MustCompile(`^(PARTITION|BIND_ADDR|ADDRESS_POOL|PORT|MODE|BALANCE|SSL_PROFILE|GROUP|ENABLED|VHOST|PATH|STICKY|` +
		`REDIRECT_TO_HTTPS|USE_HSTS|DEPLOYMENT_GROUP|DEPLOYMENT_COLOUR|CONNECTION_LIMIT|RETRIES)$`)
)

// labelsOf lists the balancers' labels for the service's port, with those at fault first.
func (v *sight) labelsOf(svc *service) []label {
	app := v.appOf(svc)
	if app == nil {
		return nil
	}
	var wrong, others []label
	for _, name := range slices.Sorted(maps.Keys(app.Labels)) {
		parts := ourLabel.FindStringSubmatch(name)
		l := label{Name: terminal.Clip(name, 80), Hidden: parts == nil || !harmless.MatchString(parts[2])}
		if !l.Hidden {
			l.Value = terminal.Clip(app.Labels[name], 80)
		}
		source := svc.Status.Source
		l.Wrong = source != nil && slices.ContainsFunc(source.Problems, func(p v1alpha1.Problem) bool { return p.Label == name })
		switch {
		case l.Wrong:
			wrong = append(wrong, l)
		case parts != nil && (parts[1] == "" || parts[1] == strconv.Itoa(int(svc.Spec.Source.PortIndex))):
			others = append(others, l)
		}
	}
	return append(wrong, others...)
}

func (v *sight) addHistory(s *serviceView, svc *service, ro *v1alpha1.Rollout) {
	var others []client.Object
	for i := range v.Balancers {
		others = append(others, &v.Balancers[i])
	}
	if ro != nil {
		others = append(others, ro)
	}
	report, err := v.history(svc, others...)
	entries := slices.Clone(report.Entries)
	slices.Reverse(entries)
	s.History, s.HistoryNotes = first(entries, maxHistory), report.Notes
	s.HistoryCommand = v.pacer("See the older changes", "history", svc.Name)
	if err != nil {
		s.HistoryNotes = []string{"the history cannot be read: " + err.Error()}
	}
}
