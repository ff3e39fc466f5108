package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/internal/cli/finding"
	"github.com/pacer-lb/pacer/internal/terminal"
)

//go:embed templates static
var files embed.FS

// templates are parsed at the first request, so that no other command pays for them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"static":  func(name string) string { return "/static/" + staticVersion() + "/" + name },
		"count":   terminal.Count[int],
		"instant": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"clock":   func(t time.Time) string { return t.UTC().Format("2 Jan 15:04:05 UTC") },
	}).ParseFS(files, "templates/*.html"))
})

// staticVersion changes with the files, so a browser may keep them for good.
var staticVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "static/*") // Embedded files cannot fail.
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

// document is what the layout shows. One of its views is set.
type document struct {
	status int

	Title string
	Level finding.Level
	Query string
	Stale []staleness
	// Reach names the apps that a viewer who has SignedIn may see.
	SignedIn bool
	Reach    string

	Estate  *estateView
	Service *serviceView
	Rollout *rolloutView
	SignIn  *signInView
	Notice  string
}

func notice(status int, title, text string) document {
	return document{status: status, Title: title, Notice: text}
}

// page is a rendered document. It has no word of the present time, so its tag changes only with the facts.
type page struct {
	status    int
	body, tag string
}

func render(doc document) *page {
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, "layout.html", doc); err != nil {
		return &page{status: http.StatusInternalServerError, body: template.HTMLEscapeString(err.Error())}
	}
	body := plain(out.String())
	return &page{status: max(doc.status, http.StatusOK), body: body, tag: fmt.Sprintf(`"%.12x"`, sha256.Sum256([]byte(body)))}
}

var passwordHash = regexp.MustCompile(`\$(?:1|2[abxy]|5|6|y|apr1)\$[./0-9A-Za-z$=]+`)

// plain spells out the characters that would hide or reorder text. It also drops a password hash that a message quotes.
func plain(html string) string {
	var out strings.Builder
	out.Grow(len(html))
	for _, r := range passwordHash.ReplaceAllLiteralString(html, "(hidden)") {
		if r == '\n' || strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(terminal.Escape(string(r)))
		}
	}
	return out.String()
}

func (p *page) send(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("ETag", p.tag)
	if p.status == http.StatusOK && r.Header.Get("If-None-Match") == p.tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.WriteHeader(p.status)
	_, _ = io.WriteString(w, p.body) // A viewer who has left needs no answer.
}

// list is the start of a list, and how much of it is left out.
type list[T any] struct {
	Items []T
	More  int
}

func first[T any](items []T, limit int) list[T] {
	shown := min(len(items), limit)
	return list[T]{items[:shown], len(items) - shown}
}

const maxNotes, maxText = 6, 600

func clip(text string) string { return terminal.Clip(text, maxText) }

func brief(notes []string) (short []string) {
	for _, note := range terminal.Shorten(notes, maxNotes) {
		short = append(short, clip(note))
	}
	return short
}
