package rollout

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/controllers/internal/steps"
	"github.com/pacer-lb/pacer/internal/core/analysis"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/transport/backoff"
	"github.com/pacer-lb/pacer/sources/prometheus"
)

// Querier returns the value of each series of a query.
type Querier interface {
	Query(ctx context.Context, query string) ([]float64, error)
}

// Prometheus is the Watcher that reads the queries of each canary on trial. It asks nothing at other times.
type Prometheus struct {
	steps.Waker
	// lifetime ends every poll.
	lifetime context.Context
	server   Querier

	mu sync.Mutex
	// polls are by the name of their Rollout.
	polls map[string]map[analysis.Question]*poll
}

// poll reads one question again and again.
type poll struct {
	stop   func()
	latest *analysis.Reading
}

// NewPrometheus returns a Watcher that works until ctx ends.
func NewPrometheus(ctx context.Context, server Querier) *Prometheus {
	for _, result := range []string{queryAnswered, queryRefused, queryFailed} {
		queries.WithLabelValues(result)
	}
	return &Prometheus{lifetime: ctx, server: server, polls: map[string]map[analysis.Question]*poll{}}
}

// Observe implements Watcher.
func (p *Prometheus) Observe(_ context.Context, ro *v1alpha1.Rollout, facts *strategy.Facts) error {
	facts.Inputs.Readings = p.follow(ro.Name, analysis.Questions(ro))
	return nil
}

// Forget implements Watcher.
func (p *Prometheus) Forget(name string) { p.follow(name, nil) }

// follow makes these a Rollout's only questions, and returns the latest readings of them.
func (p *Prometheus) follow(name string, questions []analysis.Question) map[analysis.Question]*analysis.Reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	polls := map[analysis.Question]*poll{}
	for question, running := range p.polls[name] {
		if slices.Contains(questions, question) {
			polls[question] = running
		} else {
			running.stop()
		}
	}
	delete(p.polls, name)
	readings := map[analysis.Question]*analysis.Reading{}
	for _, question := range questions {
		if polls[question] == nil {
			polls[question] = p.start(name, question)
		}
		readings[question] = polls[question].latest
		p.polls[name] = polls
	}
	return readings
}

func (p *Prometheus) start(name string, question analysis.Question) *poll {
	ctx, stop := context.WithCancel(p.lifetime)
	running := &poll{stop: stop}
	go func() {
		for ctx.Err() == nil {
			reading := p.read(ctx, question.Query)
			p.mu.Lock()
			running.latest = reading
			p.mu.Unlock()
			p.Wake(0, name)
			_ = backoff.Sleep(ctx, question.Interval) // It fails only when the loop ends.
		}
	}()
	return running
}

func (p *Prometheus) read(ctx context.Context, query string) *analysis.Reading {
	reading := &analysis.Reading{At: time.Now()}
	values, err := p.server.Query(ctx, query)
	switch {
	case ctx.Err() != nil:
		reading.Problem = "pacer is stopping"
	case errors.Is(err, prometheus.ErrBadQuery):
		reading.Problem = err.Error()
		queries.WithLabelValues(queryRefused).Inc()
	case err != nil:
		reading.Problem = err.Error()
		queries.WithLabelValues(queryFailed).Inc()
	default:
		reading.Values = values
		queries.WithLabelValues(queryAnswered).Inc()
	}
	return reading
}
