// Package logging builds pacer's log and routes the libraries' logs into it.
package logging

import (
	"io"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// New returns a log that writes one line for each entry, as text or JSON.
func New(out io.Writer, level zapcore.Level, json bool) *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	config.EncodeDuration = zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if !json {
		config.EncodeLevel = zapcore.CapitalLevelEncoder
		encoder = zapcore.NewConsoleEncoder(config)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), level))
}

// Install makes log the destination of controller-runtime and the Kubernetes libraries.
func Install(log *zap.Logger) {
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
