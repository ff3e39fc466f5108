package health

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/terminal"
)

// Probes serves /healthz, /readyz and /readyz/NAME. Only store decides /readyz: a restart would
// mend no source, and a standby must be ready for a rolling update to go on.
func (h *Registry) Probes(store func() error) http.Handler {
	mux := http.NewServeMux()
	alive := func(w http.ResponseWriter, _ *http.Request) { answer(w, nil, "ok\n") }
	mux.HandleFunc("/healthz", alive)
	mux.HandleFunc("/healthz/ping", alive)
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, r *http.Request) {
		err := store()
		if err == nil && !r.URL.Query().Has("verbose") {
			answer(w, nil, "ok\n")
			return
		}
		var detail strings.Builder
		detail.WriteString(state{err: err}.line("store"))
		names, states := h.snapshot()
		for _, name := range names {
			detail.WriteString(states[name].line(name))
		}
		answer(w, err, detail.String())
	})
	mux.HandleFunc("/readyz/{name}", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		_, states := h.snapshot()
		states["store"] = state{err: store()}
		if s, ok := states[name]; ok {
			answer(w, s.err, s.line(name))
		} else {
			http.NotFound(w, r)
		}
	})
	return mux
}

func (s state) line(name string) string {
	if s.err == nil {
		return fmt.Sprintf("[+]%s ok\n", name)
	}
	since := ""
	if !s.since.IsZero() {
		since = " since " + s.since.UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("[-]%s failed%s: %s\n", name, since, terminal.Escape(s.err.Error()))
}

func answer(w http.ResponseWriter, err error, body string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = io.WriteString(w, body) // A prober that hung up needs no answer.
}
