package haproxy

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	logLimit     = 16 << 20
	copyLogEvery = 200 * time.Millisecond
)

func (p *process) logSize() int64 {
	info, err := os.Stat(p.file("haproxy.log"))
	if err != nil {
		return 0
	}
	return info.Size()
}

func (p *process) alertsSince(offset int64) string {
	log, err := os.ReadFile(p.file("haproxy.log"))
	if err != nil {
		return err.Error()
	}
	return alerts(string(log[min(offset, int64(len(log))):]))
}

// trimLog keeps HAProxy's output from filling the disk. HAProxy appends, so it carries on at the start.
func (p *process) trimLog() error {
	if !p.managed || p.logSize() < logLimit {
		return nil
	}
	return os.Truncate(p.file("haproxy.log"), 0)
}

// copyLog repeats HAProxy's output from offset on in pacer's log, until ctx ends. It trims the file once it has read it.
func (p *process) copyLog(ctx context.Context, offset int64) {
	log := ctrllog.Log.WithName("haproxy")
	wait.UntilWithContext(ctx, func(context.Context) {
		file, err := os.Open(p.file("haproxy.log"))
		if err != nil { // HAProxy has yet to start.
			return
		}
		defer func() { _ = file.Close() }()
		size := p.logSize()
		if size < offset {
			offset = 0
		}
		lines := bufio.NewReader(io.NewSectionReader(file, offset, size-offset))
		for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
			offset += int64(len(line))
			log.Info(strings.TrimSpace(line))
		}
		if err := p.trimLog(); err != nil {
			log.Error(err, "Cannot trim HAProxy's log")
		}
	}, copyLogEvery)
}
