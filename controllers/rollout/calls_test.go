package rollout

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pacer-lb/pacer/internal/core/strategy"
)

func TestAFailedCallNamesItsCauseButNotItsURL(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	r := newReconciler(nil, nil, nil, Options{})
	for url, want := range map[string]string{silent.URL: "no answer within 50ms", silent.URL + "x": "its URL is not valid"} {
		call := strategy.Call{Method: http.MethodGet, URL: url + "/?token=secret", Timeout: 50 * time.Millisecond}
		if err := r.call(t.Context(), call); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
