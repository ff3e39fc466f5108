package notify

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/pacer-lb/pacer/internal/transport/backoff"
)

const (
	maxQueued = 1000
	// maxAge ends the tries of a line, so that those behind it get their turn.
	maxAge = 15 * time.Minute
	// lastCall is how long the queue is still worked on when pacer stops.
	lastCall = 3 * time.Second
)

var (
	retries = backoff.Doubling{First: time.Second, Max: time.Minute}

	errQueueFull = errors.New("too many are waiting")

	notifications = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "pacer_notifications_total",
		Help: "Messages for --notify-url, by result: sent or dropped.",
	}, []string{"result"})
	sent, dropped = notifications.WithLabelValues("sent"), notifications.WithLabelValues("dropped")
)

type queued struct {
	line string
	at   time.Time
}

// Sender posts lines in order. They wait in memory only, so a restart repeats none.
type Sender struct {
	webhook Webhook
	client  *http.Client
	log     logr.Logger
	queue   chan queued
}

// NewSender returns a Sender that posts once it is started.
func NewSender(webhook Webhook, log logr.Logger) *Sender {
	// A redirect would turn the POST into a GET, and pass the URL on as the referrer.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Sender{webhook: webhook, client: client, log: log, queue: make(chan queued, maxQueued)}
}

// Send queues a line, and never waits.
func (s *Sender) Send(line string) {
	select {
	case s.queue <- queued{line, time.Now()}:
	default:
		s.drop(line, errQueueFull)
	}
}

// Start implements manager.Runnable.
func (s *Sender) Start(ctx context.Context) error {
	posting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastCall, stop) })
	for ctx.Err() == nil || len(s.queue) > 0 {
		select {
		case next := <-s.queue:
			s.deliver(posting, next)
		case <-ctx.Done():
		}
	}
	return nil
}

func (s *Sender) deliver(ctx context.Context, next queued) {
	for failures := 1; ; failures++ {
		err := s.webhook.post(ctx, s.client, next.line)
		if err == nil {
			sent.Inc()
			return
		}
		refused, answered := errors.AsType[refusal](err)
		wait := max(retries.After(failures), refused.retryAfter)
		if answered && refused.final() || time.Since(next.at)+wait > maxAge || ctx.Err() != nil {
			s.drop(next.line, err)
			return
		}
		if failures == 1 {
			s.log.Info("Cannot post a notification yet", "cause", err.Error())
		}
		_ = backoff.Sleep(ctx, wait) // The next post fails at once if pacer has stopped.
	}
}

func (s *Sender) drop(line string, cause error) {
	dropped.Inc()
	s.log.Error(cause, "Dropped a notification", "text", line)
}
