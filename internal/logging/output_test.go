package logging

import (
	"bytes"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/zap/zapcore"
)

func TestALogThatNobodyReadsHoldsUpNothingAndCountsItsLosses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 200
		before := testutil.ToFloat64(droppedLines.WithLabelValues("log"))
		reader, writer := io.Pipe()
		log := New(writer, zapcore.InfoLevel, false)
		for range lines {
			log.Info(strings.Repeat("x", maxWaiting/100))
		}
		if log.Sync() == nil {
			t.Error("Sync did not say that lines still wait")
		}
		dropped := int(testutil.ToFloat64(droppedLines.WithLabelValues("log")) - before)

		go func() { _ = writer.CloseWithError(log.Sync()) }()
		text, err := io.ReadAll(reader)
		if kept := bytes.Count(text, []byte("xx\n")); err != nil || dropped == 0 || kept+dropped != lines {
			t.Errorf("%d lines were kept and %d dropped, of %d: %v", kept, dropped, lines, err)
		}
		if bytes.Count(text, []byte("Lines are missing")) != 1 {
			t.Error("the log does not mention its gap once")
		}
	})
}

func TestAFailedWriteIsCountedAndReported(t *testing.T) {
	reader, writer := io.Pipe()
	_ = reader.CloseWithError(syscall.ENOSPC)
	out := NewOutput(writer, t.Name())
	before := testutil.ToFloat64(out.dropped)
	var err error
	for range 2 {
		_, err = out.Write([]byte("line\n"))
		_ = out.Sync()
	}
	if dropped := testutil.ToFloat64(out.dropped) - before; err == nil || dropped != 2 {
		t.Errorf("the error is %v, and %v lines were counted", err, dropped)
	}
}
