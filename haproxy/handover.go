package haproxy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pacer-lb/pacer/haproxy/conf"
)

// An HAProxy whose directory is gone, or whose master no longer answers, cannot be told anything. pacer starts another
// on the same record and ports, and the earlier one, its predecessor, ends with its connections.

// lockDescriptor is where HAProxy's processes have the lock file open.
const lockDescriptor = 3

// predecessors are the processes of HAProxies that have been replaced.
type predecessors struct {
	family
	since time.Time
}

func (d *driver) family() family {
	if d.managed() { // One that something else started on the same file is not pacer's to end.
		return findFamily(d.path, masterBind)
	}
	return findFamily(d.path, filepath.Base(d.client.Path))
}

// keepSpare puts a copy of the file in the lock, which can be read for as long as HAProxy runs, even once it is deleted.
// It is written in place, so a digest comes first. It needs saving.
func (d *driver) keepSpare() {
	if !d.managed() || d.saved == nil {
		return
	}
	lock, err := os.OpenFile(d.process.file("lock"), os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer func() { _ = lock.Close() }()
	// A failure leaves a copy that does not match its digest, which counts as none.
	size, _ := fmt.Fprintf(lock, "%x\n%s", sha256.Sum256(d.saved), d.saved)
	_ = lock.Truncate(int64(size))
}

// readSpare returns the newest whole copy that a running HAProxy holds.
func readSpare(running family) (text []byte) {
	var newest time.Time
	for _, r := range running.masters() {
		path := fmt.Sprintf("/proc/%d/fd/%d", r.pid, lockDescriptor)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.ModTime().Before(newest) {
			continue
		}
		content, _ := os.ReadFile(path)
		digest, spare, _ := bytes.Cut(content, []byte("\n"))
		if string(digest) == fmt.Sprintf("%x", sha256.Sum256(spare)) {
			text, newest = spare, info.ModTime()
		}
	}
	return text
}

// recoverFile returns the text of a file that is gone while its HAProxy runs, and nothing if none does.
func (d *driver) recoverFile() ([]byte, error) {
	running := d.family()
	text := readSpare(running)
	if text != nil || len(running) == 0 || d.process.alive() || d.config.Adopt {
		return text, nil
	}
	// Its settings may protect more than the labels would.
	return nil, misconfigured(fmt.Errorf("HAProxy (pid %d) still serves %s, which is gone along with pacer's record; "+
		"put the file back, or start pacer with --adopt to replace what it serves", running.masters()[0].pid, d.path))
}

// renewLostCopies has services whose copy of a certificate is gone use the certificate as it is now.
func (d *driver) renewLostCopies() {
	var file conf.File
	d.locked(func() { file = d.file() })
	for _, s := range file.Services {
		if _, err := os.Stat(file.CertificateFile(s.CertificateCopy)); s.CertificateCopy == "" || err == nil {
			continue
		}
		d.locked(func() {
			next := *s
			next.CertificateCopy = d.certificateCopy(s, s.Proxy)
			d.applied[s.Name] = &next
		})
	}
}

// noteMaster has every other HAProxy on pacer's file stop listening. It needs the writer.
func (d *driver) noteMaster(master int) {
	if master == d.master || master == 0 || !d.managed() {
		return
	}
	d.master = master
	d.saving.Lock()
	d.keepSpare()
	d.saving.Unlock()
	others := d.family().apartFrom(master)
	for _, r := range others {
		_ = syscall.Kill(r.pid, syscall.SIGUSR1) // It may have ended by now.
	}
	d.locked(func() { d.predecessors = predecessors{others, time.Now()} })
}

// endPredecessors kills those whose time is up. A worker that is stopped goes at once, as it still has a share of the ports.
func (d *driver) endPredecessors(ctx context.Context) {
	var known predecessors
	d.locked(func() { known = d.predecessors })
	if len(known.family) == 0 {
		return
	}
	left := slices.DeleteFunc(d.family(), func(r relative) bool { return !known.has(r.pid) })
	for _, r := range left {
		if time.Since(known.since) > d.limits.handover || (r.stopped && !left.hasChildOf(r.pid)) {
			d.auditEnd(ctx, r.pid, "another HAProxy has taken its place", syscall.Kill(r.pid, syscall.SIGKILL))
		}
	}
	d.locked(func() {
		if d.predecessors.since.Equal(known.since) {
			d.predecessors.family = left
		}
	})
}

// stop ends the HAProxy that pacer started, those that it replaced, and one that is out of reach.
func (d *driver) stop(ctx context.Context) error {
	if !d.managed() {
		return nil
	}
	asking, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	err := d.process.stop(asking, d.client)
	for _, r := range d.family() {
		_ = d.kill(r.pid) // It may have ended by now.
	}
	gone := func(context.Context) (bool, error) { return !d.process.alive(), nil }
	if wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, stopGrace, true, gone) == nil {
		return nil
	}
	return err
}

// checkNoPredecessors fails while there are connections that cannot be counted.
func (d *driver) checkNoPredecessors() (err error) {
	d.locked(func() {
		if len(d.predecessors.family) > 0 {
			err = errors.New("an HAProxy that has been replaced is still running")
		}
	})
	return err
}
