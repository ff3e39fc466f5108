package logging

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

const (
	// maxWaiting bounds the bytes that wait for a slow reader. It holds the lines of a first sync of thousands of services.
	maxWaiting = 8 << 20
	// syncTimeout is how long Sync waits.
	syncTimeout = 2 * time.Second
)

var droppedLines = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "pacer_log_lines_dropped_total",
	Help: "Lines that were lost because their reader fell too far behind, or their write failed.",
}, []string{"log"})

var errBehind = errors.New("its reader has fallen behind")

// Output writes lines in the background, so that a reader that is slow or has gone holds up no work.
// Lines that do not fit, or cannot be written, are dropped and counted.
type Output struct {
	out     io.Writer
	dropped prometheus.Counter

	mu      sync.Mutex
	waiting [][]byte
	size    int
	// idle is closed when the goroutine that writes has ended, and is nil while there is none.
	idle chan struct{}
	// failure is the outcome of the latest write.
	failure error
	// lost counts the dropped lines that onRecovery has not been told of.
	lost       int
	onRecovery func(lost int)
}

// NewOutput returns an Output whose dropped lines are counted under name.
func NewOutput(out io.Writer, name string) *Output {
	return &Output{out: out, dropped: droppedLines.WithLabelValues(name)}
}

// OnRecovery has tell called whenever the output has caught up after dropping lines.
func (o *Output) OnRecovery(tell func(lost int)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.onRecovery = tell
}

// Write takes one line and never waits. The error says that this line was dropped, or that the last write failed.
func (o *Output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size > 0 && o.size+len(line) > maxWaiting {
		o.drop()
		return 0, errBehind
	}
	o.waiting = append(o.waiting, bytes.Clone(line))
	o.size += len(line)
	if o.idle == nil {
		o.idle = make(chan struct{})
		go o.writeWaiting()
	}
	return len(line), o.failure
}

func (o *Output) drop() {
	o.lost++
	o.dropped.Inc()
}

func (o *Output) writeWaiting() {
	for line, ok := o.next(); ok; line, ok = o.next() {
		// A line to each write keeps it whole on a stream that the log and the audit log share.
		_, err := o.out.Write(line)
		if tell, lost := o.written(line, err); tell != nil {
			tell(lost)
		}
	}
}

// next marks the output idle if no line waits.
func (o *Output) next() (line []byte, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.waiting) == 0 {
		close(o.idle)
		o.waiting, o.idle = nil, nil
		return nil, false
	}
	line = o.waiting[0]
	o.waiting[0], o.waiting = nil, o.waiting[1:]
	return line, true
}

// written returns whom to tell, if the output has just recovered.
func (o *Output) written(line []byte, err error) (tell func(int), lost int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.size -= len(line)
	o.failure = err
	if err != nil {
		o.drop()
	}
	if err != nil || o.lost == 0 || o.size > maxWaiting/2 {
		return nil, 0
	}
	lost, o.lost = o.lost, 0
	return o.onRecovery, lost
}

// Sync waits for the lines to be written, but not for long.
func (o *Output) Sync() error {
	o.mu.Lock()
	idle := o.idle
	o.mu.Unlock()
	if idle == nil {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-time.After(syncTimeout):
		return errBehind
	}
}
