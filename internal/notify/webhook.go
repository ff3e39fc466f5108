// Package notify posts lines of text to a webhook, in the form that Slack's incoming webhooks take.
//
// The URL is a secret, so no error or log line has any part of it.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pacer-lb/pacer/internal/document/textfile"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/internal/transport/httpapi"
)

const postTimeout = 10 * time.Second

// Webhook says where to post. File holds the URL, and is read for each post, so that it can be replaced.
type Webhook struct{ URL, File string }

// Given reports whether there is a webhook.
func (w Webhook) Given() bool { return w.URL != "" || w.File != "" }

// Address returns the URL, once it is known to be well formed.
func (w Webhook) Address() (address string, err error) {
	address = w.URL
	if strings.Contains(w.File, "://") { // The error for a missing file would show it.
		return "", errors.New("must name a file that holds the URL, not the URL itself")
	}
	if w.File != "" {
		if address, err = textfile.Secret(w.File); err != nil {
			return "", err
		}
	}
	address = strings.TrimSpace(address)
	if parsed, err := url.Parse(address); err != nil || !httpapi.IsHTTP(parsed) {
		return "", errors.New("the URL must look like https://HOST/PATH")
	}
	return address, nil
}

// refusal is an answer other than success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", r.status, http.StatusText(r.status))
}

// final reports whether the same post would be refused again.
func (r refusal) final() bool {
	return r.status < http.StatusInternalServerError && r.status != http.StatusTooManyRequests && r.status != http.StatusRequestTimeout
}

// slackEscapes covers all that Slack asks for. Without it, <!channel> in a label would call everyone.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type payload struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

func (w Webhook) post(ctx context.Context, client *http.Client, line string) error {
	address, err := w.Address()
	if err != nil {
		return err
	}
	body, err := json.Marshal(payload{Text: slackEscapes.Replace(terminal.Escape(line))})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "pacer")
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err, request.URL)
	}
	_ = response.Body.Close() // It is not quoted, as an error page may repeat the URL.
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return refusal{response.StatusCode, time.Duration(seconds) * time.Second}
}

// withoutURL also takes the host out, as some services have the secret in its name.
func withoutURL(err error, address *url.URL) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	} else if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return errors.New(strings.ReplaceAll(err.Error(), address.Hostname(), "the webhook's host"))
}
