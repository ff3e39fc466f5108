package web

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/settings"
)

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxQuery is longer than any host with its path.
const maxQuery = 1024

type handler struct {
	site     *site
	snapshot func(context.Context) (*snapshot, error)
	// door is nil on loopback without TLS, where everyone sees everything.
	door *door
}

func newHandler(site *site, snapshot func(context.Context) (*snapshot, error), door *door) http.Handler {
	h := &handler{site, snapshot, door}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", h.show(func(v *sight, r *http.Request) document {
		number, _ := strconv.Atoi(r.FormValue("page")) // Anything else is the first.
		return v.estateView(strings.TrimSpace(r.FormValue("q")), number)
	}))
	mux.HandleFunc("GET /services/{name}", h.show(func(v *sight, r *http.Request) document { return v.serviceView(r.PathValue("name")) }))
	mux.HandleFunc("GET /rollouts/{name}", h.show(func(v *sight, r *http.Request) document { return v.rolloutView(r.PathValue("name")) }))
	mux.HandleFunc("GET /static/{version}/{file}", serveStatic)
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		render(notice(http.StatusNotFound, "No such page", "Search above, or go back to the estate.")).send(w, r)
	})
	if door != nil {
		mux.HandleFunc("POST /sign-in", door.signIn)
		mux.HandleFunc("POST /sign-out", door.signOut)
	}
	return h.guard(http.NewCrossOriginProtection().Handler(mux))
}

func (h *handler) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		// Any web site can point a name of its own at 127.0.0.1, and then read what answers there.
		if h.door == nil && !settings.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "Open this page as localhost or 127.0.0.1. Any other name needs --ui-tls-cert.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// show serves a view. The script asks again every second, so each update passes the door too.
func (h *handler) show(view func(*sight, *http.Request) document) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var grant rights.Grant
		if h.door != nil {
			var admitted bool
			if grant, admitted = h.door.admit(w, r); !admitted {
				return
			}
		}
		if len(r.FormValue("q")) > maxQuery {
			render(notice(http.StatusBadRequest, "That search is too long", fmt.Sprintf("The limit is %d bytes.", maxQuery))).send(w, r)
			return
		}
		snapshot, err := h.snapshot(r.Context())
		if err != nil {
			render(notice(http.StatusServiceUnavailable, "Nothing to show yet", err.Error())).send(w, r)
			return
		}
		v := snapshot.seenBy(h.site, grant)
		v.pages.get(r.URL.RequestURI(), func() *page {
			doc := view(v, r)
			doc.Stale, doc.SignedIn, doc.Reach = v.stale(), h.door != nil, v.reach.Reach()
			return render(doc)
		}).send(w, r)
	}
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := "static/" + r.PathValue("file")
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	if r.PathValue("version") == staticVersion() {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, name)
}
