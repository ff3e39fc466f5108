// Package logging builds pacer's log and routes the libraries' logs into it.
package logging

import (
	"io"
	"regexp"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pacer-lb/pacer/internal/terminal"
)

// New returns a log that writes one line for each entry, as text or JSON. It never waits for out, except in Sync.
func New(out io.Writer, level zapcore.Level, json bool) *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	config.EncodeDuration = zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if !json {
		config.EncodeLevel = zapcore.CapitalLevelEncoder
		encoder = zapcore.NewConsoleEncoder(config)
	}
	output := NewOutput(out, "log")
	core := zapcore.NewCore(escaping{encoder, !json}, output, level)
	if level > zapcore.DebugLevel {
		core = quiet{core}
	}
	// zap would report each dropped line on standard error, which may be blocked too.
	log := zap.New(core, zap.ErrorOutput(zapcore.AddSync(io.Discard)))
	output.OnRecovery(func(lost int) {
		log.Error("Lines are missing from this log, as they could not be written", zap.Int("lines", lost))
	})
	return log
}

// chatter is what controller-runtime says of each part as it starts and stops: dozens of lines that bury pacer's own.
var chatter = regexp.MustCompile(`^(Starting (EventSource|Controller|workers|metrics server)|starting server|shutting down server|` +
	`Shutting down metrics server|Stopping and waiting for |Shutdown signal received|All workers finished|Wait completed)`)

type quiet struct{ zapcore.Core }

// With encodes the fields only once a line needs them: every reconcile has some, and few log anything.
func (q quiet) With(fields []zapcore.Field) zapcore.Core {
	return quiet{zapcore.NewLazyWith(q.Core, fields)}
}

func (q quiet) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Level == zapcore.InfoLevel && chatter.MatchString(entry.Message) {
		return checked
	}
	return q.Core.Check(entry, checked)
}

// Install makes log the destination of controller-runtime, Go's own log and the Kubernetes libraries.
func Install(log *zap.Logger) {
	zap.RedirectStdLog(log)
	ctrllog.SetLogger(zapr.NewLogger(log))
	klog.SetLoggerWithOptions(zapr.NewLogger(Library(log, "kubernetes")), klog.ContextualLogger(true))
}

// Library returns the log for a talkative library: errors only, unless log is at debug level.
func Library(log *zap.Logger, name string) *zap.Logger {
	floor := max(log.Level(), zapcore.ErrorLevel)
	if log.Level() <= zapcore.DebugLevel {
		floor = zapcore.InfoLevel
	}
	return log.Named(name).WithOptions(zap.IncreaseLevel(floor))
}

// escaping keeps users' text from forging a line of the log, or steering the terminal that shows it.
type escaping struct {
	zapcore.Encoder
	// bareMessage says that the encoder writes the message as it is.
	bareMessage bool
}

func (e escaping) Clone() zapcore.Encoder { return escaping{e.Encoder.Clone(), e.bareMessage} }

func (e escaping) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	if e.bareMessage {
		entry.Message = terminal.Escape(entry.Message)
	}
	line, err := e.Encoder.EncodeEntry(entry, fields)
	if err != nil {
		return nil, err
	}
	if escaped := terminal.EscapeJSON(line.Bytes()); len(escaped) != line.Len() {
		line.Reset()
		line.AppendBytes(escaped)
	}
	return line, nil
}
