// Package audit writes one JSON line for every write that pacer makes to the outside, and that others make to its store.
package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/internal/balancer"
	"github.com/pacer-lb/pacer/internal/logging"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Log is an audit log. A nil Log discards its entries.
type Log struct {
	mu  sync.Mutex
	out io.Writer
	// output and file are nil for a Log from New.
	output *logging.Output
	file   *os.File
}

// Entry is one write.
type Entry struct {
	Time time.Time `json:"time"`
	// Target is the device written to. Its key tells audit lines from log lines on a shared stream.
	Target  string `json:"audit"`
	Service string `json:"service,omitempty"`
	balancer.Change
	// Who asked for the write, where that is known.
	Who string `json:"who,omitempty"`
	Why string `json:"why"`
	// Result is done, refused, or unknown when the write may or may not have landed.
	Result string `json:"result"`
	Error  string `json:"error,omitempty"`
}

// The results of a write.
const (
	Done    = "done"
	Refused = "refused"
	Unknown = "unknown"
)

// New returns a Log that writes to out.
func New(out io.Writer) *Log { return &Log{out: out} }

// Open appends to the file at path, or to standard output for "-". No Record waits for either.
func Open(path string) (*Log, error) {
	if path == "-" {
		output := logging.NewOutput(os.Stdout, "audit")
		return &Log{out: output, output: output}, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	output := logging.NewOutput(file, "audit")
	return &Log{out: output, output: output, file: file}, nil
}

// Record writes one entry, stamped with the present time.
func (l *Log) Record(entry Entry) error {
	if l == nil {
		return nil
	}
	entry.Time = time.Now().UTC()
	l.mu.Lock()
	defer l.mu.Unlock()
	line, err := json.Marshal(entry)
	if err == nil {
		_, err = l.out.Write(append(terminal.EscapeJSON(line), '\n'))
	}
	if err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	return nil
}

// Close writes what is waiting, and closes the file if there is one.
func (l *Log) Close() error {
	if l == nil || l.output == nil {
		return nil
	}
	if err := l.output.Sync(); err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

// Outcome records a write that ended with err, which refused says is known not to have landed. It logs its own failure.
func (l *Log) Outcome(ctx context.Context, entry Entry, err error, refused bool) {
	entry.Result = Done
	if err != nil {
		entry.Result, entry.Error = Unknown, err.Error()
	}
	if refused {
		entry.Result = Refused
	}
	if err := l.Record(entry); err != nil {
		log.FromContext(ctx).Error(err, "A write is missing from the audit log", "change", entry.String())
	}
}
