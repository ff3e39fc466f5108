package web

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

// command is a line to paste into a shell. One with no line is left out.
type command struct{ Purpose, Line string }

var bareWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// shell quotes each word, as names and labels are users' text.
func shell(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !bareWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func (s *site) pacer(purpose string, args ...string) command {
	return command{purpose, shell(slices.Concat([]string{"pacer"}, args, s.pacerFlags)...)}
}

// webAddress returns a URL without its credentials, or nothing if it is no web address.
func webAddress(text string) string {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return ""
	}
	return strings.TrimSuffix((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String(), "/")
}

// knock asks whether a server answers at all. It sends no credentials, so it need not trust the certificate.
func knock(purpose, server, path string) command {
	if server = webAddress(server); server == "" {
		return command{}
	}
	return command{purpose, shell("curl", "-ksS", "-m", "5", "-o", "/dev/null", "-w", `%{http_code}\n`, server+path)}
}

func (s *site) appURL(id workload.AppID) string {
	return s.marathonURL + (&url.URL{Path: "/v2/apps" + string(id)}).EscapedPath()
}

func (s *site) askMarathon(app *workload.App) command {
	if app == nil || app.IsPod() {
		return command{}
	}
	read := shell("curl", "-fsS", s.appURL(app.ID)+"?embed=app.counts&embed=app.lastTaskFailure")
	pick := shell("jq", ".app | {instances, tasksRunning, tasksUnhealthy, lastTaskFailure}")
	return command{"Ask Marathon about the tasks", read + " | " + pick}
}

var suggestion = regexp.MustCompile(` is not a label that pacer reads.*; did you mean (\w+)\?$`)

// relabel mends a label in Marathon. It reads the labels when it is run, so the page need not show the others, and may be run twice.
func (s *site) relabel(app *workload.App, p v1alpha1.Problem) command {
	if app == nil || app.IsPod() || !bareWord.MatchString(p.Label) {
		return command{}
	}
	edit := func(change string, args ...string) string {
		jq := slices.Concat([]string{"jq"}, args, []string{"{labels: (.app.labels | " + change + ")}"})
		return shell("curl", "-fsS", s.appURL(app.ID)) + " |\n  " + shell(jq...) + " |\n  " +
			shell("curl", "-fsS", "-X", "PUT", "-H", "Content-Type: application/json", "-d", "@-", s.appURL(app.ID))
	}
	const restarts = "; Marathon then restarts the tasks"
	key := `"` + p.Label + `"`
	meant := suggestion.FindStringSubmatch(p.Message)
	switch {
	case meant != nil && app.Labels[meant[1]] == "":
		rename := `with_entries(if .key == ` + key + ` then .key = "` + meant[1] + `" else . end)`
		return command{"Rename the label to " + meant[1] + restarts, edit(rename)}
	case meant != nil, p.Reason == "UnreadLabel":
		return command{"Remove the label, if nothing else reads it" + restarts, edit("del(.[" + key + "])")}
	}
	ask := shell("printf", "%s=", p.Label) + "; read -r VALUE && export VALUE && "
	return command{"Set the label, to the value that you then type" + restarts, ask + edit(".["+key+"] = env.VALUE")}
}
