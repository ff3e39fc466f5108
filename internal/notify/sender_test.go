package notify

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
)

const secretURL = "https://hunter1.example/services/hunter2"

// hook answers in place of the network: with the statuses in turn, and then with 200. A status of 0 never answers.
type hook struct {
	statuses []int
	began    time.Time
	posts    []string
}

func (h *hook) RoundTrip(r *http.Request) (*http.Response, error) {
	var body payload
	if err := errors.Join(r.Context().Err(), json.NewDecoder(r.Body).Decode(&body)); err != nil {
		return nil, err
	}
	h.posts = append(h.posts, time.Since(h.began).String()+" "+body.Text)
	answer := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(secretURL))}
	if len(h.statuses) > 0 {
		answer.StatusCode, h.statuses = h.statuses[0], h.statuses[1:]
	}
	switch answer.StatusCode {
	case 0:
		<-r.Context().Done()
		return nil, errors.New("no answer from " + r.URL.Host)
	case http.StatusTooManyRequests:
		answer.Header.Set("Retry-After", "30")
	case http.StatusFound:
		answer.Header.Set("Location", "/elsewhere")
	}
	return answer, nil
}

func run(t *testing.T, lasts time.Duration, statuses []int, lines ...string) (posts []string, logged string) {
	synctest.Test(t, func(t *testing.T) {
		h := &hook{statuses: statuses, began: time.Now()}
		s := NewSender(Webhook{URL: secretURL}, funcr.New(func(_, line string) { logged += line + "\n" }, funcr.Options{}))
		s.client.Transport = h
		for _, line := range lines {
			s.Send(line)
		}
		ctx, stop := context.WithTimeout(t.Context(), lasts)
		defer stop()
		if err := s.Start(ctx); err != nil || time.Since(h.began) > lasts+lastCall {
			t.Errorf("it stopped after %s with %v", time.Since(h.began), err)
		}
		time.Sleep(lastCall)
		posts = h.posts
	})
	if strings.Contains(logged, "hunter") {
		t.Errorf("the log has the URL:\n%s", logged)
	}
	return posts, logged
}

func TestDelivery(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []int
		want     []string
	}{
		"in order":                   {nil, []string{"0s a", "0s b"}},
		"again after a failure":      {[]int{500, 0}, []string{"0s a", "1s a", "13s a", "13s b"}},
		"as late as a limit asks":    {[]int{429}, []string{"0s a", "30s a", "30s b"}},
		"not again after a refusal":  {[]int{404}, []string{"0s a", "0s b"}},
		"not where a redirect leads": {[]int{302}, []string{"0s a", "0s b"}},
	} {
		t.Run(name, func(t *testing.T) {
			posts, _ := run(t, time.Hour, c.statuses, "a", "b")
			if diff := cmp.Diff(c.want, posts); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTextStaysText(t *testing.T) {
	posts, _ := run(t, 0, nil, "<!channel> & <http://a|b>\nnext")
	if diff := cmp.Diff([]string{`0s &lt;!channel&gt; &amp; &lt;http://a|b&gt;\nnext`}, posts); diff != "" {
		t.Error(diff)
	}
}

func TestASilentWebhookHoldsNothingUp(t *testing.T) {
	_, logged := run(t, 20*time.Minute, make([]int, 1000), make([]string, maxQueued+5)...)
	if full, all := strings.Count(logged, errQueueFull.Error()), strings.Count(logged, "Dropped"); full != 5 || all != maxQueued+5 {
		t.Errorf("%d lines were dropped, %d of them for want of room", all, full)
	}
}

func TestTheURLIsReadFromAFileAndNeverQuoted(t *testing.T) {
	w := Webhook{File: filepath.Join(t.TempDir(), "url")}
	for text, want := range map[string]string{"\ufeff" + secretURL + " \r\n": secretURL, "hunter1.example/hunter2": "", "https://hunter1/%zz": ""} {
		if err := os.WriteFile(w.File, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := w.Address(); got != want || (err == nil) != (want != "") || err != nil && strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}
